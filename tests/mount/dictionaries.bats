#!/usr/bin/env bats
# A file that needs a dictionary is sound, so it is unsupported and not damaged.

load helpers/common

assert_unsupported() {
    assert_exit 1 "$1.*needs a dictionary" tracemount --cat src "files/$1"
    mount_trace src
    assert_never_clean "mnt/files/$1"
    assert_no_damage
}

@test "zstd, small or large enough that its stated size would be used" {
    need_codec zstd
    make_text large $((2 * MIB))
    head -c 2000 plain/large >plain/small
    zstd -q --train -B2048 --maxdict=4096 plain/large -o dictionary
    for name in small large; do
        zstd -q -D dictionary "plain/$name" -o "src/$name.zst"
    done
    assert_unsupported small
    unmount_trace
    assert_unsupported large
}

@test "lz4 -D, which does not name its dictionary" {
    need_codec lz4
    make_text a 200000
    tail -c 30000 plain/a >dictionary
    lz4 -q -D dictionary --content-size plain/a src/a.lz4
    assert_unsupported a
}

@test "lz4 that names its dictionary" {
    need_codec lz4
    # Dictionary 1, and a block that copies four bytes from it.
    printf '\x04\x22\x4d\x18\x61\x40\x01\0\0\0\xd0\x10\0\0\0\0\x04\0\xc0hello, world\0\0\0\0' >src/a.lz4
    assert_unsupported a
}

@test "zlib with a preset dictionary" {
    # "hello hello\n", with the dictionary "hello".
    printf '\x78\xbb\x06\x2c\x02\x15\xcb\x00\x11\x0a\x60\x92\x0b\x00\x1d\xe4\x04\x53' >src/a.z
    assert_unsupported a
}
