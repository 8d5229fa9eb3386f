#!/usr/bin/env bats
# OTF's unfinished zlib streams, and finished ones.
# bats file_tags=inflater

load helpers/common

@test "segments of 10 KiB, as older libraries and otfcompress write" {
    for size in 1 10240 10241 $((3 * MIB)); do
        make_z "$size" "$size" otf 10240 4
    done
    make_text real $((2 * MIB))
    cp plain/real src
    otfcompress src/real
    assert_decodes
}

@test "segments of about 1 MiB, as newer libraries write" {
    make_z a $((5 * MIB)) otf 1048563 4
    assert_decodes
}

@test "segments of no bytes, of a few, and of the whole file" {
    make_z doubled $((2 * MIB)) doubled 10240
    make_z tiny 50000 otf 7
    make_z whole $((5 * MIB)) otf $((5 * MIB))
    assert_decodes
}

@test "every level's header" {
    for level in 0 1 4 6 9; do
        make_z "$level" 100000 otf 10240 "$level"
    done
    assert_decodes
}

@test "both forms of a stream with no content" {
    touch src/none.z plain/none plain/marker
    printf '\x78\x5e\0\0\0\xff\xff' >src/marker.z
    assert_decodes
}

@test "a finished stream" {
    make_z segmented $((3 * MIB)) finished 10240
    make_z whole $((3 * MIB)) finished $((3 * MIB))
    printf 'no newline' | tee plain/binary | mkz finished 100 >src/binary.z
    assert_decodes
}
