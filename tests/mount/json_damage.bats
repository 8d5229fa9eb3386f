#!/usr/bin/env bats
# JSON traces that are cut, empty or unreadable: nothing is dropped quietly.

load helpers/common
load helpers/json

@test "an object that is cut anywhere is damage" {
    local whole length
    whole=$(AFTER='"a":{"b":["c"]},"d":1' in_object "$(slice a 1 1 '"args":{"n":[1]}')")
    echo "$whole" >src/rank0.json
    for ((length = 1; length < ${#whole}; length++)); do
        printf %s "${whole:0:length}" >"src/rank$length.json"
    done
    assert_exit 3 '' tracemount --verify src
    assert_equal "$(grep -c '^damaged: .*the file ends inside its JSON object' stdout)" $((${#whole} - 1))
}

@test "a bare array may be cut anywhere, and an unfinished event gets a warning" {
    local last length
    last=$(slice b 2 1 '"args":{"name":"x","n":[1]}')
    for ((length = 0; length < ${#last}; length++)); do
        printf '[%s,\n%s' "$(slice a 1 1)" "${last:0:length}" >"src/rank$length.json"
    done
    assert_exit 0 '' tracemount --verify src
    assert_equal "$(grep -c 'the last event is unfinished' stderr)" $((${#last} - 1))
    grep -x "records: $((2 * ${#last}))" stdout
}

@test "a line that is torn anywhere is damage, and does not swallow the next" {
    local torn length
    torn=$(slice b 2 1 '"args":{"name":"x","n":[1]}')
    for ((length = 1; length < ${#torn}; length++)); do
        printf '%s\n' '[' "$(slice a 1 1)" "${torn:0:length}" "$(slice c 3 1)" "$(slice d 4 1)" >"src/rank$length.pfw"
    done
    assert_exit 3 '' tracemount --verify src
    assert_equal "$(grep -c '^damaged: .*an event cannot be read' stdout)" $((${#torn} - 1))
    mount_trace --salvage src
    assert_row_set summary/functions.tsv 1,3 {a,c,d}"|$((${#torn} - 1))"
}

@test "an unreadable event fails its rank's views on every mount, and no other's" {
    in_object "$(slice a 1 1)" "$(slice b soon 1)" "$(slice c 3 1)" >src/rank0.json
    in_object "$(slice d 4 1)" >src/rank1.json
    for _ in first second; do
        assert_exit 3 'rank0.json: damaged at byte 73: an event cannot be read' tracemount --cat src summary/profile.tsv
    done
    assert_entered d --ranks 1 src
    assert_salvaged 'a c d'
    mount_trace src
    assert_exit 1 'Input/output error' cat mnt/text/0.tsv
    assert_equal "$(cut -f 4,5 stdout | tail -n 1)" $'leave\ta'
    assert_same mnt/ranks/0.json src/rank0.json
}

@test "--salvage keeps every whole event of a cut .gz, however long its last line" {
    {
        printf '{"traceEvents":[\n%s,%s,{"ph":"X","na' "$(slice a 1 1)" "$(slice b 2 1)" | gzip
        echo 'me":"c"}]}' | gzip | head -c 10
    } >src/rank0.json.gz
    assert_exit 3 '' tracemount --verify src
    assert_salvaged 'a b'
}

@test "a file that lost its base with its end takes that of a whole one" {
    printf '{"traceEvents":[%s,' "$(slice a 2 1)" | tee src/rank0.json >src/rank1.json
    : >src/rank2.json
    AFTER='"baseTimeNanoseconds":1715000000000000000' in_object "$(slice b 1 1)" >src/rank3.json
    mount_trace src
    assert_rows text/3.tsv 1,4 '0|enter' '1|leave'
    remount_trace --salvage src
    assert_rows text/0.tsv 1,4 '1|enter' '2|leave'
    assert_equal "$(run_value duration)" 2.000000000
}

@test "a cut .gz is damage even where its JSON may end" {
    { slice a 1 1 | gzip && slice b 2 1 | gzip | head -c 10; } >src/rank0.pfw.gz
    assert_exit 3 'ends inside a gzip header' tracemount --cat src summary/profile.tsv
    assert_salvaged a
}

@test "a file that shows nothing is a trace if its name is like a trace's" {
    local name
    in_object "$(slice a 1 1)" | tee src/rank0.json >whole
    for name in rank1.json host-b.pt.trace.json app-3fa.pfw; do
        head -c 100 /dev/zero >"src/$name"
        assert_exit 3 "$name: damaged at byte 0" tracemount --cat src summary/profile.tsv
        head -c 5 whole >"src/$name"
        assert_exit 3 "$name: damaged" tracemount --cat src summary/profile.tsv
        : >"src/$name"
        assert_exit 0 "$name: the file is empty" tracemount --cat src summary/profile.tsv
        rm "src/$name"
    done
    head -c 5 whole >src/other.json
    assert_exit 0 'other.json: left out of the views' tracemount --cat src summary/profile.tsv
}

@test "an event may take 16 MiB" {
    long_event() {
        printf '[%s,{"ph":"X","name":"long","ts":2e6,"args":{"a":"%*s"}},%s]' "$(slice a 1 1)" "$1" '' "$(slice c 3 1)"
    }
    long_event $(((16 << 20) - 100)) >src/rank0.json
    assert_entered 'a long c' src
    long_event $((16 << 20)) >src/rank0.json
    assert_exit 3 'longer than the limit of 16 MiB' tracemount --cat src text/0.tsv
    assert_salvaged 'a c'
}
