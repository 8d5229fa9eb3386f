#!/usr/bin/env bats
# OTF2 traces that are cut, incomplete or of a kind that is refused.

load helpers/common
load helpers/otf2

CHUNK=262144

# assert_cut_at SIZE: run/7.evt gives the start of the file whole, and as much with --salvage. Leaves that in got.
assert_cut_at() {
    head -c "$1" plain/run/7.evt >src/run/7.evt
    assert_exit 3 'run/7.evt: damaged at byte' tracemount --no-cache --cat src text/0.tsv
    cut -f 2- stdout >got
    assert_prefix got whole
    assert_exit 3 'run/7.evt: salvaged' tracemount --no-cache --salvage --cat src text/0.tsv
    [[ $(<stderr) != *'try --salvage'* ]]
    tail -n +2 got >expected_output
    cut -f 2- stdout | tail -n +2 | cmp - expected_output
}

# The mount's files/ is a whole trace to otf2-print and to tracemount.
assert_mended() {
    assert_like_otf2_print "$1"
    assert_exit 0 '^$' tracemount --verify mnt/files
}

# bats test_tags=slow
@test "a cut at any byte gives the whole events, and then damage" {
    local size end counts=()
    make_otf2_corners 1
    tracemount --no-cache --cat plain text/0.tsv | cut -f 2- >whole
    end=$(($(size_of plain/run/7.evt) - 2))
    # All but the middle of the long record.
    for size in {0..40} $(seq 438 "$end"); do
        assert_cut_at "$size"
        counts+=("$(tail -n +2 got | wc -l)")
    done
    assert_equal "$(printf '%s\n' "${counts[@]}" | uniq | xargs)" '0 1 2 3 4 5 8 9 10'
}

@test "--salvage ends a file that is cut near a chunk's end as its writer would have" {
    local size
    make_otf2_corners 8000
    tracemount --no-cache --cat plain text/0.tsv | cut -f 2- >whole
    for size in 0 $((CHUNK - 1)) $CHUNK $((CHUNK + 20)) $((CHUNK + 1000)); do
        assert_cut_at "$size"
        mount_trace --salvage src
        assert_mended mnt/files/run.otf2
        unmount_trace
    done
}

@test "--salvage mends cut compressed events and cut definitions" {
    make_otf2 2 300
    gzip src/traces/0.evt
    truncate -s -9000 src/traces/0.evt.gz
    truncate -s -5 src/traces/1.def
    assert_exit 3 '' tracemount --verify src
    mount_trace --salvage src
    assert_number "$(wc -l <mnt/text/0.tsv)" -gt 1000
    assert_views_agree
    assert_mended mnt/files/traces.otf2
    unmount_trace
    truncate -s -5 src/traces.def
    mount_trace --salvage src
    assert_views_agree
    assert_exit 0 '^$' tracemount --verify mnt/files
}

@test "--salvage goes on at the chunk after the damage" {
    make_otf2_corners 8000
    overwrite src/run/3.evt 27 '\x00'
    assert_exit 3 '' tracemount --verify src
    mount_trace --salvage src
    tail -n +2 mnt/text/1.tsv >got
    assert_number "$(wc -l <got)" -gt 1000
    tracemount --no-cache --cat plain text/1.tsv | tail -n "$(wc -l <got)" | cmp - got
}

@test "a location whose events are missing is damaged, and empty with --salvage" {
    make_otf2 2 2
    rm src/traces/1.evt
    assert_exit 3 '' tracemount --verify src
    assert_matches "$(<stdout)" 'traces/1.evt.*missing'
    mount_trace src
    assert_exit 1 'Input/output error' cat mnt/ranks/1.evt
    assert_exit 1 'Input/output error' cat mnt/summary/profile.tsv
    remount_trace --salvage src
    assert_equal "$(size_of mnt/ranks/1.evt) $(run_value records)" '20 58'
}

@test "cut or missing definitions" {
    make_otf2 2 2
    truncate -s 30 src/traces/1.def
    assert_exit 3 'traces/1.def: damaged' tracemount --cat src text/1.tsv
    rm src/traces/1.def
    assert_exit 0 'traces/1.evt has no .def file' tracemount --cat src text/1.tsv
    truncate -s 100 src/traces.def
    assert_exit 3 'traces.def: damaged' tracemount --cat src text/0.tsv
    rm src/traces.def
    assert_exit 3 '' tracemount --verify src
    assert_matches "$(<stdout)" 'traces.def.*missing'
}

@test "an anchor that is empty, cut or overwritten is damage" {
    local size
    make_otf2 1 1
    for size in 0 3 7 29; do
        head -c $size plain/traces.otf2 >src/traces.otf2
        assert_refused_as_damaged 'traces.otf2: damaged' src
    done
    for size in 2 19; do
        cp plain/traces.otf2 src
        flip_byte src/traces.otf2 $size
        assert_refused_as_damaged 'traces.otf2: damaged' src
    done
}

@test "SION, OTF2's own compression and newer formats are refused by name" {
    local change words
    make_otf2 1 1
    for change in '28 \x02 SION' '29 \x02 compression' '8 \x03 format.3.is.newer'; do
        read -r -a words <<<"$change"
        cp plain/traces.otf2 src
        overwrite src/traces.otf2 "${words[@]:0:2}"
        assert_refused "traces.otf2: .*${words[2]}" src
    done
}

@test "a killed run is a plain folder, with the reason" {
    make_otf2 2 1
    rm src/traces.{otf2,def}
    assert_exit 0 'no anchor.*killed' mount_trace src
    assert_names mnt files ranks summary
    assert_same_tree mnt/files src
}

@test "a stray file that is named like an anchor changes nothing" {
    make_otf2 2 1
    echo text >src/notes.otf2
    assert_exit 0 'notes.otf2: not the anchor' mount_trace src
    assert_names mnt/ranks 0.evt 1.evt
}
