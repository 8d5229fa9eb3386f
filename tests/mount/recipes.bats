#!/usr/bin/env bats
# Runs the commands that docs/recipes.md shows.
# bats file_tags=no-asan

load helpers/common
load helpers/compare
load helpers/json

# example HEADING: the first example under it, a command and then its output.
example() {
    awk -v heading="### $1" '
        $0 == heading { found = 1 }
        found && /^```/ { if (inside++) exit; next }
        inside' "$BATS_TEST_DIRNAME/../../docs/recipes.md"
}

# run_recipe HEADING: in the mount if there is one.
run_recipe() {
    local command
    command=$(example "$1" | sed -n 's/^\$ //p')
    (if is_mounted mnt; then cd mnt; fi && sh -c "${command:?no such recipe}" 3>&-)
}

# assert_recipe HEADING REGEX: it prints what the page says, and that matches.
assert_recipe() {
    run_recipe "$1" >answer
    example "$1" | tail -n +2 | diff - answer
    assert_matches "$(<answer)" "$2"
}

@test "the recipes that suit any trace" {
    write_small_otf
    mount_trace src
    assert_equal "$(run_recipe 'Which rank spends longest in MPI?')" 'rank 1, 3.00 s'
    assert_equal "$(run_recipe 'Which rank sends another the most bytes?')" $'0\t1\t1\t256'
}

@test "time in MPI, in a sampled trace" {
    write_experiment_xml
    write_samples 0 0 0:7 1:3
    write_samples 1 0 0:5 2:7 6:3
    mount_trace src
    assert_equal "$(run_recipe 'Which rank spends longest in MPI?')" 'rank 1, 4.00 s'
}

@test "who is slow in loose-large" {
    need_samples
    mount_trace "$TRACEMOUNT_SAMPLES/hpctoolkit/loose-large"
    assert_recipe 'Who is slow?' '^rank 3: 511 1.*rank 0: 87 425$'
}

@test "PyTorch's longest kernels" {
    need_samples
    ln -s "$TRACEMOUNT_SAMPLES/json/pytorch-dlrm-8" .
    assert_recipe "PyTorch's longest kernels" '^37\.9 ms ncclKernel_SendRecv'
}

@test "the CI gate passes an equal run, and fails a slower one" {
    example 'Fail a CI job on a regression' >gate.sh
    mkdir baseline candidate
    write_gpu_run baseline/rank0.json 2 1 ncclKernel_AllReduce
    cp baseline/rank0.json candidate
    assert_exit 0 '^$' sh -e gate.sh
    write_gpu_run candidate/rank0.json 3 1 ncclKernel_AllReduce
    assert_exit 4 'step_s>5% holds.*exposed_comm_s>10% holds' sh -e gate.sh
    grep -P '^metric\tstep_s\t' comparison.tsv
}

@test "a flame graph has each call path, at its size" {
    [[ -d /usr/share/perl5/Devel/NYTProf ]] || skip "needs Debian's libdevel-nytprof-perl"
    write_small_otf
    mv src wrf16
    example 'A flame graph' | sh -e 3>&-
    xmllint --noout flames.svg
    grep -F '<title>solve (5,000,000,000 ns, 35.71%)' flames.svg
    grep -F '<title>all (14,000,000,000 ns, 100%)' flames.svg
}

@test "time in MPI, in wrf16" {
    need_samples
    mount_trace "$TRACEMOUNT_SAMPLES/otf/wrf16"
    assert_recipe 'Which rank spends longest in MPI?' '^rank 3, 6\.92 s$'
    assert_recipe 'When was its longest MPI call?' '^MPI_Finalize, from 38\.035 s to 39\.040 s$'
}

@test "one moment of mt-hybrid" {
    need_samples
    mount_trace "$TRACEMOUNT_SAMPLES/hpctoolkit/mt-hybrid"
    assert_recipe 'What was a thread doing at a given time?' '^in_place_stencilize_local_array\._omp_fn\.3$'
}

@test "the busiest pair of nodefs-16.clog2" {
    need_samples
    mount_trace "$TRACEMOUNT_SAMPLES/mpe/nodefs-16.clog2"
    assert_recipe 'Which rank sends another the most bytes?' $'\t19589024$'
}

use_wrf16() {
    need_samples
    ln -s "$TRACEMOUNT_SAMPLES/otf/wrf16" wrf16
}

# bats test_tags=slow
@test "grep, otfprofile and a file for Perfetto, from wrf16" {
    use_wrf16
    assert_recipe 'grep across ranks' '^00\.tsv:640'
    assert_recipe 'grep with no FUSE' '^10240$'
    assert_recipe "OTF's tools" ';2140;'
    assert_recipe Perfetto 'second\.json$'
    jq -e '.traceEvents | length > 1000' second.json
}

@test "pandas reads the profile of wrf16" {
    use_wrf16
    # The tools' python3 is the system's. The user's own may have pandas instead.
    python3 -c 'import pandas' || PATH="$TRACEMOUNT_BUILD:${PATH#*/tests/tools:}"
    python3 -c 'import pandas' || skip "pandas is not installed"
    assert_recipe pandas 'MPI_Bcast +58\.87'
}

@test "the Slurm script, with mpiexec for srun" {
    need_mpiexec
    write_small_otf
    echo 'DF5G2NM"MPI_Wait"' >>src/run.0.def
    write_events 1 100 E5 101 L
    write_events 2 100 E5 101 L 102 E5 103 L
    gzip src/*.events
    example 'A Slurm script' | sed "s/^srun/$MPIEXEC -n 2/; s/SLURM_PROCID/PMI_RANK/g" >waits.sh
    outside_any_job timeout 60 sh -e waits.sh src </dev/null 3>&-
    assert_equal "$(cat waits.0 waits.1 | xargs)" '1 2'
}

@test "a job that is still running gives what it has written so far" {
    local command
    command=$(grep -E '^    tracemount --salvage --no-cache' "$BATS_TEST_DIRNAME/../../docs/cluster.md")
    write_run finished
    mkdir run42
    head -c 1000 finished/rank0.json >run42/rank0.json
    head -c 1000 finished/rank1.json >run42/rank1.json
    assert_exit 3 salvaged sh -c "$command"
    assert_matches "$(<stdout)" '^JSON trace: 2 ranks, [23].\.0 s'
    cp finished/* run42
    assert_exit 0 '^$' sh -c "$command"
    assert_matches "$(<stdout)" '^JSON trace: 2 ranks, 40\.0 s'
}

@test "a killed job" {
    mkdir killed
    killedotf killed/run 3 20000 || assert_equal $? 137
    run_recipe 'A killed job' >answer
    # The numbers depend on the zlib that OTF compresses with.
    tr -d 0-9 <answer >expected_output
    example 'A killed job' | tail -n +2 | tr -d 0-9 | diff - expected_output
    assert_number "$(head -n 1 answer)" -gt 10000
}
