#!/usr/bin/env bats
# --compare: what it prints, and for which sources.

load helpers/common
load helpers/compare
load helpers/json

@test "a slow rank's function comes before the waiting that it causes" {
    write_run before ranks=4
    write_run after ranks=4 slow_load=9
    assert_screen '^The median step is slower: 18.0 s instead of 10.0 s \(\+80.0%\). This exceeds the spread' before after
    assert_screen '1.00 s 3.00 s \+2.00 s load at 0x 1.00 s 9.00 s \+8.00 s on the slowest rank, now rank 3 .*waiting: 1.00 s 7.00 s \+6.00 s MPI_Allreduce' before after
    assert_screen 'Before: before \(4 ranks, 4 steps\) .*After: after \(4 ranks, 4 steps\) Rank 3 is slow' before after
    compare_as_tsv before after
    assert_equal "$(get_fields function 'load at 0x' before after change relative_change class after_max_s after_max_rank)" \
        '1 3 2 2 work 9 3'
    assert_equal "$(get_fields function MPI_Allreduce change class before_calls)" '6 waiting 1'
    assert_equal "$(get_fields metric step_s before after change relative_change)" '10 18 8 0.8'
    assert_equal "$(get_fields diagnosis straggler before after)" '0 1'
    assert_equal "$(awk -F '\t' '{ print NF }' rows | sort -u)" 14
}

@test "step counts, step numbers, addresses and work before the first step are no change" {
    write_run before setup=100
    write_run after setup=100 steps=12 first_step=500 address=0x55aa10
    assert_screen "takes 10.0 s, as before.*duration_s \(the step counts differ\).*No function's time changed" before after
    compare_as_tsv before after
    awk -F '\t' '$1 == "function" { print $2 "|" $4 "|" $6 }' rows |
        assert_line_set 'load at 0x|1|0' 'solve|8|0' 'MPI_Allreduce|1|0'
}

@test "a change within the spread between steps is called noise" {
    write_run before jitter=6
    write_run after jitter=6 work=9
    assert_screen 'lies within the spread between steps.* 10.0 s to 16.0 s before, and 11.0 s to 17.0 s after' before after
    compare_as_tsv before after
    assert_equal "$(get_fields verdict within_spread after)" 1
    write_run short steps=2 work=20
    assert_screen 'too few steps to tell' before short
}

@test "one slow step leaves the median, and shows in the mean" {
    write_run before
    write_run after last_extra=40
    assert_screen 'takes 10.0 s, as before.*The mean step, which counts outliers, went from 10.0 s to 20.0 s.*\+10.0 s solve' before after
}

@test "more ranks give a speed-up and an efficiency, in either order" {
    write_run two work=14 no_steps=1
    write_run four ranks=4 work=8 no_steps=1
    assert_screen 'The run is faster.*Speed-up from 2 to 4 ranks: 1.60x. Scaling efficiency: 80.0% if the total work is the same\.' two four
    assert_screen 'The run is slower.*Speed-up from 2 to 4 ranks: 1.60x. Scaling efficiency: 80.0%' four two
    compare_as_tsv two four
    assert_equal "$(get_fields verdict speedup after) $(get_fields verdict scaling_efficiency after)" '1.6 0.8'
    assert_equal "$(get_fields function solve before after)" '56 32'
    write_run weak ranks=4 work=18 no_steps=1
    assert_screen "40.0% if the total work is the same, or 80.0% if each rank's is" two weak
}

@test "missing ranks are shown, and give no scaling" {
    write_run before
    write_run after ranks=4
    rm after/rank3.json
    assert_screen 'After: after \(only 3 of 4 ranks' before after
    compare_as_tsv before after
    get_fields verdict scaling_efficiency after | assert_lines
}

@test "formats may differ, and whole runs are compared unless both have steps" {
    write_small_otf
    write_run after work_name=other
    tar czf after.tar.gz after
    assert_screen '^The runs have no function in common.*Only AFTER has steps' src after.tar.gz
    compare_as_tsv src after.tar.gz
    assert_equal "$(get_fields function other before after)" '0 32'
    assert_equal "$(get_fields metric step_s before after change)" ' 10 '
}

@test "--ranks, --from and --to apply to both runs" {
    write_run before no_steps=1
    write_run after no_steps=1 slow_load=2 load=2
    compare_as_tsv --ranks 0 --to 10 before after
    assert_equal "$(get_fields run ranks before after)" '1 1'
    assert_equal "$(get_fields function 'load at 0x' before after)" '1 2'
    assert_exit 1 'BEFORE: before: it has no events to compare' tracemount --compare --from 1000 before after
}

