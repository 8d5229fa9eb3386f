#!/usr/bin/env bats
# The steps of inference servers, --step-pattern and --step.

load helpers/common
load helpers/kineto
load helpers/straggler

# range NAME START LENGTH: a space in the name is written as ~.
range() {
    echo "user_annotation ${1//\~/\\u0020} 1 $2 $3"
}

@test "the ranges of vLLM and SGLang are steps, numbered in order and named by kind" {
    write_trace rank0.json "$(range 'execute_context_2(800)_generation_0(0)' 0 9)" "$(launch 1 1)" "$(kernel 1 2 8)" \
        "$(range 'execute_32_context_0(sq0)_generation_32(sq32)' 10 4)" "$(range 'step[DECODE~bs=32]' 11 2)" \
        "$(range 'execute_context_10(90)_generation_20(20)' 14 6)" "$(range 'step[EXTEND~bs=1~toks=5]' 20 20)" \
        "$(range execute_model 40 1)" "$(range 'step[DECODE~bs=1]' 41 1)" 'gpu_user_annotation step[DECODE] 7 41 1'
    mount_trace src
    assert_rows summary/steps.tsv 2,3,5,11,14 '0|0|8|10|prefill' '1|10||4|decode' '2|14||6|mixed' '3|20||20|prefill' \
        '4|41||2|decode' '|0|8||'
    assert_overview 'A prefill step: median 15.0 s, 99th percentile 20.0 s. A decode step: median 3.00 s, 99th percentile 4.00 s.'
    assert_one_screen
}

@test "the 99th percentile is by nearest rank" {
    local events
    awk 'BEGIN { for (i = 200; i > 0; i--) { printf "user_annotation step[DECODE] 1 %d %d\n", now, i; now += i } }' >events
    mapfile -t events <events
    write_trace rank0.json "${events[@]}"
    mount_trace src
    rows_of summary/metrics.tsv | grep decode | assert_lines 'decode_step_s|100.500000000' 'decode_step_p99_s|198'
}

@test "--step-pattern replaces the profiler's steps, and the index keeps the results of each pattern apart" {
    write_trace rank0.json "$(step 4 0 20)" "$(range iteration_7 1 4)" "$(range iteration_7 2 1)" "$(range iteration_9 6 4)" \
        "$(launch 1 7)" "$(kernel 1 8 5 iteration_kernel)"
    mount_trace src
    assert_rows summary/steps.tsv 2-5 '4|0|20|5' '|0|20|5'
    remount_trace --step-pattern iteration src
    assert_rows summary/steps.tsv 2-5 '0|1|4|' '1|6|4|5' '|0|20|5'
    remount_trace --step-pattern 'iteration_([0-9]+)' src
    assert_rows summary/steps.tsv 2 7 9 ''
    remount_trace --step-pattern Profiler src
    assert_rows summary/steps.tsv 2 4 ''
    assert_exit 2 'regular expression' tracemount --step-pattern '(' src
}

@test "--step-pattern gives an MPI program's iterations their steps and their waiting" {
    write_definitions 'DCO1NM"MPI_Allreduce"Y4'
    write_events 1 0 E1 2 COP1C9RT0S8R8D3 5 L 5 E1 6 COP1C9RT0S8R8D1 7 L
    write_events 2 0 E1 4 COP1C9RT0S8R8D1 5 L 5 E1 6 COP1C9RT0S8R8D1 7 L
    mount_trace --step-pattern '^main$' src
    assert_rows summary/steps.tsv 1-4,11-13 '0|0|0|5|5|2|0' '0|1|5|2|2|0|0' '0||0|7||2|0' '1|0|0|5|5|0|2' '1|1|5|2|2|0|0' '1||0|7||0|2'
    assert_equal "$(rows_of summary/collectives.tsv 11 | xargs)" '0 1'
    [[ ! -e mnt/summary/operators.tsv ]]
}

@test "in a sampled trace, a step is a run of samples within a matching frame" {
    write_experiment_xml
    write_samples 0 0 0:3 1:5 3:7 6:3 8:5 9:3
    mount_trace --step-pattern solve src
    assert_rows summary/steps.tsv 2-4 '0|1|5' '1|8|1' '|0|9'
}

