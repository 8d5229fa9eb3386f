#!/usr/bin/env bats
# Several threads on one file, and several readers at once.
# bats file_tags=concurrent,inflater

load helpers/common

# assert_decodes_in_parts [ARGUMENT...]: and threads did share the first pass, given more than one CPU.
assert_decodes_in_parts() {
    mount_trace --no-cache --threads 16 "$@" src
    assert_same_tree mnt/files plain
    (($(nproc) == 1)) || assert_status decoded_in_parts_bytes -gt "$MIB"
    unmount_trace
    assert_decodes --threads 4 "$@"
}

# assert_decodes_without_parts: the file has markers, but cannot be divided at them.
assert_decodes_without_parts() {
    assert_decodes --threads 4
    rm -r "$CACHE"
    assert_decodes --threads 16
}

# bats test_tags=slow
@test "a big .z in segments of 10 KiB" {
    make_z a $((24 * MIB)) otf 10240
    assert_decodes_in_parts
}

# bats test_tags=slow
@test "a big .z in segments of 1 MiB, larger than memory" {
    make_z a $((24 * MIB)) otf 1048563
    assert_decodes_in_parts --memory 16M
}

# bats test_tags=slow
@test "false markers, each followed by a segment that would decode" {
    { mkdata text 1 $((24 * MIB)) | mkz otf 10240 && echo; } >plain/a
    mkz otf 1048563 0 <plain/a >src/a.z
    assert_decodes_without_parts
}

# bats test_tags=slow
@test "markers that keep the history" {
    make_z a $((24 * MIB)) sync 10240
    assert_decodes_without_parts
}

# bats test_tags=slow
@test "a big finished zlib stream with markers" {
    make_z a $((24 * MIB)) finished 10240
    assert_decodes_without_parts
}

# bats test_tags=slow
@test "a big BGZF file" {
    make_bgzf a $((24 * MIB))
    assert_decodes_in_parts
}

@test "BGZF that stores another BGZF file, then goes on as ordinary gzip" {
    mkdata text 1 $((24 * MIB)) | bgzip -l 1 >plain/a
    bgzip -l 0 <plain/a >src/a.gz
    mkdata text 2 $((2 * MIB)) | tee -a plain/a | gzip -1 >>src/a.gz
    assert_decodes_in_parts
}

# bats test_tags=slow
@test "eight readers on one file" {
    make_gz a $((24 * MIB))
    for threads in 4 16; do
        mount_trace --no-cache --threads "$threads" --memory 16M src
        for seed in 1 2 3 4; do
            in_background cmprandom mnt/files/a plain/a "$seed" 20
            in_background cmp -i $((seed * 4 * MIB)) mnt/files/a plain/a
        done
        wait_for_background
        unmount_trace
    done
}

@test "eight readers on eight files" {
    make_gz_ranks 8 $((3 * MIB))
    for threads in 4 16; do
        mount_trace --no-cache --threads "$threads" --memory 16M src
        for file in plain/*; do
            in_background cmp "mnt/files/${file#plain/}" "$file"
        done
        wait_for_background
        unmount_trace
    done
}
