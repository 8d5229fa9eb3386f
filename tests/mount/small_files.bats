#!/usr/bin/env bats
# A small file's bytes are stored as it is opened.
# bats file_tags=concurrent,no-asan

load helpers/common

# 300 ranks, and after them the files x-SIZE, with sizes around those of a page and of the largest stored file.
make_small_files() {
    make_gz_ranks 300 5000
    for size in 0 1 4095 4096 4097 65535 65536 65537; do
        make_gz "x-$size" "$size"
    done
}

requests() {
    grep -c "opcode: $1 " log || true
}

@test "a small file takes no read request" {
    make_gz_ranks 500 5000
    make_gz x-large 100000
    mount_in_foreground -d src
    cat plain/rank-* >expected_output
    cat mnt/files/rank-* | cmp - expected_output
    assert_equal "$(requests OPEN)" 500
    assert_equal "$(requests READ)" 0
    # A larger one does, which shows that the log would have had them.
    cmp mnt/files/x-large plain/x-large
    assert_number "$(requests READ)" -gt 0
}

# A store waits for any page that a read has locked, so the two must never meet.
@test "pages are stored only until a file is opened" {
    make_gz small 5000
    mount_in_foreground -d src
    exec {held}<mnt/files/small
    for _ in {1..8}; do
        in_background cmp mnt/files/small plain/small
    done
    wait_for_background
    exec {held}<&-
    assert_equal "$(requests OPEN)" 9
    assert_equal "$(grep -c '^NOTIFY: code=4 ' log)" 1
}

# bats test_tags=slow
@test "every way of reading gets the exact bytes" {
    make_small_files
    for way in read sendfile seek_end mmap; do
        mount_trace --no-cache src
        ls -f mnt/files >/dev/null
        for file in plain/x-[1-9]*; do
            arguments=("$way" "mnt/files/${file#plain/}")
            [[ $way != mmap ]] || arguments+=("$(size_of "$file")")
            readvia "${arguments[@]}" | cmp - "$file"
        done
        assert_same_tree mnt/files plain
        unmount_trace
    done
}

# bats test_tags=slow
@test "readers that race with listings and with each other get the exact bytes" {
    make_small_files
    cat plain/rank-* >expected
    for threads in 1 2 4 16 16; do
        mount_trace --no-cache --threads "$threads" src
        for _ in 1 2; do
            in_background sh -c 'cat mnt/files/rank-* | cmp - expected'
            in_background sh -c 'cat mnt/ranks/[0-9]* | cmp - expected'
            in_background sh -c 'ls -f mnt/files mnt/ranks >/dev/null'
        done
        wait_for_background
        assert_same_sizes mnt/files plain
        unmount_trace
    done
}

@test "a cut file among them still ends in EIO" {
    make_gz_ranks 300 5000
    truncate -s -100 src/rank-0010.log.gz
    mount_trace src
    assert_exit 1 'rank-0010.log: Input/output error' cat mnt/files/*
    assert_damaged rank-0010.log
}

@test "with an index, ls -l decodes nothing" {
    make_small_files
    tracemount --index src
    assert_indexed
}
