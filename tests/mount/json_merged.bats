#!/usr/bin/env bats
# merged/trace.json of a source that is JSON itself.

load helpers/common

# write_json FILE BASE EVENT...: each event is the inside of its object.
write_json() {
    local event
    mkdir -p src
    {
        printf '{"traceEvents": [{}'
        for event in "${@:3}"; do printf ',\n{%s}' "$event"; done
        printf '], "baseTimeNanoseconds": %s}' "$2"
    } >"src/$1"
}

# slice NAME TS DUR [MEMBERS]
slice() {
    printf '"ph": "X", "name": "%s", "pid": 5, "tid": 5, "ts": %s, "dur": %s%s' "$1" "$2" "$3" "${4:+, $4}"
}

# event PHASE TS [MEMBERS]
event() {
    printf '"ph": "%s", "pid": 5, "tid": 5, "ts": %s%s' "$1" "$2" "${3:+, $3}"
}

# events PHASES EXPRESSION
events() {
    python3 "$BATS_TEST_DIRNAME/helpers/trace_json.py" mnt/merged/trace.json "$@"
}

# assert_events PHASES EXPRESSION ROW...
assert_events() {
    events "$1" "$2" >rows
    assert_lines "${@:3}" <rows
}

# write_many FILE COUNT: slices that overlap, in reverse order, and pairs with args at both ends.
write_many() {
    mkdir -p src
    awk -v count="$2" 'BEGIN {
        print "["
        for (i = count; i > 0; i--) {
            printf "{\"ph\":\"X\",\"name\":\"n%d\",\"pid\":1,\"tid\":1,\"ts\":%d,\"dur\":%d},\n", i, 10 * i, i % 37
            printf "{\"ph\":\"f\",\"id\":%d,\"pid\":1,\"tid\":1,\"ts\":%d},\n", i, 10 * i
            printf "{\"ph\":\"B\",\"name\":\"p\",\"pid\":1,\"tid\":2,\"ts\":%d,\"args\":{\"a\":%d}},\n", 10 * i, i
            printf "{\"ph\":\"E\",\"pid\":1,\"tid\":2,\"ts\":%d,\"args\":{\"b\":%d}},\n", 10 * i + 5, i
        }
    }' | gzip -1 >"src/$1"
}

# bats test_tags=slow
@test "events keep their members and args, on named tracks, timed to the nanosecond from time 0" {
    local kernel='"ph": "X", "cat": "kernel", "name": "gemm", "pid": 0, "tid": 7, "dur": -3, "cname": "good"'
    write_json rank0.json 0 "$(slice op 1715000000000000.001 0.1 '"args": {"dims": [[1, 2], []], "on": true}')" \
        "$kernel"', "ts": 1715000000000002.003' "$kernel"', "ts": 0' "$kernel" \
        "$(event M 0 '"name": "process_name", "args": {"name": "python"}')"
    write_json rank3.json 1715000000000000000 "$(slice other 7.5 1e1)"
    mount_trace src
    assert_events X 'process, thread, name, ts, dur, args' \
        "rank 0: python 5|thread 5|op|0.000|0.100|{'dims': [[1, 2], []], 'on': True}" \
        'rank 0: GPU 0|GPU 0 stream 7|gemm|2.002|0.000|None' 'rank 3: process 5|thread 5|other|7.499|10.000|None'
    grep -q '"cat":"kernel".*"cname":"good"' mnt/merged/trace.json
    remount_trace --ranks 3 src
    assert_events X 'name, ts' 'other|7.499'
    remount_trace --ranks 9 src
    assert_events X name
}

@test "what is not JSON in the source is JSON here" {
    local deep
    deep=$(printf '[%.0s' {1..2000})$(printf ']%.0s' {1..2000})
    write_json rank0.json 0 "$(slice $'a\nb\x01\xff\xc3\xa9' 1 1)" "$(slice 'torch\cuda\_x.py' 2 1)" \
        "$(slice 'say "a", "b" now' 3 1 '"args": {"k": "\u00e9\"\ud800"}')" \
        "$(slice words 4 1 '"args": {"a": inf, "b": -nan, "c": 0x1f, "d": , "e": 01, "f": 1., "g": -0,},')" \
        "$(slice nested 5 1 '"args": {"a": [1,, two words , {"b": , "c": [nan,],},], "d": {1, 2}, "e": [1}}')" \
        "$(slice deep 6 1 '"args": {"a": '"$deep"'}')"
    mount_trace src
    assert_events X 'json.dumps(len(args["a"]) if name == "deep" else [name, args])' \
        '["a\nb\u0001\u00ff\u00e9", null]' '["torch\\cuda\\_x.py", null]' \
        '["say \"a\", \"b\" now", {"k": "\u00e9\"\ufffd"}]' \
        '["words", {"a": "inf", "b": "-nan", "c": "0x1f", "d": null, "e": "01", "f": "1.", "g": 0}]' \
        '["nested", {"a": [1, "two words", {"b": null, "c": ["nan"]}], "d": "{1, 2}", "e": "[1}"}]' 4000
}

