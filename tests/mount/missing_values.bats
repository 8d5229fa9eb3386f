#!/usr/bin/env bats
# Values that a JSON trace leaves out, or writes as null or NaN.

load helpers/common
load helpers/json

@test "an event whose ts or ph is null or not finite is left out with a warning" {
    local events=() value
    for value in null NaN -nan Infinity -inf None '"NaN"' '""'; do
        events+=("{\"ph\":\"X\",\"name\":\"untimed\",\"pid\":7,\"tid\":7,\"ts\":$value,\"dur\":1}")
    done
    in_object "${events[@]}" '{"ph":null,"name":"untimed","pid":7,"tid":7,"ts":1}' "$(slice a 1 1)" >src/rank0.json
    assert_exit 0 'rank0.json: left out 9 events that have no ph or no ts' tracemount --cat src merged/timeline.tsv
    assert_equal "$(tail -n +2 stdout | cut -f 4,5 | paste -s)" $'enter\ta\tleave\ta'
    tracemount --cat src merged/trace.json >trace.json
    assert_equal "$(grep -c '"name":"a"\|untimed' trace.json)" 1
}

@test "a dur that is null or NaN is 0" {
    in_object '{"ph":"X","name":"a","ts":1,"dur":null}' '{"ph":"X","name":"b","ts":2,"dur":NaN}' >src/rank0.json
    assert_exit 0 '^$' tracemount --cat src text/0.tsv
    assert_equal "$(awk -F '\t' '$4 == "leave" { print $5, $7 }' stdout)" $'a 0.000000000\nb 0.000000000'
}

@test "io.tsv has an empty bytes field where no call has a size, also from the index" {
    {
        slice read 1 1 '"cat":"POSIX","args":{"fname":"/absent"}'
        slice read 2 1 '"cat":"POSIX","args":{"fname":"/null","ret":null}'
        slice read 3 1 '"cat":"POSIX","args":{"fname":"/zero","ret":0}'
        slice read 4 1 '"cat":"POSIX","args":{"fname":"/mixed","ret":8}'
        slice read 5 1 '"cat":"POSIX","args":{"fname":"/mixed"}'
    } >src/rank0.pfw
    local rows=('/absent|1|' '/null|1|' '/zero|1|0' '/mixed|2|8')
    mount_trace src
    assert_row_set summary/io.tsv 2,4,5 "${rows[@]}"
    remount_trace src
    assert_row_set summary/io.tsv 2,4,5 "${rows[@]}"
}
