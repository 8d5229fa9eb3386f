# Loaded by every mount test. Each case runs in an empty folder of its own, where by convention
#   src/    is the trace,    plain/  is what it should look like,
#   mnt/    is the mount,    $CACHE  holds the indexes.
# To run one file by hand: TRACEMOUNT_BUILD=$PWD/build-isal bats tests/mount/gzip.bats

load helpers/checks
load helpers/codecs
load helpers/containers
load helpers/decoding
load helpers/launchers
load helpers/mounts
load helpers/processes
load helpers/traces
load helpers/users
load helpers/views
load helpers/written

# Bats records the call stack before every command, which costs more CPU time than most of the commands.
# Recording it on failure gives the same report, except after a timeout: rerun with `bats --trace` to locate that.
record_stack_only_on_failure() {
    ((${BATS_TRACE_LEVEL:-0} == 0)) || return 0
    trap - DEBUG
    trap 'bats_debug_trap "$BASH_SOURCE"; BATS_DEBUG_LAST_STACK_TRACE_IS_VALID=1' ERR
}

setup() {
    record_stack_only_on_failure
    set -o pipefail
    PATH="${TRACEMOUNT_BUILD:?name the build directory}:$TRACEMOUNT_BUILD/tests/tools:$PATH"
    WORK=$(realpath "$(mktemp -d)")
    export LC_ALL=C XDG_CACHE_HOME=$WORK/cache CACHE=$WORK/cache/tracemount
    # A daemon has no standard error, so sanitizers report to files. GCC's UBSan ignores log_path beside ASan:
    # it aborts instead, and ASan logs where.
    export ASAN_OPTIONS="log_path=$WORK/sanitizer:handle_abort=1"
    export UBSAN_OPTIONS="log_path=$WORK/sanitizer:halt_on_error=1:abort_on_error=1:print_stacktrace=1"
    export TSAN_OPTIONS="log_path=$WORK/sanitizer"
    cd "$WORK" && mkdir src plain
}

teardown() {
    local result=0
    cd / || return
    stop_background
    unmount_all || result=1
    if compgen -G "$WORK/sanitizer.*"; then
        cat "$WORK"/sanitizer.*
        result=1
    fi
    chmod -R u+rwX "$WORK"
    rm -rf --one-file-system "$WORK"
    return "$result"
}

# Most tests find their samples by a glob, which would not notice a missing one. samples.txt lists them all.
need_samples() {
    [[ -n ${TRACEMOUNT_SAMPLES:-} ]] || skip "TRACEMOUNT_SAMPLES is not set"
    env -C "$TRACEMOUNT_SAMPLES" xargs ls -dL <"$BATS_TEST_DIRNAME/helpers/samples.txt" >/dev/null ||
        fail "TRACEMOUNT_SAMPLES=$TRACEMOUNT_SAMPLES lacks a sample that helpers/samples.txt lists"
}

need_root() {
    ((EUID == 0)) || skip "needs root"
}
