#!/usr/bin/env bats
# No way of reading sees a provisional size, even as the first use of a file.
# bats file_tags=inflater

load helpers/common

# Each file is reached by one path only, so that nothing else has asked for its size.
assert_first_use_is_whole() {
    local size=$((3 * MIB + 17))
    make_gz rank-0.log "$size"
    make_z rank-1.log "$size"
    mount_trace --no-cache src
    readvia "$1" mnt/files/rank-0.log "$size" >received
    cmp received plain/rank-0.log
    # A listing hands the kernel entries too.
    remount_trace --no-cache src
    assert_names mnt/ranks 0.log 1.log
    readvia "$1" mnt/ranks/1.log "$size" >received
    cmp received plain/rank-1.log
}

@test "read" {
    assert_first_use_is_whole read
}

@test "a shared mmap" {
    assert_first_use_is_whole mmap
}

@test "sendfile" {
    assert_first_use_is_whole sendfile
}

@test "copy_file_range" {
    assert_first_use_is_whole copy_file_range
}

@test "SEEK_END" {
    assert_first_use_is_whole seek_end
}

@test "stat, by many callers at once" {
    make_gz a $((8 * MIB))
    mount_trace src
    for _ in {1..16}; do
        in_background stat -c %s mnt/files/a >>sizes
    done
    wait_for_background
    assert_equal "$(sort -u sizes)" $((8 * MIB))
}
