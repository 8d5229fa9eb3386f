#!/usr/bin/env bats
# The lines of HPCToolkit's trace.db, each as a .hpctrace.

load helpers/common

@test "lines are named from profile.db, whatever the table's order" {
    make_trace_db 3 2 20000
    mount_trace src
    assert_entries {0..2}.{0,1}
    assert_same_tree mnt/files src
    assert_matches "$(<mnt/summary/ranks.tsv)" $'\n2.1.hpctrace\t2\t1\t[^\t]*\ttrace.db$'
    cmprandom mnt/ranks/1.1.hpctrace plain/3 1 50
}

@test "the interim version 1.0" {
    make_trace_db 2 2 1000 1
    mount_trace src
    assert_entries {0,1}.{0,1}
}

@test "an empty line is a header alone" {
    make_trace_db 2 1 0
    mount_trace src
    assert_entries 0 1
}

@test "with no profile.db, lines are named by profile index" {
    make_trace_db 3 1 10
    rm src/profile.db src/meta.db
    mount_trace src
    assert_entries line1 line2 line3
}

@test "trace.db as the source brings its companions and nothing else" {
    make_trace_db 1 2 10
    touch src/notes.txt
    mount_trace src/trace.db
    assert_names mnt/files meta.db profile.db trace.db
    assert_entries 0 1
}

@test "trace.db wins over a megatrace and loose traces" {
    mkmtdb src 5 1 10
    hpcsplit src/experiment.mt src
    make_trace_db 2 1 10
    mount_trace src
    assert_entries 0 1
}

@test "trace.db.zst mounts as trace.db does, with compressed companions" {
    need_codec zstd
    make_trace_db 3 1 100000
    zstd -q --rm src/trace.db
    gzip src/profile.db src/meta.db
    for source in src/trace.db.zst src; do
        mount_trace "$source"
        assert_entries 0 1 2
        unmount_trace
    done
}

@test "100,000 lines stay within the memory bound" {
    mktracedb src 100000 1 2
    mount_trace --memory 16M src
    assert_equal "$(find mnt/ranks -type f | wc -l)" 100000
    mkdata hpctrace 99999 2 | cmp - mnt/ranks/99999.hpctrace
    assert_memory_within 16 100000
}

@test "an unsound section is refused" {
    make_trace_db 3 1 10
    assert_unsound_at src/trace.db 31 '\x7f'
    assert_unsound_at src/trace.db 34 '\x01'
    assert_unsound_at src/trace.db 32 '\xff\xff\xff\xff\xff\xff\xff\xff'
    assert_unsound_at src/trace.db 40 '\xff\xff\xff\xff'
    assert_unsound_at src/trace.db 44 '\x00'
    assert_unsound_at src/trace.db 44 '\x08'
}

@test "a line that runs backwards, past the end or into the middle of a record is refused" {
    make_trace_db 3 1 10
    assert_unsound_at src/trace.db 80 '\x00\x00'
    assert_unsound_at src/trace.db 83 '\x03'
    assert_unsound_at src/trace.db 72 '\x81'
}

@test "an unsound trace.db 1.0 is refused" {
    make_trace_db 3 1 10 1
    assert_unsound_at src/trace.db 18 '\x7f'
    assert_unsound_at src/trace.db 32 '\x7f'
    assert_unsound_at src/trace.db 57 '\x03'
}

@test "an unknown version is refused" {
    make_trace_db 3 1 10
    overwrite src/trace.db 14 '\x05'
    assert_refused 'trace.db.*version' src/trace.db
}

@test "an unsound profile.db is refused" {
    make_trace_db 3 1 10
    for place in 31 55 59 $((64 + 48 + 39)) $((64 + 4 * 48 + 1)); do
        cp src/profile.db sound
        overwrite src/profile.db "$place" '\x7f'
        assert_refused_as_damaged 'profile.db.*[0-9]' src
        mv sound src/profile.db
    done
    overwrite src/trace.db 64 '\x63'
    assert_refused_as_damaged '(trace|profile).db.*[0-9]' src
}

@test "a cut trace.db is refused, and --salvage serves its whole records" {
    make_trace_db 3 1 100
    truncate -s $((64 + 3 * 24 + 2 * 1204 + 40 * 12 + 5)) src/trace.db
    assert_refused_as_damaged 'trace.db.*[0-9]' src
    truncate -s $((32 + 40 * 12)) plain/2
    mount_in_foreground --salvage src
    assert_entries 0 1 2
    assert_matches "$(<log)" 'trace.db.*[0-9]'
}
