#!/usr/bin/env bats
# What the diagnosis says about groups, messages and clocks that are hard to match.

load helpers/common

# write_rank RANK HOST KERNEL...: each is 'START DURATION NAME [OPERATION MEMBERS]', in milliseconds from $OFFSET. The
# job has $WORLD_SIZE ranks, or 2. A kernel that communicates is on a stream of its own.
write_rank() {
    mkdir -p src
    printf '%s\n' "${@:3}" | awk -v rank="$1" -v host="$2" -v size="${WORLD_SIZE:-2}" -v offset="${OFFSET:-0}" '
        BEGIN { printf "{\"distributedInfo\": {\"rank\": %d, \"world_size\": %d}, \"host_name\": \"%s\", \"traceEvents\": [\n", rank, size, host }
        {
            printf "%s{\"ph\": \"X\", \"cat\": \"kernel\", \"name\": \"%s\", \"pid\": 0, \"tid\": %d, ", (NR > 1 ? "," : ""), $3, 7 + ($3 ~ /nccl/)
            printf "\"ts\": %.0f, \"dur\": %.0f, \"args\": {", ($1 + offset + 5000) * 1000, $2 * 1000
            if (NF > 3)
                printf "\"Collective name\": \"%s\", \"Process Group Name\": \"1\", \"Process Group Ranks\": \"[%s]\", \"Group size\": %d", $4, $5, split($5, members, ",")
            print "}}"
        } END { print "]}" }' >"src/rank$1.json"
}

# write_all_reduces RANK HOST MEMBERS: four, which take 10 ms each.
write_all_reduces() {
    write_rank "$1" "$2" {0,23,50,61}" 10 nccl allreduce $3"
}

# assert_findings ROW...: the kind and the ranks of each finding, joined by '|', but for the causes of idle time.
assert_findings() {
    rm -rf output
    tracemount --no-cache --extract src summary output
    awk -F '\t' 'NR > 1 && $2 != "gpu_idle" { print $2 "|" $3 }' output/findings.tsv | assert_lines "$@"
}

@test "in a group of two, a send and a receive need not name their peer" {
    write_rank 0 a {0,50,100}' 40 gemm' {40,90,140}' 1 nccl send 0,1'
    write_rank 1 a {0,50,100}' 10 gemm' {10,60,110}' 31 nccl recv 0,1'
    assert_findings 'straggler|0'
    assert_equal "$(tail -n +2 output/waits.tsv | cut -f 1,3-5 | xargs)" '1 late_sender 3 0.090000000'
}

@test "a saturated GPU is the straggler, though compute hides all waiting" {
    write_rank 0 a {0,41,82}' 10 gemm' {10,51,92}' 1 nccl send 0,1'
    write_rank 1 a {0,41,82}' 40 gemm' {0,41,82}' 11 nccl recv 0,1'
    assert_findings 'straggler|1'
}

@test "a SendRecv kernel with no metadata is unmatched" {
    write_rank 0 a '0 10 gemm' '10 10 ncclDevKernel_SendRecv'
    write_rank 1 a '0 10 gemm' '10 10 ncclDevKernel_SendRecv'
    assert_findings 'undetermined|' 'unmatched|'
}

@test "a member with no calls gives an unmatched warning, and no all-clear" {
    local WORLD_SIZE=3
    write_all_reduces 0 a 0,1,2
    write_all_reduces 1 a 0,1,2
    write_rank 2 a {0,23,50,61}' 0.1 gemm'
    assert_findings 'undetermined|' 'unmatched|'
    grep -q 'In 1 group, a member has no calls' output/findings.tsv
}

@test "minutes between the ranks are an offset on two hosts, and separate captures on one" {
    write_all_reduces 0 a 0,1
    OFFSET=600000 write_all_reduces 1 b 0,1
    assert_findings 'balanced|' 'clock_skew|'
    OFFSET=600000 write_all_reduces 1 a 0,1
    assert_findings 'undetermined|' 'unmatched|'
    grep -q 'recorded at different times' output/findings.tsv
}

@test "a host name that the events contradict leaves the other hosts' clocks joined" {
    local WORLD_SIZE=4
    write_all_reduces 0 a 0,1,2
    OFFSET=500 write_all_reduces 1 a 0,1,2
    OFFSET=200 write_all_reduces 2 b 0,1,2
    OFFSET=200 write_rank 3 b '0 10 gemm'
    tracemount --extract src summary output
    assert_equal "$(tail -n +2 output/clocks.tsv | cut -f 2 | xargs)" '0.000000000 0.500000000 0.200000000 0.200000000'
}

