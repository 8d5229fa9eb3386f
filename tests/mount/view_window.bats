#!/usr/bin/env bats
# --ranks, --from and --to narrow the views.
# bats file_tags=no-asan

load helpers/common

@test "--ranks narrows the views but not ranks/, and time 0 stays" {
    write_small_otf
    mount_trace --ranks 1 src
    assert_names mnt/text 1.tsv
    assert_names mnt/ranks 0.events 1.events
    assert_rows merged/timeline.tsv 1,2 '1|1' '2|1' '5|1' '5|1' '7|1'
    assert_equal "$(run_value ranks) $(run_value origin)" '1 100.000000000'
    assert_profile '1|0|main|App|1|6|3' '1|0|MPI_Recv|MPI|1|3|3'
    assert_slices '2|1|main|1|7' '2|2|MPI_Recv|2|5'
    assert_views_agree
}

@test "--ranks takes ranges and lists, with all of a rank's threads" {
    mkmtdb src 12 2 5
    mount_trace --ranks 10,0-2,1,40-50 src
    assert_names mnt/text {00,01,02,10}.{0,1}.tsv
    assert_views_agree
}

@test "a window includes both its ends, and a leave keeps its whole duration" {
    write_small_otf
    mount_trace --from 3 --to 5 src
    assert_rows merged/timeline.tsv 1,4,5,7 '3|enter|MPI_Send|' '3|send||' '4|leave|MPI_Send|1' '5|recv||' \
        '5|leave|MPI_Recv|3'
    assert_equal "$(run_value origin)" 100.000000000
    assert_views_agree
}

@test "calls that cross an edge are clipped in the profile and the JSON" {
    write_small_otf
    mount_trace -o from=2.5,to=4.5 src
    assert_profile '0|0|main|App|1|2|0' '0|0|solve|App|1|2|1' '0|0|MPI_Send|MPI|1|1|1' \
        '1|0|main|App|1|2|0' '1|0|MPI_Recv|MPI|1|2|2'
    assert_slices '1|1|main|2.5|4.5' '1|2|solve|2.5|4.5' '1|3|MPI_Send|3|4' '2|1|main|2.5|4.5' '2|2|MPI_Recv|2.5|4.5'
    assert_equal "$(json_events C .ts)" '[]'
    rows_of summary/preview.tsv | awk -F '|' '$3 < 2.5 || $4 > 4.5' | assert_lines
    assert_views_agree
}

@test "calls and messages outside the window are left out" {
    write_small_otf
    mount_trace --from 6.5 src
    assert_profile '0|0|main|App|1|1.500000000|1.500000000' '1|0|main|App|1|0.500000000|0.500000000'
    assert_slices '1|1|main|6.5|8' '2|1|main|6.5|7'
    assert_rows summary/messages.tsv 1-
    remount_trace --to 0.5 src
    assert_profile '0|0|main|App|1|0.500000000|0.500000000'
}

@test "a window after the run gives empty views" {
    write_small_otf
    mount_trace --from 100 src
    for view in merged/timeline.tsv summary/{profile,preview,messages}.tsv; do
        assert_rows "$view" 1-
    done
    assert_views_well_formed
}

# bats test_tags=slow
@test "a window holds just those lines of the whole run, though they share an index" {
    make_otf 4 3000
    mount_trace src
    copy_views whole
    remount_trace --ranks 1-2 --from 0.3 --to 0.7 src
    awk -F '\t' 'NR == 1 || (($2 == 1 || $2 == 2) && $1 >= 0.3 && $1 <= 0.7)' whole/merged/timeline.tsv >expected
    assert_number "$(wc -l <expected)" -gt 10000
    assert_same mnt/merged/timeline.tsv expected
    assert_views_agree
    remount_trace src
    assert_same_views whole
}

@test "a malformed list or window is wrong usage" {
    write_small_otf
    for option in --ranks={,x,3-1,1-,-1} --from={,x,nan} --to=x; do
        assert_exit 2 "${option%=*}" tracemount "$option" src mnt
    done
    assert_exit 2 'from|to' tracemount --from 5 --to 4 src mnt
}
