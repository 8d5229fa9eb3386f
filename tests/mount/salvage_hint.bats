#!/usr/bin/env bats
# --salvage is suggested only where it makes the source readable.

load helpers/common
load helpers/archives
load helpers/otf2

# assert_hint_count COUNT SOURCE: in each of two modes, which report the damage once.
assert_hint_count() {
    assert_exit 3 'damaged at byte' tracemount --no-cache --list "$2" ranks
    assert_equal "$(grep -c -e --salvage stderr)" "$1"
    assert_exit 3 '' tracemount --verify "$2"
    assert_equal "$(grep -c -e --salvage stderr)" "$1"
    assert_matches "$(<stdout)" 'damaged at byte'
}

assert_refused_without_hint() {
    assert_hint_count 0 "$1"
    assert_refused_as_damaged 'too damaged to be salvaged' --salvage "$1"
}

@test "no hint for an archive of which no member can be listed" {
    make_plain a.log 100000
    for archive in run.tgz run.zip; do
        pack "$archive"
        truncate -s 25 "$archive"
        assert_refused_without_hint "$archive"
    done
}

@test "no hint for a cut OTF2 anchor, CLOG2 preamble or trace.db header" {
    mkotf2 otf2 1 1
    truncate -s 20 otf2/traces.otf2
    assert_refused_without_hint otf2
    mkclog2 run.clog2 2 200
    gzip -c run.clog2 | head -c 100 >cut.clog2.gz
    assert_refused_without_hint cut.clog2.gz
    make_trace_db 2 1 100
    truncate -s 30 src/trace.db
    assert_refused_without_hint src
}

@test "no hint for OTF2 with no global definitions" {
    make_otf2 1 1
    rm src/traces.def
    assert_hint_count 0 src
}

@test "the hint stays for a refused source that --salvage opens, and for a cut archive with members" {
    make_trace_db 2 1 100
    pack run.tgz
    truncate -s -100 src/trace.db
    assert_hint_count 1 src
    assert_exit 3 '' tracemount --salvage --cat src ranks/0.hpctrace
    assert_number "$(size_of stdout)" -gt 0
    truncate -s -10 run.tgz
    assert_hint_count 1 run.tgz
}
