#!/usr/bin/env bats
# The views of MPE's CLOG2 logs.

load helpers/common

@test "states are named by a later definition, by MPE's table, or by their id" {
    {
        clog2_event -1 0.0.0 600
        clog2_event 0 0.0.0 10
        clog2_event 2 0.0.0 11
        clog2_event 3 0.0.0 601
        clog2_event 3 0.1.0 602
        clog2_event 4 0.1.0 603
        clog2_event 4 0.1.0 56
        clog2_event 5 0.1.0 57
        clog2_state 6 300 work
        clog2_state 6 28 MPI_Comm_split_type
    } | write_clog2 -2
    mount_trace src/run.clog2
    assert_equal "$(run_value origin)" -2.000000000
    assert_rows text/0.tsv 1-4,7 '0|0|0|other|' '1|0|0|enter|' '2|0|0|enter|' '4|0|0|leave|2' '5|0|0|leave|4'
    assert_row_set summary/profile.tsv 1,3,5-7 '0|work|1|4|2' '0|MPI_Barrier|1|2|2' '1|state 301|1|1|1' \
        '1|MPI_Comm_split_type|1|1|1'
    assert_views_agree
}

@test "a rank's threads share a file and keep separate stacks" {
    {
        clog2_state 0 300 outer
        clog2_state 0 301 inner
        clog2_event 1 0.1.0 600
        clog2_event 2 0.1.1 602
        clog2_event 3 0.1.1 600
        clog2_event 5 0.1.0 601
        clog2_event 6 0.1.1 601
        clog2_event 9 0.1.1 603
    } | write_clog2 0
    mount_trace src/run.clog2
    assert_names mnt/text 0.tsv 1.tsv
    assert_rows text/1.tsv 3,4,7 '0|other|' '0|enter|' '1|enter|' '1|enter|' '0|leave|4' '1|leave|3' '1|leave|7'
    assert_row_set summary/profile.tsv 1-3,5-7 '1|0|outer|1|4|4' '1|1|inner|1|7|4' '1|1|outer|1|3|3'
    assert_slices '2|1|outer|1|5' '2|1|inner|2|9' '2|2|outer|3|6'
}

@test "an end closes its own state, past one that never ends" {
    {
        clog2_state 0 300 outer
        clog2_state 0 301 endless
        clog2_event 1 0.0.0 603
        clog2_event 2 0.0.0 600
        clog2_event 3 0.0.0 602
        clog2_event 7 0.0.0 601
    } | write_clog2 0
    mount_trace src/run.clog2
    assert_equal "$(rows_of text/0.tsv 4,5,7 | grep ^leave | xargs)" 'leave|endless| leave|outer|5'
    assert_views_well_formed
    assert_views_agree
}

@test "ranks and peers are world ranks, even if the peer joins later" {
    {
        clog2_member 1 0 7 1
        clog2_message 2 7.1.0 send 7 0 5 64
        clog2_member 3 1 7 0
        clog2_message 4 7.0.0 recv 7 1 5 64
    } | write_clog2 0
    mount_trace src/run.clog2
    assert_equal "$(rows_of merged/timeline.tsv 1,2,4,8,9 | grep -v other | xargs)" '2|0|send|1|64 4|1|recv|0|64'
    assert_equal "$(grep -c $'\ttag=5\\b' mnt/merged/timeline.tsv)" 2
    assert_rows summary/messages.tsv 1- '0|1|1|64'
}

@test "a payload is text up to its NUL, or the values of its format" {
    {
        clog2_solo 0 5000 note
        clog2_solo 0 5001 packed 'n=%h step=%d x=%E tag=%s'
        clog2_solo 0 5002 overrun '%s %l %l %l %l %l'
        clog2_event 1 0.0.0 5000 'hello\0junk'
        clog2_event 2 0.0.0 5001 '\xff\xfe\0\0\1\0\x3f\xf8\0\0\0\0\0\0\0\2okjunk'
        clog2_event 3 0.0.0 5002 '\x7f\xffshort'
    } | write_clog2 0
    mount_trace src/run.clog2
    assert_rows text/0.tsv 4 other mark mark mark
    assert_matches "$(rows_of text/0.tsv 5,10 | sed -n 2p)" '^note\|.*hello$'
    assert_matches "$(rows_of text/0.tsv 5,10 | sed -n 3p)" '^packed\|.*n=-2 step=256 x=1\.50* tag=ok$'
    assert_views_well_formed
}

# bats test_tags=slow
@test "a generated log has a line for each event, and the messages of its rings" {
    mkclog2 src/run.clog2 6 400 1 4096
    mount_trace src/run.clog2
    clog2_lines src/run.clog2 '/^(bare|cargo|msg|comm)\t/' | cut -f 2 | sort | uniq -c >expected
    text_lines | cut -f 2 | uniq -c | diff - expected
    assert_row_set summary/messages.tsv 1,2 0\|{1,4} 1\|{2,5} 2\|{3,0} 3\|{4,1} 4\|{5,2} 5\|{0,3}
    assert_views_agree
    assert_views_well_formed
}

@test "per-process logs give the text of their merged log" {
    mkclog2 merged.clog2 4 40 1 4096
    for rank in 0 1 2 3; do
        mkclog2 "src/clog2_abcdef_taskID=00000$rank" 4 40 1 4096 "$rank"
    done
    mount_trace merged.clog2
    cut -f 1-9 mnt/merged/timeline.tsv >expected
    remount_trace src
    cut -f 1-9 mnt/merged/timeline.tsv | diff - expected | head
}
