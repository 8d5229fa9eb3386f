#!/usr/bin/env bats
# The daemon busy-polls for the next request only briefly, and then sleeps with no timer.

load helpers/common

# The daemon's CPU time in clock ticks, and how often its threads have been descheduled.
get_cpu_counters() {
    awk '{ print $14 + $15 }' "/proc/$DAEMON/stat"
    awk '/ctxt_switches/ { total += $2 } END { print total }' "/proc/$DAEMON"/task/*/status
}

# is_asleep_for SECONDS
is_asleep_for() {
    local before after
    before=$(get_cpu_counters)
    sleep "$1"
    after=$(get_cpu_counters)
    [[ $before == "$after" ]]
}

wait_until_asleep() {
    [[ ${TRACEMOUNT_SANITIZE:-} != *thread* ]] || skip "ThreadSanitizer has a thread that wakes periodically"
    eventually is_asleep_for 0.5
}

# count_yields LAUNCHER...: sets YIELD_COUNT to how often the daemon busy-polls while src/ is read.
count_yields() {
    # The reader pauses, or on a busy machine its next request would always be waiting already.
    # shellcheck disable=SC2016 # The reader's own shell expands these.
    local reader='for file in plain/*; do cmp "$file" "$TRACEMOUNT_DIR/files/${file#plain/}" || exit; sleep 0.01; done'
    traced --seccomp-bpf -e trace=sched_yield "$@" tracemount --no-cache --threads 2 "$WORK/src" -- sh -c "$reader" 3>&-
    YIELD_COUNT=$(grep -c sched_yield calls || true)
}

@test "an idle mount uses no CPU, before and after it is read" {
    make_gz_ranks 300 5000
    mount_trace --threads 16 src
    DAEMON=$(status_of pid)
    wait_until_asleep
    assert_status indexed_files -eq 300
    assert_same_tree mnt/files plain
    wait_until_asleep
    is_asleep_for 2 || fail "the idle daemon ran: its counters are now $(get_cpu_counters)"
}

@test "Ctrl-C ends a reader whose request woke an idle daemon" {
    make_gz a 5000
    mkdir faults net
    SLOWFS_FAULTS=$WORK/faults slowfs 0 src net 3>&-
    make_text b 200000
    cp plain/b src
    mount_trace net
    DAEMON=$(status_of pid)
    wait_until_asleep
    echo "hang 1000000000 0" >faults/b.read
    in_background dd if=mnt/files/b of=/dev/null iflag=direct bs=4096 skip=20
    eventually test -s faults/b.struck
    kill -INT "${BACKGROUND[@]}"
    wait_for_background 130
    rm faults/b.read
}

@test "the daemon busy-polls, unless it has a single CPU" {
    need_strace
    [[ -z ${TRACEMOUNT_SANITIZE:-} ]] || skip "sanitizers yield too"
    (($(nproc) > 1)) || skip "needs two CPUs"
    make_gz_ranks 50 5000
    count_yields env
    assert_number "$YIELD_COUNT" -gt 0
    count_yields taskset -c "$(awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status)"
    assert_equal "$YIELD_COUNT" 0
}

@test "the daemon does not busy-poll while decoding has every CPU" {
    need_strace
    [[ -z ${TRACEMOUNT_SANITIZE:-} ]] || skip "sanitizers yield too"
    need_codec bzip2
    # 256 MiB in a slow codec, so that the size pass outlasts the requests.
    mkdata text 1 "$MIB" | bzip2 >member.bz2
    python3 -c 'import sys; sys.stdout.buffer.write(open("member.bz2", "rb").read() * 256)' >src/long.bz2
    cat >reader <<'SCRIPT'
cd "$TRACEMOUNT_DIR/files"
stat long &
until tracemount --status .. | grep -Eq '^decoded_bytes: [0-9]{6}'; do sleep 0.01; done
before=$(wc -l <"$OLDPWD/calls")
for index in $(seq 50); do
    test -e "missing-$index"
    sleep 0.01
done
echo $(($(wc -l <"$OLDPWD/calls") - before)) >"$OLDPWD/yield_count"
kill $!
SCRIPT
    traced --seccomp-bpf -e trace=sched_yield -e signal=none \
        tracemount --no-cache --threads 1 "$WORK/src" -- sh reader 3>&-
    # While it stores its output the decoder holds no CPU, so a few of the 50 requests may be polled for.
    assert_number "$(<yield_count)" -lt 25
}
