#!/usr/bin/env bats
# Which files, events and durations of a JSON trace count, and as what.

load helpers/common

# write_events FILE EVENT...: each is 'CATEGORY NAME PID TID START DURATION [CORRELATION]', in seconds, or 'M PID NAME'.
write_events() {
    mkdir -p "$(dirname "src/$1")"
    printf '%s\n' "${@:2}" | awk 'BEGIN { print "{\"traceEvents\": [" } NR > 1 { printf "," }
        $1 == "M" {
            pid = $2
            sub(/^M [^ ]+ /, "")
            printf "{\"ph\": \"M\", \"name\": \"process_name\", \"pid\": %d, \"args\": {\"name\": \"%s\"}}\n", pid, $0
            next
        } {
            printf "{\"ph\": \"X\", \"cat\": \"%s\", \"name\": \"%s\", \"pid\": %d, \"tid\": %d, ", ($1 == "-" ? "" : $1), $2, $3, $4
            printf "\"ts\": %.0f, \"dur\": %.0f, \"args\": {\"correlation\": %d}}\n", ($5 + 100) * 1e6, $6 * 1e6, ($7 ? $7 : NR)
        } END { print "]}" }' >"src/$1"
}

# assert_warning KIND TEXT
assert_warning() {
    grep -P "^warning\t$1\t" mnt/summary/findings.tsv | grep -qF -- "$2" ||
        fail "no warning $1 with '$2' in: $(cat mnt/summary/findings.tsv)"
}

assert_no_warning() {
    awk '$1 == "warning"' mnt/summary/findings.tsv | diff /dev/null -
}

list_collectives() {
    awk -F '\t' 'NR == 1 { for (i = 1; i <= NF; i++) column[$i] = i }
        $column["kind"] == "collective" { print $column["name"] }' mnt/text/0.tsv | xargs
}

@test "a kernel communicates if its name has a library or an operation in it" {
    local communicating=(ncclSymkDevKernel_x RCCL_x hccl::x oneccl_x deep_ep::x dpsk::ep::x vllm::cross_device_x
        multimem_all_x moeA2ADispatch one_shot_all_reduce twoshotallreduce lamportAllGather Reduce_Scatter alltoall_x)
    local events=() name
    for name in "${communicating[@]}" triton_poi_fused_all_reduce_0 small_gather smallReduce func_clone reduce_kernel; do
        events+=("kernel $name 0 7 ${#events[@]} 1")
    done
    write_events rank0.json "${events[@]}" 'cpu_op prepare_allreduce 1 1 0 19'
    mount_trace src
    assert_equal "$(list_collectives)" "${communicating[*]}"
    assert_row_set summary/balance.tsv 3-5 'GPU 0 stream 7|5|14' 'thread 1|19|0'
}

@test "--comm-pattern adds kernels and functions, and results saved without it are not used" {
    write_events rank0.json 'kernel gemm 0 7 0 1' 'kernel Halo_push 0 7 1 2' 'cpu_op exchange 1 1 0 3'
    mount_trace src
    assert_row_set summary/balance.tsv 3-5 'GPU 0 stream 7|3|0' 'thread 1|3|0'
    remount_trace --comm-pattern '^halo_|exchange' src
    assert_row_set summary/balance.tsv 3-5 'GPU 0 stream 7|1|2' 'thread 1|0|3'
    assert_equal "$(list_collectives)" Halo_push
    remount_trace src
    assert_row_set summary/balance.tsv 3-5 'GPU 0 stream 7|3|0' 'thread 1|3|0'
    assert_exit 2 'regular expression' tracemount --comm-pattern '(' --summary src
}

@test "annotations and waits on a stream take no time from work" {
    write_events rank0.json 'kernel gemm 0 7 0 4' 'kernel attention 0 7 6 4' 'cuda_sync Sync 0 7 7 3' \
        'gpu_user_annotation forward 0 7 1 8'
    mount_trace src
    assert_rows summary/balance.tsv 3-7 'GPU 0 stream 7|8|0|0|2'
}

