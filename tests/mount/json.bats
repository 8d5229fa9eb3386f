#!/usr/bin/env bats
# Chrome's trace events: their containers and dialects, and the records that they give.

load helpers/common
load helpers/json

@test "every container gives the same slices, with CRLF and a byte order mark too" {
    local a b form
    a=$(slice a 1 1) b=$(slice b 3 1)
    for form in "$(in_object '{}' "$b" "$a" '{}')" "[$a,$b]" "[$a,"$'\n'"$b,"$'\n' "[$a,$b" "$a"$'\n'"$b" \
        $'[\n'"$a"$'\n'"$b"$'\n]\n' "$(in_object "$a")$(in_object "$b")" "[$a][$b]" \
        "{\"x\":{\"traceEvents\":[\"]\"]},\"y\":1, \"traceEvents\" : [$a,$b],\"z\":[{}]}"; do
        printf %s "$form" >src/rank0.json
        assert_entered 'a b' --no-cache src
        printf '\xef\xbb\xbf%s' "${form//$'\n'/$'\r\n'}" >src/rank0.json
        assert_entered 'a b' --no-cache src
    done
}

@test "one file is a source, plain or compressed, whatever its name" {
    in_object "$(slice a 1 1)" | tee src/one.json >src/out
    in_object "$(slice other 1 1)" >src/two.json
    gzip <src/out >src/packed.gz
    assert_entered a src/one.json
    assert_entered a src/out
    assert_entered a src/packed.gz
    echo '{"a": 1}' >src/settings.json
    assert_refused 'neither compressed nor a trace' src/settings.json
}

@test "other JSON is left alone" {
    echo '{"schema": "1.0", "nodes": [{"name": "a", "ph": "X", "ts": 1}]}' >src/rank0_et.json
    echo '[{"name": "a", "ts": 1}]' >src/list.json
    printf '{"loss": 1}\n{"loss": 2}\n' >src/log.jsonl
    mount_trace src
    assert_names mnt files ranks summary
    in_object "$(slice a 1 1)" >src/rank0.json
    remount_trace src
    assert_names mnt/ranks 0.json 0~2.json list.json log.jsonl
    assert_names mnt/text 0.tsv
    assert_equal "$(run_value format) $(run_value records)" 'json 2'
    assert_exit 0 '^$' tracemount --verify src
}

@test "plain traces count beside compressed files of another kind" {
    in_object "$(slice a 1 1)" >src/rank0.json
    slice b 2 1 | gzip >src/rank1.pfw.gz
    echo '{"a": 1}' >src/settings.json
    echo text | gzip >src/job.log.gz
    mount_trace src
    assert_names mnt/ranks 0.json 1.pfw job.log
    assert_entered 'a b' src
}

@test "what tracers write by hand is read as they meant it" {
    in_object "$(slice $'raw\x01\nbytes' 1 1)" "$(slice 'lib\net\__init__.py' 2 1)" "$(slice $'caf\xe9' 3 1)" \
        "$(slice 'f(mode="fast")' 4 1)" "$(slice 'g("a", "b")' 5 1)" "$(slice "C:\\" 6 1)" \
        "$(slice bare 7 1 '"args":{"rate": inf, "mask": 0x1f, "none": }')" "$(slice comma 8 1 '"args":{"n":1,},')" \
        '{"ph":"X","name":"quoted","pid":"7","tid":"7","ts":"9000000.000","dur":"1000000"}' >src/rank0.json
    mount_trace src
    assert_row_set summary/profile.tsv 2,3,7 '0|raw\x01\nbytes|1' '0|lib\\net\\__init__.py|1' '0|caf\xe9|1' \
        '0|f(mode="fast")|1' '0|g("a", "b")|1' "0|C:\\\\|1" '0|bare|1' '0|comma|1' '0|quoted|1'
    assert_no_damage
}

@test "times keep every digit, and each file's base is added" {
    in_object '{"ph":"X","name":"a","ts":1715000000000000.001,"dur":0.100}' \
        '{"ph":"X","name":"b","ts":1715000000000000.101,"dur":9.9999999999999995e-02}' >src/rank0.json
    AFTER='"baseTimeNanoseconds":1715000000000000000' in_object "$(event i c 1)" >src/rank1.json
    AFTER='"beginningOfTime":1715000001000000' in_object "$(event i d 1)" >src/rank1.2.json
    mount_trace src
    assert_equal "$(run_value origin)" 1715000000.000000001
    assert_rows merged/timeline.tsv 1,2,4,5 '0|0|enter|a' '0.000000100|0|leave|a' '0.000000100|0|enter|b' \
        '0.000000200|0|leave|b' '0.999999999|1|mark|c' '1.999999999|1|mark|d'
}

@test "where slices overlap, each instant belongs to the one that began last" {
    in_object "$(slice c 6 6)" "$(slice short 1 2)" "$(slice a 1 7)" "$(slice a 4 3)" >src/rank0.json
    mount_trace src
    assert_rows text/0.tsv 1,4,5,7 '0|enter|a|' '0|enter|short|' '2|leave|short|2' '3|enter|a|' '5|enter|c|' \
        '6|leave|a|3' '7|leave|a|7' '11|leave|c|6'
    assert_row_set summary/profile.tsv 3,5-7 'a|2|10|3' 'short|1|2|2' 'c|1|6|6'
}

