#!/usr/bin/env bats
# What is refused before anything is mounted.

load helpers/common

@test "a missing source" {
    assert_refused 'nowhere.*No such file' nowhere
}

@test "an unreadable folder" {
    make_gz rank-0.log 5000
    chmod 000 src
    assert_exit 1 'src.*Permission denied' obeying_permissions tracemount src mnt
    assert_unmounted mnt
}

@test "an unreadable file" {
    make_gz rank-0.log 5000
    chmod 000 src/rank-0.log.gz
    assert_exit 1 'rank-0.log.gz.*Permission denied' obeying_permissions tracemount src/rank-0.log.gz mnt
    assert_unmounted mnt
}

@test "an empty folder" {
    assert_refused 'src.*(empty|no files)' src
}

@test "an empty file" {
    touch src/experiment.mt src/trace.gz
    assert_refused experiment.mt src/experiment.mt
    assert_refused 'trace.gz.*empty' src/trace.gz
}

@test "a named pipe" {
    mkfifo pipe.gz
    assert_refused pipe.gz pipe.gz
}

@test "a mountpoint that is a file" {
    make_gz rank-0.log 5000
    touch mnt
    assert_refused mnt src
}

# assert_unsound OFFSET BYTES: a megatrace of three entries is refused once BYTES are written at OFFSET.
assert_unsound() {
    make_megatrace 10 0.0 1.0 2.0
    overwrite src/experiment.mt "$1" "$2"
    assert_refused_as_damaged 'experiment.mt.+' src/experiment.mt
    assert_refused_as_damaged 'experiment.mt.+' src
}

@test "a megatrace of an unknown type" {
    assert_unsound 3 '\x09'
}

@test "a megatrace with no entries, or more than it has room for" {
    assert_unsound 4 '\x00\x00\x00\x00'
    assert_unsound 4 '\x7f\xff\xff\xff'
    assert_unsound 4 '\xff\xff\xff\xff'
}

@test "a megatrace whose first offset is not the end of its index" {
    assert_unsound 23 '\x39'
}

@test "a megatrace whose offsets go backwards or past its end" {
    assert_unsound 54 '\x00\x40'
    assert_unsound 52 '\x01'
    assert_unsound 48 '\xff'
}

@test "a megatrace whose merge was interrupted" {
    make_megatrace 10 0.0 1.0 2.0
    for size in -8 100 20 3; do
        truncate -s "$size" src/experiment.mt
        assert_refused_as_damaged 'experiment.mt.+' src/experiment.mt
    done
}