@test "the tracks of MTIA and Ascend devices are streams, and derived tracks are no work" {
    write_events rank0.json 'mtia_ccp_events gemm 0 7 0 1' 'mtia_ccp_events hccl::allreduce 0 7 4 6'
    write_events rank1.json '- MatMul 8 3 0 1' '- EVENT_WAIT 8 3 1 3' '- hcom_allReduce_1 8 3 8 2' \
        '- Computing 9 0 0 1' '- Free 9 3 1 7' 'M 8 Ascend Hardware' 'M 9 Overlap Analysis'
    mount_trace src
    assert_rows summary/balance.tsv 3-7 'GPU 0 stream 7|1|6|0|3' 'GPU 8 stream 3|1|2|0|7'
    awk '$1 == "Free" || $1 == "Computing"' mnt/summary/functions.tsv | diff /dev/null -
}

@test "a kernel that covers later kernels of its stream is cut at the first" {
    write_events rank0.json 'kernel ncclKernel 0 7 0 100' 'kernel gemm 0 7 4 1' 'kernel gemm 0 7 6 1' 'kernel gemm 0 7 9 1'
    mount_trace src
    assert_rows summary/balance.tsv 3-7 'GPU 0 stream 7|3|4|0|3'
    assert_warning dropped_events 'rank0.json: cut 1 duration that'
}

@test "kernels of one graph launch, and kernels that overlap briefly, are not cut" {
    write_events rank0.json 'kernel a 0 7 0 9 50' 'kernel b 0 7 1 1 50' 'kernel b 0 7 3 1 50' 'kernel b 0 7 5 1 50' \
        'kernel c 0 7 10 1' 'kernel d 0 7 10.9999 0.00001' 'kernel d 0 7 10.99992 0.00001' 'kernel d 0 7 10.99994 0.00001'
    mount_trace src
    assert_no_warning
}

@test "a slice that ends years after the capture is cut at the capture's end" {
    write_events rank0.json 'cpu_op forward 1 1 0 8' 'cpu_op add 1 1 8 7000000000' 'kernel gemm 0 7 0 10'
    mount_trace src
    assert_row_set summary/functions.tsv 1,4 'gemm|10' 'forward|8' 'add|2'
    assert_warning dropped_events 'rank0.json: cut 1 duration that'
}

@test "events and files that are left out are warnings in findings.tsv, also from the index" {
    echo '[{"ph":"X","name":"f","ts":1,"dur":1},{"ph":"X","name":"untimed"},{"ph":"X","na' >src/rank0.json
    : >src/rank1.json
    for mount in mount_trace remount_trace; do
        $mount src
        assert_warning dropped_events 'rank0.json'
        assert_warning excluded_file 'rank1.json: the file is empty'
    done
}

@test "merged copies and traces of graph capture are left out, unless --trace chooses them" {
    write_events run-rank0.json 'kernel gemm 0 7 10 1'
    write_events merged-run-rank0.json 'kernel copy 0 7 10 1'
    write_events capture_traces/bs_32_rank0.json 'kernel captured 0 7 0 2'
    mount_trace src
    assert_rows summary/functions.tsv 1 gemm
    assert_warning excluded_file 'left out of the views'
    remount_trace --trace capture_traces src
    assert_rows summary/functions.tsv 1 captured
    remount_trace --trace merged-run-rank0.json src
    assert_rows summary/functions.tsv 1 copy
    assert_no_warning
}

@test "files of one rank are different workers only if they overlap in time" {
    write_events dp0_rank0.json 'kernel gemm 0 7 0 4' 'kernel sample 0 7 9 1'
    write_events dp1_rank0.json 'kernel gemm 1 7 10 4' 'kernel sample 1 7 19 1'
    mount_trace src
    assert_no_warning
    unmount_trace
    write_events dp1_rank0.json 'kernel sample 1 7 0 1' 'kernel gemm 1 7 6 4'
    mount_trace --no-cache src
    assert_warning excluded_file 'takes the files for ranks 0, 1 and so on'
    assert_matches "$(head -1 mnt/summary/overview.txt)" ' 2 ranks'
    assert_rows summary/steps.tsv 1,5,6,10 '0|10|5|5' '1|10|5|5'
    assert_rows summary/gpu_idle.tsv 1,6 '0|5' '1|5'
}

