#!/usr/bin/env bats
# The cache directory: where it is, how large it gets, and what happens without it.
# bats file_tags=no-asan

load helpers/common

@test "--cache-dir is made and used" {
    make_gz_ranks 4 5000
    tracemount --cache-dir deep/down --index src
    assert_indexed --cache-dir deep/down
    [ ! -e "$CACHE" ]
}

@test "without XDG_CACHE_HOME the cache is in the home directory" {
    make_gz_ranks 4 5000
    mkdir home
    env -u XDG_CACHE_HOME HOME="$WORK/home" tracemount --index src
    assert_indexed --cache-dir home/.cache/tracemount
}

@test "--no-cache writes no index and reads none" {
    make_gz_ranks 4 5000
    mount_trace --no-cache src
    assert_same_tree mnt/files plain
    unmount_trace
    [ ! -e "$CACHE" ]
    tracemount --index src
    mount_trace --no-cache src
    assert_same_sizes mnt/files plain
    assert_status decoded_bytes -ge 20000
}

@test "an index is private, whatever the umask" {
    make_gz_ranks 4 5000
    (umask 000 && tracemount --index src)
    compgen -G "$CACHE/*.index"
    find "$CACHE" -perm /077 | assert_lines
}

assert_index_is_small() {
    local sources=(src/*)
    tracemount --index src
    assert_number "$(total_size "$CACHE"/*)" -le $(($(total_size src/*) / 50 + 100 * ${#sources[@]}))
}

@test "the index of a big file stays under 2% of it" {
    make_gz a $((24 * MIB))
    assert_index_is_small
}

@test "so does that of a file that compresses a thousandfold" {
    mkhuge 256 </dev/null >src/a.gz
    assert_index_is_small
}

@test "so does that of files just long enough for a checkpoint" {
    make_gz_ranks 10 $((MIB + 5000))
    assert_index_is_small
}

@test "a small file takes at most 100 bytes of index" {
    make_gz_ranks 300 10
    assert_index_is_small
}

@test "--cache-limit drops the index that was used longest ago, and nothing else" {
    make_gz_ranks 300 10
    cp -r src unused
    cp -r src newest
    tracemount --index src
    used=$(echo "$CACHE"/*.index)
    touch -d '3 days ago' "$used"
    tracemount --index unused
    unused=$(find "$CACHE" -name '*.index' ! -path "$used")
    touch -d '2 days ago' "$unused"
    touch -d '9 days ago' "$CACHE/notes.txt"
    assert_indexed

    limit=$(($(size_of "$used") * 5 / 2))
    tracemount --cache-limit "$limit" --index newest
    [ ! -e "$unused" ]
    [ -e "$CACHE/notes.txt" ]
    assert_equal "$(find "$CACHE" -name '*.index' | wc -l)" 2
    assert_number "$(total_size "$CACHE"/*)" -le "$limit"
    assert_indexed
}

# assert_one_warning REGEX CACHE_DIR
assert_one_warning() {
    make_gz_ranks 300 1000
    mount_in_foreground --cache-dir "$2" src
    assert_same_tree mnt/files plain
    unmount_trace
    wait $!
    assert_equal "$(wc -l <log)" 1
    assert_matches "$(<log)" "$1"
}

@test "a cache that may not be written costs one warning" {
    mkdir -m 500 locked
    LAUNCHER=obeying_permissions assert_one_warning 'locked.*Permission denied' locked/indexes
}

@test "a cache that cannot be made costs one warning" {
    touch file
    assert_one_warning 'file.*Not a directory' file/indexes
}

@test "a full cache costs one warning, and keeps no piece of an index" {
    need_root
    mkdir small
    mount -t tmpfs -o size=4k tmpfs small
    assert_one_warning 'No space left' small
    find small -type f | assert_lines
}

@test "--index fails when it cannot save" {
    make_gz_ranks 4 5000
    touch file
    assert_exit 1 'Not a directory' tracemount --cache-dir file/indexes --index src
}

# assert_second_save_has_all BREAK MEND: the save of an idle mount fails, and the one at unmount does not.
assert_second_save_has_all() {
    make_gz_ranks 300 1000
    "$1"
    LAUNCHER=obeying_permissions mount_in_foreground --cache-dir small src
    eventually grep -q 'cannot save the index' log
    "$2"
    unmount_trace
    mount_trace --cache-dir small src
    assert_same_sizes mnt/files plain
    assert_status decoded_bytes -eq 0
    assert_status open_files_peak -eq 0
}

lock_cache() { mkdir -m 500 small; }
unlock_cache() { chmod 700 small; }
fill_cache() { mkdir small && mount -t tmpfs -o size=4k tmpfs small; }
widen_cache() { mount -o remount,size=1m small; }

@test "a save that cannot start loses nothing" {
    assert_second_save_has_all lock_cache unlock_cache
}

@test "nor does one that fails halfway" {
    need_root
    assert_second_save_has_all fill_cache widen_cache
}
