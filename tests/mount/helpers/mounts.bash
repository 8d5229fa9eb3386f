# Mounting, unmounting and asking the daemon.

# run_client COMMAND...: with no leak check, which doubles the time of a sanitized --status or -u.
# The tests of those options call them directly.
run_client() {
    ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0 "$@"
}

# mount_at MOUNTPOINT ARGUMENT...: LAUNCHER may name a command to start tracemount through.
mount_at() {
    # Bats waits for whoever holds descriptor 3.
    ${LAUNCHER:+"$LAUNCHER"} tracemount "${@:2}" "$1" 3>&-
    status_of pid "$1" >>"$WORK/daemons"
}

# mount_trace ARGUMENT...: at mnt.
mount_trace() {
    mount_at mnt "$@"
}

# mount_in_foreground ARGUMENT...: at mnt, with messages going to the file log. Its process id is in $!.
mount_in_foreground() {
    ${LAUNCHER:+"$LAUNCHER"} tracemount -f "$@" mnt 2>log 3>&- &
    echo $! >>"$WORK/daemons"
    eventually is_mounted mnt
}

unmount_trace() {
    run_client tracemount -u mnt
}

remount_trace() {
    unmount_trace
    mount_trace "$@"
}

# Reads the mount table alone, so it works whatever state the daemon is in.
mounts_of_this_test() {
    findmnt --list --noheadings --output TARGET | awk -v work="$WORK/" 'index($0, work) == 1' | tac
}

is_mounted() {
    grep -qxF "$WORK/$1" <<<"$(mounts_of_this_test)"
}

assert_unmounted() {
    if is_mounted "$1"; then fail "$1 is mounted"; fi
}

# Fails if a daemon has died or will not go, but leaves nothing behind even then.
unmount_all() {
    local result=0 target pid
    mounts_of_this_test >"$BATS_TEST_TMPDIR/mount_points" || result=1
    while read -r target; do
        case $(findmnt --noheadings --output FSTYPE --mountpoint "$target") in
        fuse.tracemount)
            run_client timeout 30 tracemount -u "$target" && continue
            result=1
            fusermount3 -uz "$target"
            ;;
        fuse*) fusermount3 -uz "$target" ;;
        *) umount "$target" ;;
        esac
    done <"$BATS_TEST_TMPDIR/mount_points"
    [[ -f $WORK/daemons ]] || return "$result"
    while read -r pid; do
        if belongs_to_this_test "$pid"; then
            echo "daemon $pid outlived its mount"
            kill -KILL "$pid"
            result=1
        fi
    done <"$WORK/daemons"
    return "$result"
}

# status_of KEY [MOUNTPOINT]: one line for each time that --status has KEY.
status_of() {
    local report
    report=$(run_client tracemount --status "${2:-mnt}") || (($? == 3)) || return
    sed -n "s/^$1: //p" <<<"$report"
}

# status_is KEY -eq|-gt|... NUMBER
status_is() {
    test "$(status_of "$1")" "$2" "$3"
}

# assert_status KEY -eq|-le|... NUMBER
assert_status() {
    status_is "$@" || fail "$1 is $(status_of "$1"), expected $2 $3"
}

has_stopped_decoding() {
    local before
    before=$(status_of decoded_bytes)
    sleep 0.2
    status_is decoded_bytes -eq "$before"
}

assert_no_damage() {
    local damaged
    damaged=$(status_of damaged)
    assert_equal "$damaged" ""
}

# assert_indexed [ARGUMENT...]: a fresh mount of src knows every size without decoding a byte.
assert_indexed() {
    mount_trace "$@" src
    assert_same_sizes mnt/files plain
    assert_status decoded_bytes -eq 0
    unmount_trace
}

# assert_memory_within MEBIBYTES FILES: the daemon has never held more than --memory and its allowance.
assert_memory_within() {
    assert_status memory_bytes_peak -le $(($1 << 20))
    [[ -z ${TRACEMOUNT_SANITIZE:-} ]] || return 0
    assert_process_memory VmHWM -le $(((($1 + 64) << 20) + 400 * $2))
}

# assert_process_memory VmHWM|VmRSS -le|-gt|... BYTES: of the daemon.
assert_process_memory() {
    local kib
    kib=$(awk -v key="$1:" '$1 == key { print $2 }' "/proc/$(status_of pid)/status")
    assert_number $((kib << 10)) "$2" "$3"
}

mount_tiny_disk() {
    need_root
    mkdir spill
    mount -t tmpfs -o size=256k tmpfs spill || skip "cannot mount a tmpfs here"
}
