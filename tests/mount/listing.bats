#!/usr/bin/env bats
# However a folder is listed, each name comes once, with the inode number that stat gives.
# bats file_tags=no-asan

load helpers/common

# assert_listed FOLDER COUNT: first while no size is known, and then when all are.
assert_listed() {
    local way
    for way in small seekdir; do
        mount_trace --no-cache src
        listvia "$way" "mnt/$1" >first
        (cd "mnt/$1" && stat -c '%i %n' . .. ./*) | sed 's| \./| |' | sort >expected
        assert_equal "$(wc -l <expected)" $(($2 + 2))
        sort first | diff - expected
        listvia "$way" "mnt/$1" | diff - first
        unmount_trace
    done
}

# bats test_tags=slow
@test "files/, with names of every length" {
    for length in {1..230..3}; do
        make_gz "node/$(printf "%0${length}d" 1)" 100
    done
    make_gz_ranks 300 100
    assert_listed files 301
    assert_listed files/node 77
}

@test "ranks/ and the views" {
    mkmtdb src 40 5 3
    assert_listed ranks 200
    assert_listed text 200
    assert_listed summary 18
    assert_listed merged 2
}

@test "inode numbers are not 0, and only a rank that is also in files/ shares one" {
    make_otf 20 3
    make_gz node/notes 100
    mount_trace src
    find mnt -type d -exec listvia small {} \; | awk '$2 != "." && $2 != ".."' >entries
    stat -c '%i root' mnt >>entries
    assert_equal "$(grep -c '^0 ' entries)" 0
    find mnt | wc -l >expected_output
    wc -l <entries | diff - expected_output
    stat -c %i mnt/ranks/* mnt/files/*.events | sort >expected_output
    cut -d ' ' -f 1 entries | sort | uniq -D | diff - expected_output
}
