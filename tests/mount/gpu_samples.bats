#!/usr/bin/env bats
# Operators, idle causes and steps of real GPU traces; and the memory for many shapes.
# bats file_tags=no-asan

load helpers/common
load helpers/kineto

# bats test_tags=slow
@test "operators agree with TraceLens to 0.5%" {
    need_samples
    local sample
    for sample in qwen-h100 qwen-mi300; do
        tracemount --no-cache --cat "$TRACEMOUNT_SAMPLES/gpu/$sample" summary/operators.tsv >"$sample.tsv"
        awk -F '\t' '
            FNR == 1 { next }
            NR == FNR { expected_calls[$1] = $2; expected_us[$1] = $3; next }
            $1 != "<unattributed>" { calls[$1] += $4; us[$1] += $5 * 1e6; expected_us[$1] += 0 }
            END {
                for (name in expected_us)
                    if (calls[name] != expected_calls[name] || (us[name] - expected_us[name]) ^ 2 > (0.005 * expected_us[name]) ^ 2)
                        print name, calls[name], us[name]
            }' "$TRACEMOUNT_SAMPLES/gpu/$sample.operators.tsv" "$sample.tsv" | assert_lines
    done
    grep -F $'aten::mm\t[[8944, 1024], [1024, 2816]]\t' qwen-h100.tsv | cut -f 4,5,7 | assert_lines $'48\t0.004055251\t610.545'
}

# bats test_tags=slow
@test "operators add up to the device work, and idle causes to the idle time" {
    need_samples
    local sample
    for sample in "$TRACEMOUNT_SAMPLES"/gpu/*/ "$TRACEMOUNT_SAMPLES"/json/pytorch-{b200,dlrm-8,nccl,rocm,sync} \
        "$TRACEMOUNT_SAMPLES"/ranks/pytorch-{2rank,worker0}; do
        mount_trace -q "$sample"
        # Ascend's tasks have no category; its README gives their sum.
        awk -F '\t' -v sample="$sample" '
            function check(what, actual, expected) { if (expected <= 0 || (actual - expected) ^ 2 > 1e-16) print sample, what, actual, expected }
            FNR == 1 { next }
            FILENAME ~ /profile/ && tolower($4) ~ /^(kernel|(gpu_)?mem(cpy|set))$/ { work += $6 }
            FILENAME ~ /operators/ { operators += $5 }
            FILENAME ~ /steps/ && $2 == "" { idle += $10 }
            FILENAME ~ /gpu_idle/ { causes += $6 }
            END { check("work", operators, sample ~ /ascend/ ? 0.001790457 : work); check("idle", causes, idle) }
        ' mnt/summary/{profile,operators,steps,gpu_idle}.tsv | assert_lines
        assert_one_screen
        unmount_trace
    done
}

@test "the steps of real vLLM and SGLang traces are found" {
    need_samples
    mount_trace -q "$TRACEMOUNT_SAMPLES/gpu/vllm-piecewise"
    assert_rows summary/steps.tsv 2,14 '0|mixed' '|'
    remount_trace -q "$TRACEMOUNT_SAMPLES/gpu/sglang-decode"
    assert_rows summary/steps.tsv 2,14 '0|decode' '|'
    # Its kernels were launched at once, and then waited 463 ms for another stream.
    assert_overview 'idle for 97.9% of the time. The main cause is queued'
}

# bats test_tags=slow
@test "a million distinct shapes stay within the memory bound" {
    seq 1000000 | awk 'BEGIN { print "[" } {
        print "{\"ph\":\"X\",\"cat\":\"cpu_op\",\"name\":\"aten::mm\",\"ts\":" $0 "0,\"dur\":5,\"args\":{\"Input Dims\":[[" $0 ",64],[64,32]]}},"
        print "{\"ph\":\"X\",\"cat\":\"Runtime\",\"ts\":" $0 "1,\"args\":{\"correlation\":" $0 "}},"
        print "{\"ph\":\"X\",\"cat\":\"kernel\",\"tid\":7,\"ts\":" $0 "2,\"dur\":" (NR == 77 ? "2" : "1") ",\"args\":{\"correlation\":" $0 "}},"
    }' >src/rank0.json
    mount_trace --no-cache --memory 16M --threads 16 src
    assert_equal "$(wc -l <mnt/summary/operators.tsv)" 1000001
    assert_equal "$(sed -n '2{p;q}' mnt/summary/operators.tsv | cut -f 2,4,5)" $'[[77, 64], [64, 32]]\t1\t0.000002000'
    assert_memory_within 16 1
}
