#!/usr/bin/env bats
# Guesses at what a reader wants next must not make a trace be decoded twice.
# bats file_tags=no-asan

load helpers/common

# bats test_tags=slow
@test "a small first file does not spoil the prefetch of large ones" {
    make_gz_copies 6 $((12 * MIB))
    make_gz definitions 2000
    mount_trace --threads 2 --memory 128M src
    cat plain/definitions plain/a{,,,,,} >expected_output
    cat mnt/files/* | cmp - expected_output
    assert_status decoded_bytes -lt $(((6 * 12 + 6) * MIB))
}

# bats test_tags=slow
@test "sizes that are asked for a few files ahead of the reading" {
    make_gz_copies 32 $((4 * MIB))
    mount_trace --threads 2 --memory 96M src
    for ((rank = 10; rank < 44; rank++)); do
        ((rank >= 42)) || test -e "mnt/files/rank-$rank.log"
        ((rank < 12)) || cmp "mnt/files/rank-$((rank - 2)).log" plain/a
    done
    assert_status decoded_bytes -lt $((32 * 5 * MIB))
}

# bats test_tags=slow
@test "with an index, a line of each file decodes little of any" {
    make_gz_copies 24 $((6 * MIB))
    tracemount --index src
    mount_trace --threads 16 src
    for _ in {1..24}; do head -n 1 plain/a; done >expected_output
    head -qn 1 mnt/files/* | cmp - expected_output
    assert_status decoded_bytes -lt $((24 * MIB))
}

@test "what the page cache has is not decoded again" {
    make_gz_copies 12 $((4 * MIB))
    mount_trace --threads 16 --memory 128M src
    for _ in 1 2; do
        assert_equal "$(cat mnt/files/* | wc -c)" $((12 * 4 * MIB))
    done
    assert_status decoded_bytes -lt $((12 * 5 * MIB))
}
