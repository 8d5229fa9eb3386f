#!/usr/bin/env bats
# With an index, --from seeks, and gives the bytes that reading from the start does.
# bats file_tags=no-asan

load helpers/common

# windows SEED COUNT: options for that many thousandths of the run in mnt, each at a random place.
windows() {
    awk -v seed="$1" -v count="$2" -v duration="$(run_value duration)" 'BEGIN {
        for (srand(seed); count--; ) {
            from = rand() * duration
            printf "from=%.9f,to=%.9f\n", from, from + duration / 1000
        }
    }'
}

# assert_windows_seek SOURCE
assert_windows_seek() {
    local window
    tracemount --index "$1"
    mount_trace "$1"
    for window in $(windows 1 4); do
        echo "$window"
        remount_trace --no-cache -o "$window" "$1"
        copy_views "$window"
        assert_number "$(run_value records)" -gt 0
        remount_trace -o "$window" "$1"
        assert_same_views "$window"
    done
}

# bats test_tags=slow
@test "OTF" {
    mkotf src/run 2 8000
    assert_windows_seek src
}

@test "HPCToolkit" {
    mkmtdb src 2 1 100000
    assert_windows_seek src
}

# bats test_tags=slow
@test "CLOG2" {
    mkclog2 src/run.clog2 2 8000
    assert_windows_seek src/run.clog2
}

# bats test_tags=slow
@test "a small window decodes a small part of its rank" {
    mkotf src/run 1 100000
    tracemount --index src
    mount_trace src
    whole=$(size_of mnt/ranks/0.events)
    for window in $(windows 2 3); do
        remount_trace -o "$window" src
        cat mnt/summary/* >/dev/null
        assert_number "$(run_value records)" -gt 1000
        assert_status decoded_bytes -le $((whole / 10))
    done
}
