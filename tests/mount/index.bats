#!/usr/bin/env bats
# The saved index: how it is built and what it saves.
# bats file_tags=inflater

load helpers/common

@test "a second mount knows every size without decoding" {
    make_gz_ranks 20 100000
    make_z rank-20.log 100000
    mount_trace src
    assert_same_tree mnt/files plain
    unmount_trace
    assert_indexed
    assert_equal "$(find "$CACHE" -type f | wc -l)" 1
}

@test "a trace has one index by whatever path it is named" {
    make_gz_ranks 4 5000
    ln -s src link
    tracemount --index "$WORK/link/"
    assert_indexed
}

@test "ls -l of an indexed OTF trace decodes no events" {
    make_otf 8 500
    tracemount --index src
    mount_trace src
    assert_same_sizes mnt/files plain
    total_size plain/*.events >expected_output
    total_size mnt/ranks/* | diff - expected_output
    assert_status decoded_bytes -lt "$(size_of plain/run.1.events)"
}

# bats test_tags=slow
@test "the end of a big file is reached from a saved checkpoint" {
    make_gz a $((32 * MIB))
    mkz otf 10240 <plain/a >src/b.z
    tracemount --index src
    for name in a b; do
        mount_trace src
        tail -c 100 plain/a >expected_output
        tail -c 100 "mnt/files/$name" | cmp - expected_output
        assert_status decoded_bytes -lt $((8 * MIB))
        unmount_trace
    done
}

@test "--index needs no FUSE, and is silent off a terminal" {
    need_strace
    make_gz_ranks 4 5000
    assert_exit 0 '^$' traced -e trace=%file tracemount --index src
    grep -q rank-0003 calls
    assert_exit 1 '' grep -E '/dev/fuse|fusermount' calls
    assert_indexed
}

@test "--index shows bytes, rate and time left on a terminal" {
    make_endless_gz a
    script -qec 'timeout --foreground -s INT 1.5 tracemount --index src' /dev/null </dev/null >screen || true
    assert_matches "$(<screen)" '[0-9] ?[kKMG]?i?B.*B/s.*(left|ETA)'
}

@test "an idle mount indexes itself" {
    make_gz_ranks 20 100000
    mount_trace src
    assert_status files -eq 20
    eventually status_is indexed_files -eq 20
    assert_status decoded_bytes -eq 2000000
    assert_same_sizes mnt/files plain
    assert_status decoded_bytes -eq 2000000
    unmount_trace
    assert_indexed
}

@test "a reader is served while a huge file is indexed in the background" {
    make_endless_gz a
    make_gz b 300000
    mount_trace --threads 1 src
    eventually status_is decoded_bytes -gt $((64 * MIB))
    timeout 20 cmp mnt/files/b plain/b
    assert_status indexed_files -eq 1
}

@test "what each mount learns is added to what is known" {
    make_gz a 100000
    make_gz b 100000
    for name in a b; do
        mount_trace src
        assert_same "mnt/files/$name" "plain/$name"
        unmount_trace
    done
    assert_indexed
}

@test "work survives SIGTERM to the daemon" {
    make_gz_ranks 4 100000
    mount_trace src
    assert_same_sizes mnt/files plain
    pid=$(status_of pid)
    kill -TERM "$pid"
    eventually has_ended "$pid"
    assert_indexed
}

@test "work survives Ctrl-C during --index" {
    make_gz_ranks 4 10000
    make_endless_gz unfinished.log
    in_background tracemount --threads 1 --index src
    pid=$!
    eventually has_read "$pid" "$MIB"
    kill -INT "$pid"
    eventually has_ended "$pid"
    wait "$pid" || interrupted=yes
    assert_equal "${interrupted:-no}" yes
    rm src/unfinished.log.gz
    assert_indexed
}
