#!/usr/bin/env bats
# Descriptors, memory and decoding stay within their bounds.
# bats file_tags=no-asan

load helpers/common

# bats test_tags=slow
@test "5,000 ranks held open and read in turn, by a daemon with 32 descriptors" {
    ulimit -n 5100 || skip "this user cannot open 5,000 files"
    make_gz_ranks 5000 9000
    LAUNCHER=with_32_descriptors mount_trace --memory 16M src
    cmpinturn 4096 plain mnt/files/*
    assert_status open_files_peak -lt 32
    assert_memory_within 16 5000
    assert_no_damage
}

@test "--max-open bounds the descriptors that the daemon really has" {
    make_gz_ranks 100 20000
    mount_trace --max-open 3 --threads 4 src
    cmpinturn 4096 plain mnt/files/*
    assert_status open_files_peak -le 3
    assert_number "$(find "/proc/$(status_of pid)/fd" -lname "$WORK/src/*" | wc -l)" -le 3
}

@test "16 readers of a compressed megatrace, with one thread, one descriptor and 16 MiB" {
    make_megatrace 130000 {0..15}.0
    gzip -1 src/experiment.mt
    mount_trace --threads 1 --max-open 1 --memory 16M src/experiment.mt.gz
    for rank in {0..15}; do
        in_background cmp "mnt/ranks/$rank.hpctrace" "plain/$rank"
    done
    wait_for_background
    assert_status open_files_peak -eq 1
    assert_memory_within 16 16
}

# bats test_tags=slow
@test "reading everything in order decodes it once, though it is larger than memory" {
    make_gz_ranks 48 "$MIB"
    for folder in files ranks; do
        mount_trace --no-cache --memory 32M src
        cat plain/* >expected_output
        cat "mnt/$folder"/* | cmp - expected_output
        assert_status decoded_bytes -lt $((48 * MIB * 11 / 10))
        assert_memory_within 32 48
        unmount_trace
    done
}

@test "an OTF trace read in rank order is decoded once" {
    make_otf 20 3000
    mount_trace src
    total_size plain/*.events >expected_output
    cat mnt/ranks/* | wc -c | diff - expected_output
    assert_status decoded_bytes -lt $(($(total_size plain/*) * 11 / 10))
}

# bats test_tags=slow
@test "reading in turn does not decode over and over" {
    make_gz_ranks 48 "$MIB"
    mount_trace --memory 32M src
    cmpinturn 65536 plain mnt/files/*
    assert_status decoded_bytes -lt $((48 * MIB * 5 / 2))
    assert_memory_within 32 48
}

@test "reopening a file for every read costs no more decoding" {
    make_gz a $((4 * MIB))
    mount_trace src
    for block in {0..63}; do
        dd if=mnt/files/a bs=64K skip="$block" count=1 iflag=nocache status=none
    done | cmp - plain/a
    assert_status decoded_bytes -lt $((4 * MIB * 11 / 10))
}

@test "a file many times larger than memory streams through it" {
    mkhuge 400 </dev/null >src/zeros.gz
    mount_trace --memory 16M src
    cmp -n $((400 * MIB)) mnt/files/zeros /dev/zero
    assert_memory_within 16 1
}
