#!/usr/bin/env bats
# --align-clocks

load helpers/common

# Ten all-reduces that end together, on clocks of which rank 1's is 100 s ahead.
write_skewed_run() {
    write_definitions 'DCO1NM"MPI_Allreduce"Y4' 'DF5G2NM"MPI_Allreduce"'
    local rank start items
    for rank in 0 1; do
        items=()
        for ((start = 100 * rank; start < 100 * rank + 50; start += 5)); do
            items+=("$start" E2 $((start + 3)) L E5 COP1C9RT0S8R8D2 $((start + 5)) L)
        done
        write_events $((rank + 1)) "${items[@]}"
    done
}

# get_time_range FILE: the first and the last time of a file of text/ or merged/.
get_time_range() {
    awk -F '\t' 'NR == 2 { first = $1 } END { print first + 0, $1 + 0 }' "$1"
}

@test "text/ and merged/ have corrected times with the option, and recorded ones without, whatever the index holds" {
    write_skewed_run
    for _ in 1 2; do
        mount_trace src
        assert_equal "$(get_time_range mnt/text/1.tsv)" '100 150'
        assert_equal "$(get_time_range mnt/merged/timeline.tsv)" '0 150'
        grep -q '"ts": *145000000' mnt/merged/trace.json
        remount_trace --align-clocks src
        assert_equal "$(get_time_range mnt/text/0.tsv)" '0 50'
        assert_equal "$(get_time_range mnt/text/1.tsv)" '0 50'
        assert_equal "$(get_time_range mnt/merged/timeline.tsv)" '0 50'
        tail -n +2 mnt/merged/timeline.tsv | sort -c -s -n -k 1,1
        assert_equal "$(grep -c '"ts": *145000000' mnt/merged/trace.json)" 0
        size_of mnt/merged/timeline.tsv >expected_size
        tail -n +1 mnt/merged/timeline.tsv | wc -c | diff expected_size -
        unmount_trace
    done
}

@test "summary/ is the same with the option, also after the other views were read" {
    write_skewed_run
    tracemount --no-cache --extract src summary expected
    mount_trace --no-cache --align-clocks src
    cat mnt/text/* mnt/merged/* >/dev/null
    assert_same_tree mnt/summary expected
}

@test "many ranks are aligned on one thread, with few open files" {
    mkkineto --slow 1 src 40 2
    gzip src/*
    tracemount --threads 1 --max-open 2 --align-clocks --extract src text serial
    tracemount --no-cache --threads 8 --memory 32M --align-clocks --extract src text parallel
    assert_same_tree parallel serial
}
