#!/usr/bin/env bats
# Ranks that PyTorch and DFTracer store inside their files.
# bats file_tags=no-asan

load helpers/common

# make_pytorch NAME FIELDS
make_pytorch() {
    printf '{"schemaVersion": 1, %s "traceEvents": [{"name": "send", "args": {"rank": 99}}]}' "$2" |
        tee "plain/$1" | gzip >"src/$1.gz"
}

# make_dftracer NAME RANK LINES_BEFORE
make_dftracer() {
    {
        echo '['
        seq -f '{"id":%.0f,"name":"read","cat":"POSIX","pid":77,"ph":"X","args":{"rank":99}}' "$3"
        echo '{"id":0,"name":"PR","cat":"dftracer","pid":77,"ph":"M","args":{"name":"rank","value":"'"$2"'"}}'
    } | tee "plain/$1" | gzip -1 >"src/$1.gz"
}

@test "PyTorch's rank outranks the name, however the JSON is laid out" {
    make_pytorch host_1.pt.trace.json '"distributedInfo": {"backend": "nccl", "rank": 12, "world_size": 16},'
    make_pytorch rank-5.json $'"distributedInfo":{\n  "rank":3\n},'
    mount_trace src
    assert_names mnt/ranks 03.json 12.json
    assert_same mnt/ranks/12.json plain/host_1.pt.trace.json
}

@test "a rank among an event's arguments is not the file's" {
    make_pytorch worker0.1623.json ''
    mount_trace src
    assert_names mnt/ranks worker0.1623.json
}

@test "DFTracer's rank is found deep in the file, and in a plain one" {
    make_dftracer app-100.pfw 1 10000
    make_dftracer app-101.pfw 0 1
    gunzip src/app-101.pfw.gz
    mount_trace src
    assert_rank_table '0.pfw|0|0||app-101.pfw' '1.pfw|1|0||app-100.pfw.gz'
}

@test "a rank beyond the first 4 MiB, or too big to be one, is not taken" {
    make_dftracer late.pfw 1 70000
    make_dftracer huge.pfw 99999999999999999999 1
    mount_trace src
    assert_names mnt/ranks huge.pfw late.pfw
}

@test "ranks are kept in the index" {
    make_dftracer app-100.pfw 1 10000
    make_dftracer app-101.pfw 0 10000
    make_pytorch none.json ''
    mount_trace src
    assert_names mnt/ranks 0.pfw 1.pfw none.json
    assert_same_sizes mnt/files plain
    remount_trace src
    assert_names mnt/ranks 0.pfw 1.pfw none.json
    assert_status decoded_bytes -eq 0
    unmount_trace

    make_dftracer app-100.pfw 7 500
    mount_trace src
    assert_names mnt/ranks 0.pfw 7.pfw none.json
}

@test "damage after the rank does not hide it" {
    make_dftracer app-100.pfw 1 10000
    make_dftracer app-101.pfw 0 10000
    truncate -s -8 src/app-101.pfw.gz
    mount_trace src
    assert_names mnt/files app-100.pfw app-101.pfw
    assert_names mnt/ranks 0.pfw 1.pfw
}