@test "--step and --step-pattern apply to both runs, and a step that a window cuts counts in part" {
    write_run before jitter=2 no_steps=1
    write_run after jitter=5 no_steps=1 steps=6
    compare_as_tsv --step-pattern '^iteration$' --step 1 before after
    assert_equal "$(get_fields metric step_s before after)" '12 15'
    assert_equal "$(get_fields function solve before after)" '10 13'
    write_run even
    compare_as_tsv --from 5 --to 25 even even
    assert_equal "$(get_fields function solve after)" 8
}

@test "operators and idle causes are compared" {
    write_gpu_run before.json 2 1
    write_gpu_run after.json 5 9
    compare_as_tsv before.json after.json
    assert_equal "$(get_fields operator aten::mm before after after_calls class)" '2 5 1 work'
    assert_equal "$(get_fields gpu_idle data_loading detail before after class)" ' 3 11 waiting'
    assert_screen 'exclusive time: 1.00 s 9.00 s \+8.00 s [^:]*DataLoader.*GPU time: 2.00 s 5.00 s \+3.00 s aten::mm.*idle time: [^:]*\+8.00 s data_loading due to [^:]*DataLoader' \
        before.json after.json
}

@test "step counts and device work before the first step are no change in operators or idle causes" {
    write_gpu_run before.json 2 3 gemm 2 50
    write_gpu_run after.json 2 3 gemm 9 50
    compare_as_tsv before.json after.json
    awk -F '\t' '$1 ~ /^(operator|kernel|gpu_idle)$/ { print $2 "|" $4 "|" $5 }' rows |
        assert_line_set 'aten::mm|2|2' 'gemm|2|2' 'data_loading|5|5'
}

@test "work that was launched before the capture belongs to no step" {
    local step
    step=$(slice 'ProfilerStep#1' 1 20 '"cat":"user_annotation"')
    in_object "$step" "$(write_launch aten::mm 8 50 gemm 2)" >before.json
    in_object "$step" "$(write_launch aten::mm 8 50 gemm 2)" "$(write_kernel 1 49 earlier 5)" \
        "$(write_kernel 14 51 later 3)" >after.json
    compare_as_tsv before.json after.json
    assert_equal "$(get_fields operator '<unattributed>' before after)" '0 3'
}

@test "if --step-pattern matches one call of each iteration, step counts are no change" {
    write_run before no_steps=1 steps=3
    write_run after no_steps=1 steps=12
    assert_screen "takes 10.0 s, as before. The middle half[^T]*Before:.*No function's time changed" \
        --step-pattern MPI_Allreduce before after
    local pattern
    write_gpu_run before.json 2 3 gemm 3
    write_gpu_run after.json 2 3 gemm 9
    for pattern in DataLoader aten::mm; do
        compare_as_tsv --step-pattern "$pattern" before.json after.json
        assert_equal "$(get_fields operator aten::mm before after) $(get_fields kernel gemm before after)" '2 2 2 2'
    done
    assert_equal "$(get_fields gpu_idle data_loading before after)" '5 5'
}

@test "numbers of steps are ignored in names, and numbers in identifiers are not" {
    in_object "$(slice 'iteration 1' 0 2)" "$(slice 'Step=1' 2 2)" "$(slice pass_1 4 2)" "$(slice rk_step_1 6 2)" >before.json
    in_object "$(slice 'iteration 70' 0 3)" "$(slice 'Step=70' 3 2)" "$(slice pass_70 5 2)" "$(slice rk_step_2 7 2)" >after.json
    compare_as_tsv before.json after.json
    awk -F '\t' '$1 == "function" { print $2 "|" $4 "|" $5 }' rows |
        assert_line_set 'iteration |2|3' 'Step=|2|2' 'pass_1|2|0' 'pass_70|0|2' 'rk_step_1|2|0' 'rk_step_2|0|2'
    compare_as_tsv --step-pattern '^pass_' before.json after.json
    awk -F '\t' '$1 == "function" { print $2 "|" $4 "|" $5 }' rows | assert_lines 'pass_|2|2'
}

@test "an inference server's steps are compared by their kind" {
    local annotation='"cat":"user_annotation"' prefill='step[EXTEND bs=1]' decode='step[DECODE bs=1]'
    in_object "$(slice "$prefill" 1 9 "$annotation")" "$(slice "$decode" 10 2 "$annotation")" \
        "$(slice "$decode" 12 2 "$annotation")" >before.json
    in_object "$(slice "$prefill" 1 9 "$annotation")" "$(slice "$prefill" 10 9 "$annotation")" \
        "$(slice "$decode" 19 1 "$annotation")" >after.json
    assert_screen 'mix of steps differs \(decode 2 -> 1, prefill 1 -> 2\).* 0.0% prefill_step_s .*-50.0% decode_step_s' before.json after.json
    compare_as_tsv before.json after.json
    assert_equal "$(get_fields step_count decode before after change)" '2 1 -1'
    assert_exit 4 'decode_step_p99_s<5% holds' tracemount --compare --fail-if 'decode_step_p99_s<5%' before.json after.json
}

