#!/usr/bin/env bats
# Sharded indexing and one mount per task, under a launcher.
# shellcheck disable=SC2016 # Each task's own shell expands these.
# bats file_tags=no-asan

load helpers/common

# Every file has a wrong checksum, so the messages tell which of them a shard has decoded.
make_telltales() {
    local file
    make_gz_ranks 12 100000
    for file in src/*; do flip_byte "$file" -6; done
}

# share_of SHARD [NAME=VALUE]...
share_of() {
    assert_exit 3 rank- outside_any_job "${@:2}" tracemount --cache-dir "$(mktemp -d -p .)" --index --shard "$1" src
    grep -o 'rank-[0-9]*\.log' stderr | sort -u
}

@test "the shares are even, and hold each file once" {
    make_telltales
    for shard in 0 1 2; do
        share_of "$shard/3" >"share-$shard"
        assert_number "$(wc -l <"share-$shard")" -ge 3
    done
    ls plain >expected_output
    sort share-* | diff - expected_output
}

@test "auto takes its share from Slurm, Flux, PMI or Open MPI" {
    make_telltales
    share_of 1/3 >expected
    share_of auto SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=3 SLURM_NTASKS=8 | diff - expected
    share_of auto SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=3 PMIX_RANK=1 | diff - expected
    share_of auto FLUX_TASK_RANK=1 FLUX_JOB_SIZE=3 SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=2 | diff - expected
    share_of auto PMI_RANK=1 PMI_SIZE=3 | diff - expected
    share_of auto OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_SIZE=3 | diff - expected
}

@test "mpiexec's numbers count for more than those of the Slurm job around it" {
    make_telltales
    share_of 1/3 >expected
    share_of auto SLURM_PROCID=0 SLURM_NTASKS=8 PMI_RANK=1 PMI_SIZE=3 | diff - expected
    share_of auto SLURM_PROCID=0 SLURM_NTASKS=8 OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_SIZE=3 | diff - expected
}

@test "auto in a batch script with no srun is refused, and indexes nothing" {
    make_gz_ranks 4 5000
    assert_exit 2 'srun.*leave out --shard' \
        outside_any_job SLURM_PROCID=0 SLURM_NTASKS=4 tracemount --index --shard auto src
    [ ! -e "$CACHE" ]
}

@test "where the launcher gives no size, auto says how to pass it" {
    make_gz_ranks 4 5000
    for variable in PMIX_RANK PALS_RANKID ALPS_APP_PE PMI_RANK; do
        # The step is the one that started the launcher's daemons.
        assert_exit 2 "--shard .$variable/N" outside_any_job "$variable=3" SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=2 \
            tracemount --index --shard auto src
    done
}

@test "a wrong shard is status 2" {
    make_gz rank-0.log 5000
    for shard in 3/3 0/0 -1/3 1 1/ a/b 1/3x; do
        assert_exit 2 shard tracemount --index --shard "$shard" src
    done
    assert_exit 2 shard outside_any_job tracemount --index --shard auto src
    assert_exit 2 shard outside_any_job PMI_RANK=4 PMI_SIZE=4 tracemount --index --shard auto src
    assert_exit 2 shard tracemount --shard 0/2 src mnt
}

@test "four shards under mpiexec leave an index from which ls -l decodes nothing" {
    make_gz_ranks 22 100000
    on_tasks 4 tracemount --cache-dir common --index --shard auto src
    assert_indexed --cache-dir common
    assert_indexed --cache-dir common
}

@test "so they do for an OTF trace" {
    make_otf 9 500
    on_tasks 4 tracemount --cache-dir common --index --shard auto src
    mount_trace --cache-dir common src
    assert_same_sizes mnt/files plain
    total_size plain/*.events >expected_output
    total_size mnt/ranks/* | diff - expected_output
    assert_status decoded_bytes -le "$(size_of plain/run.0.def)"
}

@test "there may be more shards than files" {
    make_gz_ranks 2 100000
    for shard in {0..4}; do
        tracemount --index --shard "$shard/5" src
    done
    assert_indexed
}

@test "a missing share is made up for, and an old one does not hide a change" {
    make_gz_ranks 6 100000
    tracemount --index --shard 0/3 src
    tracemount --index --shard 2/3 src
    for rank in 0 1 2; do make_gz "rank-000$rank.log" 70000; done
    mount_trace src
    assert_same_tree mnt/files plain
    unmount_trace
    assert_indexed
}

@test "shares are used although device numbers differ between nodes" {
    make_gz_ranks 6 100000
    mv src stored
    mkdir src
    # Each mount covers the one before, as another node's view of one filesystem.
    for shard in 0 1; do
        slowfs 0 stored src 3>&-
        stat -c %d src >>devices
        tracemount --index --shard "$shard/2" src
    done
    slowfs 0 stored src 3>&-
    stat -c %d src >>devices
    assert_equal "$(sort -u devices | wc -l)" 3
    assert_indexed
}

@test "each task under mpiexec has a mount of its own" {
    make_gz_ranks 4 300000
    # No task reads until all four are mounted.
    on_tasks 4 tracemount src -- sh -c 'echo {} >>folders
        until [ "$(wc -l <folders)" = 4 ]; do sleep 0.02; done
        cp "{}/ranks/$PMI_RANK.log" "received-$PMI_RANK"'
    for rank in {0..3}; do
        assert_same "received-$rank" "plain/rank-000$rank.log"
    done
    assert_equal "$(sort -u folders | wc -l)" 4
    assert_exit 1 '' grep -Ff folders /proc/self/mountinfo
}

@test "COMMAND keeps the descriptor through which MPI reaches mpiexec" {
    make_gz rank-0.log 5000
    on_tasks 2 tracemount src -- sh -c 'test -S "/proc/self/fd/$PMI_FD"'
}
