#!/usr/bin/env bats
# An indexed trace is opened, and its ranks are listed, with nothing decoded.
# bats file_tags=no-asan

load helpers/common

# assert_opens_from_index SOURCE: and the ranks are those that are found with no index.
assert_opens_from_index() {
    tracemount --no-cache --list "$1" ranks >names
    tracemount --no-cache --cat "$1" 'ranks/*' 'text/*' | cksum >expected
    tracemount --index "$1"
    mount_trace "$1"
    ls mnt/ranks >listed
    ls -l mnt/ranks >/dev/null
    ls mnt/text >/dev/null
    assert_status decoded_bytes -eq 0
    diff listed names
    cat mnt/ranks/* mnt/text/* | cksum | diff - expected
    unmount_trace
}

@test "an experiment.mt.zst, in its folder and by itself" {
    mkmtdb src 300 1 200
    zstd -q --rm --no-content-size src/experiment.mt
    assert_opens_from_index src
    assert_opens_from_index src/experiment.mt.zst
}

@test "a database whose files are all compressed" {
    mktracedb src 100 2 500
    gzip src/*.db
    assert_opens_from_index src
}

@test "a merged CLOG2 log" {
    mkclog2 src/run.clog2 5 2000
    gzip src/run.clog2
    assert_opens_from_index src/run.clog2.gz
}

@test "per-process CLOG2 logs" {
    for rank in 0 1 2; do
        mkclog2 "src/clog2_abcdef_taskID=$rank" 3 600 1 65536 "$rank"
    done
    gzip src/*
    assert_opens_from_index src
}

@test "OTF with its master and definitions compressed" {
    mkotf src/run 40 10
    gzip src/run.otf
    assert_opens_from_index src
}

@test "a container that is replaced is read anew" {
    for ranks in 3 5; do
        mkmtdb src "$ranks" 1 200
        gzip -f src/experiment.mt
        assert_opens_from_index src
        assert_equal "$(wc -l <listed)" "$ranks"
    done
}

@test "a table that would outgrow the index's share is not kept" {
    mkmtdb src 30000 1 2
    gzip src/experiment.mt
    tracemount --list src ranks >/dev/null
    assert_number "$(cat "$CACHE"/* | wc -c)" -lt $(($(size_of src/experiment.mt.gz) / 30))
}
