#!/usr/bin/env bats
# Memory for each rank, and time for each name.
# bats file_tags=no-asan

load helpers/common

# write_names FILE EVENT_COUNT NAME_COUNT
write_names() {
    awk -v event_count="$2" -v name_count="$3" 'BEGIN {
        print "["
        for (i = 0; i < event_count; i++)
            printf "{\"ph\":\"X\",\"name\":\"f_%d\",\"pid\":1,\"tid\":1,\"ts\":%d,\"dur\":7},\n", i % name_count, 20 * i
    }' >"$1"
}

# measure_cpu_ms ARGUMENT...: the least CPU time of three runs.
measure_cpu_ms() {
    local TIMEFORMAT='%3U %3S'
    for _ in 1 2 3; do
        { time tracemount --no-cache "$@" >output; } 2>&1
    done | awk '{ print int(($1 + $2) * 1000) }' | sort -n | sed -n 1p
}

# bats test_tags=slow
@test "30,000 small ranks stay well within the memory bound on 16 threads" {
    awk 'BEGIN {
        for (rank = 0; rank < 30000; rank++) {
            file = "src/rank" rank ".json"
            printf "[{\"ph\":\"X\",\"name\":\"f\",\"pid\":%d,\"tid\":%d,\"ts\":5,\"dur\":7}]", rank, rank >file
            close(file)
        }
    }'
    mount_trace --memory 16M --threads 16 src
    assert_equal "$(awk -F '\t' '$1 == "f" { print $3 }' mnt/summary/functions.tsv)" 30000
    assert_equal "$(grep -c '"ph":"X"' mnt/merged/trace.json)" 30000
    assert_memory_within 16 30000
    # The bound's 64 MiB would hide the cost of so few ranks. 100,000 ranks keep it if each takes at most 800 bytes.
    [[ -n ${TRACEMOUNT_SANITIZE:-} ]] || assert_process_memory VmHWM -le $(((30 << 20) + 800 * 30000))
}

# bats test_tags=slow
@test "the time for each name stays within a factor of three when there are ten times as many" {
    local small_ms large_ms
    write_names small.json 40000 20000
    write_names large.json 400000 200000
    small_ms=$(measure_cpu_ms --threads 1 --cat small.json summary/functions.tsv)
    large_ms=$(measure_cpu_ms --threads 1 --cat large.json summary/functions.tsv)
    assert_equal "$(wc -l <output)" 200001
    # The larger tables miss the CPU's caches. A search for each name would take a hundred times as long.
    assert_number "$large_ms" -lt $((30 * small_ms))
}
