#!/usr/bin/env bats
# Ranks with several GPUs, and device work with the correlation 0.

load helpers/common
load helpers/kineto

# write_two_gpu_trace FILE EVENT...: as write_trace, with stream 9 on a second GPU.
write_two_gpu_trace() {
    write_trace "$@"
    sed -i 's/"pid": 0, "tid": 9,/"pid": 2, "tid": 9,/' "src/$1"
}

@test "alternating GPUs are each idle while the other works" {
    write_two_gpu_trace rank0.json "$(step 1 0 30)" "$(launch 1 0)" "$(kernel 1 0 4)" "$(launch 2 5)" "$(kernel 2 5 4 gemm 9)" \
        "$(launch 3 16)" "$(kernel 3 16 4)" "$(launch 4 21)" "$(kernel 4 21 4 gemm 9)"
    mount_trace src
    assert_rows summary/steps.tsv 2,5,6,10 '1|20|8|12' '|20|8|12'
    assert_rows summary/gpu_idle.tsv 2- '1|host|cudaLaunchKernel|2|12'
    assert_rows summary/operators.tsv 5 16
    assert_overview 'idle for 60.0% of the time'
    assert_overview '40.0% compute, 0.0% exposed communication, 0.0% copies, 60.0% idle'
    remount_trace --from 2 --to 18 src
    assert_equal "$(rows_of summary/steps.tsv 10 | tail -n 1)" 6
    assert_rows summary/gpu_idle.tsv 5,6 '1|6'
}

@test "the cause of a gap is found while another GPU works" {
    # The synchronization begins before the second GPU's first work.
    write_two_gpu_trace rank0.json "$(launch 1 0)" "$(kernel 1 0 40)" "$(launch 2 1)" "$(kernel 2 3 2 gemm 9)" \
        'cpu_op aten::item 1 2 3' 'cuda_runtime cudaStreamSynchronize 1 2 3' "$(launch 3 9)" "$(kernel 3 10 1 gemm 9)" \
        'user_annotation load_batch 1 11 9' "$(launch 4 21)" "$(kernel 4 21 1 gemm 9)"
    mount_trace src
    assert_rows summary/gpu_idle.tsv 3- 'data_loading|load_batch|1|5' 'synchronization|aten::item|1|2.500000000'
    assert_rows summary/steps.tsv 10 7.500000000
}

@test "compute on one GPU hides no communication on another" {
    write_two_gpu_trace rank0.json "$(kernel 1 0 10)" "$(kernel 2 0 10 ncclDevKernel_AllReduce 9)"
    mount_trace src
    assert_rows summary/steps.tsv 5-8 '10|5|5|5'
}

@test "a GPU that only copies is left out of the mean" {
    write_two_gpu_trace rank0.json 'gpu_memcpy Memcpy 9 0 1' "$(kernel 1 1 4)" "$(kernel 2 7 4)" 'gpu_memcpy Memcpy 9 20 1'
    mount_trace src
    assert_rows summary/steps.tsv 5,6,10 '10|8|2'
    assert_rows summary/gpu_idle.tsv 5,6 '1|2'
}

@test "GPUs from the 64th on count as one" {
    local stream events=()
    for stream in {10..79}; do
        events+=("kernel gemm $stream 0 1" "kernel gemm $stream 3 1")
    done
    write_trace rank0.json "${events[@]}"
    sed -i -E 's/"pid": 0, "tid": ([0-9]+)/"pid": \1, "tid": 7/' src/rank0.json
    mount_trace src
    assert_rows summary/steps.tsv 5,6,10 '4|2|2'
    assert_rows summary/gpu_idle.tsv 5,6 '64|2'
}

@test "work with the correlation 0 has the step of the preceding work, or the host's step on an idle GPU" {
    # The first all-reduce starts when the host is in step 2.
    write_trace rank0.json "$(step 1 0 3)" "$(step 2 3 17)" "$(step 3 20 10)" \
        "$(launch 1 0)" "$(kernel 1 0 4)" "$(kernel 0 4 6 ncclDevKernel_AllReduce 8)" "$(launch 2 5)" "$(kernel 2 10 4)" \
        "$(kernel 0 21 2 ncclDevKernel_AllReduce 8)"
    mount_trace src
    assert_rows summary/steps.tsv 2,6,8 '1|4|6' '2|4|0' '3|0|2' '|8|8'
    assert_rows summary/gpu_idle.tsv 3,6 'unknown|7'
    assert_equal "$(rows_of summary/metrics.tsv 1,2 | grep '^exposed_comm_s')" 'exposed_comm_s|2'
}
