#!/usr/bin/env bats
# Scratch filesystems purge by access time, so a trace that is in use has to look it.
# bats file_tags=no-asan

load helpers/common

# This moves the ctime too, as the passing of time would not. tests/unit/io covers a file that has only aged.
age_source() {
    echo probe >probe
    touch -a -d '30 days ago' probe src/*
    cat probe >/dev/null
    [[ -n $(find probe -atime -1) ]] || skip "this filesystem keeps no access times"
}

assert_all_used() {
    find src -type f -atime +1 | assert_lines
}

@test "reading a file refreshes its access time" {
    make_gz a 100000
    make_plain b 100000
    age_source
    mount_trace --no-cache src
    assert_same_tree mnt/files plain
    assert_all_used
}

@test "so does a size that comes from the index" {
    make_gz_ranks 4 100000
    tracemount --index src
    age_source
    assert_indexed
    assert_all_used
}

@test "a saved view counts as use of every file" {
    mkotf src/run 4 200 1 2
    tracemount --cat src summary/profile.tsv >profile
    age_source
    tracemount --cat src summary/profile.tsv | cmp - profile
    assert_all_used
}

@test "files that were read today are not even opened for their sizes" {
    make_gz_ranks 4 100000
    tracemount --index src
    mount_trace src
    assert_same_sizes mnt/files plain
    assert_status open_files_peak -eq 0
}

@test "a source file is open without O_NONBLOCK and O_NOATIME" {
    make_plain a 100000
    mount_trace src
    cmp mnt/files/a plain/a
    descriptor=$(find "/proc/$(status_of pid)/fd" -lname "$WORK/src/a")
    flags=$(awk '$1 == "flags:" { print $2 }' "${descriptor/\/fd\//\/fdinfo\/}")
    assert_equal $((${flags:?} & (04000 | 01000000))) 0
}
