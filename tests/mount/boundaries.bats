#!/usr/bin/env bats
# Lengths and endings at which other mounters have gone wrong.

load helpers/common

# bats test_tags=slow
@test "good parts of 0 and 8,192 bytes fail on every read, and after a remount with an index" {
    make_gz none.log 8192
    make_gz pages.log 8192
    truncate -s 10 src/none.log.gz
    truncate -s -8 src/pages.log.gz
    for _ in first second; do
        mount_trace src
        for _ in first second; do
            assert_good_up_to none.log 0
            assert_good_up_to pages.log 8192
            assert_equal "$(size_of received)" 8192
        done
        unmount_trace
        compgen -G "$CACHE/*.index"
    done
}

@test "a first member of 35,615 bytes, whose trailer looks like a header" {
    make_gz a 35615
    assert_equal "$(tail -c 4 src/a.gz | od -An -tx1)" " 1f 8b 00 00"
    cp src/a.gz src/alone.gz
    cp plain/a plain/alone
    mkdata text 2 50000 | tee -a plain/a | gzip >>src/a.gz
    assert_decodes
}

@test "zeros after the end are silent and junk is a warning, and both give zcat's bytes" {
    make_gz zeros 100000
    make_gz junk 100000
    truncate -s +5000 src/zeros.gz
    echo 'slurmstepd: job cancelled' >>src/junk.gz
    mount_in_foreground src
    zcat src/zeros.gz | cmp mnt/files/zeros -
    assert_exit 2 'trailing garbage ignored' zcat src/junk.gz
    cmp mnt/files/junk stdout
    assert_same_tree mnt/files plain
    assert_no_damage
    assert_matches "$(<log)" "^[^"$'\n'"]*junk.gz.* $(($(size_of src/junk.gz) - 26))$"
}

# bats test_tags=slow
@test "4,100 MiB of zeros" {
    mkhuge 4100 </dev/null >src/zeros.gz
    mount_trace src
    assert_equal "$(size_of mnt/files/zeros)" $((4100 * MIB))
    head -c $((5 * MIB)) /dev/zero | cmp -i $((4095 * MIB)):0 mnt/files/zeros -
    assert_no_damage
}

# bats test_tags=slow
@test "one either side of every size of read, chunk and gap between checkpoints" {
    make_text all $((8 * MIB + 1))
    mv plain/all .
    for ((edge = 16 * KIB; edge <= 8 * MIB; edge *= 2)); do
        for size in $((edge - 1)) "$edge" $((edge + 1)); do
            head -c "$size" all | tee "plain/$size" | gzip -1 >"src/$size.gz"
        done
    done
    assert_decodes --memory 16M
}
