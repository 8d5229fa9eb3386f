#!/usr/bin/env bats
# What balance.tsv, functions.tsv, stacks.folded and io.tsv hold, on traces small enough to work out by hand.

load helpers/common

# assert_stacks LINE...: each with whole seconds for its nanoseconds.
assert_stacks() {
    printf '%s000000000\n' "$@" | diff - mnt/summary/stacks.folded
}

@test "balance: time between calls is compute, and time outside a rank's life is idle" {
    write_definitions 'DF5G1NM"write"' 'DF6G1NM"sleep"'
    write_events 1 0 E2 1 L 3 E5 7 L E6 9 L 10 E3 13 L
    write_events 2 2 E1 3 E4 8 L 9 L
    mount_trace src
    assert_rows summary/balance.tsv 1- '0|0|Process 0|4|3|4|2' '1|0|Process 1|2|5|0|6'
    assert_views_agree
    remount_trace --from 4 --to 11 src
    assert_rows summary/balance.tsv 1,4- '0|1|1|3|2' '1|1|4|0|2'
}

@test "balance: the outermost call that is not computing decides" {
    write_definitions 'DF5G1NM"write"' 'DF6G2NM"MPI_File_write"' 'DF7G1NM"GOMP_barrier"' 'DF8G1NM"solve._omp_fn.1"'
    write_events 1 0 E3 1 E2 2 E5 4 L L L E6 5 E3 7 L L
    write_events 2 0 E7 1 E8 4 L 7 L
    mount_trace src
    assert_rows summary/balance.tsv 1,4- '0|0|4|3|0' '1|3|0|0|4'
}

@test "balance: the tracer's own work is idle, even within MPI" {
    write_definitions 'DFG3NM"VT_API"' 'DF5G3NM"sync"'
    write_events 1 0 E3 1 E5 2 E2 4 L L 6 L
    write_events 2 0
    mount_trace src
    assert_rows summary/balance.tsv 1,4- '0|0|3|0|3' '1|0|0|0|6'
}

@test "balance: a second thread is idle between its calls" {
    write_definitions 'DP3NM"Worker"PT2'
    echo 3:3 >>src/run.otf
    write_events 1 0 E1 8 L
    write_events 2 0 E2 1 L 7 E2 8 L
    write_events 3 0 E2 1 L 7 E2 8 L
    mount_trace src
    assert_rows summary/balance.tsv 1,2,4- '0|0|8|0|0|0' '1|0|8|0|0|0' '1|1|2|0|0|6'
    assert_rows summary/functions.tsv 1- 'main|App|1|8|0|4|8|0' 'solve|App|4|4|0|2|4|1'
}

@test "balance: a sample below an MPI call is communication" {
    write_experiment_xml MPI_Allreduce
    sed -i 's/"MPI_Wait"/"memcpy"/; s/libmpi.so/libc.so/' src/experiment.xml
    write_samples 0 0 0:3 1:5 3:7 6:3 8:3
    write_samples 1 0 2:7 4:3
    mount_trace src
    assert_rows summary/balance.tsv 1,4- '0|3|5|0|0' '1|0|2|0|6'
    assert_stacks 'main 3' 'main;MPI_Allreduce 2' 'main;MPI_Allreduce;memcpy 5'
}

@test "a sample counts for ten seconds, and the rest of its gap is unsampled and idle" {
    write_experiment_xml
    write_samples 0 0 0:5 10:5 35:3 36:3
    mount_trace src
    assert_profile '0|0|main|app||21|1|2' '0|0|solve|app||20|20|2' '0|0|<unsampled>|||15|15'
    assert_rows summary/balance.tsv 4- '21|0|0|15'
    assert_stacks '<unsampled> 15' 'main 1' 'main;solve 20'
    assert_views_agree
    remount_trace --from 18 --to 23 src
    assert_rows summary/balance.tsv 4- '2|0|0|3'
}

@test "CLOG2: MPI's states are communication, and a state may end out of turn" {
    {
        clog2_state 0 300 outer
        clog2_state 0 301 inner
        clog2_event 0 0.0.0 600
        clog2_event 1 0.0.0 602
        clog2_event 3 0.0.0 601
        clog2_event 4 0.0.0 10
        clog2_event 8 0.0.0 11
        clog2_event 9 0.0.0 603
    } | write_clog2 0
    mount_trace src/run.clog2
    assert_equal "$(rows_of summary/balance.tsv 1,4- | head -n 1)" '0|5|4|0|0'
    assert_stacks 'inner 2' 'inner;MPI_Barrier 4' 'outer 1' 'outer;inner 2'
    assert_views_agree
}

