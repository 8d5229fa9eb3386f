#!/usr/bin/env bats
# MPE's merged logs, cut into a valid log for each world rank, and its per-process logs.

load helpers/common

BLOCK=1024

make_log() {
    mkclog2 src/run.clog2 "${1:-3}" "${2:-60}" 1 $BLOCK
}

make_local_logs() {
    mkclog2 plain/run.clog2 3 60 1 $BLOCK
    for rank in 0 1 2; do
        mkclog2 "src/clog2_Ab3dEf_taskID=00000$rank" 3 60 1 $BLOCK "$rank"
    done
}

# offset_of FILE KEY: where the value of a preamble field starts.
offset_of() {
    echo $(($(grep -abom 1 "$2=" "$1" | head -n 1 | cut -d : -f 1) + ${#2} + 2))
}

# interrupt FILE BLOCKS [MORE_BYTES]: as a writer leaves it that never finished.
interrupt() {
    overwrite "$1" "$(offset_of "$1" commtable_fptr)" '0\x001073741824\x000\0\0\0\0\0\0\0\0'
    truncate -s $((1024 + $2 * BLOCK + ${3:-0})) "$1"
}

# bats test_tags=slow
@test "each rank gets its records, every definition and the table" {
    make_log 11 200
    mount_trace src/run.clog2
    assert_cuts src/run.clog2 {00..10}
    assert_same mnt/files/run.clog2 src/run.clog2
    assert_no_damage
}

@test "one rank, and a run with no events" {
    make_log 1
    mount_trace src/run.clog2
    assert_cuts src/run.clog2 0
    make_log 2 0
    remount_trace src/run.clog2
    assert_cuts src/run.clog2 0 1
}

@test "a folder that holds a log" {
    make_log 2
    touch src/notes.txt
    mount_trace src
    assert_cuts src/run.clog2 0 1
    assert_rank_table '0.clog2|0|0||run.clog2' '1.clog2|1|0||run.clog2'
}

@test "cuts are the same at random, from the index and in little memory" {
    mkclog2 src/run.clog2 4 24000
    mount_trace src/run.clog2
    cp mnt/ranks/* plain
    clog2dump sums src/run.clog2 >expected_output
    clog2dump sums plain/* | diff - expected_output
    remount_trace --memory 16M --max-open 1 src/run.clog2
    for rank in 2 0 3; do
        cmprandom "mnt/ranks/$rank.clog2" "plain/$rank.clog2" "$rank" 20
    done
    assert_same_tree mnt/ranks plain
}

@test "a thousand ranks" {
    mkclog2 src/run.clog2 1000 4000 1 4096
    mount_trace --memory 16M src/run.clog2
    clog2dump sums src/run.clog2 >expected_output
    clog2dump sums mnt/ranks/* | diff - expected_output
    assert_memory_within 16 1000
}

@test "run.clog2.xz mounts as run.clog2 does" {
    need_codec xz
    make_log
    xz -k src/run.clog2
    mv src/run.clog2 plain
    for source in src/run.clog2.xz src; do
        mount_trace "$source"
        assert_same_tree mnt/files plain
        assert_cuts plain/run.clog2 0 1 2
        unmount_trace
    done
}

@test "per-process logs become big-endian, with their times corrected" {
    make_local_logs
    gzip src/*2
    mount_trace src
    assert_names mnt/ranks {0..2}.clog2
    for rank in 0 1 2; do
        assert_same_records "mnt/ranks/$rank.clog2" plain/run.clog2 "$rank"
    done
}

@test "the per-process log of a dead run is damaged, and --salvage serves its whole blocks" {
    make_local_logs
    interrupt src/*1 5 300
    mount_trace src
    assert_never_clean mnt/ranks/1.clog2
    assert_same_records mnt/ranks/2.clog2 plain/run.clog2 2
    remount_trace --salvage src
    # Packs rank 1's records as its own log did, and counts those in five blocks.
    kept=$(clog2_lines plain/run.clog2 "NF > 2 && \$2 == 1" | awk -F '\t' -v block=$BLOCK '{
        size = 24 + length($8) / 2
        if (used + size + 24 >= block) { closed++; used = 0 }
        used += size
        kept += closed < 5
    } END { print kept }')
    portable_records plain/run.clog2 1 | sed -n "1,${kept}p" >expected_output
    portable_records mnt/ranks/1.clog2 1 | diff - expected_output
}

# assert_salvaged BLOCKS
assert_salvaged() {
    mount_in_foreground --salvage src/run.clog2
    for rank in 0 1 2; do
        assert_same_records "mnt/ranks/$rank.clog2" plain/run.clog2 "$rank" "$1"
    done
    assert_matches "$(<log)" 'run.clog2.*[0-9]'
    unmount_trace
}

@test "--salvage serves the whole blocks of a log with no end record" {
    make_log
    cp src/run.clog2 plain
    truncate -s $((1024 + 20 * BLOCK + 500)) src/run.clog2
    assert_refused_as_damaged 'run.clog2.*[0-9]' src/run.clog2
    assert_salvaged 20
    interrupt src/run.clog2 10
    assert_refused_as_damaged 'run.clog2.*[0-9]' src/run.clog2
    assert_salvaged 10
}

# assert_bad_records REGEX: the flaw is found at the mount or at the first read, and spoils the ranks.
assert_bad_records() {
    if tracemount --no-cache src/run.clog2 mnt 2>log 3>&-; then
        unmount_trace
        mount_in_foreground src/run.clog2
        assert_never_clean mnt/ranks/1.clog2
        unmount_trace
    fi
    assert_matches "$(<log)" "run.clog2.*$1"
}

make_unknown_type() {
    make_log
    cp src/run.clog2 plain
    overwrite src/run.clog2 $((1024 + 20 * BLOCK + 23)) '\x63'
}

@test "a record of an unknown type is damage" {
    make_unknown_type
    assert_bad_records $((1024 + 20 * BLOCK))
}

@test "--salvage ends before a block of an unknown type" {
    make_unknown_type
    assert_salvaged 20
}

@test "a record of an unknown communicator or rank is damage" {
    for field in 8 9 12 13; do
        make_log
        flip_byte src/run.clog2 $((1024 + 20 * BLOCK + field))
        assert_bad_records '[0-9]'
    done
}

@test "a block that never closes is damage" {
    make_log
    for ((at = 0; at < BLOCK; at += 32)); do
        printf '\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\1\0\0\0\0\0\0\0\5\0\0\0\0\0\0\0\0'
    done | dd of=src/run.clog2 bs=$BLOCK seek=21 conv=notrunc status=none
    assert_bad_records '[0-9]'
}

@test "an unsound preamble or table is refused" {
    make_log
    file=src/run.clog2
    for value in 0000 0008 1000 -512 junk; do
        assert_unsound_at $file "$(offset_of $file block_size)" "$value"
    done
    assert_unsound_at $file "$(offset_of $file max_comm_world_size)" 0
    assert_unsound_at $file "$(offset_of $file commtable_fptr)" 9
    assert_unsound_at $file 11 "$(printf '%01013d' 0)"
    assert_unsound_at $file $(($(size_of $file) - 6 * 40 - 4)) '\x7f'
    truncate -s 500 $file
    assert_refused_as_damaged 'run.clog2.+' $file
}

@test "joined logs are refused by name" {
    make_log
    # The second COMM record becomes another world.
    overwrite src/run.clog2 $((1024 + 32 + 72 + 27)) '\0'
    assert_bad_records join
}

@test "older CLOG2, CLOG and SLOG are refused by name" {
    make_log
    overwrite src/run.clog2 8 40
    assert_refused 'run.clog2.*02\.40' src/run.clog2
    printf '\0\0\0\0\0\0\0\0\0\0\0\7\0\0\0\11' >old.clog
    printf '\0\0\0\0\0\0\0\11' >old.slog
    printf '\0\12SLOG 2.0.6' >new.slog2
    truncate -s 2048 old.clog old.slog new.slog2
    assert_refused 'old.clog.*CLOG' old.clog
    assert_refused 'old.slog.*SLOG' old.slog
    assert_refused 'new.slog2.*SLOG.?2' new.slog2
}
