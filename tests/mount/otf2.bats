#!/usr/bin/env bats
# OTF2 traces that are whole.

load helpers/common
load helpers/otf2

# bats test_tags=slow
@test "each location is a file of ranks/, and each event is what otf2-print shows" {
    make_otf2 3 20
    echo notes >src/MANIFEST.md
    mount_trace src
    assert_names mnt/ranks 0.evt 1.evt 2.evt
    assert_same mnt/ranks/2.evt plain/traces/2.evt
    assert_equal "$(run_value format)" otf2
    assert_like_otf2_print plain/traces.otf2
    assert_views_agree
    assert_views_well_formed
    assert_no_damage
    assert_exit 0 '^$' tracemount --verify src
    assert_matches "$(<stdout)" "records: $((3 * (20 * 28 + 2)))"
}

@test "long records, attributes, I/O, metrics, samples and a communicator in reverse order" {
    make_otf2_corners 1
    mount_trace src
    assert_rank_table '0.evt|0|0|caller: word|run/7.evt' '1.evt|1|0|sampled: word|run/3.evt'
    assert_rows text/0.tsv 1,4,5,7- "0|mark|process begin||||text=word$(printf ' word%.0s' {1..200})" \
        '0|enter|main||||' '1|send|||1|100|tag=5 comm=0' '2|io|write||||phase=begin match=9 handle=0 file=out.dat' \
        '3|io||||500|phase=end match=9 handle=0 file=out.dat' '4|counter|unsigned||||value=18446744073709551615' \
        '4|counter|signed||||value=-1' '4|counter|real||||value=0.5' '5|leave|main|5|||' \
        '5|mark|process end||||status=-1'
    assert_equal "$(rows_of text/1.tsv 1,4,7,10 | grep sample | xargs)" \
        '3|sample|2|stack=main;solve 5|sample||stack=main'
    assert_rows summary/io.tsv 1- '0|out.dat|write|1|500|1'
    assert_like_otf2_print plain/run.otf2
    assert_views_agree
}

@test "an unknown record is a line, and the next is read" {
    make_otf2_corners 1
    overwrite src/run/3.evt 27 '\xc8'
    mount_trace src
    assert_equal "$(rows_of text/1.tsv 4,5,10 | sed -n 1,2p | xargs)" 'other|unknown|type=200 sample|solve|stack=main;solve'
    assert_no_damage
}

@test "otf2-print reads a gzipped trace through files/" {
    make_otf2 2 3200
    gzip -1 -r src
    mount_trace src
    otf2-print plain/traces.otf2 >expected_output
    otf2-print mnt/files/traces.otf2 | cmp - expected_output
    assert_same_tree mnt/files plain
}

# bats test_tags=slow
@test "an anchor as the source brings its definitions and its folder, and nothing else" {
    make_otf2 2 2
    mkotf2corners src 1
    mkdir src/traces2
    echo other | tee src/traces2/0.evt src/traces.txt >src/scorep.cfg
    mount_trace src/traces.otf2
    assert_same_tree mnt/files plain
    assert_like_otf2_print plain/traces.otf2
    gzip -r src
    remount_trace src/traces.otf2.gz
    assert_same_tree mnt/files plain
    assert_like_otf2_print plain/traces.otf2
}

@test "several anchors give only files/, even if one is damaged" {
    make_otf2 2 2
    mkotf2corners src 1
    assert_exit 0 '2 traces.*: run.otf2, traces.otf2$' mount_trace src
    assert_same_tree mnt/files src
    [[ ! -e mnt/ranks/0.evt && ! -e mnt/text ]]
    truncate -s 10 src/run.otf2
    assert_exit 0 '2 traces.*: run.otf2, traces.otf2$' remount_trace src
}

@test "reading resumes inside a metric and among samples" {
    local rank
    make_otf2_corners 30000
    gzip -1 -r src
    tracemount --index src
    mount_trace src
    for rank in 0 1; do
        tracemount --no-cache --cat plain text/$rank.tsv >whole
        cmprandom mnt/text/$rank.tsv whole 1 40
    done
    remount_trace --from 25000.5 --to 80000 src
    for rank in 0 1; do
        tracemount --no-cache --from 25000.5 --to 80000 --cat plain text/$rank.tsv >window
        assert_number "$(wc -l <window)" -gt 10000
        cmp mnt/text/$rank.tsv window
    done
}

@test "the index does not outlive a location's definitions" {
    local change
    make_otf2 3 200
    tracemount --index src
    for change in 'cp plain/traces/2.def src/traces/1.def' 'rm src/traces/1.def' 'cp plain/traces/1.def src/traces'; do
        tracemount --cat src summary/profile.tsv >before
        $change
        tracemount --cat src summary/profile.tsv >after
        tracemount --no-cache --cat src summary/profile.tsv | cmp - after
        assert_exit 1 '' cmp before after
    done
}

@test "shards make the index that gives the same views" {
    local shard
    make_otf2 5 200
    gzip -r src
    mount_trace --no-cache src
    copy_views whole
    for shard in 0 1 2; do
        tracemount --index --shard $shard/3 src
    done
    remount_trace src
    cmp mnt/summary/profile.tsv whole/summary/profile.tsv
    assert_same_views whole
}

@test "2,000 locations need few descriptors" {
    mkotf2 src 2000 1
    (ulimit -n 64 && mount_trace src)
    assert_equal "$(run_value ranks) $(run_value records)" '2000 60000'
    assert_equal "$(wc -l <mnt/merged/timeline.tsv)" 60001
    assert_no_damage
}

@test "the library gives the records" {
    make_otf2 2 5
    "$TRACEMOUNT_BUILD/examples/mpi_time" src >totals
    assert_equal "$(cut -d , -f 1,3 totals | xargs)" \
        '0.evt: 15 MPI calls, 40960 bytes sent 1.evt: 15 MPI calls, 40960 bytes sent'
}
