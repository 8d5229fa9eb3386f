#!/usr/bin/env bats
# steps.tsv, collectives.tsv, stragglers.tsv, GPU streams and the overview of JSON traces.

load helpers/common
load helpers/kineto

# collective GROUP SIZE NAME START LENGTH: of 8 GB.
collective() {
    echo "kernel generic 20 $4 $5 \"Collective name\": \"$3\", \"Process Group Name\": \"$1\", \"Group size\": $2," \
        '"In msg nelems": 2000000000, "Out msg nelems": 2000000000, "dtype": "Float"'
}

@test "work counts for the step that launched it, whenever it runs" {
    # 4 has no launch, 3 is a graph, 5 starts before its launch and its step, and 6 is launched between steps.
    write_trace rank0.json "$(step 1 0 10)" "$(step 2 10 10)" \
        "$(launch 1 1)" "$(launch 2 2)" "$(launch 3 3)" "$(launch 7 4)" "$(launch 5 11)" "$(launch 6 20)" \
        "$(kernel 1 2 3)" "$(kernel 2 4 4 ncclKernel 20)" "$(kernel 3 12 1)" "$(kernel 3 14 1)" "$(kernel 4 16 1)" \
        'gpu_memcpy Memcpy 8 7 2 "correlation": 7' "$(kernel 5 9 4 gemm 9)" "$(kernel 6 21 1)" \
        'cuda_sync Sync 7 10 1 "correlation": 3' 'gpu_user_annotation ProfilerStep#1 7 2 13'
    mount_trace src
    local columns='rank step start_s duration_s gpu_s compute_s comm_s exposed_comm_s exposed_memory_s idle_s'
    assert_columns "$columns elapsed_s wait_s caused_wait_s name" mnt/summary/steps.tsv
    assert_rows summary/steps.tsv 1-10 '0|1|0|10|13|5|4|3|1|1' '0|2|10|10|4|4|0|0|0|0' '0||0|22|20|10|4|3|1|6'
    remount_trace --from 3 --to 6 src
    assert_rows summary/steps.tsv 1-10 '0|1|0|10|13|5|4|3|1|1' '0||3|3|3|2|2|1|0|0'
    remount_trace --from 11 src
    assert_rows summary/steps.tsv 1-10 '0|2|10|10|4|4|0|0|0|0' '0||11|11|11|5|0|0|0|6'
}

@test "correlations start again in a rank's next file" {
    write_trace rank0.a.json "$(step 1 0 5)" "$(launch 1 1)" "$(launch 2 2)" "$(launch 3 3)" "$(kernel 1 8 1)"
    write_trace rank0.b.json "$(step 2 10 5)" "$(kernel 1 10 2)" "$(launch 1 11)" "$(kernel 2 13 4)"
    mount_trace src
    assert_rows summary/steps.tsv 2,6 '1|1' '2|2' '|7'
}

# bats test_tags=slow
@test "more launches, steps and collectives than are sorted at once" {
    for rank in 0 1; do
        awk -v rank=$rank 'BEGIN {
            head = "{\"ph\":\"X\",\"pid\":%d,\"tid\":1,\"cat\":\"%s\",\"name\":\"%s\",\"ts\":%d,\"dur\":%d,\"args\":{\"correlation\":%d}}\n"
            for (i = 1; i <= 40000; i++) {
                printf head, 1, "user_annotation", "ProfilerStep#" i, i * 100, 100, 0
                printf head, 1, "cuda_runtime", "launch", i * 100 + 1, 1, i * 7919 % 40009
                printf head, 0, "kernel", "nccl", i * 100 + 250 - rank, i % 50 + 1 + rank, i * 7919 % 40009
            } }' >src/rank$rank.json
    done
    mount_trace --memory 16M src
    assert_equal "$(awk -F '\t' 'NR > 1 && $2 != "" && int($7 * 1e6 + 0.5) == $2 % 50 + 1 + $1' mnt/summary/steps.tsv | wc -l)" 80000
    assert_rows summary/stragglers.tsv 1- '0|40000|40000|0|0|0.040000000' '1|40000|0|0.040000000|0.040000000|0'
}

write_three_ranks() {
    write_trace rank0.json "$(collective a 3 allreduce 0 5)" "$(collective a 3 all_gather 10 4)" "$(collective b 2 broadcast 20 2)"
    write_trace rank1.json "$(collective a 3 allreduce 3 2)" "$(collective a 3 all_gather 13 1)"
    write_trace rank2.json "$(collective a 3 allreduce 1 4)" "$(collective b 2 broadcast 6 2)" "$(collective a 3 all_gather 11 3)" "$@"
}

