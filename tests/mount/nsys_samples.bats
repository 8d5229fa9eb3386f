#!/usr/bin/env bats
# Real files of Nsight Systems, against totals that were computed independently.
# bats file_tags=no-asan

load helpers/common
load helpers/nsys

# print_totals FILE: the rows that its expected table should have, without the first column.
print_totals() {
    tracemount --no-cache --cat "$1" merged/timeline.tsv | awk -F '\t' '
        BEGIN {
            count = split("kernel kernel gpu_memcpy memcpy gpu_memset memset cuda_sync sync cuda_runtime runtime " \
                "libc osrt MPI mpi user_annotation nvtx", words, " ")
            for (i = 1; i < count; i += 2) kinds[words[i]] = words[i + 1]
        }
        function add(kind, seconds) { sub(/\./, "", seconds); calls[kind]++; total[kind] += seconds }
        $4 == "mark" { add("nvtx_mark", 0) }
        $4 == "leave" { add($5 == "CUDA graph" ? "graph" : kinds[$6], $7) }
        $4 == "leave" && $6 == "kernel" && $5 ~ /^nccl/ { add("nccl_kernel", $7) }
        END { for (kind in calls) printf "%s\t%d\t%.0f\n", kind, calls[kind], total[kind] }' | sort
}

setup_samples() {
    need_samples
    need_codec lz4
    SAMPLES=$TRACEMOUNT_SAMPLES/nsys
}

# bats test_tags=slow
@test "every file agrees with its table, to the nanosecond" {
    setup_samples
    for file in "$SAMPLES"/*/*; do
        awk -F '\t' -v name="${file##*/}" '$1 == name' "${file%/*}.expected.tsv" | cut -f 2- | sort >expected
        assert_number "$(wc -l <expected)" -gt 0
        print_totals "$file" | diff - expected
    done
}

# bats test_tags=slow
@test "a report gives the same events as its export, but for the sizes of NCCL's operations" {
    setup_samples
    local filter='s/^(.*\tcollective\t[^\t]*\tkernel\t[^\t]*)\t.*/\1/'
    for report in "$SAMPLES"/*/*.nsys-rep; do
        tracemount --cat "${report%.nsys-rep}.sqlite" merged/timeline.tsv summary/balance.tsv | sed -E "$filter" >expected
        tracemount --cat "$report" merged/timeline.tsv summary/balance.tsv | sed -E "$filter" | cmp - expected
    done
}

@test "collectives are matched across ranks and hosts" {
    setup_samples
    print_table summary/collectives.tsv 3,5 "$SAMPLES/mpi-4ranks" | sort | uniq -c | tr -s ' ' |
        assert_lines ' 45 allreduce|4' ' 2 barrier|4'
    print_table summary/collectives.tsv 3-5 "$SAMPLES/nccl-2nodes" | assert_lines 'allreduce|8388608|2'
    print_table summary/collectives.tsv 3,5 "$SAMPLES/pytorch-2gpus" | uniq | assert_lines 'all_to_all|2'
}

@test "host code between the copies is the cause of a long gap" {
    setup_samples
    print_table summary/findings.tsv 9 "$SAMPLES/mpi-nvtx-2022" | grep -F 'The main cause is host'
}

@test "no view, message or index has the environment" {
    setup_samples
    grep -qF "$PRIVATE_VALUE" "$SAMPLES"/nccl-2nodes/report_906448.{sqlite,nsys-rep}
    for name in nccl-2nodes report-2025 cuda-graph-2025; do
        tracemount --extract "$SAMPLES/$name" / "$name" 2>messages
        assert_no_private_value "$name"/{text,summary,merged} messages "$CACHE"
    done
}
