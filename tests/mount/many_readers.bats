#!/usr/bin/env bats
# Many readers at once get the right bytes, within the budgets.
# bats file_tags=concurrent,no-asan

load helpers/common
load helpers/codecs

# bats test_tags=slow
@test "64 readers of data that compresses a thousandfold" {
    mkhuge 8 </dev/null >zeros.gz
    assert_number $((8 * MIB / $(size_of zeros.gz))) -gt 950
    truncate -s $((8 * MIB)) zeros
    for rank in {0..63}; do
        cp zeros.gz "src/rank-$rank.log.gz"
    done
    for threads in 4 16; do
        mount_trace --no-cache --memory 16M --max-open 4 --threads "$threads" src
        for file in mnt/files/*; do
            in_background cmp "$file" zeros
        done
        wait_for_background
        assert_status open_files_peak -le 4
        assert_memory_within 16 64
        unmount_trace
    done
}

# bats test_tags=slow
@test "48 readers of lz4 files with blocks of 4 MiB" {
    need_codec lz4
    mkdata text 1 $((5 * MIB)) >expected
    lz4 -q -1 -B7 <expected >src/rank-0.log.lz4
    for rank in {1..47}; do
        ln src/rank-0.log.lz4 "src/rank-$rank.log.lz4"
    done
    mount_trace --no-cache --memory 64M --threads 16 src
    for file in mnt/files/*; do
        in_background cmp "$file" expected
    done
    wait_for_background
    assert_memory_within 64 48
}

# assert_read_together: every rank and view at once, against what one reader got in order.
assert_read_together() {
    local file threads
    tracemount --no-cache --threads 1 --extract src . whole
    for threads in 4 4 16 16; do
        # The second mount of each pair finds the first one's index.
        mount_trace --cache-dir "cache-$threads" --memory 16M --max-open 2 --threads "$threads" src
        for file in whole/{ranks,text,summary,merged}/*; do
            in_background cmp "mnt/${file#whole/}" "$file"
            in_background cmprandom "mnt/${file#whole/}" "$file" 1 10
        done
        wait_for_background
        assert_no_damage
        unmount_trace
    done
}

@test "the ranks and views of an OTF trace with shared streams" {
    mkotf src/run 6 500 1 2
    assert_read_together
}

# bats test_tags=slow
@test "the ranks and views of a compressed megatrace" {
    mkmtdb src 6 1 10000
    gzip -1 src/experiment.mt
    assert_read_together
}

# bats test_tags=slow
@test "the ranks and views of a compressed merged log" {
    mkclog2 src/run.clog2 6 4000
    gzip -1 src/run.clog2
    assert_read_together
}
