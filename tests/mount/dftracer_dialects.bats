#!/usr/bin/env bats
# DFTracer's numeric ph, and its time unit, which a CM event or the last event declares.

load helpers/common
load helpers/json

# The zeros that convert seconds to each unit.
declare -gA ZEROS=([NS]=000000000 [US]=000000 [MS]=000 [SEC]='')

# write_process UNIT DECLARATION [COMPLETE_PH METADATA_PH]: a read of 2 s at START + 1 s, and COUNT - 1 more of them.
# DECLARATION is first, late, end or none.
write_process() {
    local unit=$1 declaration=$2 complete=${3:-1} metadata=${4:-4} start=${START:-1790000000}
    local zeros=${ZEROS[$unit]} ids='"pid":5,"tid":5'
    local cm="{\"name\":\"CM\",\"cat\":\"dftracer\",$ids,\"ph\":$metadata,\"args\":{\"name\":\"time_metric\",\"value\":\"$unit\"}}"
    [[ $declaration != first ]] || echo "$cm"
    echo "{\"name\":\"FH\",\"cat\":\"dftracer\",$ids,\"ph\":$metadata,\"args\":{\"name\":\"/a\",\"value\":\"ab\"}}"
    echo "{\"name\":\"start\",\"cat\":\"dftracer\",$ids,\"ts\":$start$zeros,\"dur\":0,\"ph\":$complete}"
    [[ $declaration != late ]] || echo "$cm"
    seq -f "{\"name\":\"read\",\"cat\":\"POSIX\",$ids,\"ts\":%.0f$zeros,\"dur\":2$zeros,\"ph\":$complete,\"args\":{\"fhash\":\"ab\",\"ret\":10}}" \
        $((start + 1)) 2 $((start + 2 * ${COUNT:-1}))
    [[ $declaration != end ]] ||
        echo "{\"name\":\"end\",\"cat\":\"dftracer\",$ids,\"ts\":$((start + 2 * ${COUNT:-1} + 1))$zeros,\"dur\":0,\"ph\":$complete,\"args\":{\"cfg\":{\"io\":1,\"time_metric\": \"$unit\"}}}"
}

# assert_io_row ROW WARNING_REGEX
assert_io_row() {
    assert_exit 0 "$2" tracemount --no-cache --cat src summary/io.tsv
    assert_equal "$(tail -n +2 stdout | tr '\t' '|')" "$1"
}

@test "numeric ph in every unit gives the same views as letters in microseconds" {
    for declaration in first late end; do
        write_process US "$declaration" '"X"' '"M"' >src/rank0.pfw
        assert_io_row '0|/a|read|1|10|2.000000000' '^$'
        tracemount --no-cache --cat src text/0.tsv >expected.tsv
        tracemount --no-cache --cat src merged/trace.json | grep -v time_metric >expected.json
        for unit in NS US MS SEC; do
            write_process "$unit" "$declaration" >src/rank0.pfw
            assert_exit 0 '^$' tracemount --no-cache --cat src text/0.tsv
            cmp stdout expected.tsv
            tracemount --no-cache --cat src merged/trace.json | grep -v time_metric | cmp - expected.json
        done
    done
}

@test "a declared unit holds with letters for ph, and for times that are not Unix times" {
    for declaration in first end; do
        START=5 write_process NS "$declaration" '"X"' '"M"' >src/rank0.pfw
        assert_io_row '0|/a|read|1|10|2.000000000' '^$'
        START=5 write_process MS "$declaration" >src/rank0.pfw
        assert_io_row '0|/a|read|1|10|2.000000000' '^$'
    done
}

@test "concatenated processes each keep their unit" {
    { write_process NS end && write_process US end && write_process SEC first && write_process MS first; } >src/rank0.pfw
    assert_io_row '0|/a|read|4|40|8.000000000' '^$'
}

@test "a unit that a CM event declares ends with its process" {
    write_process NS first >src/rank0.pfw
    echo '{"name":"end","cat":"dftracer","pid":5,"tid":5,"ts":1790000003000000000,"dur":0,"ph":1}' >>src/rank0.pfw
    write_process US none >>src/rank0.pfw
    assert_io_row '0|/a|read|2|20|4.000000000' '^$'
}

@test "the unit of a killed process is inferred, with a warning" {
    write_process NS none >src/rank0.pfw
    assert_io_row '0|/a|read|1|10|2.000000000' 'rank0.pfw: no event declares time_metric; assuming NS'
    write_process US none >src/rank0.pfw
    assert_io_row '0|/a|read|1|10|2.000000000' '^$'
}

@test "an unknown unit is an error that names it" {
    for declaration in first end; do
        write_process US "$declaration" | sed 's/"US"/"PS"/' >src/rank0.pfw
        assert_exit 1 "rank0.pfw: time_metric is 'PS', but must be NS, US, MS or SEC" \
            tracemount --no-cache --cat src summary/io.tsv
    done
}

@test "the unit at the end of a large compressed file holds after a checkpoint of trace.json" {
    COUNT=60000 write_process NS end | gzip -1 >src/rank0.pfw.gz
    assert_io_row '0|/a|read|60000|600000|120000.000000000' '^$'
    tracemount --cat src merged/trace.json >expected.json
    mount_trace src
    tail -c 100000 expected.json >expected.tail
    tail -c 100000 mnt/merged/trace.json | cmp - expected.tail
    assert_same mnt/merged/trace.json expected.json
}

@test "counters and aggregates are counter records, and an unknown number is another record" {
    printf '{"name":"n","cat":"c","pid":5,"tid":5,"ts":%s,"ph":%s,"args":{"v":7}}\n' 1 2 2 3 3 5 4 10 >src/rank0.pfw
    assert_exit 0 '^$' tracemount --cat src text/0.tsv
    assert_equal "$(tail -n +2 stdout | cut -f 4 | paste -s -d ' ')" 'counter counter other other'
}
