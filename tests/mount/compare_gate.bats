#!/usr/bin/env bats
# --fail-if

load helpers/common
load helpers/compare
load helpers/json

# assert_gate STATUS REGEX CONDITIONS [ARGUMENT...]: on the runs before and after.
assert_gate() {
    assert_exit "$1" "$2" tracemount --compare --fail-if "${@:3}" before after
}

@test "a rise or a fall beyond its limit is status 4, and one at the limit passes" {
    write_run before
    write_run after work=9
    assert_gate 4 'step_s>5% holds: it rose from 10.0 s to 11.0 s \(\+10.0%\)$' 'step_s>5%'
    assert_matches "$(<stdout)" 'step is slower'
    assert_gate 0 '^$' 'step_s>10%,step_s<0%'
    assert_gate 4 'step_s>9.9%' ' duration_s > 50 % , step_s > +9.9% '
    assert_gate 4 'step_s>5%' 'step_s>5%' --fail-if 'duration_s>50%' --tsv
    assert_exit 4 'step_s<5% holds: it fell' tracemount --compare --fail-if 'step_s<-5%' after before
    assert_exit 0 '^$' tracemount --compare --fail-if 'step_s>0%' after before
}

@test "any rise from 0 counts, and no rise does not" {
    local kernel='"cat":"kernel"'
    in_object "$(slice k 1 2 "$kernel")" "$(slice k 3 2 "$kernel")" >before.json
    in_object "$(slice k 1 2 "$kernel")" "$(slice k 4 2 "$kernel")" >after.json
    assert_exit 4 'rose from 0.0% to 20.0%' tracemount --compare --fail-if 'gpu_idle_share>500%' before.json after.json
    assert_exit 0 '^$' tracemount --compare --fail-if 'gpu_idle_share>0%,gpu_idle_share<0%' before.json before.json
}

@test "a metric that a run lacks is an error" {
    write_run before
    write_run after no_steps=1 work=20
    assert_gate 1 'AFTER has no step_s' 'step_s>500%'
    assert_gate 1 'neither run has gpu_idle_share.*duration_s>5% holds' 'gpu_idle_share>5%,duration_s>5%' -q
}

@test "missing ranks are an error, unless --ranks excludes them" {
    write_run before ranks=4
    write_run after ranks=4
    rm after/rank3.json
    assert_gate 1 'ranks of AFTER are missing' 'step_s>5%'
    assert_gate 1 'ranks of AFTER are missing' 'step_s>5%' --ranks 2-3
    assert_gate 0 '^$' 'step_s>5%' --ranks 0-2
    : >after/rank3.json
    assert_gate 1 'ranks of AFTER are missing' 'step_s>5%'
}

@test "a rank with no steps is an error, unless both runs have one" {
    write_run before ranks=4
    write_run after ranks=4
    sed -i s/ProfilerStep/other/ after/rank1.json
    assert_gate 1 'only 3 of the 4 ranks of AFTER have steps' 'step_s>5%'
    assert_gate 0 '^$' 'step_s>5%' --ranks 0,2-3
    sed -i s/ProfilerStep/other/ before/rank1.json
    assert_gate 0 '^$' 'step_s>5%'
}

@test "damage is status 3, with or without --salvage and the index" {
    write_run before
    write_run after
    truncate -s -100 before/rank1.json
    assert_gate 3 'BEFORE: rank1.json: damaged.*cannot be checked: BEFORE is damaged' 'step_s>5%'
    assert_matches "$(<stdout)" 'Warning: 1 file is damaged'
    assert_gate 3 'BEFORE is damaged' 'step_s>5%' -q
    assert_gate 3 'BEFORE is damaged' 'step_s>5%' --salvage
    assert_exit 3 'BEFORE: rank1.json: damaged' tracemount --compare before after
}

@test "a malformed condition is status 2, before any source is read" {
    assert_gate 2 "'step' is not a metric; did you mean step_s\?.*the metrics are duration_s, step_s" 'step>5%'
    assert_gate 2 "'step_s>5' needs a percent sign" 'step_s>5'
    assert_gate 2 'needs a percent sign' 'step_s>5ms'
    assert_gate 2 'needs a percent sign' 'step_s>2,5%'
    assert_gate 2 'quote the condition' step_s
    assert_gate 2 'needs > for a rise' 'step_s>=5%'
    assert_gate 2 'needs > for a rise' 'step_s=5%'
    assert_gate 2 'put commas between' 'step_s>5% io_s>5%'
    assert_gate 2 'can never hold' 'step_s<100%'
    local conditions
    for conditions in 'step_s>' 'step_s>%' 'step_s>-5%' 'step_s>nan%' 'step_s>inf%' 'step_s>1e999%' 'step_s>0x5%'; do
        assert_gate 2 'needs a percentage' "$conditions"
    done
    for conditions in '' ' ' 'step_s>5%,' '>5%'; do
        assert_gate 2 'takes conditions' "$conditions"
    done
    assert_exit 2 '--fail-if goes with --compare' tracemount --fail-if 'step_s>5%' before after
}
