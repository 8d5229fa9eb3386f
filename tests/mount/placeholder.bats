#!/usr/bin/env bats
# The one way to see a size that is not exact is to ask the kernel not to wait for it.

load helpers/common

@test "stat --cached=always sees the placeholder, until something has waited for the size" {
    stat --cached=always . >/dev/null || skip "this stat has no --cached"
    # The listing of many files tells the kernel of each, and the first keeps the idle mount from measuring the rest.
    make_endless_gz a
    make_gz_ranks 300 10
    mount_trace --no-cache src
    assert_equal "$(cd mnt/files && echo *-0007.log)" rank-0007.log
    assert_equal "$(stat --cached=always -c %s mnt/files/rank-0007.log)" $((1 << 60))
    assert_equal "$(size_of mnt/files/rank-0007.log)" 10
    assert_equal "$(stat --cached=always -c %s mnt/files/rank-0007.log)" 10
}
