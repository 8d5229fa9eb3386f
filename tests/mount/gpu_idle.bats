#!/usr/bin/env bats
# summary/gpu_idle.tsv and the diagnosis gpu_idle.

load helpers/common
load helpers/kineto

LOADER='enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__'

@test "a gap counts for the step and the cause of the work that ends it" {
    write_trace rank0.json "$(step 1 0 20)" "$(step 2 20 40)" \
        "$(launch 1 1)" "$(kernel 1 1 4)" 'cpu_op aten::relu 1 2 1' "$(launch 2 2)" "$(kernel 2 6 2)" "$(kernel 90 7 3 gemm 8)" \
        'cpu_op aten::item 1 4 6' 'cpu_op aten::_local_scalar_dense 1 4 6' 'cuda_runtime cudaStreamSynchronize 1 5 5' \
        "$(launch 3 12)" "$(kernel 3 12 1)" 'cpu_op aten::mul 1 16 1' "$(launch 4 16)" "$(kernel 4 16 1)" \
        "user_annotation $LOADER 1 20 9" "$(launch 5 30)" "$(kernel 5 30 1)" \
        'user_annotation augment 1 31 7' 'cpu_op aten::rand 1 32 1' "$(launch 6 39)" "$(kernel 6 39 1)" "$(kernel 91 44 1)"
    mount_trace src
    assert_columns 'rank step cause name gaps idle_s' mnt/summary/gpu_idle.tsv
    assert_rows summary/gpu_idle.tsv 1- '0|1|host|aten::mul|1|3' '0|1|synchronization|aten::item|1|2' '0|1|queued|aten::relu|1|1' \
        "0|2|data_loading|$LOADER|1|13" '0|2|host|augment|1|8' '0||unknown||1|4'
    assert_equal "$(rows_of summary/steps.tsv 10 | tail -n 1)" 31
    assert_rows summary/findings.tsv 1-4,8 "diagnosis|gpu_idle||$LOADER|13" 'diagnosis|undetermined|||'
    assert_overview 'idle for 70.5% of the time. The main cause is data_loading (41.9% of that)'
    assert_one_screen
    remount_trace --from 11 --to 35 src
    assert_rows summary/gpu_idle.tsv 2,3,6 '1|host|3' '2|data_loading|13'
}

@test "work that starts long after its launch is queued, and a slow launch is the host's" {
    write_trace rank0.json "$(launch 1 0)" "$(kernel 1 0 1)" "$(launch 2 2)" "$(kernel 2 10 3)" \
        'cuda_runtime cudaGraphLaunch 1 12 6 "correlation": 3' "$(kernel 3 18 1)"
    mount_trace src
    assert_rows summary/gpu_idle.tsv 3- 'queued|cudaLaunchKernel|1|9' 'host|cudaGraphLaunch|1|5'
}

@test "a call that did not hold up the launching thread is no cause" {
    # In turn: another thread loads data; a synchronization finds the device idle; a collective is still running; and
    # the range with a loader's name launches the kernels itself.
    write_trace rank0.json "$(launch 1 0)" "$(kernel 1 0 1)" "user_annotation $LOADER 2 1 8" "$(launch 2 10)" "$(kernel 2 10 1)" \
        'cuda_runtime cudaDeviceSynchronize 1 15 1' "$(launch 3 20)" "$(kernel 3 20 1)" \
        'user_annotation gloo:all_reduce 3 21 12' "$(launch 4 30)" "$(kernel 4 30 10)" \
        'user_annotation train_with_dataloader 1 35 20' "$(launch 5 40)" "$(kernel 5 40 1)" "$(launch 6 50)" "$(kernel 6 50 1)"
    mount_trace src
    assert_rows summary/gpu_idle.tsv 3- 'host|cudaLaunchKernel|3|27' 'host|train_with_dataloader|1|9'
}

@test "the cause is found when the device's clock is behind, and the time between cycles is none" {
    write_trace rank0.0.json "$(launch 1 1)" "$(kernel 1 0 1)" "user_annotation $LOADER 1 2 8" "$(launch 2 11)" "$(kernel 2 10 1)"
    write_trace rank0.1.json "$(launch 1 100)" "$(kernel 1 100 1)"
    mount_trace src
    assert_rows summary/gpu_idle.tsv 3- "data_loading|$LOADER|1|9"
}

@test "little idle time is no diagnosis, and the overview still gives its cause" {
    write_trace rank0.json "$(launch 1 0)" "$(kernel 1 0 50)" 'cpu_op aten::mm 1 1 1' "$(launch 2 1)" "$(kernel 2 51 50)"
    mount_trace src
    assert_rows summary/findings.tsv 2 undetermined
    assert_overview 'Main idle cause: queued (100.0%), above all at aten::mm.'
}

# bats test_tags=slow
@test "each simulated cause is found, with its function" {
    local cause seed
    for cause in queued synchronization data_loading communication garbage_collection host unknown none; do
        for seed in 1 2 3 4 5 6; do
            simulate_idle "$seed" trace.json "$cause" >truth
            tracemount --no-cache --cat trace.json summary/gpu_idle.tsv summary/findings.tsv >tables
            awk -F '\t' -v cause="$cause" '
                NR == FNR { truth[$1] = $2; next }
                NF == 6 { total += $6; found += $3 == cause ? $6 : 0 }
                $2 == "gpu_idle" { diagnosis = $9; name = $4 }
                END {
                    if ((total - truth["idle_s"]) ^ 2 > 1e-18) exit 1
                    if (cause == "none") exit diagnosis != ""
                    exit found < 0.8 * total || name != truth["function"] || !index(diagnosis, "cause is " cause " ")
                }' truth tables || fail "seed $seed, $cause: $(cat truth tables)"
        done
    done
}
