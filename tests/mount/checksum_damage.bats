#!/usr/bin/env bats
# A checksum follows the last record, so a parser may stop before it. The findings must still name the damage.

load helpers/common

# corrupt_checksum FILE: replaces FILE with FILE.gz, whose CRC-32 is wrong.
corrupt_checksum() {
    gzip "$1"
    flip_byte "$1.gz" -6
}

# assert_findings_name_damage [OPTION...]: with no index, after all of files/ was read, and from that mount's index.
assert_findings_name_damage() {
    tracemount --no-cache "$@" --cat src summary/findings.tsv >expected 2>stderr || (($? == 3))
    assert_matches "$(grep $'^warning\tdamage' expected)" '1 file is damaged'
    mount_trace "$@" src
    find mnt/files -type f -exec cat {} + >/dev/null 2>stderr || assert_matches "$(<stderr)" 'Input/output error'
    diff mnt/summary/findings.tsv expected
    unmount_trace
    mount_trace "$@" src
    diff mnt/summary/findings.tsv expected
    unmount_trace
}

@test "OTF2 events with a wrong checksum are damage in every view" {
    mkotf2 src 2 20
    corrupt_checksum src/traces/1.evt
    assert_findings_name_damage
    assert_findings_name_damage --salvage
    assert_exit 3 '1\.evt\.gz: damaged.*CRC-32' tracemount --cat src summary/functions.tsv
    assert_lines <stdout
}

@test "OTF2 local definitions with a wrong checksum" {
    mkotf2 src 2 20
    corrupt_checksum src/traces/0.def
    assert_findings_name_damage
    assert_findings_name_damage --salvage
}

@test "OTF2 global definitions with a wrong checksum, under --salvage" {
    mkotf2 src 2 20
    corrupt_checksum src/traces.def
    assert_findings_name_damage --salvage
}

@test "a cut OTF2 file under --salvage, with and without a window" {
    mkotf2 src 2 20
    truncate -s -20 src/traces/1.evt
    assert_findings_name_damage --salvage
    assert_findings_name_damage --salvage --to 1s
}

@test "a CLOG2 log with a wrong checksum" {
    mkclog2 src/run.clog2 2 20
    corrupt_checksum src/run.clog2
    assert_exit 3 'run\.clog2\.gz: damaged.*CRC-32' tracemount --cat src summary/findings.tsv
    assert_findings_name_damage --salvage
}

@test "a JSON rank with a wrong checksum" {
    mkkineto src 2 2
    corrupt_checksum src/rank1.pt.trace.json
    assert_findings_name_damage
    assert_findings_name_damage --salvage
}

@test "a trace.db with a wrong checksum" {
    mktracedb src 2 1 4
    corrupt_checksum src/trace.db
    assert_exit 3 'trace\.db\.gz: damaged.*CRC-32' tracemount --cat src summary/findings.tsv
    assert_findings_name_damage --salvage
}

@test "a damaged file that no rank reads is not in the findings" {
    mkkineto src 2 2
    tracemount --no-cache --cat src summary/findings.tsv >expected
    echo '{"learning_rate": 0.001}' >src/config.json
    corrupt_checksum src/config.json
    tracemount --no-cache --cat src summary/findings.tsv >actual 2>stderr || (($? == 3))
    diff actual expected
}
