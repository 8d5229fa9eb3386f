#!/usr/bin/env bats
# A trace of many files costs little for each.
# bats file_tags=no-asan

load helpers/common

# bats test_tags=slow
@test "20,000 names are each listed once, in files/ and in ranks/" {
    (cd src && seq -f 'rank-%.0f.log' 0 19999 | xargs touch)
    mount_trace src
    ls src >expected_output
    ls mnt/files | diff - expected_output
    seq -f '%05.0f.log' 0 19999 >expected_output
    ls mnt/ranks | diff - expected_output
    assert_equal "$(wc -l <mnt/summary/ranks.tsv)" 20001
    stat -c %i mnt/files/rank-12345.log >expected_output
    stat -c %i mnt/ranks/12345.log | diff - expected_output
    assert_memory_within 16 20000
}

@test "mounting reads names only" {
    need_root
    need_strace
    make_gz_ranks 500 100
    # The daemon's own calls are traced too, so strace ends with it.
    traced -e trace=%file,mount tracemount src mnt 3>&- &
    eventually is_mounted mnt
    unmount_trace
    wait $!
    sed '/ mount(/q' calls >before-mounting
    grep -q ' mount(' before-mounting
    assert_number "$(grep -c 'rank-' before-mounting)" -lt 10
}
