#!/usr/bin/env bats
# summary/collectives.tsv and stragglers.tsv of MPI traces.

load helpers/common

define_collectives() {
    write_definitions 'DCO1NM"MPI_Allreduce"Y4' 'DCO2NM"MPI_Bcast"Y2' 'DCO3NM"MPI_BARRIER"Y1' 'DCO4NM"MPI_Exscan"Y4' \
        'DCO5NM"MPI_Iallreduce"Y4' 'DCO6NM"Reduce_scatter_block"Y0' "$@"
}

# whole OPERATION COMM SECONDS, and begin OPERATION COMM MATCH: records.
whole() {
    echo "COP$1C$2RT0S8R8D$3"
}

begin() {
    echo "COPB$1H$3C$2RT0S8R8"
}

@test "collectives in one record and in two are matched, if they block" {
    define_collectives
    write_events 1 0 "$(whole 1 9 5)" 5 "$(whole 2 9 1)" 6 "$(whole 4 9 1)" 7 "$(begin 5 9 2)" "$(begin 3 9 1)" \
        8 COPE2 10 COPE1 "$(whole 6 9 1)"
    write_events 2 4 "$(begin 1 9 1)" 5 COPE1 "$(whole 2 9 1)" 9 "$(whole 3 9 1)" 10 "$(whole 6 9 2)"
    mount_trace src
    assert_rows summary/collectives.tsv 1- 'World (9)|0|MPI_Allreduce|8|2|0|1|5|1||' 'World (9)|1|MPI_Bcast|8|2|5|1|1|0||' \
        'World (9)|2|MPI_BARRIER|8|2|7|1|3|1||' 'World (9)|3|Reduce_scatter_block|8|2|10|1|2|0||'
    assert_rows summary/stragglers.tsv 1- '0|4|2|6|6|0' '1|4|4|0|0|6'
    [[ ! -e mnt/summary/steps.tsv ]]
}

@test "communicators with one name stay apart, and a rank's own are left out" {
    define_collectives 'DPGaM1,2,NM"World"' 'DPGbM1,2,NM"MPI_COMM_SELF"' 'DPGcM1,NM"alone"'
    write_events 1 0 "$(whole 1 9 2)" 2 "$(whole 3 a 1)" 3 "$(whole 3 b 1)" 4 "$(whole 3 c 1)"
    write_events 2 0 "$(whole 3 a 3)" 3 "$(whole 1 9 1)" 4 "$(whole 3 b 4)"
    mount_trace src
    assert_rows summary/collectives.tsv 1-3,9 'World (9)|0|MPI_Allreduce|1' 'World (10)|0|MPI_BARRIER|0'
}

@test "a rank's threads take turns, in a window too" {
    define_collectives 'DP3NM"Thread 1"PT1'
    echo 3:3 >>src/run.otf
    write_events 1 10 "$(whole 3 9 2)"
    write_events 3 0 "$(whole 1 9 3)"
    write_events 2 2 "$(whole 1 9 1)" 11 "$(whole 3 9 1)" 12 E1 L
    mount_trace src
    assert_rows summary/collectives.tsv 2,3,7,8 '0|MPI_Allreduce|1|3' '1|MPI_BARRIER|1|2'
    assert_equal "$(tracemount --from 5 --cat src summary/collectives.tsv | tail -n +2 | cut -f 2,3)" $'1\tMPI_BARRIER'
}

@test "a collective that one rank lacks is unmatched, and the rest is kept" {
    define_collectives
    write_events 1 0 "$(whole 1 9 2)" 2 "$(whole 1 9 1)"
    write_events 2 0 "$(whole 1 9 2)"
    mount_trace src
    assert_rows summary/collectives.tsv 2,3,5 '0|MPI_Allreduce|2'
    assert_matches "$(<mnt/summary/findings.tsv)" 'unmatched.*1 collective call'
}

@test "different operations are never paired" {
    define_collectives
    write_events 1 0 "$(whole 1 9 2)"
    write_events 2 0 "$(whole 3 9 2)"
    mount_trace src
    assert_number "$(wc -l <mnt/summary/collectives.tsv)" -eq 1
    assert_matches "$(<mnt/summary/findings.tsv)" 'unmatched.*2 collective calls'
}

# Every 10 s for 100,000 times, rank 1 comes 6 s late.
write_long_run() {
    define_collectives
    awk 'BEGIN { for (id = 1; id <= 2; id++) for (i = 0; i < 100000; i++)
        printf "%x\n*%x\nCOPB1H%xC9RT0S8R8\n%x\n*%x\nCOPE%x\n", 10 * i + 6 * (id - 1), id, i, 10 * i + 7, id, i \
            >("src/run." id ".events") }'
    gzip -1 src/*.events
}

# bats test_tags=slow
@test "the overview names the late rank, and the index keeps the tables" {
    write_long_run
    assert_exit 0 '^$' tracemount src
    assert_matches "$(<stdout)" 'Rank 1 is slow'
    mount_trace src
    assert_rows summary/stragglers.tsv 1- '0|100000|0|600000|600000|0' '1|100000|100000|0|0|600000'
    assert_number "$(wc -l <mnt/summary/collectives.tsv)" -eq 100001
    assert_status decoded_bytes -eq 0
}

# bats test_tags=slow
@test "a window has the operations that lie within it, with or without an index" {
    write_long_run
    local window=(--from 900003 --to 900036 --cat src summary/collectives.tsv)
    tracemount "${window[@]}" >unindexed
    tracemount --cat src summary/collectives.tsv | grep -P '^comm|\t9000[12]\tMPI' >expected
    assert_number "$(wc -l <expected)" -eq 3
    diff expected unindexed
    tracemount "${window[@]}" | diff expected -
}

# block LANGUAGE: the first such block of the recipe.
block() {
    awk -v fence='```'"$1" '/^### Trace an MPI program/ { found = 1 } found && $0 == fence { inside = 1; next }
        inside && /^```/ { exit } inside' "$BATS_TEST_DIRNAME/../../docs/recipes.md"
}

# bats test_tags=slow
@test "the recipe finds the slow rank of a program that EZTrace traced" {
    block c >slow.c
    block sh >recipe
    sh -e recipe >answer 3>&-
    assert_matches "$(<answer)" 'Rank 2 is slow'
    mount_trace slow_trace
    assert_equal "$(rows_of summary/collectives.tsv 1,3-5,10 | uniq -c | xargs)" '20 MPI_COMM_WORLD (0)|allreduce|8|4|'
}
