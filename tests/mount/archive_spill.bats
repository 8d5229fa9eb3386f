#!/usr/bin/env bats
# A mount's first pass over a compressed tar spills the members that would be dear to reach in the order of their names.
# bats file_tags=concurrent

load helpers/common
load helpers/archives

# pack_reversed ARCHIVE MEMBER_SIZE COMPRESSOR...: 48 MiB of src/, with the last name first.
pack_reversed() {
    need_codec lz4
    mkdata text 1 $((48 * MIB)) | split -a 3 -b "$2" - src/part-
    (cd src && printf '%s\n' * | tac | tar -cT -) | "${@:3}" >"$1"
    mkdir spill
}

count_spill_files() {
    find "/proc/$(status_of pid)/fd" -lname '*/spill/*' | wc -l
}

# assert_read_in_one_pass ARCHIVE
assert_read_in_one_pass() {
    local threads
    for threads in 2 16; do
        mount_trace --no-cache --memory 32M --threads "$threads" --spill-dir spill "$1"
        assert_same_tree mnt/files src
        assert_status decoded_bytes -lt $((48 * MIB * 5 / 4))
        assert_memory_within 32 512
        unmount_trace
    done
}

@test "a .tar.zst that is out of name order is decoded once" {
    need_codec zstd
    pack_reversed run.tar.zst "$MIB" zstd -1
    assert_read_in_one_pass run.tar.zst
}

@test "a .tar.gz of small files that is out of name order is decoded once" {
    pack_reversed run.tar.gz 100000 gzip -1
    assert_read_in_one_pass run.tar.gz
}

@test "nothing is spilled of large gzip members, of an archive that fits in memory, or with one thread" {
    need_codec zstd
    pack_reversed run.tar.gz $((12 * MIB)) gzip -1
    gzip -dc run.tar.gz | zstd -1 >run.tar.zst
    mount_trace --no-cache --memory 16M --threads 2 --spill-dir spill run.tar.gz
    assert_equal "$(count_spill_files)" 0
    remount_trace --no-cache --memory 128M --threads 2 --spill-dir spill run.tar.zst
    assert_equal "$(count_spill_files)" 0
    remount_trace --no-cache --memory 16M --threads 1 --spill-dir spill run.tar.zst
    assert_equal "$(count_spill_files)" 0
    remount_trace --no-cache --memory 16M --threads 2 --spill-dir spill run.tar.zst
    assert_equal "$(count_spill_files)" 1
}

@test "with a full spill disk, a .tar.zst is decoded from its start about once for each member" {
    need_codec zstd
    pack_reversed run.tar.zst $((8 * MIB)) zstd -1
    rmdir spill
    mount_tiny_disk
    mount_trace --no-cache --memory 16M --threads 2 --spill-dir spill run.tar.zst
    assert_same_tree mnt/files src
    assert_no_damage
    assert_status decoded_bytes -lt $((48 * MIB * 7))
    unmount_trace
}
