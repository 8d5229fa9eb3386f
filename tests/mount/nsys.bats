#!/usr/bin/env bats
# Nsight Systems: events, ranks and the choice of files.

load helpers/common
load helpers/nsys

@test "an export's records become Kineto's events" {
    mknsys --exports --mpi --graph src 2 3
    mount_trace src
    rows_of summary/functions.tsv 1-3 | assert_line_set \
        'void gemm<float>(float*)|kernel|24' 'ncclDevKernel_AllReduce_Sum_f32_RING_LL(ncclDevComm*)|kernel|6' \
        'CUDA graph|kernel|6' 'Memcpy HtoD|gpu_memcpy|6' 'Memset|gpu_memset|6' 'Sync|cuda_sync|6' \
        'cudaLaunchKernel|cuda_runtime|30' 'cudaMemcpyAsync|cuda_runtime|6' 'cudaStreamSynchronize|cuda_runtime|6' \
        'read|libc|6' 'MPI_Init|MPI|2' 'MPI_Allreduce|MPI|6' 'MPI_Finalize|MPI|2' 'aten::mm|user_annotation|24' \
        'ncclCommInitRank|user_annotation|2' 'ncclAllReduce|user_annotation|6' 'ProfilerStep#0|user_annotation|2' \
        'ProfilerStep#1|user_annotation|2' 'ProfilerStep#2|user_annotation|2'
    assert_row_set summary/balance.tsv 1,3 '0|MPI Rank 0' '0|GPU 0 stream 7' '0|GPU 0 waits' \
        '1|MPI Rank 1' '1|GPU 1 stream 7' '1|GPU 1 waits'
    assert_equal "$(grep -c $'\tmark\tbatch loaded\t' mnt/merged/timeline.tsv)" 6
    assert_equal "$(run_value format)" nsys
    grep -qP '^aten::mm\t' mnt/summary/operators.tsv
    assert_equal "$(json_events X 'select(.name == "Memcpy HtoD") | .args.bytes')" '[4096,4096,4096,4096,4096,4096]'
    assert_equal "$(json_events X 'select(.args.grid) | [.args.grid, .args.block]' | jq -c unique)" '[[[64,2,1],[256,1,1]]]'
    json_events s .id >expected
    json_events f .id | cmp - expected
    assert_equal "$(json_events s .id | jq 'unique | length')" 36
    assert_views_agree
}

