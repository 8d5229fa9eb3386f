#!/usr/bin/env bats
# A damaged rank fails the views that need it. With --salvage they use what is whole.

load helpers/common

# assert_damage_shows SOURCE DAMAGED_LABEL: against the views in whole/, but for a last sample's duration.
assert_damage_shows() {
    local view
    mount_trace "$1"
    for view in summary/{run,profile,messages,preview,balance,functions,io}.tsv summary/{preview,ranks}.svg \
        summary/stacks.folded merged/{timeline.tsv,trace.json} "text/$2.tsv"; do
        echo "reading $view"
        assert_exit 1 'Input/output error' cat "mnt/$view"
    done
    head -n -1 stdout >received
    assert_prefix received "whole/text/$2.tsv"
    assert_matches "$(status_of damaged)" '[0-9]'
}

# assert_most_is_left LABEL: its last line aside, since a last sample has no duration.
assert_most_is_left() {
    head -n -1 "mnt/text/$1.tsv" >received
    assert_prefix received "whole/text/$1.tsv"
    assert_number "$(size_of received)" -gt $(($(size_of "whole/text/$1.tsv") / 2))
    assert_views_agree
    assert_views_well_formed
}

# assert_salvaged SOURCE DAMAGED_LABEL: and the index does not carry that over to a mount without --salvage.
assert_salvaged() {
    remount_trace --salvage "$1"
    assert_most_is_left "$2"
    remount_trace "$1"
    assert_exit 1 'Input/output error' cat mnt/summary/profile.tsv
}

keep_whole_views() {
    mount_trace "$1"
    copy_views whole
    unmount_trace
}

# bats test_tags=slow
@test "a cut .z" {
    make_otf 3 500
    keep_whole_views src
    truncate -s -5000 src/run.2.events.z
    assert_damage_shows src 1
    assert_number "$(size_of stdout)" -gt $(($(size_of whole/text/1.tsv) / 2))
    assert_same mnt/text/2.tsv whole/text/2.tsv
    assert_salvaged src 1
}

@test "a plain events file that ends inside a line" {
    write_small_otf
    keep_whole_views src
    printf E1 >>src/run.2.events
    assert_damage_shows src 1
    assert_same mnt/text/0.tsv whole/text/0.tsv
    remount_trace --salvage src
    # Only the findings differ: a damaged run is not called balanced.
    assert_rows summary/findings.tsv 1,2 'diagnosis|undetermined' 'warning|damage'
    assert_matches "$(<mnt/summary/overview.txt)" 'Cannot tell.*Warning: .*With --salvage'
    awk -v RS= 'NR != 2' whole/summary/overview.txt >figures
    awk -v RS= 'NR != 2' mnt/summary/overview.txt | diff - figures
    cp mnt/summary/{overview.txt,findings.tsv,report.html} whole/summary
    assert_same_views whole
}

@test "--ranks can leave a damaged rank out" {
    make_otf 3 500
    truncate -s -5000 src/run.2.events.z
    mount_trace --ranks 0,2 src
    assert_views_agree
}

@test "a rank with no whole record" {
    make_otf 3 20
    truncate -s 5 src/run.2.events.z
    mount_trace src
    assert_never_clean mnt/text/1.tsv mnt/summary/profile.tsv
    remount_trace --salvage src
    assert_rows text/1.tsv 1-
    assert_equal "$(run_value records)" $((2 * (20 * 26 + 2)))
}

@test "cut definitions never pass for missing names" {
    make_otf 2 20
    truncate -s -100 src/run.0.def.z
    mount_trace src
    assert_never_clean mnt/text/0.tsv mnt/summary/profile.tsv
    remount_trace --salvage src
    assert_equal "$(run_value records)" $((2 * (20 * 26 + 2)))
}

@test "a .hpctrace that ends inside a record" {
    mkmtdb src 2 1 2000
    hpcsplit src/experiment.mt src
    rm src/experiment.mt
    keep_whole_views src
    truncate -s -5 src/*-000001-000-*.hpctrace
    assert_damage_shows src 1
    assert_same mnt/text/0.tsv whole/text/0.tsv
    assert_salvaged src 1
}

@test "a cut experiment.xml or meta.db never passes for missing names" {
    mkmtdb src 2 1 20
    mktracedb plain 2 1 20
    truncate -s -2000 src/experiment.xml plain/meta.db
    for names in src/experiment.xml plain/meta.db; do
        mount_trace "${names%/*}"
        assert_never_clean mnt/text/0.tsv mnt/summary/profile.tsv
        assert_matches "$(status_of damaged)" "${names#*/}"
        remount_trace --salvage "${names%/*}"
        assert_equal "$(run_value records)" 40
        unmount_trace
    done
}

@test "a CLOG2 log with a record of no known type" {
    mkclog2 src/run.clog2 3 200 1 1024
    keep_whole_views src/run.clog2
    overwrite src/run.clog2 $((180 * 1024 + 23)) '\x63'
    assert_refused_as_damaged 'run.clog2: damaged' src/run.clog2
    mount_trace --salvage src/run.clog2
    assert_most_is_left 1
}
