#!/usr/bin/env bats
# The ranks of HPCToolkit megatraces and loose traces.

load helpers/common

@test "ranks alone are labelled by rank" {
    make_megatrace 1000 0.0 2.0 10.0
    mount_trace src
    assert_entries 00 02 10
    assert_same mnt/files/experiment.mt src/experiment.mt
}

@test "threads alone are labelled by thread" {
    make_megatrace 10 0.0 0.1 0.500
    mount_trace src
    assert_entries 000 001 500
}

@test "ranks with threads are labelled by both, in any padding" {
    make_megatrace 10 0.0 0.10 11.2
    mount_trace src
    assert_entries 00.00 00.10 11.02
    assert_same mnt/ranks/11.2.hpctrace plain/2
    assert_rank_table '00.00.hpctrace|0|0||experiment.mt' '00.10.hpctrace|0|10||experiment.mt' \
        '11.02.hpctrace|11|2||experiment.mt'
}

@test "a repeated label is numbered in source order" {
    make_megatrace 10 1.0 0.0 1.0 1.0
    mount_trace src
    assert_entries 1 0 1~2 1~3
}

@test "labels come from the index, not from a type that was never patched" {
    make_megatrace 10 0.1 1.0
    overwrite src/experiment.mt 3 '\x00'
    mount_trace src
    assert_entries 0.1 1.0
}

@test "an entry may be empty, or a header alone" {
    mkdata hpctrace 0 0 >plain/0
    touch plain/1
    mkdata hpctrace 2 10 >plain/2
    mkmt 0 0 plain/0 1 0 plain/1 2 0 plain/2 >src/experiment.mt
    mount_trace src
    assert_entries 0 1 2
}

@test "the end marker of 2013 is accepted" {
    make_megatrace 10 0.0 1.0
    overwrite src/experiment.mt $(($(size_of src/experiment.mt) - 8)) '\x00\x00\x00\x00'
    mount_trace src
    assert_entries 0 1
}

@test "a megatrace as the source brings experiment.xml and nothing else" {
    make_megatrace 10 0.0 1.0
    echo '<HPCToolkitExperiment version="2.2"/>' >src/experiment.xml
    touch src/notes.txt
    mount_trace src/experiment.mt
    assert_names mnt/files experiment.mt experiment.xml
    assert_entries 0 1
}

@test "a megatrace wins over loose traces beside it" {
    make_megatrace 10 0.0 1.0
    mkdata hpctrace 9 10 >src/app-000005-000-a8c01a67-100-0.hpctrace
    mount_trace src
    assert_entries 0 1
}

@test "a compressed megatrace in a folder" {
    make_megatrace 10000 0.0 1.0
    gzip src/experiment.mt
    mount_trace src
    assert_entries 0 1
}

@test "loose traces are named from the right, in base ten, compressed or not" {
    for position in 0 1 2; do
        mkdata hpctrace "$position" 100 >"plain/$position"
    done
    cp plain/0 src/lu-8.x-000000-000-a8c01a67-100-0.hpctrace
    cp plain/1 src/lu-8.x-000010-009-a8c01a67-101-0.hpctrace
    gzip <plain/2 >src/lu-8.x-000010-009-a8c01a67-102-0.hpctrace.gz
    mount_trace src
    assert_entries 00.0 10.9 10.9~2
    [ mnt/ranks/0.0.hpctrace -ef mnt/files/lu-8.x-000000-000-a8c01a67-100-0.hpctrace ]
}
