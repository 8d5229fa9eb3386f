#!/usr/bin/env bats
# A request that waits for a huge file holds up nothing else.
# bats file_tags=concurrent,no-asan

load helpers/common

# More waiting callers than libfuse has threads.
mount_and_wait_for_huge_file() {
    make_endless_gz rank-0.log
    make_gz rank-1.log 300000
    mount_trace "$@" src
    for _ in {1..16}; do
        in_background stat mnt/files/rank-0.log
    done
    eventually status_is decoded_bytes -gt $((64 * MIB))
}

assert_others_are_served() {
    timeout 20 cmp mnt/files/rank-1.log plain/rank-1.log
    timeout 20 cmp mnt/ranks/1.log plain/rank-1.log
    assert_names mnt/files rank-0.log rank-1.log
    kill -0 "${BACKGROUND[@]}"
}

# bats test_tags=slow
@test "other files are served meanwhile" {
    mount_and_wait_for_huge_file
    assert_others_are_served
}

# bats test_tags=slow
@test "other files are served meanwhile by one thread with one descriptor" {
    mount_and_wait_for_huge_file --threads 1 --max-open 1 --memory 16M
    assert_others_are_served
}

# bats test_tags=slow
@test "other files are served meanwhile by sixteen threads" {
    mount_and_wait_for_huge_file --threads 16
    assert_others_are_served
}

@test "Ctrl-C ends the wait, and is not taken for damage" {
    mount_and_wait_for_huge_file
    kill -INT "${BACKGROUND[@]}"
    wait_for_background 130
    eventually has_stopped_decoding
    assert_status decoded_bytes -lt $((32768 * MIB))
    assert_no_damage
    assert_same mnt/files/rank-1.log plain/rank-1.log
}

# bats test_tags=slow
@test "a signal that the caller handles fails no call, and a later SIGKILL still ends it" {
    make_endless_gz rank-0.log
    mount_trace src
    # shellcheck disable=SC2016 # the variables are Perl's
    in_background perl -e '$SIG{USR1} = sub {}; stat "mnt/files/rank-0.log"'
    eventually status_is decoded_bytes -gt $((64 * MIB))
    kill -USR1 "${BACKGROUND[@]}"
    sleep 0.5
    if has_ended "${BACKGROUND[0]}"; then fail 'the stat was interrupted'; fi
    kill -KILL "${BACKGROUND[@]}"
    wait_for_background 137
}

@test "listing names waits for no size" {
    make_endless_gz rank-0.log
    mount_trace src
    assert_matches "$(timeout 20 ls -f mnt/files)" rank-0.log
    assert_equal "$(timeout 20 find mnt/files mnt/ranks -type f | xargs)" "mnt/files/rank-0.log mnt/ranks/0.log"
    assert_rank_table '0.log|0|0||rank-0.log.gz'
    eventually has_stopped_decoding
    assert_status decoded_bytes -lt $((64 * MIB))
}

@test "SIGTERM ends the daemon and releases those who wait" {
    mount_and_wait_for_huge_file
    pid=$(status_of pid)
    kill -TERM "$pid"
    eventually has_ended "$pid"
    wait_for_background 1
    assert_unmounted mnt
}
