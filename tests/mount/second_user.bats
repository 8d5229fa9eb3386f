#!/usr/bin/env bats
# Another user gets nothing from a mount, the cache or the spill.
# bats file_tags=no-asan

load helpers/common

as_other() {
    setpriv --reuid "$NOBODY" --regid "$NOBODY" --clear-groups "$@"
}

# Nothing around the mount, the cache or the spill keeps the other user out.
open_the_way() {
    need_root
    umask 000
    chmod 777 "$WORK"
    make_gz rank-0.log 300000
    as_other cmp "$WORK/plain/rank-0.log" plain/rank-0.log || skip "another user cannot reach $WORK"
}

# After its owner has read it, so that the kernel has it all cached.
assert_mount_is_closed() {
    assert_same mnt/ranks/0.log plain/rank-0.log
    for path in files/rank-0.log ranks/0.log summary/ranks.tsv; do
        assert_exit 1 'Permission denied' as_other cat "mnt/$path"
    done
    assert_exit 2 'Permission denied' as_other ls mnt
    install_for_user
    assert_exit 1 'Permission denied' as_other bin/tracemount --status mnt
}

@test "a mount" {
    open_the_way
    mount_trace src
    assert_mount_is_closed
}

@test "a mount with allow_other alone, or umask alone" {
    open_the_way
    mount_trace -o allow_other src
    assert_mount_is_closed
    remount_trace -o umask=022 src
    assert_mount_is_closed
}

@test "both together share it" {
    open_the_way
    mount_trace -o allow_other,umask=022 src
    as_other cmp mnt/ranks/0.log plain/rank-0.log
}

@test "the cache, even in a folder that is open to all" {
    open_the_way
    mkdir shared
    tracemount --index src
    tracemount --cache-dir shared --index src
    for index in "$CACHE"/*.index shared/*.index; do
        assert_exit 1 'Permission denied' as_other cat "$index"
    done
}

# bats test_tags=slow
@test "the spill, which has no name" {
    open_the_way
    mkclog2 run.clog2 16 40000
    gzip -1 run.clog2
    mkdir spill
    mount_trace --memory 16M --spill-dir spill -o allow_other run.clog2.gz
    cat mnt/ranks/* >/dev/null
    descriptor=$(find "/proc/$(status_of pid)/fd" -lname "$WORK/spill/*")
    assert_number "$(size_of "$descriptor")" -gt 0
    assert_equal "$(stat -L -c '%a %h' "$descriptor")" "600 0"
    assert_exit 1 'Permission denied' as_other cat "$descriptor"
    as_other ls -A spill | assert_lines
}
