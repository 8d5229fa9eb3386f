#!/usr/bin/env bats
# What macOS adds to a folder stays in files/, and changes nothing else.
# bats file_tags=no-asan

load helpers/common

add_clutter() {
    local path
    mkdir -p clutter/__MACOSX/run
    printf '\0\5\26\7\0\2\0\0Mac OS X        \0\2\0\0\0\11' >clutter/.DS_Store
    for path in src/*; do
        cp clutter/.DS_Store "clutter/._${path##*/}"
        cp clutter/.DS_Store "clutter/__MACOSX/run/${path##*/}"
    done
    cp -r clutter/. src
}

assert_clutter_changes_nothing() {
    local option
    mount_trace src
    cp -r mnt before
    [ -n "$(ls before/ranks)" ]
    add_clutter
    cp -r clutter/. before/files
    for option in --no-cache --salvage; do
        remount_trace "$option" src 2>log
        diff -r mnt/files before/files
        diff -r mnt/ranks before/ranks
        diff mnt/summary/ranks.tsv before/summary/ranks.tsv
        assert_equal "$(<log)" ''
        assert_no_damage
    done
}

@test "compressed files of no known format" {
    make_gz rank0.json 100
    make_gz rank1.json 100
    assert_clutter_changes_nothing
}

@test "plain files of no known format" {
    make_plain rank0.log 100
    assert_clutter_changes_nothing
}

@test "OTF" {
    make_otf 2 5
    assert_clutter_changes_nothing
}

@test "a killed OTF run" {
    write_small_otf
    rm src/run.otf
    add_clutter
    mount_trace --salvage src
    assert_names mnt/ranks {0,1}.events
    assert_equal "$(find mnt/files -name '*.otf')" mnt/files/run.otf
}

@test "loose HPCToolkit traces, and the experiment.mt made of them" {
    for rank in 0 1; do
        mkdata hpctrace "$rank" 10 >"src/app-00000$rank-000-a8c01a67-100-0.hpctrace"
    done
    assert_clutter_changes_nothing
    [ -s mnt/files/experiment.mt ]
}

@test "CLOG2" {
    mkclog2 src/run.clog2 2 20 1 1024
    assert_clutter_changes_nothing
}