@test "each worker of a file has its own steps, whatever the memory" {
    local worker events=() expected=()
    for worker in {0..11}; do
        events+=("M $worker rank $worker: host" "M $((worker + 20)) rank $worker: GPU"
            "user_annotation ProfilerStep#1 $worker 1 0 20" "cuda_runtime cudaLaunchKernel $worker 1 1 1 7"
            "kernel gemm $((worker + 20)) 7 2 $((worker + 1)) 7")
        expected+=("$worker|1|$((worker + 1))" "$worker||$((worker + 1))")
    done
    write_events timeline.json "${events[@]}"
    tracemount --no-cache --memory 4M --extract src summary small
    mount_trace --memory 1G src
    assert_rows summary/steps.tsv 1,2,6 "${expected[@]}"
    diff -r small mnt/summary
}

@test "files of one rank that overlap have no gaps between them, and successive ones do" {
    write_events a/rank0.json 'cpu_op f 1 1 0 1' 'cpu_op f 1 1 4 1' 'cpu_op f 1 1 9 1'
    write_events a/rank0.b.json 'cpu_op f 2 2 2 1' 'cpu_op f 2 2 6 1'
    write_events a/rank0.c.json 'cpu_op f 1 1 600 2'
    tracemount --extract src summary output
    grep -qx $'duration_s\t12.000000000' output/metrics.tsv
    assert_matches "$(head -1 output/overview.txt)" '12.0 s recorded within 602 s'
}

@test "Ascend's derived tracks extend the time in which the device is idle" {
    write_events rank0.json '- MatMul 8 3 2 1' '- Free 9 3 0 2' '- Computing 9 0 2 1' '- Free 9 3 3 7' \
        'M 8 Ascend Hardware' 'M 9 Overlap Analysis'
    mount_trace src
    assert_rows summary/balance.tsv 4,7 '1|9'
    assert_rows summary/steps.tsv 5,6,10 '10|1|9'
    assert_rows summary/gpu_idle.tsv 3,6 'unknown|9'
    assert_rows summary/operators.tsv 4,5 '1|1'
}

@test "processes that are named after ranks are compared as ranks" {
    write_events timeline.json 'M 0 PP rank 0' 'M 1 PP rank 1' 'M 2 PP rank 2' \
        '- forward 0 0 0 15' '- backward 0 0 85 15' '- forward 1 0 15 15' '- backward 1 0 70 15' \
        '- forward 2 0 20 30' '- backward 2 0 50 30'
    mount_trace src
    assert_rows summary/balance.tsv 4 30 30 60
    assert_rows summary/findings.tsv 1-3 'diagnosis|straggler|2'
}

@test "peers are ranks within the group, and the job's size comes from distributedInfo" {
    local rank peer operation start
    for rank in 1 3; do
        if ((rank == 1)); then
            operation=recv peer='"Src Rank": 1' start=0
        else
            operation=send peer='"Dst Rank": 0' start=8
        fi
        cat >src/rank$rank.json <<JSON
{"distributedInfo": {"rank": $rank, "world_size": 6}, "host_name": "node", "traceEvents": [
{"ph": "X", "cat": "kernel", "name": "gemm", "pid": 0, "tid": 7, "ts": 100000000, "dur": $((start + 1))000000},
{"ph": "X", "cat": "kernel", "name": "ncclDevKernel_SendRecv", "pid": 0, "tid": 7, "ts": $((start + 101))000000,
 "dur": $((9 - start))000000, "args": {"Collective name": "$operation", "Group size": 2, "Process Group Name": "5",
 "Process Group Ranks": "[1, 3]", $peer}}]}
JSON
    done
    mount_trace src
    assert_matches "$(cut -f 1-3 mnt/summary/findings.tsv | xargs)" 'straggler 3.*missing_ranks 0,2,4-5'
}