@test "the k-th collective of a group is one operation, in any window" {
    write_three_ranks
    mount_trace src
    assert_columns 'comm index name bytes ranks start_s shortest_s longest_s last_rank bus_gb_s step' mnt/summary/collectives.tsv
    assert_columns 'rank collectives arrived_last wait_s total_wait_s caused_wait_s' mnt/summary/stragglers.tsv
    assert_rows summary/collectives.tsv 1-10 'a|0|allreduce|8000000000|3|0|2|5|1|5.333' \
        'a|1|all_gather|8000000000|3|10|1|4|1|5.333' 'b|0|broadcast|8000000000|2|6|2|2|0|4.000'
    assert_rows summary/stragglers.tsv 1- '0|3|1|6|6|0' '1|2|2|0|0|10' '2|3|0|4|4|0'
    assert_overview 'Rank 1 is slow'
    remount_trace --from 10 --to 12 src
    assert_rows summary/collectives.tsv 1,2,5,9 'a|1|3|1' 'b|0|2|0'
}

@test "--ranks matches the chosen ranks, and says that some are missing" {
    write_three_ranks
    mount_trace --ranks 0,2 src
    assert_rows summary/collectives.tsv 1,5,7,9,10 'a|2|4|2|' 'a|2|3|2|' 'b|2|2|0|4.000'
    assert_overview 'Warning: 1 of 3 ranks '
    remount_trace --ranks 1 src
    assert_rows summary/collectives.tsv 1,5,9,10 'a|1||' 'a|1||'
    assert_rows summary/stragglers.tsv 1-
}

@test "a call with no counterpart is unmatched, and the rest of its group is kept" {
    write_three_ranks "$(collective a 3 allreduce 30 1)"
    mount_trace src
    assert_rows summary/collectives.tsv 1,2,5 'a|0|3' 'a|1|3' 'b|0|2'
    assert_rows summary/stragglers.tsv 1- '0|3|1|6|6|0' '1|2|2|0|0|10' '2|3|0|4|4|0'
    assert_overview 'No counterpart was found for 1 collective call;'
}

@test "if a member has no calls, those of the others are matched, with no bandwidth" {
    write_three_ranks
    write_trace rank1.json "$(kernel 1 0 1)"
    mount_trace src
    assert_rows summary/collectives.tsv 1,2,5,10 'a|0|2|' 'a|1|2|' 'b|0|2|4.000'
    assert_overview 'Cannot tell which rank is slow'
}

@test "on a stream only work counts, and each kernel decides for itself" {
    write_trace rank0.json 'Trace Profiler 0 0 30' "$(step 1 1 20)" 'gpu_user_annotation nccl:all_reduce 20 2 18' \
        "$(kernel 1 3 2 generic 20)" "$(collective a 1 allreduce 6 4)" 'cuda_sync Sync 20 8 5' "$(kernel 2 15 1 gemm 20)"
    mount_trace src
    assert_rows summary/balance.tsv 3- 'thread 1|20|0|0|1' 'GPU 0 stream 20|3|4|0|14'
    assert_row_set summary/profile.tsv 3,7 'ProfilerStep#1|20' 'nccl:all_reduce|8' 'generic|6' 'Sync|3' 'gemm|1'
    assert_views_agree
    assert_overview '1 rank, 1 GPU stream'
    assert_equal "$(grep -c 'nccl:all_reduce\|Sync' mnt/summary/overview.txt)" 0
    grep -q '>rank 0, GPU<' mnt/summary/ranks.svg
}