@test "ids pair within a file and differ between files, and a rank's tracks are named once" {
    local file base=0
    for file in rank0.1.json rank0.2.json rank1.1.json; do
        write_json "$file" $((base += 100000)) "$(slice launch 1 5)" "$(event s 1 '"cat": "ac2g", "id": 1')" \
            "$(event f 3 '"cat": "ac2g", "id": 1, "bp": "e"')" "$(event b 1 '"id2": {"local": "0x2"}')" \
            "$(event e 2 '"id2": {"local": "0x2"}')" "$(event M 0 '"name": "thread_name", "args": {"name": "main"}')"
    done
    mount_trace src
    assert_events X 'pid, thread, ts' '1|main|0.000' '1|main|100.000' '1000001|main|200.000'
    events sfbe id | sort | uniq -c | awk '{ print $1 }' >counts
    assert_equal "$(xargs <counts)" '2 2 2 2 2 2'
}

@test "a slice that does not nest moves to a spare track, with its arrow" {
    write_json rank0.json 0 "$(slice third 6 10)" "$(slice second 5 10)" "$(event f 5 '"cat": "ac2g", "id": 1')" \
        "$(slice first 0 10)" "$(slice inside 1 2)" "$(slice after 10 20)"
    mount_trace src
    assert_events Xf 'name, tid, thread' 'first|2|thread 5' 'inside|2|thread 5' 'second|3|thread 5 (overlap 1)' \
        'None|3|thread 5 (overlap 1)' 'third|4|thread 5 (overlap 2)' 'after|2|thread 5'
}

@test "B and E become one slice with the args of both, and a window cuts slices at its edges" {
    write_json rank0.json 0 "$(event E 0)" "$(event B 1e6 '"name": "outer", "args": {"a": 1}')" \
        "$(slice early 1e6 1e6)" "$(event i 4e6 '"name": "mark"')" "$(event E 6e6 '"args": {"b": 2}')" \
        "$(event B 7e6 '"name": "open"')" "$(event b 1e6 '"name": "async", "id": 1')" "$(event e 9e6 '"id": 1')"
    mount_trace src
    assert_events XBEibe 'ph, name, ts // 10**6, dur and dur // 10**6, args' 'i|None|0|None|None' \
        "X|outer|1|5|{'a': 1, 'b': 2}" 'X|early|1|1|None' 'b|async|1|None|None' 'i|mark|4|None|None' \
        'X|open|7|2|None' 'e|None|9|None|None'
    remount_trace --from 3 --to 5 src
    assert_events XBEibe 'ph, name, ts // 10**6, dur and dur // 10**6' 'X|outer|3|2' 'b|async|3|None' \
        'i|mark|4|None' 'e|None|5|None'
}

@test "damage fails the read after the events before it, and --salvage reads on" {
    write_json rank0.json 0 "$(slice before 1 1)" '"ph": "X", "ts": [}' "$(slice after 3 1)"
    mount_trace src
    run cat mnt/merged/trace.json
    assert_equal "$status" 1
    [[ $output == *before*'Input/output error'* && $output != *after* ]]
    remount_trace --salvage src
    assert_events X name before after
}

# bats test_tags=slow
@test "the size and reads from anywhere agree with cat, also in the next mount" {
    local block
    write_many rank0.json.gz 40000
    write_many rank1.json.gz 100
    mount_trace src
    cat mnt/merged/trace.json >whole
    assert_equal "$(events X 'not args or args["a"] == args["b"]' | uniq -c | xargs)" '80200 True'
    remount_trace src
    stat -c %s whole >expected_output
    stat -c %s mnt/merged/trace.json | diff - expected_output
    for block in 140 100 61 17 0; do
        dd if=whole bs=64k skip=$block count=2 status=none >expected_output
        dd if=mnt/merged/trace.json bs=64k skip=$block count=2 status=none | cmp - expected_output
    done
    cmp mnt/merged/trace.json whole
}