@test "B and E pair by time, in any order" {
    local order events
    printf '%s\n' "$(event E stray 1)" "$(event B outer 2)" "$(event B inner 3)" "$(event E '' 5)" "$(event E '' 8)" \
        "$(event B endless 9)" "$(event i last 10)" >lines
    for order in cat tac sort; do
        "$order" lines >ordered_lines
        mapfile -t events <ordered_lines
        in_object "${events[@]}" >src/rank0.json
        mount_trace --no-cache src
        assert_rows text/0.tsv 1,4,5,7 '0|other|stray|' '1|enter|outer|' '2|enter|inner|' '4|leave|inner|2' \
            '7|leave|outer|6' '8|enter|endless|' '9|mark|last|'
        unmount_trace
    done
}

@test "each kind of event has its record" {
    in_object "$(slice 'PyTorch Profiler (0)' 2 20 '"cat":"Trace"')" "$(event C load 3 '"args":{"a":1,"b":2.5}')" \
        "$(event i '[memory]' 4 '"args":{"Total Allocated":512}')" "$(event b job 5 '"id":"0x10"')" \
        "$(event e job 7 '"id":"0x10"')" "$(event s launch 8 '"cat":"ac2g","id":1')" "$(event f hop 8 '"id":2')" \
        "$(slice 'ProfilerStep#4' 9 1)" "$(slice copy 11 1 '"cat":"gpu_memcpy","args":{"bytes":64,"correlation":5}')" \
        "$(slice ncclKernel 13 1 '"cat":"kernel","args":{"Collective name":"allreduce","In msg nelems":3,
            "Out msg nelems":6,"dtype":"Half","Group size":2,"Process Group Name":"0"}')" >src/rank0.json
    mount_trace src
    assert_rows text/0.tsv 1,4,5,7,9,10 '0|mark|PyTorch Profiler (0)|20||' '1|counter|load|||value=1 series=a' \
        '1|counter|load|||value=2.5 series=b' '2|counter|[memory]|||value=512 series=Total Allocated' \
        '3|other|job|||phase=b id=16' '5|other|job|2||phase=e id=16' '6|other|hop|||phase=f id=2' \
        '7|enter|ProfilerStep#4|||step=4' '8|leave|ProfilerStep#4|1||' '9|enter|copy||64|correlation=5' \
        '10|leave|copy|1||' '11|enter|ncclKernel|||' '11|collective|allreduce|1|6|received=12 ranks=2 comm=0' \
        '12|leave|ncclKernel|1||'
}

@test "events with no time are left out with a warning" {
    in_object "$(slice untimed 0 1 '"cat":"kernel"')" '{"ph":"X","name":"b"}' "$(slice a 5 1)" >src/rank0.json
    assert_exit 0 'left out 1 events that have no ph or no ts.*left out the events at ts 0' tracemount --cat src text/0.tsv
    assert_entered a src
}

@test "a hash of DFTracer's stands for the file that it was last given to" {
    {
        event M FH 0 '"args":{"name":"/a","value":7}'
        slice read 1 1 '"cat":"POSIX","args":{"fhash":7,"count":99,"ret":10}'
        slice read 2 1 '"cat":"POSIX","args":{"fhash":7,"ret":-1}'
        event M FH 0 '"args":{"name":"/b","value":7}'
        slice fwrite 3 1 '"cat":"STDIO","args":{"fhash":7,"size":4,"ret":5}'
        slice open 4 1 '"cat":"POSIX","args":{"fname":"/c","ret":3}'
    } >src/app-0-of-1.pfw
    mount_trace src
    assert_row_set summary/io.tsv 1- '0|/a|read|2|10|2' '0|/b|fwrite|1|20|1' '0|/c|open|1||1'
}

@test "a rank is found behind the events, in unitrace's names, and by a pattern" {
    { printf '{"traceEvents":[%s%5000000s]' "$(slice a 1 1)" '' && echo ',"distributedInfo":{"rank":6}}'; } |
        gzip -1 >src/node1.json.gz
    in_object "$(event M process_name 0 '"args":{"name":"RANK 4 HOST<n>"}')" "$(slice b 2 1)" >src/node2.json
    in_object "$(slice c 3 1)" >src/unknown.json
    mount_trace src
    assert_names mnt/ranks 4.json 6.json unknown.json
    assert_row_set summary/profile.tsv 1,3 '6|a' '4|b' 'unknown|c'
    remount_trace --rank-pattern 'node([0-9])' src
    assert_row_set summary/profile.tsv 1,3 '1|a' '2|b' 'unknown|c'
}

# bats test_tags=slow
@test "valid JSON is read as Python reads it" {
    python3 "$BATS_TEST_DIRNAME/../tools/random_json.py" 1 40 src >expected
    mount_trace src
    assert_number "$(wc -l <expected)" -gt 1000
    sort expected >expected_output
    text_lines | awk -F '\t' -v OFS='\t' '$4 == "leave" { print $2, $1, $5, $7 }' | sort | diff - expected_output
}

@test "the first line of a file is an event wherever its phase stands" {
    printf '{"name":"a","args":{"x":"%0100000d"},"ts":1,"dur":1,"ph":"X"}\n%s\n' 0 "$(slice b 3 1)" >src/rank0.pfw
    assert_entered 'a b' src
}
