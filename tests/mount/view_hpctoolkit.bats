#!/usr/bin/env bats
# The views of HPCToolkit's samples.

load helpers/common

write_small_database() {
    write_experiment_xml
    write_samples 0 0 0:3 1:5 3:7 6:5 8:3
    write_samples 1 0 2:7 4:19 5:3
}

@test "a sample is named for its innermost frame, and lasts until the next" {
    write_small_database
    mount_trace src
    assert_rows text/0.tsv 1-9 '0|0|0|sample|main|app|1||' '1|0|0|sample|solve|app|2||' \
        '3|0|0|sample|MPI_Wait|libmpi.so|3||' '6|0|0|sample|solve|app|2||' '8|0|0|sample|main|app|||'
    assert_matches "$(rows_of text/0.tsv 10 | sed -n 3p)" 'stack=main;solve;MPI_Wait$'
    assert_rows text/1.tsv 1,5,7 '2|MPI_Wait|2' '4|context 19|1' '5|main|'
    assert_equal "$(run_value origin)" 1600000000.000000000
    assert_views_agree
}

@test "every frame of a sample gets inclusive time, and is a slice" {
    write_small_database
    mount_trace src --ranks 0
    assert_profile '0|0|main|app||8|1|2' '0|0|solve|app||7|4|2' '0|0|MPI_Wait|libmpi.so||3|3|1'
    assert_slices '1|1|main|0|8' '1|2|solve|1|8' '1|3|MPI_Wait|3|6'
}

@test "a window clips the samples that cross its edges" {
    write_small_database
    mount_trace src --ranks 0 --from 2 --to 4
    assert_rows text/0.tsv 1,5 '3|MPI_Wait'
    assert_profile '0|0|main|app||2|0' '0|0|solve|app||2|1' '0|0|MPI_Wait|libmpi.so||1|1|1'
    assert_slices '1|1|main|2|4' '1|2|solve|2|4' '1|3|MPI_Wait|3|4'
    assert_views_agree
}

@test "with no experiment.xml, a sample shows its id" {
    write_samples 0 0 0:3 1:19
    mount_trace src
    assert_rows text/0.tsv 1,5 '0|context 3' '1|context 19'
}

@test "the old header has microseconds, and a data-centric record is longer" {
    { printf HPCRUN-trace______01.00b && put_numbers 4 305000 0 3 305000 1500000 5; } \
        >src/app-000000-000-a8c01a67-100-0.hpctrace
    { printf HPCRUN-trace______01.01b && put_numbers 4 0 1 305000 250000 7 0 305000 2000000 9 0; } \
        >src/app-000001-000-a8c01a67-100-0.hpctrace
    mount_trace src
    assert_rows merged/timeline.tsv 1,5 '0|context 3' '0.250000000|context 7' '1.500000000|context 5' '2|context 9'
}

@test "empty lines and samples out of order do not stop a view" {
    write_experiment_xml
    write_samples 0 0 0:3 5:5 2:7 6:3
    write_samples 0 1
    mount_trace src
    assert_rows merged/timeline.tsv 1 0 5 2 6
    assert_rows text/1.tsv 1-
    assert_views_well_formed
    assert_preview_adds_up
}

# bats test_tags=slow
@test "a megatrace and both versions of trace.db give the same samples" {
    mkdir mt v1 v4
    mkmtdb mt 3 2 400
    mktracedb v1 3 2 400 1
    mktracedb v4 3 2 400
    for form in mt v1 v4; do
        mount_trace "$form"
        assert_names mnt/text {0..2}.{0,1}.tsv
        assert_views_agree
        assert_views_well_formed
        # The generator's phase N calls kernels N0 to N9.
        assert_equal "$(grep -cP '\tkernel_((\d)\d)\t.*[=;]main;phase_\2;kernel_\1$' mnt/merged/timeline.tsv)" 2400
        cut -f 1-5,7 mnt/merged/timeline.tsv >"$form.tsv"
        unmount_trace
    done
    cmp mt.tsv v1.tsv
    cmp mt.tsv v4.tsv
}
