#!/usr/bin/env bats
# A stale or damaged index is noticed and rebuilt.

load helpers/common

make_indexed_trace() {
    make_gz_ranks 10 20000
    make_gz big.log $((6 * MIB))
    tracemount --index src
    INDEX=$(echo "$CACHE"/*.index)
}

assert_served_and_repaired() {
    mount_trace src
    cmprandom mnt/files/big.log plain/big.log 1 10
    assert_same_tree mnt/files plain
    assert_no_damage
    unmount_trace
    assert_indexed
}

assert_index_is_ignored() {
    mount_trace src
    assert_same_sizes mnt/files plain
    assert_status decoded_bytes -ge "$(total_size plain/*)"
    unmount_trace
    assert_indexed
}

# assert_replacement_is_seen COMMAND...: COMMAND NEW OLD puts other content, of the same size and mtime, in place.
assert_replacement_is_seen() {
    make_gz_ranks 10 100000
    tracemount --index src
    mkdata text 2 60000 | tee plain/rank-0003.log | gzip >new
    truncate -r src/rank-0003.log.gz new
    touch -r src/rank-0003.log.gz new
    "$@" new src/rank-0003.log.gz
    mount_trace src
    assert_same_sizes mnt/files plain
    assert_status decoded_bytes -eq 60000
    assert_same_tree mnt/files plain
    unmount_trace
    assert_indexed
}

@test "a file replaced by one of the same size and mtime is indexed again, alone" {
    assert_replacement_is_seen mv
}

@test "so is one that is rewritten in place" {
    assert_replacement_is_seen cp --preserve=timestamps
}

@test "files that come and go do not disturb the others" {
    make_gz_ranks 10 100000
    tracemount --index src
    rm {src,plain}/rank-0000.*
    make_gz added.log 5000
    mount_trace src
    assert_same_sizes mnt/files plain
    assert_status decoded_bytes -eq 5000
}

@test "a cut index" {
    make_indexed_trace
    for size in -1 $(($(size_of "$INDEX") / 2)) 20 7 0; do
        truncate -s "$size" "$INDEX"
        assert_served_and_repaired
    done
}

@test "an index with a flipped byte, wherever that is" {
    make_indexed_trace
    cp "$INDEX" sound
    for offset in 16 24 33 47 100 300 $(($(size_of sound) / 2)) -300 -100 -20 -1; do
        echo "byte $offset of $(size_of sound)"
        cp sound "$INDEX"
        flip_byte "$INDEX" "$offset"
        assert_served_and_repaired
    done
}

@test "an index with another magic or version" {
    make_indexed_trace
    for offset in 0 8 15; do
        flip_byte "$INDEX" "$offset"
        assert_index_is_ignored
    done
}

@test "an index from a build with the other inflater" {
    [[ -x ${TRACEMOUNT_OTHER_INFLATER:-} ]] || skip "TRACEMOUNT_OTHER_INFLATER does not name such a build"
    make_gz big.log $((6 * MIB))
    "$TRACEMOUNT_OTHER_INFLATER" --index src
    compgen -G "$CACHE/*.index"
    assert_index_is_ignored

    rm "$CACHE"/*.index
    tracemount --index src
    compgen -G "$CACHE/*.index"
    PATH=$(dirname "$TRACEMOUNT_OTHER_INFLATER"):$PATH assert_index_is_ignored
}

@test "an index deleted or emptied under a mount" {
    make_indexed_trace
    for action in 'rm' 'truncate -s 0'; do
        mount_trace src
        assert_same_sizes mnt/files plain
        $action "$INDEX"
        cmprandom mnt/files/big.log plain/big.log 1 10
        assert_no_damage
        unmount_trace
        tracemount --index src
    done
}

@test "two mounts save at once" {
    make_gz_ranks 200 10000
    for mountpoint in one two; do
        mount_at "$mountpoint" src
        assert_same_sizes "$mountpoint/files" plain
    done
    in_background tracemount -u one
    in_background tracemount -u two
    wait_for_background
    assert_indexed
    assert_equal "$(find "$CACHE" -type f | wc -l)" 1
}

@test "kill -9 at the first write or the last step of a save leaves the old index whole" {
    need_strace
    make_indexed_trace
    cp "$INDEX" before
    make_gz added.log 5000
    for calls in '/^p?write' /^rename; do
        assert_exit 137 '' traced -e "inject=$calls:error=EIO:signal=KILL" tracemount --index src
        cmp "$INDEX" before
    done
    assert_served_and_repaired
}