@test "a report gives the same views as its export, and both together count once" {
    need_codec lz4
    mkdir reports exports
    mknsys --mpi --blobs --slow-rank 1 src 3 3
    cp src/*.nsys-rep reports
    cp src/*.sqlite exports
    cp src/report_5001.sqlite src/copy.sqlite
    for view in merged/{timeline.tsv,trace.json} summary/{collectives,steps,findings}.tsv; do
        tracemount --cat exports "$view" >expected
        tracemount --cat reports "$view" | cmp - expected
        tracemount --cat src "$view" | cmp - expected
    done
}

@test "an export may be named .sqlite3" {
    need_codec lz4
    mknsys --blobs src 3 1
    tracemount --cat src merged/timeline.tsv >expected
    cp src/report_5000.sqlite{,3}
    mv src/report_5001.sqlite{,3}
    truncate -s 500 src/report_5001.nsys-rep
    gzip <src/report_5002.sqlite >src/report_5002.sqlite3.gz
    rm src/report_5002.{sqlite,nsys-rep}
    tracemount --cat src merged/timeline.tsv | cmp - expected
}

@test "all files share one clock, also where an export has normalized timestamps" {
    mknsys --exports src 3 1
    tracemount --cat src merged/timeline.tsv >expected
    awk -F '\t' '$4 == "enter" && $5 == "ProfilerStep#0" { print $1 }' expected | assert_lines 0.000500000{,,}
    sqlite3 src/report_5001.sqlite "SELECT 'UPDATE ' || name || ' SET start = start + 7000, end = end + 7000;'
        FROM sqlite_master WHERE sql LIKE '%(start, end%'" >shift.sql
    sqlite3 src/report_5001.sqlite '.read shift.sql' \
        "CREATE TABLE META_DATA_EXPORT AS SELECT 'EXPORT_CONFIG_TIME_SHIFT' name, '7000' value"
    tracemount --cat src merged/timeline.tsv | cmp - expected
}

@test "columns are selected by name, and a range may have no end" {
    mknsys --exports src 1 1
    sqlite3 src/*.sqlite "ALTER TABLE NVTX_EVENTS RENAME TO old;
        CREATE TABLE NVTX_EVENTS AS SELECT 1 rangeId, domainId, textId, globalTid, text, eventType, end, start FROM old;
        UPDATE NVTX_EVENTS SET end = NULL, text = 'main' WHERE text = 'ProfilerStep#0'"
    print_table summary/stacks.folded 1 src | grep -q 'main;aten::mm;cudaLaunchKernel '
}

@test "ranks/ keeps the names of any other directory, and ranks.tsv has the ranks" {
    need_codec lz4
    mknsys src 2 1
    echo text >src/job.log
    mount_trace src
    assert_rank_table 'job.log||||job.log' 'report_5000.nsys-rep|1|0||report_5000.nsys-rep' \
        'report_5000.sqlite|1|0||report_5000.sqlite' 'report_5001.nsys-rep|0|0||report_5001.nsys-rep' \
        'report_5001.sqlite|0|0||report_5001.sqlite'
    assert_same_tree mnt/files src
    assert_same_tree mnt/ranks src
    assert_names mnt/text 0.tsv 1.tsv
}

@test "with no stored rank, ranks come from the name, or else from the host and the device" {
    mknsys --exports --no-variables src 3 1
    print_table summary/ranks.tsv 1,2 src | assert_lines 'report_5000.sqlite|2' 'report_5001.sqlite|1' 'report_5002.sqlite|0'
    print_table summary/ranks.tsv 2 --rank-pattern '500([0-9])' src | assert_lines 0 1 2
    for rank in 0 1 2; do mv "src/report_500$rank.sqlite" "src/out.$rank.sqlite"; done
    print_table summary/ranks.tsv 1,2 src | assert_lines 'out.0.sqlite|0' 'out.1.sqlite|1' 'out.2.sqlite|2'
    for rank in 0 1 2; do mv "src/out.$rank.sqlite" "src/rank$((rank + 4)).sqlite"; done
    print_table summary/ranks.tsv 2 src | assert_lines 4 5 6
}

@test "a SLURM_PROCID that all ranks share is not used" {
    mknsys --exports src 2 1
    for file in src/*; do sqlite3 "$file" "DELETE FROM META_DATA_CAPTURE WHERE value LIKE 'PMI%'"; done
    assert_exit 0 'both state rank 0' tracemount --cat src summary/ranks.tsv
    cut -f 2 stdout | assert_lines rank 1 0
}

@test "each worker in a file is a rank of its own" {
    need_codec lz4
    mkdir separate
    mknsys --exports --slow-rank 2 separate 4 5
    print_table summary/steps.tsv 1,2,4- separate | grep '^.|[0-9]' >expected
    assert_equal "$(wc -l <expected)" 20
    for options in '--exports --blobs' --reports '--exports --mpi' '--reports --mpi'; do
        rm -f src/*
        # shellcheck disable=SC2086 # it is a list
        mknsys $options --processes 4 --slow-rank 2 src 4 5
        print_table summary/ranks.tsv 2 src | assert_lines 0 1 2 3
        print_diagnosis src | assert_lines 'straggler|2'
        print_table summary/steps.tsv 1,2,4- src | grep '^.|[0-9]' | cmp - expected
        tracemount --cat src summary/profile.tsv | grep -qP '^report_5000-helpers\t0\tread\tlibc\t1\t'
    done
    mknsys --exports --processes 2 plain 4 1
    print_table summary/ranks.tsv 1,2 plain | assert_lines report_5000.sqlite\|{2,3} report_5002.sqlite\|{0,1}
}

@test "a rank that the job had is missed" {
    mknsys --exports src 3 3
    rm src/report_5000.sqlite
    print_table summary/findings.tsv 2,3 src | grep -qx 'missing_ranks|2'
}

@test "of several runs the views show the latest, and --trace chooses another" {
    mkdir src/first src/second
    mknsys --exports --slow-rank 0 src/first 2 4
    mknsys --exports --slow-rank 1 --start 60 --first-pid 6000 src/second 2 4
    assert_exit 0 'several runs; the views show the run of second/.* such as first/' tracemount --cat src summary/run.tsv
    print_diagnosis src | assert_lines 'straggler|1'
    print_diagnosis --trace first src | assert_lines 'straggler|0'
    assert_equal "$(print_table summary/ranks.tsv 1 src | wc -l)" 4
    rm src/second/*
    mknsys --exports --first-pid 6000 src/second 2 4
    assert_exit 1 'both hold rank 0 at the same time; choose one run with --trace' tracemount src
}

@test "a process's repeated captures are one rank" {
    mknsys --exports --start 1 plain 2 2
    mknsys --exports src 2 2
    for pid in 5000 5001; do mv "plain/report_$pid.sqlite" "src/report_$pid.2.sqlite"; done
    print_table summary/ranks.tsv 2 src | assert_lines 1 1 0 0
    print_table summary/functions.tsv 1,3 src | grep -qx 'aten::mm|32'
}

@test "other databases are left alone, and JSON traces keep their views" {
    sqlite3 src/results.sqlite 'CREATE TABLE results (value)'
    echo text >src/other.nsys-rep
    mount_trace src
    assert_names mnt/summary overview.txt ranks.tsv
    unmount_trace
    rm src/other.nsys-rep
    mknsys --exports src 2 1
    assert_exit 0 '^$' tracemount --cat src summary/run.tsv
    grep -qP '^ranks\t2$' stdout
    mkkineto --layers 1 src 1 1
    print_table summary/run.tsv 1,2 src | grep -qx 'format|json'
}

# bats test_tags=slow
@test "compressed files and archives give the same views, and the index has none of their bytes" {
    need_codec lz4
    mknsys --mpi src 2 2
    rm src/report_5000.sqlite src/report_5001.nsys-rep
    # Checkpoints of these would hold the value in their windows.
    sqlite3 src/*.sqlite "INSERT INTO StringIds SELECT 100 + value, '$PRIVATE_VALUE' || hex(randomblob(2000))
        FROM generate_series(1, 1500)"
    tracemount --extract src / expected
    cp -r src gzipped
    gzip -1 gzipped/*
    tar -cf - src | gzip -1 >run.tar.gz
    zip -qr1 run.zip src
    for source in gzipped run.tar.gz run.zip; do
        tracemount --index "$source"
        tracemount --cat --max-open 4 "$source" merged/timeline.tsv | cmp - expected/merged/timeline.tsv
    done
    assert_no_private_value expected/{text,summary,merged} "$CACHE"
    tracemount --cache-dir plain_cache --index src
    local limit=$(($(total_size plain_cache/*) + 4096))
    for index in "$CACHE"/*; do assert_number "$(size_of "$index")" -lt "$limit"; done
    assert_names src report_5000.nsys-rep report_5001.sqlite
}

@test "a report is decoded the same way on any number of threads" {
    need_codec lz4
    mknsys --reports --layers 100 src 1 150
    tracemount --cat --no-cache --threads 1 src summary/profile.tsv summary/steps.tsv >expected
    grep -qP '\taten::mm\tuser_annotation\t15000\t' expected
    tracemount --cat --no-cache --threads 16 src summary/profile.tsv summary/steps.tsv | cmp - expected
}

@test "a batch gives the same events whatever its size and its number of records" {
    need_codec lz4
    mknsys --reports --mpi --layers 100 plain 1 40
    tracemount --cat plain text/0.tsv >expected
    for padding in 0 200; do
        mknsys --reports --mpi --layers 100 --batch-records 12000 --record-padding "$padding" src 1 40
        tracemount --cat --no-cache --threads 16 src text/0.tsv | cmp - expected
    done
}

# bats test_tags=slow
@test "a report's batches and strings need not fit in memory" {
    need_codec lz4
    mknsys --reports plain 1 10
    tracemount --cat plain text/0.tsv summary/balance.tsv >expected
    grep -qP '\ttrain\t' expected
    for options in '--output-lines 50000' '--record-padding 400000'; do
        # shellcheck disable=SC2086 # it is a list
        mknsys --reports $options src 1 10
        mount_trace --no-cache --memory 16M --threads 16 src
        cat mnt/text/0.tsv mnt/summary/balance.tsv | cmp - expected
        assert_memory_within 16 1
        unmount_trace
    done
}

@test "many ranks need few descriptors" {
    mknsys --exports --layers 1 src 80 1
    (ulimit -n 64 && print_table summary/collectives.tsv 3,5 --threads 16 src) | assert_lines 'allreduce|80'
}

@test "hosts are numbered in the order of their names" {
    mknsys --exports --no-variables src 6 1
    for index in {0..5}; do
        sqlite3 "src/report_500$index.sqlite" "UPDATE TARGET_INFO_SYSTEM_ENV SET value = 'node$((index + 7))'"
    done
    print_table summary/ranks.tsv 1,2 src | assert_lines 'report_5000.sqlite|0' 'report_5001.sqlite|1' \
        'report_5002.sqlite|2' 'report_5003.sqlite|3' 'report_5004.sqlite|4' 'report_5005.sqlite|5'
}

@test "an empty database does not make a directory a trace" {
    echo text >src/job.log
    touch src/cache.sqlite
    assert_exit 0 '^$' tracemount --verify src
    mount_trace src
    assert_names mnt/summary overview.txt ranks.tsv
}

@test "a synchronization of the per-thread default stream is idle time too" {
    mknsys --exports src 1 2
    tracemount --cat src summary/balance.tsv >expected
    sqlite3 src/*.sqlite "UPDATE StringIds SET value = 'cudaStreamSynchronize_ptsz_v7000' WHERE value LIKE 'cudaStreamSync%'"
    print_table summary/functions.tsv 1 src | grep -qx cudaStreamSynchronize_ptsz
    tracemount --cat src summary/balance.tsv | cmp - expected
}

@test "a long delay in unrecorded host code is not due to the synchronization before it" {
    mknsys --exports src 1 2
    sqlite3 src/*.sqlite "SELECT 'UPDATE ' || name || ' SET start = start + 100000000, end = end + 100000000 WHERE start >= ' ||
        (SELECT start FROM NVTX_EVENTS WHERE text = 'ProfilerStep#1') || ';' FROM sqlite_master WHERE sql LIKE '%(start, end%'" >shift.sql
    sqlite3 src/*.sqlite '.read shift.sql'
    print_table summary/gpu_idle.tsv 3,6 src | grep -F '|0.1' | cut -d '|' -f 1 | assert_lines host
}

@test "the library gives the records of a report and its export once" {
    need_codec lz4
    mknsys --mpi src 2 3
    "$TRACEMOUNT_BUILD/examples/mpi_time" src | cut -d , -f 1 | assert_lines 'report_5000.nsys-rep: 5 MPI calls' \
        'report_5000.sqlite: 0 MPI calls' 'report_5001.nsys-rep: 5 MPI calls' 'report_5001.sqlite: 0 MPI calls'
}
