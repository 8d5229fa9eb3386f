#!/usr/bin/env bats
# summary/ranks.svg

load helpers/common
load helpers/straggler

# texts [XPATH_CONDITION]
texts() {
    xmllint --xpath "//*[local-name() = 'text']${1:-}/text()" mnt/summary/ranks.svg
}

pointed_out() {
    texts "[../@font-weight = 'bold']" | paste -s -d '|'
}

@test "each rank has a row, and the slow one is pointed out" {
    write_straggler 12 7
    mount_trace src
    texts | grep '^rank ' | assert_lines 'rank '{0..11}
    assert_equal "$(pointed_out)" 'rank 7|diagnosed'
    assert_matches "$(texts | paste -s -d '|')" 'compute\|communication\|waiting\|I/O\|idle.*\|4\.5\|seconds into the run'
}

@test "a row has each activity where it took place" {
    write_definitions 'DF5G1NM"fwrite"' 'DF6G1NM"sleep"'
    write_events 1 0 E2 4 L E4 6 L E5 7 L E6 8 L
    write_events 2 0
    mount_trace --ranks 0 src
    # Where each layer falls to nothing, in eighths of the run. A layer lies behind those that come after it.
    xmllint --xpath "//*[@transform]/*" mnt/summary/ranks.svg | awk -F '"' '{
        steps = split($4, step, "h"); x = 0
        for (i = 2; i <= steps; i++) { x += step[i]; if (step[i] ~ /V0/) break }
        printf "%s %.0f\n", $2, x / 110 }' >layers
    assert_lines '#009E73 7' '#E69F00 6' '#0072B2 4' <layers
}

@test "waiting has its own colour, in the rows of the ranks that wait" {
    write_definitions 'DCO1NM"MPI_Allreduce"Y4' 'DF5G2NM"MPI_Allreduce"'
    write_events 1 0 E2 2 L E5 COP1C9RT0S8R8D6 8 L
    write_events 2 0 E2 7 L E5 COP1C9RT0S8R8D1 8 L
    mount_trace src
    # The bars of totals are 160 wide, for 8 s.
    xmllint --xpath "//*[local-name() = 'rect'][@x > 900]" mnt/summary/ranks.svg |
        awk -F '"' '{ print $10, $6 / 20 }' >totals
    assert_lines '#0072B2 2' '#E69F00 1' '#CC79A7 5' '#0072B2 7' '#E69F00 1' <totals
}

@test "a rank has one row for its GPU, with the ends of its steps" {
    mkkineto --slow 2 src 4 3
    mount_trace src
    texts | grep 'GPU' | assert_lines '4 GPUs' 'rank '{0..3}', GPU'
    assert_equal "$(pointed_out)" 'rank 2, GPU|diagnosed'
    assert_equal "$(grep 'class="steps"' mnt/summary/ranks.svg | tail -n 4 | grep -o 'M[0-9]*\.5 ' | wc -l)" 12
}

@test "the title is the trace's present name, as text" {
    write_straggler 4 1
    mount_trace src
    assert_equal "$(texts '[@font-size = 17]')" src
    unmount_trace
    mv src 'a<b'
    mount_trace 'a<b'
    assert_equal "$(texts '[@font-size = 17]')" 'a&lt;b'
}

@test "among many ranks, rows are grouped and the slow one still has its own" {
    write_straggler 300 200
    mount_trace src
    assert_equal "$(xmllint --xpath 'count(//*[@transform])' mnt/summary/ranks.svg)" 100
    assert_equal "$(pointed_out)" 'rank 200|diagnosed'
    assert_matches "$(texts)" '300 ranks; each row shows the one of 3 '
    assert_number "$(size_of mnt/summary/ranks.svg)" -lt 300000
}

@test "no rank is pointed out in a balanced run, or an empty window" {
    write_straggler 4 -1
    mount_trace src
    assert_equal "$(grep -c D55E00 mnt/summary/ranks.svg)" 0
    remount_trace --from 100 src
    assert_equal "$(texts | grep -c '^rank ')" 4
}

@test "threads that work have rows, and idle helpers are only counted" {
    write_experiment_xml
    write_samples 0 0 $(seq -f %g:5 0 10 300)
    write_samples 0 1 0:3 300:3
    write_samples 0 2 $(seq -f %g:7 0 10 300)
    mount_trace src
    assert_equal "$(texts | grep '^rank \|^not shown' | paste -s -d '|')" \
        'rank 0, thread 0|rank 0, thread 2|not shown: 1 nearly idle thread'
}

@test "real traces: GPUs are named as such" {
    need_samples
    mount_trace "$TRACEMOUNT_SAMPLES/hpctoolkit/v4-mpi-gpu"
    assert_equal "$(texts | grep -c '^rank [0-3], GPU$')" 4
}