@test "offsets are found from wait calls, rooted collectives and rendezvous sends" {
    local check=$BATS_TEST_DIRNAME/../../scripts/check-diagnoses pattern
    for pattern in halo-1d rooted pipeline; do
        "$check" 1 4 --pattern "$pattern" --ranks 8 --fault fixed --eztrace yes --clocks rank --max-offset-us 3000 \
            --allreduce no --subcommunicators no --sendrecv no --rendezvous yes --missing none --lost-edges none
    done
}

@test "chance coincidences among 512 ranks, some of them missing, give no clock offset" {
    "$BATS_TEST_DIRNAME/../../scripts/check-diagnoses" 9380 1
}

@test "rooted collectives are matched though traces lack their start and their end" {
    "$BATS_TEST_DIRNAME/../../scripts/check-diagnoses" 1 8 --pattern rooted --ranks 16 --fault fixed --clocks one \
        --allreduce no --subcommunicators no --missing none --lost-edges both
}

@test "a message number that two threads repeat withdraws all pairs of its channel, and no others" {
    mkotf2threads run
    mount_trace run
    assert_rows summary/waits.tsv 1- '1|MPI_Recv|late_sender|1|2'
    grep -q 'No counterpart was found for 6 messages' mnt/summary/findings.tsv
}

@test "a rank whose wait in the first step was not recorded is not named for that step" {
    simulate 5346 run --pattern gpu-tensor --fault fixed --lost-edges both >truth
    grep -qx $'faulty_ranks\t2 ' truth
    tracemount --extract run summary output
    grep -q $'^diagnosis\tundetermined\t.*calls of that step may be missing' output/findings.tsv
}

# write_iterations RANK WORK_MS...: each all-reduce ends 111 ms after the one before.
write_iterations() {
    local start=0 work kernels=()
    for work in "${@:2}"; do
        kernels+=("$start $work gemm" "$((start + work)) $((111 - work)) nccl allreduce 0,1,2,3")
        start=$((start + 111))
    done
    WORLD_SIZE=4 write_rank "$1" a "${kernels[@]}"
}

@test "a slow majority is named together, though one of them never arrives last" {
    write_iterations 0 10 10 10 10
    write_iterations 1 110 110 110 110
    write_iterations 2 108 108 108 108
    write_iterations 3 97 97 97 97
    assert_findings 'straggler|1-3'
}

@test "an idle rank does not hide a straggler among the rest" {
    write_iterations 0 10 10 10 10
    write_iterations 1 90 90 90 90
    write_iterations 2 110 110 110 110
    write_iterations 3 90 90 90 90
    assert_findings 'straggler|2'
}

@test "a window of three iterations shows a straggler, and one of a single iteration is too short" {
    local rank
    for rank in 0 1 3; do
        write_iterations "$rank" 50 50 50 50 50 50
    done
    write_iterations 2 110 110 110 110 110 110
    tracemount --from 0.111 --to 0.444 --cat src summary/findings.tsv | grep $'^diagnosis\tstraggler\t2\t'
    tracemount --from 0.111 --to 0.222 --cat src summary/findings.tsv | grep $'^diagnosis\tundetermined\t.*widen the window'
}

@test "three collectives with noisy ends give no clock offset" {
    write_rank 0 a {0,100,200}' 50 nccl allreduce 0,1'
    write_rank 1 b '0 30 nccl allreduce 0,1' '100 38 nccl allreduce 0,1' '200 34 nccl allreduce 0,1'
    tracemount --extract src summary output
    assert_equal "$(tail -n +2 output/clocks.tsv | cut -f 2 | xargs)" '0.000000000 0.000000000'
}

@test "an offset of a few milliseconds that no rule finds hides no wait of a second" {
    "$BATS_TEST_DIRNAME/../../scripts/check-diagnoses" 20059 1
    "$BATS_TEST_DIRNAME/../../scripts/check-diagnoses" 20185 1
}

@test "the demo's OTF trace has one finding: its slow rank" {
    mkotf src/halo 8 200 1 1 5
    assert_findings 'straggler|5'
    assert_matches "$(<output/findings.tsv)" kernel_00
}