@test "balance: a window that ends between a first thread's calls agrees with the whole run" {
    {
        clog2_state 0 300 work
        clog2_event 1 0.0.1 600
        clog2_event 5 0.0.1 601
        clog2_event 7 0.0.0 600
        clog2_event 8 0.0.0 601
    } | write_clog2 0
    mount_trace src/run.clog2 --ranks 0
    assert_rows summary/balance.tsv 2,4- '0|8|0|0|0' '1|4|0|0|4'
    remount_trace src/run.clog2 --ranks 0 --to 3
    assert_rows summary/balance.tsv 2,4- '0|3|0|0|0' '1|2|0|0|1'
}

@test "functions come largest first, and a rank that lacks one counts as no time" {
    write_small_otf
    mount_trace src
    assert_rows summary/functions.tsv 1- 'main|App|2|6|3|3|3|0' 'solve|App|1|4|0|2|4|0' \
        'MPI_Recv|MPI|1|3|0|1.500000000|3|1' 'MPI_Send|MPI|1|1|0|0.500000000|1|0'
    assert_stacks 'main 6' 'main;MPI_Recv 3' 'main;solve 4' 'main;solve;MPI_Send 1'
}

@test "no name passes for two frames or for a count" {
    write_definitions 'DF5G1NM"a;b"' 'DF6G1NM"step 12"' 'DF7G1NM"at 1.5"' 'DF8G1NM"two words"'
    write_events 1 0 E5 1 E6 3 L E7 6 L E8 10 L L
    write_events 2 0
    mount_trace src
    assert_stacks 'a\x3bb 1' 'a\x3bb;at_1.5 3' 'a\x3bb;step_12 2' 'a\x3bb;two words 4'
}

@test "a path of over 1,000 frames keeps its first 999 and its last" {
    write_definitions
    write_events 1 0
    awk 'BEGIN { for (i = 1; i <= 1200; i++) printf "E2\n%x\n*1\n", i; printf "E3\n%x\n*1\nL\n", 1207 }' \
        >>src/run.1.events
    write_events 2 0
    mount_trace src
    assert_equal "$(awk -F ';' 'NF >= 999 { print NF, $NF }' mnt/summary/stacks.folded | xargs)" \
        '999 solve 1000000000 1000 MPI_Send 7000000000 1000 solve 201000000000'
    assert_totals_are_the_profile
}

@test "io.tsv counts whole operations and those in two halves" {
    write_definitions 'DFL1NM"out.dat"G0' 'DFL2NM"in.dat"G0'
    write_events 1 0 F1H3OP3B400D1 2 F1H3OP3B100D2 5 FA1 10 FF2MI1H4OP2B20 11 FA2 13 FF1MI2H3OP3B1 14 FA3
    write_events 2 0 F2H3OP2B8D4
    mount_trace src
    assert_rows summary/io.tsv 1- '0|in.dat|read|1|32|5' '0|out.dat|write|3|1281|5' '1|in.dat|read|1|8|4'
}

@test "a file with no rank shows its label" {
    mktracedb src 2 1 10
    rm src/profile.db
    mount_trace src
    assert_rows summary/balance.tsv 1 line1 line2
    assert_equal "$(rows_of summary/profile.tsv 1 | uniq | xargs)" 'line1 line2'
    assert_equal "$(rows_of text/line2.tsv 2 | uniq)" line2
}

@test "wrf16's rank 3 communicates for 6.92 s, and loose-large's hardly waits" {
    need_samples
    mount_trace "$TRACEMOUNT_SAMPLES/otf/wrf16"
    assert_equal "$(awk -F '\t' '$1 == 3 { printf "%.2f", $5 }' mnt/summary/balance.tsv)" 6.92
    remount_trace "$TRACEMOUNT_SAMPLES/hpctoolkit/loose-large"
    awk -F '\t' '$2 == 0 { printf "%d %.0f\n", $1, $5 }' mnt/summary/balance.tsv >waits
    assert_matches "$(grep '^0 ' waits)" '^0 42[0-9]$'
    assert_number "$(sed -n 's/^3 //p' waits)" -lt 20
}
