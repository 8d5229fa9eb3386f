#!/usr/bin/env bats
# Each way to change a source file, whether the daemon has its descriptor open or has given that up.

load helpers/common

# Each takes the file and another of the same size.
deleted() { rm "$1"; }
renamed_over() { cp -p "$2" next && mv next "$1"; }
truncated() { truncate -s "$MIB" "$1"; }
appended_to() { cat "$2" >>"$1"; }
rewritten() { dd if="$2" of="$1" conv=notrunc bs=1M status=none; }

has_descriptor() {
    [[ -n $(find "/proc/$(status_of pid)/fd" -lname "$WORK/src/$1") ]]
}

# assert_never_mixed STORED_NAME open|suspended: old and new are its two versions, and plain/a is what old holds.
assert_never_mixed() {
    local change
    local -A said=([deleted]=removed [renamed_over]=replaced [truncated]=rewritten [appended_to]='has grown'
        [rewritten]=rewritten)
    make_plain other 100
    for change in deleted renamed_over truncated appended_to rewritten; do
        echo "$change"
        cp old "src/$1"
        mount_trace --no-cache --max-open 1 --memory 16M src
        cmp -n 4096 mnt/files/a plain/a
        if [[ $2 == suspended ]]; then eventually displace "$1"; else eventually hold "$1"; fi
        "$change" "src/$1" new
        assert_matches "$(status_of changed)" "^$1: ${said[$change]}"
        if cat mnt/files/a >received 2>message; then
            cmp received plain/a
        else
            [[ $change != appended_to ]]
            assert_matches "$(<message)" 'Input/output error'
            assert_prefix received plain/a
        fi
        size_of plain/a >expected_output
        size_of mnt/files/a | diff - expected_output
        cmp mnt/files/other plain/other
        assert_no_damage
        unmount_trace
    done
}

# Prefetching the other file can take the only descriptor, which a read of uncached bytes brings back.
hold() {
    has_descriptor "$1" && return
    dd if=mnt/files/a of=/dev/null iflag=direct bs=4096 skip=$((RANDOM % 5000)) count=1 status=none
    has_descriptor "$1"
}

displace() {
    dd if=mnt/files/other iflag=direct bs=4096 status=none | cmp - plain/other && ! has_descriptor "$1"
}

make_plain_versions() {
    make_text a $((20 * MIB))
    cp plain/a old
    mkdata text 2 $((20 * MIB)) >new
}

# Stored segments have no checksum and lie at the same offsets, so nothing but the daemon's care keeps them apart.
make_compressed_versions() {
    make_text a $((20 * MIB))
    mkz otf 10240 0 <plain/a >old
    mkdata text 2 $((20 * MIB)) | mkz otf 10240 0 >new
}

# bats test_tags=slow
@test "a plain file, open" {
    make_plain_versions
    assert_never_mixed a open
}

@test "a plain file, suspended" {
    make_plain_versions
    assert_never_mixed a suspended
}

# bats test_tags=slow
@test "a compressed file, open" {
    make_compressed_versions
    assert_never_mixed a.z open
}

# bats test_tags=slow
@test "a compressed file, suspended" {
    make_compressed_versions
    assert_never_mixed a.z suspended
}