@test "--step narrows every view to its steps, with their device work" {
    write_trace rank0.json "$(step 1 0 10)" "$(step 2 10 10)" "$(step 3 20 10)" "$(step 4 30 10)" \
        "$(launch 1 1)" "$(kernel 1 2 3)" "$(launch 2 11)" "$(kernel 2 18 4)" "$(launch 3 31)" "$(kernel 3 33 1)"
    write_trace rank1.json "$(step 1 0 9)" "$(step 2 9 10)" "$(step 3 19 12)"
    local view
    mount_at expected --from 9 --to 22 src
    mount_trace --step 2 src
    for view in text/0.tsv merged/{timeline.tsv,trace.json} summary/{profile,operators,run}.tsv; do
        assert_same "mnt/$view" "expected/$view"
    done
    assert_rows summary/steps.tsv 1-4 '0|2|10|10' '0||9|13' '1|2|9|10' '1||9|13'
    assert_overview 'Narrowed by --step 2'
    remount_trace --step 3-9 --ranks 0 --to 35 src
    assert_rows summary/steps.tsv 2-4 '3|20|10' '4|30|10' '|20|15'
    # Nothing narrowed was saved.
    remount_trace src
    assert_equal "$(rows_of summary/steps.tsv 2 | xargs)" '1 2 3 4 1 2 3'
}

@test "--step counts the steps of --step-pattern from the start of the run" {
    write_straggler 2 1
    tracemount --step-pattern advect src >/dev/null
    mount_trace --step-pattern advect --step 15-16 src
    assert_rows summary/steps.tsv 1,2 '0|15' '0|16' '0|' '1|15' '1|16' '1|'
    assert_equal "$(rows_of text/0.tsv | sed -n 1p | cut -d '|' -f 1)" 1.160000000
}

@test "a --step-pattern that matches nothing gives a warning, also from the index" {
    write_trace rank0.json "$(step 3 0 10)" "$(step 4 10 10)"
    local warning="--step-pattern 'absent' matches no call"
    assert_exit 0 "$warning" tracemount --step-pattern absent src
    assert_exit 0 "$warning" tracemount --step-pattern absent src
    assert_exit 0 '^$' tracemount --step-pattern Step src
}

@test "a numbered range of --step-pattern is not named as the cause of idle time" {
    write_trace rank0.json 'user_annotation pass_1 1 0 10' 'user_annotation pass_2 1 10 10' \
        "$(launch 1 1)" "$(kernel 1 1 2)" 'cpu_op aten::mm 1 17 2' "$(launch 2 18)" "$(kernel 2 18 1)"
    mount_trace --step-pattern '^pass_' src
    assert_rows summary/gpu_idle.tsv 2-6 '1|host|aten::mm|1|15'
}

@test "a step that two processes of one rank mark is one step" {
    write_trace rank0.json "$(step 1 0 10)" "$(step 2 10 10)" \
        'user_annotation ProfilerStep#1 2 1 10' 'user_annotation ProfilerStep#2 2 11 10'
    mount_trace src
    assert_rows summary/steps.tsv 2-4,11 '1|0|11|11' '2|10|11|10' '|0|21|'
}

@test "a step that the trace lacks is an error" {
    write_trace rank0.json "$(step 3 0 10)" "$(step 4 10 10)"
    assert_exit 1 '--step 9: no such step; the first is 3 and the last is 4' tracemount --step 9 src
    assert_exit 1 '--step 9: no such step' tracemount --step 9 src mnt
    assert_exit 1 '--step 9: no such step' tracemount --step 9 src -- true
    assert_exit 1 '--step 4 lies outside the window' tracemount --step 4 --to 5 src
    assert_exit 1 '--step 3-4: --step-pattern matches no call' tracemount --step 3-4 --step-pattern absent src
    local steps
    for steps in 5-3 x 1- -1 '' 1,2; do
        assert_exit 2 "a step's number" tracemount --step "$steps" src
    done
    rm src/*
    write_straggler 2 1
    assert_exit 1 'marks no steps; name them with --step-pattern' tracemount --step 1 src
}
