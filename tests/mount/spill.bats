#!/usr/bin/env bats
# Files that cannot resume in the middle stay linear through temporary data, and stay right without it.

load helpers/common

make_one_frame() {
    need_codec zstd
    make_compressed zstd zst big.log "$1"
}

# bats test_tags=slow
@test "tac on one zstd frame is linear, and leaves no temporary file" {
    make_one_frame $((96 * MIB))
    tac plain/big.log >reversed
    mkdir spill
    mount_trace --memory 16M --spill-dir spill src
    tac mnt/files/big.log | cmp - reversed
    assert_status decoded_bytes -le $((5 * 96 * MIB))
    assert_memory_within 16 1
    ls -A spill | assert_lines

    remount_trace --memory 16M --spill-dir spill src
    tac mnt/files/big.log | cmp - reversed
    assert_status decoded_bytes -le $((5 * 96 * MIB))
}

# bats test_tags=slow
@test "reading every rank of a compressed log is linear" {
    mkclog2 plain/run.clog2 64 40000
    gzip -1 <plain/run.clog2 >src/run.clog2.gz
    mount_trace --memory 16M src/run.clog2.gz
    clog2dump sums plain/run.clog2 >expected_output
    clog2dump sums mnt/ranks/* | diff - expected_output
    assert_status decoded_bytes -le $((5 * $(size_of plain/run.clog2)))
    assert_memory_within 16 64
}

# bats test_tags=slow
@test "a thousand ranks of a compressed megatrace, read in turns, decode it only a few times" {
    mkmtdb plain 1000 1 4000
    gzip -1 <plain/experiment.mt >src/experiment.mt.gz
    mkdir split
    hpcsplit plain/experiment.mt split
    mount_trace --memory 16M src
    readers turns split/* >expected_output
    readers turns mnt/ranks/* | cmp - expected_output
    assert_status decoded_bytes -le $((5 * $(size_of plain/experiment.mt)))
    assert_memory_within 16 1000
}

# bats test_tags=slow
@test "a full spill disk still gives the right bytes of a frame" {
    make_one_frame $((32 * MIB))
    mount_tiny_disk
    mount_trace --memory 16M --spill-dir spill src
    assert_same mnt/files/big.log plain/big.log
    remount_trace --memory 16M --spill-dir spill src
    cmprandom mnt/files/big.log plain/big.log 1 20
    assert_no_damage
    unmount_trace
}

@test "a full spill disk still gives the right bytes of each rank" {
    mkclog2 src/run.clog2 6 40000
    mount_tiny_disk
    mount_trace --memory 16M --spill-dir spill src/run.clog2
    clog2dump sums src/run.clog2 >expected_output
    clog2dump sums mnt/ranks/* | diff - expected_output
    assert_no_damage
    assert_memory_within 16 6
    unmount_trace
}
