#!/usr/bin/env bats
# A saved summary repeats its warnings, and is recomputed only for the inputs that changed.

load helpers/common
load helpers/json
load helpers/otf2

# assert_warnings_repeat FILE REGEX: a mount that loads FILE from the index logs what the first mount logged.
assert_warnings_repeat() {
    local run
    for run in first second; do
        mount_in_foreground src
        cat "mnt/summary/$1" >"$run.output"
        status_of surveyed_ranks >"$run.surveyed"
        unmount_trace
        sort log >"$run.log"
    done
    assert_number "$(<first.surveyed)" -gt 0
    assert_lines <second.surveyed
    assert_matches "$(<first.log)" "$2"
    diff first.log second.log
    cmp first.output second.output
}

@test "a saved JSON summary gives the same warnings as the first time" {
    in_object "$(slice a 1 1)" '{"ph":"X","name":"no_timestamp","dur":5}' >src/rank0.json
    in_object "$(slice b 1 1)" >src/rank1.json
    : >src/rank2.json
    assert_warnings_repeat functions.tsv 'rank0\.json.*rank2\.json'
}

@test "a saved OTF2 summary repeats the warning about a missing .def" {
    mkotf2 src 4 20
    rm src/traces/3.def
    assert_warnings_repeat functions.tsv '3\.evt has no \.def'
}

@test "a rank's saved tables repeat its warnings when the summary is rebuilt for another rank" {
    in_object "$(slice a 1 1)" '{"ph":"X","name":"no_timestamp","dur":5}' >src/rank0.json
    in_object "$(slice b 1 1)" >src/rank1.json
    assert_exit 0 'rank0\.json' tracemount --cat src summary/functions.tsv
    mv stderr expected
    in_object "$(slice changed 1 1)" >src/rank1.json
    assert_exit 0 'rank0\.json' tracemount --cat src summary/functions.tsv
    diff stderr expected
    grep -q '^changed' stdout
}

# write_ranks_with_base BASE_SECONDS: ranks 0 and 1, whose base time follows their events.
write_ranks_with_base() {
    local rank
    for rank in 0 1; do
        AFTER="\"baseTimeNanoseconds\":${1}000000000" in_object "$(slice a 1 1)" "$(slice b 3 1)" >"src/rank$rank.json"
    done
}

@test "a saved summary is not stale after a borrowed base time changes" {
    write_ranks_with_base 1700000000
    # Rank 2 is truncated before its base time, so it borrows another rank's.
    head -c 120 src/rank0.json >src/rank2.json
    assert_exit 0 'rank2\.json' tracemount --cat src summary/overview.txt
    tracemount --cat --ranks 0,1 src summary/run.tsv >before
    write_ranks_with_base 1700000100
    touch -d '+1 minute' src/rank[01].json
    tracemount --no-cache --cat --ranks 0,1 src summary/run.tsv merged/timeline.tsv >expected
    tracemount --cat --ranks 0,1 src summary/run.tsv merged/timeline.tsv | diff - expected
    assert_equal "$(awk -F '\t' '$1 == "duration" { print $2 + 0 }' expected)" 3
}

@test "after one OTF2 rank is touched, functions.tsv decodes only that rank" {
    # At this size the index cannot keep every part of every rank.
    make_otf2 8 5000
    gzip -1 src/traces/*.evt
    tracemount --index src
    tracemount --cat src summary/functions.tsv >expected
    touch -d '+1 minute' src/traces/5.evt.gz
    mount_trace src
    cmp mnt/summary/functions.tsv expected
    assert_status decoded_bytes -ge "$(size_of plain/traces/5.evt)"
    assert_status decoded_bytes -lt $((2 * $(size_of plain/traces/5.evt)))
}
