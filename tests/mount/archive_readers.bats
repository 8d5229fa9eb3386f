#!/usr/bin/env bats
# Many readers of one archive: codecs stack with no deadlock, and ranks are merged in few passes.
# bats file_tags=no-asan

load helpers/common
load helpers/archives

# assert_read_together ARCHIVE: every member at once, in order and at random, with no index and with one.
assert_read_together() {
    local file
    for _ in unindexed indexed; do
        mount_trace --memory 8M --threads 16 "$1"
        for file in plain/*; do
            in_background cmp "mnt/files/${file#plain/}" "$file"
            in_background cmprandom "mnt/files/${file#plain/}" "$file" 1 3
        done
        wait_for_background
        assert_no_damage
        assert_memory_within 8 16
        unmount_trace
    done
}

# bats test_tags=slow
@test "zstd members of a .tar.xz, whose windows do not fit in memory together" {
    need_codec zstd
    need_codec xz
    for rank in {0..7}; do
        make_compressed zstd zst "rank-$rank.log" $((400 * KIB)) --zstd=wlog=23
    done
    tar -c -C src . | xz --lzma2=preset=0,dict=8MiB -T1 >run.tar.xz
    assert_read_together run.tar.xz
}

# bats test_tags=slow
@test "xz members of a .tar.zst, likewise" {
    need_codec zstd
    need_codec xz
    for rank in {0..7}; do
        make_compressed xz xz "rank-$rank.log" $((300 * KIB)) --lzma2=preset=0,dict=8MiB
    done
    tar -c -C src . | zstd -1 --zstd=wlog=23 >run.tar.zst
    assert_read_together run.tar.zst
}

# bats test_tags=slow
@test "gzip members of a zip and of a .tgz" {
    make_gz_ranks 16 $((512 * KIB))
    # zip would store what deflating does not shrink.
    python3 -m zipfile -c run.zip src/*
    pack run.tgz
    assert_read_together run.zip
    assert_read_together run.tgz
}

# bats test_tags=slow
@test "listing takes one pass, whatever share of the memory the decoder's window takes" {
    need_codec zstd
    mkdata text 1 $((16 * MIB)) | split -b "$MIB" - src/part-
    pack run.tar.zst
    for memory in {8..15}M; do
        mount_trace --no-cache --memory "$memory" run.tar.zst
        assert_status decoded_bytes -lt $((20 * MIB))
        unmount_trace
    done
}

@test "the small files that say what the trace is cost no second pass, wherever they lie" {
    need_codec zstd
    mkotf src/run 4 3
    mkdata text 1 $((48 * MIB)) | split -b $((24 * MIB)) - big-
    tar -c big-aa -C src . -C .. big-ab | zstd -1 >run.tar.zst
    mount_trace --no-cache --memory 16M run.tar.zst
    assert_names mnt/ranks {0..3}.events
    assert_status decoded_bytes -lt $((54 * MIB))
}

count_spills() {
    find "/proc/$(status_of pid)/fd" -lname '*/spill/*' | wc -l
}

# bats test_tags=slow
@test "one frame's files need no spill in their order, and few passes against it" {
    need_codec zstd
    mkdata text 1 $((48 * MIB)) | split -b $((2 * MIB)) - src/part-
    pack run.tar.zst
    mkdir spill
    mount_trace --no-cache --memory 16M --spill-dir spill run.tar.zst
    head -qc 1 src/* >expected_output
    head -qc 1 mnt/files/* | cmp - expected_output
    assert_equal "$(count_spills)" 0
    remount_trace --no-cache --memory 16M --spill-dir spill run.tar.zst
    for name in $(printf '%s\n' src/* | tac); do
        cmp "$name" "mnt/files/${name#src/}"
    done
    assert_status decoded_bytes -lt $((4 * 48 * MIB))
    assert_equal "$(count_spills)" 1
}

# assert_timeline_in_few_passes ARCHIVE: of ranks that are, together, larger than --memory.
assert_timeline_in_few_passes() {
    mkmtdb src 8 1 210000
    tracemount --extract src ranks loose
    cp src/experiment.xml loose
    assert_number "$(total_size loose/*)" -gt $((19 * MIB))
    tracemount -q --no-cache --cat loose merged/timeline.tsv | cksum >expected
    pack "$1" loose
    # This takes about three passes. With many more ranks, or less memory, what is evicted depends on timing.
    mount_trace -q --no-cache --memory 16M --threads 2 "$1"
    cksum <mnt/merged/timeline.tsv | diff - expected
    assert_status decoded_bytes -le $((4 * $(total_size loose/*)))
    assert_memory_within 16 9
}

# bats test_tags=slow
@test "the timeline of a .tar.gz takes few passes" {
    assert_timeline_in_few_passes run.tar.gz
}

# bats test_tags=slow
@test "the timeline of a .tar.zst takes few passes" {
    need_codec zstd
    assert_timeline_in_few_passes run.tar.zst
}