@test "the overview names the slow rank, and no one in a balanced run" {
    local ranks seed
    for ranks in 2 4 16; do
        for seed in 1 2 3; do
            rm -f src/*
            mkkineto --seed $seed src $ranks $seed
            tracemount --no-cache src >overview
            grep -q '^The ranks are balanced' overview
            mkkineto --seed $seed --slow $((seed % ranks)) src $ranks $seed
            tracemount --no-cache src >overview
            assert_equal "$(grep -o '^Rank [0-9]*' overview)" "Rank $((seed % ranks))"
        done
    done
    mount_trace src
    assert_overview 'Median step: '
    assert_overview 'exposed communication'
    assert_overview 'top kernels'
    assert_equal "$(grep -o '>rank [0-9]*, GPU<' mnt/summary/ranks.svg | wc -l)" 16
    assert_one_screen
}

@test "the overview names the files that take the I/O time" {
    write_trace rank0.json 'POSIX read 1 0 1 "fname": "/data/quick"' 'POSIX open 1 1 1 "fname": "/data/slow"' \
        'POSIX read 1 2 2 "fname": "/data/slow"'
    mount_trace src
    assert_equal "$(grep /data/ mnt/summary/overview.txt | xargs)" '75.0% 3.00 s 2 /data/slow 25.0% 1.00 s 1 /data/quick'
    assert_rows summary/steps.tsv 1-
}

@test "after shards, the tables cost no decoding, even for some of the ranks" {
    mkkineto --slow 1 --files 2 src 4 6
    gzip src/*
    tracemount --no-cache --extract src summary expected
    tracemount --no-cache --ranks 1-2 --extract src summary narrowed
    on_tasks 2 tracemount --index --shard auto src
    mount_trace src
    for table in steps collectives stragglers; do cmp {mnt/summary,expected}/$table.tsv; done
    assert_status decoded_bytes -eq 0
    remount_trace --ranks 1-2 src
    for table in steps collectives stragglers; do cmp {mnt/summary,narrowed}/$table.tsv; done
    assert_status decoded_bytes -eq 0
}

# figures_of_mount: as 'measure key value', in nanoseconds.
figures_of_mount() {
    # The tables have only the profiler's own steps, which have no name.
    tr -d . <mnt/summary/steps.tsv | awk -F '\t' 'NR > 1 && $14 == "" {
        split("span compute comm exposed_comm exposed_memory idle", figures, " ")
        if ($2 != "") printf "step ProfilerStep#%s %.0f\n", $2, $4
        for (i = 1; i <= 6 && $5 != ""; i++)
            printf "%s %s %.0f\n", $2 != "" ? "step_gpu ProfilerStep#" $2 : "gpu", figures[i], $(4 + i) }'
    awk -F '\t' 'NR > 1 && $4 != "" { count[$3]++; bytes[$3] += $4 }
        END { for (name in count) printf "collective_bytes %s %d %.0f\n", name, count[name], bytes[name] }' mnt/summary/collectives.tsv
}

@test "each sample's steps and collectives match its table" {
    need_samples
    local table name folder file files
    for table in "$TRACEMOUNT_SAMPLES"/json/*pytorch*.expected.tsv; do
        name=$(basename "$table" .expected.tsv)
        folder=$TRACEMOUNT_SAMPLES/json/$name
        [[ $name != ranks-* ]] || folder=$TRACEMOUNT_SAMPLES/ranks/${name#ranks-}
        awk -F '\t' '$2 ~ /^(step|gpu)$/ { print $1 }' "$table" | sort -u >file_names
        mapfile -t files <file_names
        assert_number "${#files[@]}" -gt 0
        for file in "${files[@]}"; do
            echo "$name/$file"
            mount_trace "$folder/$file"
            # The tables count other steps' work as a step's idle time, so that figure is computed from the trace.
            python3 "$BATS_TEST_DIRNAME/../tools/step_idle.py" "$folder/$file" >step_idle
            awk -F '\t' -v file="$file" '$1 != file || ($2 == "step_gpu" && $3 ~ / idle$/) { next }
                $2 ~ /^(step|gpu|step_gpu)$/ { print $2, $3, $5 }
                $2 == "collective_bytes" { print $2, $3, $4, $5 }' "$table" | sort - step_idle >expected
            figures_of_mount | sort | diff - expected
            unmount_trace
        done
    done
}

@test "each sample's waits match those computed from its trace" {
    need_samples
    local table name folder
    for table in "$TRACEMOUNT_SAMPLES"/json/*pytorch*.expected.tsv; do
        name=$(basename "$table" .expected.tsv)
        folder=$TRACEMOUNT_SAMPLES/json/$name
        [[ $name != ranks-* ]] || folder=$TRACEMOUNT_SAMPLES/ranks/${name#ranks-}
        mount_trace "$folder"
        # The tables take waits from durations, not from arrivals. A sample with no such rows has no waits.
        : >expected
        if grep -q $'\twait\t' "$table"; then
            python3 "$BATS_TEST_DIRNAME/../tools/collective_waits.py" "$folder" >expected
        fi
        tr -d . <mnt/summary/stragglers.tsv | awk 'NR > 1 { printf "%s %s %.0f\n", $1, $3, $4 }' | diff - expected
        assert_one_screen
        unmount_trace
    done
    tracemount "$TRACEMOUNT_SAMPLES/json/pytorch-gloo-4x3" >overview
    assert_equal "$(grep -o '^Rank [0-9]*' overview)" 'Rank 2'
}