@test "a function's main caller is named, past internal ones" {
    in_object "$(slice aten::item 0 4)" "$(slice aten::_local 1 3)" "$(slice copy 2 2)" \
        "$(slice aten::to 20 3)" "$(slice copy 20 3)" >before.json
    in_object "$(slice aten::item 0 11)" "$(slice aten::_local 1 10)" "$(slice copy 2 9)" \
        "$(slice aten::to 20 3)" "$(slice copy 20 1)" "$(slice copy 21 2)" >after.json
    assert_screen '\+7.00 s copy \(2 -> 3 calls\) 2.00 s 9.00 s \+7.00 s when called from aten::item' before.json after.json
}

@test "a kernel whose template arguments changed is one row" {
    local kernel='"cat":"kernel"'
    in_object "$(slice 'void gemm<2>()' 1 2 "$kernel")" "$(slice 'tile_64x32' 10 1 "$kernel")" >before.json
    in_object "$(slice 'void gemm<5>()' 1 5 "$kernel")" "$(slice 'tile_64x64' 10 1 "$kernel")" >after.json
    compare_as_tsv before.json after.json
    awk -F '\t' '$1 == "kernel" { print $2 "|" $4 "|" $5 }' rows |
        assert_lines 'void gemm<...>|2|5' 'tile_64x32|1|0' 'tile_64x64|0|1'
}

@test "names from a trace stay text" {
    in_object "$(slice '=a\tb\u001b[2J' 0 2)" >before.json
    in_object "$(slice '=a\tb\u001b[2J' 0 5)" >after.json
    assert_screen '\+3.00 s =a\\tb\\x1b\[2J' before.json after.json
    compare_as_tsv before.json after.json
    grep -F $'function\t\\x3da\\tb\\x1b[2J\t\t2\t5\t' rows
}

@test "indexed runs are compared without decoding, with any threads and memory" {
    local run
    simulate 3 before --pattern gpu-data --ranks 4 --fault none --missing none >truth
    simulate 3 after --pattern gpu-data --ranks 4 --fault fixed --missing none >truth
    tracemount --compare --tsv --no-cache --threads 16 --memory 16M before after >expected
    for run in before after; do
        tracemount --index --threads 1 "$run"
        # The index does not notice a write that keeps the size, the mtime and both ends. A pass would.
        touch -r "$run/rank1.pt.trace.json" mtime
        head -c 2000 /dev/zero | dd of="$run/rank1.pt.trace.json" bs=1k seek=$(($(size_of "$run/rank1.pt.trace.json") / 2048)) conv=notrunc
        touch -r mtime "$run/rank1.pt.trace.json"
    done
    tracemount --compare --tsv before after | cmp - expected
    assert_exit 3 'BEFORE: .*damaged.*AFTER: .*damaged' tracemount --compare --no-cache before after
}

@test "a source that cannot be compared is named" {
    write_run before
    make_gz rank-0.log 5000
    assert_exit 1 'AFTER: absent: No such file' tracemount --compare before absent
    assert_exit 1 'BEFORE: src: .*cannot be compared' tracemount --compare src before
    assert_lines <stdout
    assert_exit 2 'BEFORE AFTER' tracemount --compare before
    assert_exit 2 '--tsv goes with --compare' tracemount --tsv before
}

@test "a trace in place of a mount point suggests --compare" {
    write_run before
    write_run after
    assert_exit 1 'tracemount --compare before after$' tracemount before after
    assert_exit 1 'tracemount --compare before after/rank0.json$' tracemount before after/rank0.json
    echo text >plain/notes.txt
    assert_exit 1 'until you unmount$' tracemount before plain
}

# bats test_tags=slow
@test "the samples' changes are found" {
    need_samples
    ln -s "$TRACEMOUNT_SAMPLES"/faults/* "$TRACEMOUNT_SAMPLES"/gpu/{before,after} .
    assert_screen 'step is slower.* 16.4% 3.7% .*cudaMemcpyAsync \(38 -> 802 calls\) [^:]* called from aten::item' before after
    assert_screen 'from 4 to 8 ranks: 1.40x. Scaling efficiency: 69.8%' mpi-balanced-4 mpi-balanced-8
    assert_screen 'exceeds the spread.*exclusive time: [^:]*DataLoader[^:]*now rank 2.*gloo:all_reduce' gloo-baseline gloo-slow-loader
    assert_screen 'within the spread' gloo-baseline gloo-baseline-repeat
    assert_screen 'step is slower[^L]*exceeds the spread' gloo-baseline gloo-large-gradient
}
