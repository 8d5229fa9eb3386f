#!/usr/bin/env bats
# A source file that changes under a mount gives its old bytes or EIO.
# bats file_tags=no-asan

load helpers/common

# Mounts src, uses NAME, and then makes the daemon drop NAME's descriptor and most of its bytes.
mount_and_move_on() {
    make_plain other 100
    mount_trace --max-open 1 --memory 16M src
    cmp -n 4096 "mnt/files/$1" "plain/$1"
    cmp mnt/files/other plain/other
}

assert_old_bytes_or_eio() {
    if cat "mnt/files/$1" >received 2>message; then
        cmp received "plain/$1"
    else
        assert_matches "$(<message)" 'Input/output error'
        assert_prefix received "plain/$1"
    fi
}

# bats test_tags=slow
@test "a compressed file replaced by another" {
    make_gz a $((20 * MIB))
    mkdata text 2 $((20 * MIB)) | gzip -1 >new
    mount_and_move_on a
    mv new src/a.gz
    assert_old_bytes_or_eio a
}

@test "a compressed file changed in place, with its size and mtime kept" {
    make_z a $((20 * MIB)) otf 10240 0
    mkdata text 2 $((20 * MIB)) | mkz otf 10240 0 >new
    touch -r src/a.z new
    mount_and_move_on a
    cp --preserve=timestamps new src/a.z
    assert_old_bytes_or_eio a
}

@test "a plain file changed in place while the daemon has it open" {
    make_plain a $((8 * MIB))
    mount_trace src
    cmp -n 4096 mnt/files/a plain/a
    mkdata text 2 $((8 * MIB)) | dd of=src/a conv=notrunc status=none bs=1M
    assert_old_bytes_or_eio a
}

@test "a plain file cut short" {
    make_plain a $((8 * MIB))
    mount_and_move_on a
    truncate -s "$MIB" src/a
    assert_old_bytes_or_eio a
}

@test "a file removed" {
    make_z a $((20 * MIB)) otf 10240 0
    mount_and_move_on a
    rm src/a.z
    assert_old_bytes_or_eio a
}

@test "a source folder that is renamed goes on being served" {
    make_gz_ranks 4 100000
    mount_trace --max-open 1 src
    mv src moved
    assert_same_tree mnt/files plain
}

@test "a file written over with more than it held" {
    make_plain a $((8 * MIB))
    mount_and_move_on a
    mkdata text 2 $((9 * MIB)) >src/a
    assert_old_bytes_or_eio a
    assert_equal "$(status_of changed)" "a: rewritten"
}

@test "a write in the middle of a file that has grown, even if it then grows again" {
    make_plain a $((8 * MIB))
    mount_and_move_on a
    echo more >>src/a
    touch -d '2 minutes ago' src/a
    assert_matches "$(status_of changed)" 'has grown'
    flip_byte src/a $((6 * MIB))
    touch -d '1 minute ago' src/a
    assert_equal "$(status_of changed)" "a: rewritten"
    echo more >>src/a
    assert_old_bytes_or_eio a
}

@test "a change at either end, behind a new mode and the old mtime" {
    for offset in 4000 -1; do
        make_plain a $((8 * MIB))
        touch -r src/a before
        mount_trace src
        assert_same_sizes mnt/files plain
        flip_byte src/a "$offset"
        touch -r before src/a
        chmod +x src/a
        assert_old_bytes_or_eio a
        assert_equal "$(status_of changed)" "a: rewritten"
        unmount_trace
    done
}

@test "--status lists more changed files than fit in one answer, each on one line" {
    long=$(printf 'x%.0s' {1..200})
    for name in "$long"{100..299} $'two\nlines' same; do echo old >"src/$name"; done
    mount_trace src
    cat mnt/files/* >/dev/null
    rm src/x* src/two*
    assert_equal "$(status_of changed | sort -u | grep -c ': removed$')" 201
    assert_equal "$(status_of changed | wc -l)" 201
    assert_matches "$(status_of changed)" 'two\\[^ ]+lines: removed'
}
