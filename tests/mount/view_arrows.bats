#!/usr/bin/env bats
# The arrows of trace.json, by Perfetto's rules.

load helpers/common

# arrows: each as RANK@SECOND>RANK@SECOND, by the starts of the slices that it joins. Perfetto takes events in order of
# time, ties each end to the innermost open slice, and points the arrow away from the slice that began first. Fails on an
# end that has no slice or no partner.
arrows() {
    jq -r 'reduce (.traceEvents | sort_by(.ts)[]) as $event ({open: {}, started: {}, arrows: []};
            "\($event.pid) \($event.tid)" as $track | "\($event.id)" as $id | .open[$track][-1] as $slice
            | if $event.ph == "B" then .open[$track] += [$event]
              elif $event.ph == "E" then .open[$track] |= .[:-1]
              elif $event.ph != "s" and $event.ph != "f" then .
              elif $slice == null then error("an end outside any slice")
              elif $event.ph == "s" then .started[$id] = $slice
              elif .started[$id] == null or $event.bp != "e" then error("an end with no start")
              else .arrows += [[.started[$id], $slice] | sort_by(.ts)] | del(.started[$id]) end)
        | if .started != {} then error("a start with no end") else .arrows[] end
        | map("\(.pid - 1)@\(.ts / 1e6)") | join(">")' mnt/merged/trace.json
}

assert_arrows() {
    arrows >drawn
    assert_equal "$(sort drawn | xargs)" "$*"
}

@test "an arrow goes from the send to the receive, whichever call began first" {
    write_definitions
    write_events 1 0 E1 2 E3 3 S2L1T5C9 4 L 8 E4 9 R2L1T5C9 L L
    write_events 2 0 E1 1 E4 5 R1L1T5C9 L 6 E3 S1L1T5C9 7 L L
    mount_trace src
    assert_arrows '0@3>1@5' '1@6>0@9'
    assert_equal "$(json_events B 'select(.args) | [.ts / 1e6, .name, .args.peer, .args.bytes, .args.tag]')" \
        '[[3,"send",1,1,5],[5,"recv",0,1,5],[6,"send",0,1,5],[9,"recv",1,1,5]]'
    assert_views_well_formed
}

@test "messages pair off in order within a tag, also outside any call" {
    write_definitions
    write_events 1 0 E1 L 1 S2L1T5C9 2 S2L1T5C9 3 S2L1T6C9
    write_events 2 4 R1L1T6C9 5 R1L1T5C9 6 R1L1T5C9
    mount_trace src
    assert_arrows '0@1>1@5' '0@2>1@6' '0@3>1@4'
}

@test "a message to or from a rank that is left out or missing is shown, with no arrow" {
    write_definitions
    echo 3:3 >>src/run.otf
    write_events 1 0 S2L1T5C9 1 S3L1T5C9 7 R3L1T5C9 8 S4L1T5C9 R4L1T5C9
    write_events 2 2 R1L1T5C9
    write_events 3 3 R1L1T5C9 4 S1L1T5C9
    mount_trace src
    assert_arrows '0@0>1@2' '0@1>2@3' '2@4>0@7'
    remount_trace --ranks 0-1 src
    assert_arrows '0@0>1@2'
    assert_equal "$(json_events B .ts | jq length)" 6
    remount_trace --ranks 0,2 src
    assert_arrows '0@1>2@3' '2@4>0@7'
}

@test "a message that crosses an edge of the window has no arrow" {
    write_definitions
    write_events 1 0 S2L1T5C9 2 S2L1T5C9 4 S2L1T5C9 6 S2L1T5C9
    write_events 2 3 R1L1T5C9 5 R1L1T5C9 7 R1L1T5C9 9 R1L1T5C9
    mount_trace --from 1 src
    assert_arrows '0@2>1@5' '0@4>1@7' '0@6>1@9'
    remount_trace --to 6 src
    assert_arrows '0@0>1@3' '0@2>1@5'
    remount_trace --from 2 --to 5 src
    assert_arrows '0@2>1@5'
    remount_trace --from 3 --to 4 src
    assert_arrows
    assert_equal "$(json_events B '[.ts / 1e6, .name]')" '[[3,"recv"],[4,"send"]]'
}

@test "the arrows of the manual's second of wrf16" {
    need_samples
    mount_trace --ranks 0-3 --from 20 --to 21 "$TRACEMOUNT_SAMPLES/otf/wrf16"
    arrows >drawn
    assert_equal "$(wc -l <drawn)" 126
    json_events s '"\(.pid - 1)@\(.ts / 1e6)"' | jq -r '.[]' | sort >expected_output
    cut -d '>' -f 1 drawn | sort | diff - expected_output
}
