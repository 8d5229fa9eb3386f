#!/usr/bin/env bats
# Readers that preempt or interrupt the sort of a JSON rank cause neither repeated work nor a growing spill.
# bats file_tags=no-asan

load helpers/common

EVENT_COUNT=2000000

# The four threads are stored one after another, so the rank must be sorted. Without distributedInfo, the search for a
# rank number would add to decoded_bytes.
make_large_rank() {
    mkdir spill
    awk -v count=$((EVENT_COUNT / 4)) 'BEGIN {
        print "{\"distributedInfo\":{\"rank\":0},\"traceEvents\":["
        for (thread = 1; thread <= 4; thread++)
            for (i = 0; i < count; i++)
                printf "{\"ph\":\"X\",\"name\":\"f\",\"pid\":1,\"tid\":%d,\"ts\":%d,\"dur\":%d},\n",
                    thread, 2000 * i + int(rand() * 999), rand() * 999
        print "{\"ph\":\"X\",\"name\":\"last\",\"pid\":1,\"tid\":5,\"ts\":0,\"dur\":1}]}"
    }' | tee plain/rank0.json | gzip -1 >src/rank0.json.gz
    RANK_SIZE=$(size_of plain/rank0.json)
    mkdata text 1 $((4 * MIB)) >src/notes.log
}

# Prints the bytes that are allocated to the daemon's spill, or 0 if it has none.
get_spill_bytes() {
    find "/proc/$(status_of pid)/fd" -lname '*/spill/*' -exec stat -L -c '%b %B' {} + |
        awk '{ total += $1 * $2 } END { print total + 0 }'
}

spill_is() {
    test "$(get_spill_bytes)" "$1" "$2"
}

is_rank_analysed() {
    [[ $(status_of surveyed_ranks) == 1 ]]
}

assert_all_events_counted() {
    assert_equal "$(awk -F '\t' '$1 == "f" { print $3 }' mnt/summary/functions.tsv)" "$EVENT_COUNT"
}

# bats test_tags=slow
@test "a lightly used mount sorts a rank once, and Ctrl-C on a summary returns the sort's spill" {
    local expected_spill
    make_large_rank
    mount_trace --no-cache --memory 16M --threads 1 --spill-dir spill src
    assert_all_events_counted
    expected_spill=$(get_spill_bytes)
    assert_number "$expected_spill" -gt 0

    # The source blocks the background sort halfway, until a reader has begun to preempt it.
    mkdir faults net
    SLOWFS_FAULTS=$WORK/faults slowfs 0 src net 3>&-
    remount_trace --memory 16M --threads 1 --spill-dir spill net
    echo "hang 1000000000 $(($(size_of src/rank0.json.gz) / 2))" >faults/rank0.json.gz.read
    eventually test -s faults/rank0.json.gz.struck
    assert_status decoded_bytes -gt $((RANK_SIZE / 4))
    in_background sh -ec 'until [ -e stop ]; do dd if=mnt/files/notes.log iflag=direct bs=4K count=1 status=none >part
        touch has_read; sleep 0.05; done'
    eventually test -e has_read
    rm faults/rank0.json.gz.read
    eventually has_stopped_decoding
    assert_status decoded_bytes -lt "$RANK_SIZE"
    touch stop
    wait_for_background
    eventually is_rank_analysed
    assert_all_events_counted
    assert_status decoded_bytes -lt $((RANK_SIZE * 11 / 10))
    assert_number "$(get_spill_bytes)" -le $((expected_spill + 2 * MIB))

    remount_trace --no-cache --memory 16M --threads 1 --spill-dir spill src
    for _ in 1 2 3; do
        in_background cat mnt/summary/functions.tsv
        eventually spill_is -gt $((3 * MIB))
        kill -INT $!
        wait_for_background 130
        eventually spill_is -le $((2 * MIB))
    done
    assert_all_events_counted
    assert_number "$(get_spill_bytes)" -le $((expected_spill + 2 * MIB))
    assert_memory_within 16 2
}
