# Commands in the background, and launchers that run a command under some restriction.

BACKGROUND=()

# in_background COMMAND...: its process id is in $!. It gets Ctrl-C, which a shell's background jobs ignore.
in_background() {
    env --default-signal=INT "$@" 3>&- &
    BACKGROUND+=("$!")
}

# wait_for_background [STATUS]: all that in_background started must end with STATUS, or 0.
wait_for_background() {
    local pid actual
    for pid in "${BACKGROUND[@]}"; do
        actual=0
        wait "$pid" || actual=$?
        assert_equal "$actual" "${1:-0}"
    done
    BACKGROUND=()
}

stop_background() {
    local pid
    for pid in "${BACKGROUND[@]}"; do
        if belongs_to_this_test "$pid"; then
            kill -KILL "$pid"
            eventually has_ended "$pid"
        fi
    done
}

# Process ids are reused, so the environment tells whether one is still ours. A zombie has none.
belongs_to_this_test() {
    grep -qszxF "XDG_CACHE_HOME=$WORK/cache" "/proc/$1/environ"
}

has_ended() {
    ! belongs_to_this_test "$1"
}

# has_read PID BYTES
has_read() {
    (($(awk '/^rchar/ { print $2 }' "/proc/$1/io") > $2))
}

# Root can read and write anything unless it gives that up.
obeying_permissions() {
    if ((EUID == 0)); then
        setpriv --inh-caps=-all --bounding-set=-dac_override,-dac_read_search "$@"
    else
        "$@"
    fi
}

with_32_descriptors() {
    prlimit --nofile=32 "$@"
}

# traced STRACE_ARGUMENT...: system calls go to the file calls.
traced() {
    # LeakSanitizer needs ptrace for itself.
    ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0 strace -f -qq -o calls "$@"
}

need_strace() {
    strace -o /dev/null true || skip "strace cannot trace here"
}
