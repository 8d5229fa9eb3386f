#!/usr/bin/env bats
# zstd, xz, bzip2 and lz4.

load helpers/common

sizes_and_frames() {
    make_compressed "$@" empty.log 0
    make_compressed "$@" byte.log 1
    make_compressed "$@" big.log $((3 * MIB + 1))
    for part in 70000 0 1 $MIB; do
        mkdata text "$part" "$part" | tee -a plain/frames.log | "$1" -q -1 -c >>"src/frames.log.$2"
    done
    assert_decodes
    assert_indexed
}

# bats test_tags=slow
@test "any size and any number of frames, from the start and at random" {
    for_each_codec sizes_and_frames
}

one_file() {
    make_compressed "$@" rank-3.log 5000
    mount_trace "src/rank-3.log.$2"
    assert_same_tree mnt/files plain
    assert_names mnt/ranks 3.log
}

@test "one file as the source" {
    for_each_codec one_file
}

lying_suffixes() {
    for suffix in gz z zst xz bz2 lz4; do
        make_compressed "$1" "$suffix" "as-$suffix.log" 20000
    done
    make_compressed gzip "$2" gzip.log 20000
    make_text text.log 20000
    cp plain/text.log "src/text.log.$2"
    mount_trace src
    assert_same_tree mnt/files plain
    assert_no_damage
}

@test "a suffix that lies is overruled by the content" {
    for_each_codec lying_suffixes
}

cut_files() {
    make_compressed "$@" sound.log 600000
    size=$(size_of "src/sound.log.$2")
    for length in 6 7 12 13 100 $((size / 2)) $((size - 13)) $((size - 8)) $((size - 4)) $((size - 1)); do
        head -c "$length" "src/sound.log.$2" >"src/cut$length.log.$2"
    done
    mount_trace src
    for file in mnt/files/cut*; do
        assert_damaged "${file##*/}"
        assert_prefix received plain/sound.log
    done
    assert_same mnt/files/sound.log plain/sound.log
}

# bats test_tags=slow
@test "a cut file gives its good bytes and then EIO" {
    for_each_codec cut_files
}

flipped_files() {
    make_compressed "$@" sound.log 200000
    for offset in 0 3 4 6 9 13 25 40 1000 30000 -20 -9 -5 -2; do
        cp "src/sound.log.$2" "src/at$offset.log.$2"
        flip_byte "src/at$offset.log.$2" "$offset"
    done
    mount_trace src
    assert_never_clean mnt/files/at*
    assert_matches "$(status_of damaged)" at1000.log
}

@test "a flipped byte never reads cleanly" {
    for_each_codec flipped_files
}

damaged_second_frame() {
    make_compressed "$@" two.log 100000
    first=$(size_of "src/two.log.$2")
    echo more | "$1" -q -c >>"src/two.log.$2"
    flip_byte "src/two.log.$2" "$first"
    mount_trace src
    assert_good_up_to two.log 100000
}

@test "a later frame with a corrupt magic" {
    for_each_codec damaged_second_frame
}

# assert_stored_size CODEC SUFFIX OPTION...
assert_stored_size() {
    need_codec "$1"
    make_text one.log $((6 * MIB))
    "$1" -q -1 -c "${@:3}" plain/one.log >"src/one.log.$2"
    assert_number "$(size_of "src/one.log.$2")" -gt "$MIB"
    cat plain/one.log plain/one.log >plain/two.log
    cat "src/one.log.$2" "src/one.log.$2" >"src/two.log.$2"
    mount_trace --no-cache src
    ls -l mnt/files >/dev/null
    assert_same_sizes mnt/files plain
    assert_status decoded_bytes -eq 0
    assert_same_tree mnt/files plain

    # The size is still known when the data is not sound.
    flip_byte "src/one.log.$2" 500000
    remount_trace src
    assert_never_clean mnt/files/one.log
    assert_matches "$(status_of damaged)" one.log
}

@test "zstd's stored size spares a pass" {
    assert_stored_size zstd zst
}

# bats test_tags=slow
@test "xz's index spares a pass" {
    assert_stored_size xz xz -0
}

@test "lz4's stored size spares a pass" {
    assert_stored_size lz4 lz4 --content-size
}

# bats test_tags=slow
@test "xz's block table gives the end of a file without its start" {
    need_codec xz
    make_compressed xz xz big.log $((12 * MIB)) -0 --block-size=1MiB
    mount_trace src
    tail -c 100 plain/big.log >expected_output
    tail -c 100 mnt/files/big.log | cmp - expected_output
    assert_status decoded_bytes -le $((4 * MIB))
}

@test "skippable frames give no bytes" {
    need_codec zstd
    make_compressed zstd zst a.log 5000
    printf '\x50\x2a\x4d\x18\x03\0\0\0abc' >skippable
    cat skippable src/a.log.zst skippable >padded
    mv padded src/a.log.zst
    assert_decodes
}

@test "a window beyond --memory is refused, and is no damage" {
    need_codec zstd
    make_compressed zstd zst wide.log 300000 --long=30
    mount_in_foreground --memory 16M src
    assert_never_clean mnt/files/wide.log
    assert_matches "$(<log)" 'wide.log.zst.*window'
    assert_no_damage
}

@test "a codec that is not built in says so, and spares the other files" {
    make_gz sound.log 5000
    for pair in zstd:zst xz:xz bzip2:bz2 lz4:lz4; do
        is_built_in "${pair%:*}" || make_compressed "${pair%:*}" "${pair#*:}" "with-${pair%:*}" 5000
    done
    compgen -G 'plain/with-*' || skip "every codec is built in"
    mount_in_foreground src
    for file in plain/with-*; do
        assert_never_clean "mnt/files/${file#plain/}"
        assert_matches "$(<log)" "${file#plain/with-} support is not built in"
    done
    assert_same mnt/files/sound.log plain/sound.log
    assert_no_damage
}

@test ".bgz and .zstd are suffixes, and give way to the usual ones" {
    need_codec zstd
    make_compressed gzip bgz rank0.log 1000
    make_compressed zstd zstd rank1.log 1000
    make_gz rank2.log 1000
    cp src/rank0.log.bgz src/rank2.log.bgz
    mount_trace src
    assert_names mnt/files rank{0..2}.log rank2.log.bgz
    for rank in 0 1 2; do
        assert_same "mnt/ranks/$rank.log" "plain/rank$rank.log"
    done
}
