#!/usr/bin/env bats
# The content of parquet/, as DuckDB, pyarrow, polars, pandas and Dask read it.

load helpers/common
load helpers/json
load helpers/parquet

@test "every format's rows are those of text/, and add up to the profile, also within a window" {
    need_parquet_readers
    mkdir otf kineto dftracer sampled
    mkotf otf/run 2 10
    mkotf2 otf2 2 10
    mkclog2 run.clog2 4 10
    mkkineto --order shuffled kineto 2 3
    mkdftracer dftracer 2 3
    write_experiment_xml
    write_samples 0 0 0:7 1:3 30:5 31:3
    mv src/* sampled
    mkdir whole window
    for source in otf otf2 run.clog2 kineto dftracer sampled; do
        tracemount -q --extract "$source" / "whole/$source"
        duration=$(awk '$1 == "duration" { print $2 }' "whole/$source/summary/run.tsv")
        read -r from to <<<"$(awk -v duration="$duration" 'BEGIN { printf "%.9f %.9f", duration / 4, duration / 2 }')"
        tracemount -q --from "$from" --to "$to" --extract "$source" / "window/$source"
    done
    tracemount --step 1 --extract kineto / window/step
    tracemount --step-pattern '^MPI_Allreduce$' --extract otf2 / whole/pattern
    assert_number "$(wc -l <whole/pattern/summary/steps.tsv)" -gt 2
    run_parquet_tool check --text whole/* --window window/*
}

# bats test_tags=slow
@test "four readers give the rows of seeded random traces" {
    need_parquet_readers
    run_parquet_tool property write "${PARQUET_SEED:-1}" src
    mount_trace src
    run_parquet_tool property check "${PARQUET_SEED:-1}" mnt/parquet
}

@test "device work has the id and the step of its launch, even if it starts first or lies alone in the window" {
    need_parquet_readers
    local gpu='"pid":0,"tid":1' host='"cat":"cuda_runtime"'
    in_object "$(slice 'ProfilerStep#4' 0 10 '"cat":"user_annotation"')" \
        "$(slice 'ProfilerStep#5' 10 10 '"cat":"user_annotation"')" \
        "$(slice 'ProfilerStep#6' 20 0.001 '"cat":"user_annotation"')" \
        "$(slice first_launch 1 1 "$host"',"args":{"correlation":1}')" \
        "$(slice second_launch 11 1 "$host"',"args":{"correlation":2}')" \
        "$(slice annotation 8 9 "$gpu"',"cat":"gpu_user_annotation"')" \
        "$(slice early 9 4 "$gpu"',"cat":"kernel","args":{"correlation":2}')" \
        "$(slice late 12 4 "$gpu"',"cat":"kernel","args":{"correlation":1}')" \
        "$(slice orphan 18 1 "$gpu"',"cat":"kernel","args":{"correlation":3}')" >src/rank0.json
    mount_trace src
    tracemount --from 14 --to 15 --extract src parquet window
    run_parquet_tool query "select work.name, work.step, launch.name, parent.name, work.self_ns // 1000000000
        from 'mnt/parquet/0.parquet' work left join 'mnt/parquet/0.parquet' launch on launch.id = work.launch_id
        left join 'mnt/parquet/0.parquet' parent on parent.id = work.parent_id
        where work.thread = '1' order by work.id" \
        "select name, step, launch_id, start_ns, duration_ns from 'window/0.parquet' where category = 'kernel'" \
        "select name, step from 'mnt/parquet/0.parquet' where name like 'ProfilerStep%' order by id" |
        assert_lines 'annotation None None None 2' 'early 5 second_launch annotation 3' \
            'late 4 first_launch annotation 4' 'orphan None None None 1' 'late 4 1 14000000000 1000000000' \
            'ProfilerStep#4 4' 'ProfilerStep#5 5' 'ProfilerStep#6 None'
}

@test "details are JSON, unmatched ends and open calls have rows, and --align-clocks applies" {
    need_parquet_readers
    write_definitions 'DCO1NM"MPI_Allreduce"Y4' 'DF5G2NM"MPI_Allreduce"' 'DCNT1G0NM"flops"P0U"#"'
    local start items=() late_items=()
    for ((start = 0; start < 50; start += 5)); do
        items+=($((start + 3)) E5 COP1C9RT0S8R8D2 $((start + 5)) L)
        late_items+=($((start + 103)) E5 COP1C9RT0S8R8D2 $((start + 105)) L)
    done
    write_events 1 "${items[@]}" L1 E2 CNT1V2a CNT1Vffffffffffffffff 53 S2L100T5C9
    write_events 2 "${late_items[@]}"
    mount_trace src
    tracemount --align-clocks --extract src parquet aligned
    run_parquet_tool query "select kind, name, duration_ns, peer, bytes, value, args from 'mnt/parquet/0.parquet'
        where id >= 20 order by id" \
        "select min(start_ns) from 'mnt/parquet/1.parquet'" "select min(start_ns) from 'aligned/1.parquet'" |
        assert_lines 'leave main None None None None None' 'call solve 3000000000 None None None None' \
            'counter flops None None None 42.0 None' \
            'counter flops None None None 1.8446744073709552e+19 {"value":18446744073709551615}' \
            'send None None 1 256 None {"tag":5,"comm":"World"}' 100000000000 0
}

@test "args has a key once if B and E share it, and a nested key hides no detail" {
    need_parquet_readers
    in_object "$(event B call 1 '"args":{"text":"\",\"state\":[","state":[1,{"a":2}],"nested":{"a":1,"state":2}}')" \
        "$(event E call 2 '"args":{"state":"done","a":3}')" \
        "$(event b async 3 '"id":5,"args":{"nested":{"a":1,"id":2},"phase":"own"}')" >src/rank0.json
    mount_trace src
    run_parquet_tool query "select args from 'mnt/parquet/0.parquet' order by id" |
        assert_lines '{"text":"\",\"state\":[","nested":{"a":1,"state":2},"state":"done","a":3}' \
            '{"nested":{"a":1,"id":2},"phase":"own","id":5}'
}

@test "an engine fails on a damaged rank, and does not skip it" {
    need_parquet_readers
    mkkineto src 2 2
    truncate -s 50000 src/rank1.pt.trace.json
    mount_trace src
    assert_exit 1 '1.parquet.*Input/output error' run_parquet_tool query "select count(*) from 'mnt/parquet/*.parquet'"
    remount_trace --salvage src
    run_parquet_tool check mnt
}

@test "an engine fails on a rank whose source was rewritten, and does not skip it" {
    need_parquet_readers
    mkotf2 src 3 5
    mount_trace --no-cache src
    cat mnt/text/0.tsv >/dev/null
    echo rewritten >src/traces/1.evt
    assert_exit 1 '1.parquet.*Input/output error' run_parquet_tool query "select count(*) from 'mnt/parquet/*.parquet'"
    assert_no_damage
}

# get_code_block HEADING INDEX: the contents of that code block, from 1, under a heading of docs/parquet.md.
get_code_block() {
    awk -v heading="### $1" -v expected_fences=$((2 * $2 - 1)) '
        $0 == heading { found = 1 }
        found && /^```/ { fences++; next }
        fences == expected_fences' "$BATS_TEST_DIRNAME/../../docs/parquet.md"
}

# assert_sql_recipe HEADING: on the mount, its query gives the rows that follow it.
assert_sql_recipe() {
    local query
    query=$(get_code_block "$1" 1)
    get_code_block "$1" 2 >expected_rows
    run_parquet_tool query "$query" | diff expected_rows -
}

@test "the recipes give what docs/parquet.md shows" {
    need_parquet_readers
    mkkineto --slow 2 src 4 3
    mount_trace src
    assert_sql_recipe 'Which shapes take the most GPU time?'
    assert_sql_recipe 'How far ahead of the GPU is the host?'
    mkotf2 otf2 8 100
    remount_trace otf2
    assert_sql_recipe 'Which callers spend longest in MPI?'
}

@test "a real trace's kernels, joined to their operators' shapes, add up to operators.tsv" {
    need_samples
    need_parquet_readers
    mount_trace "$TRACEMOUNT_SAMPLES/gpu/qwen-h100"
    local query
    query=$(get_code_block 'Which shapes take the most GPU time?' 1)
    awk -F '\t' 'NR > 1 && $1 !~ /^</ && count++ < 3 { printf "%s %s %.1f\n", $1, $2, $5 * 1000 }' mnt/summary/operators.tsv | tr -d ' ' >expected
    run_parquet_tool query "$query" | tr -d ' ' | diff expected -
}

# bats test_tags=slow
@test "the tasks of mpiexec extract a directory that a Dask cluster reads" {
    need_parquet_readers
    mkotf2 src 5 100
    on_tasks 3 tracemount --extract --shard auto src parquet tables
    assert_names tables {0..4}.parquet
    tracemount --cat src summary/functions.tsv |
        awk -F '\t' -v OFS='\t' 'NR > 1 { sub(/\./, "", $4); sub(/^0+/, "", $4); print $1, $3, $4 }' | sort >expected
    run_parquet_tool dask tables | sort | diff expected -
}

# bats test_tags=slow
@test "real traces of every format add up to their profiles and steps" {
    need_samples
    need_parquet_readers
    mkdir mounts
    for sample in json/{pytorch-{dlrm-8,gloo-4x3,sync},dftracer-2023,clang-19,jax-cpu,node} otf/philosophers \
        hpctoolkit/{loose-gap,meas-cuda,v4-mpi-gpu} otf2/{made-corners,made-sampling,mpi-papi} \
        mpe/threads-4.clog2 nsys/mpi-nvtx-2022; do
        mount_at "mounts/${sample#*/}" -q --no-cache "$TRACEMOUNT_SAMPLES/$sample"
    done
    run_parquet_tool check mounts/*
}
