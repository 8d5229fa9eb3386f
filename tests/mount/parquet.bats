#!/usr/bin/env bats
# parquet/ as files: when they are encoded, their sizes, damage and --shard. parquet_readers.bats checks their content.

load helpers/common
load helpers/json

# read_like_an_engine DIRECTORY: the end of every file, and then pieces of each from several processes.
read_like_an_engine() {
    local file offset pids=()
    for file in "$1"/*; do
        assert_equal "$(tail -c 4 "$file")" PAR1
    done
    for offset in 0 1 2 3; do
        for file in "$1"/*; do dd if="$file" bs=8K skip="$offset" count=1 status=none; done >/dev/null 3>&- &
        pids+=($!)
    done
    for offset in "${!pids[@]}"; do wait "${pids[offset]}"; done
}

has_encoded_at_least() {
    (($(status_of encoded_parquet_files) + 0 >= $1))
}

@test "each rank is encoded once and its JSON is decoded once, with the same bytes on any number of threads" {
    mkkineto plain 6 8
    cp plain/* src && gzip src/*
    tracemount --no-cache --threads 1 --extract src parquet expected
    mount_trace --no-cache --threads 16 --memory 32M src
    assert_names mnt/parquet {0..5}.parquet
    status_of encoded_parquet_files | assert_lines
    read_like_an_engine mnt/parquet
    assert_same_tree mnt/parquet expected
    assert_same mnt/parquet/003.parquet expected/3.parquet
    assert_status encoded_parquet_files -eq 6
    assert_status decoded_bytes -le $(($(total_size plain/*) * 3 / 2))
    assert_memory_within 32 6
}

@test "the index has the sizes, and the next ranks are encoded ahead of a reader with and without it" {
    mkotf2 src 12 20
    mount_trace src
    size_of mnt/parquet/00.parquet
    eventually has_encoded_at_least 2
    sizes_in mnt/parquet >expected_sizes
    remount_trace src
    sizes_in mnt/parquet | diff expected_sizes -
    status_of encoded_parquet_files | assert_lines
    tail -q -c 4 mnt/parquet/0[01].parquet >/dev/null
    eventually has_encoded_at_least 3
}

# assert_parquet_sizes_indexed SOURCE: listing encodes nothing, and gives the sizes of the files' content.
assert_parquet_sizes_indexed() {
    tracemount --no-cache --extract "$1" parquet expected
    mount_trace "$1"
    assert_same_sizes mnt/parquet expected
    status_of encoded_parquet_files | assert_lines
    assert_status decoded_bytes -eq 0
    assert_same_tree mnt/parquet expected
    unmount_trace
    rm -r expected
}

@test "--index saves every size" {
    mkdir kineto
    mkkineto kineto 3 2
    gzip kineto/*
    mkotf2 otf2 3 5
    for source in kineto otf2; do
        tracemount --index "$source"
        assert_parquet_sizes_indexed "$source"
    done
}

@test "--index --shard saves the sizes, unless time 0 would need all of another task's rank" {
    mkotf2 otf2 5 5
    gzip otf2/traces/*.evt
    for shard in 0 1; do tracemount --index --shard "$shard/2" otf2; done
    assert_parquet_sizes_indexed otf2

    mkkineto src 2 2
    for shard in 0 1; do tracemount --index --shard "$shard/2" src; done
    mount_trace src
    sizes_in mnt/parquet >/dev/null
    assert_status encoded_parquet_files -eq 2
}

@test "a saved size is used neither for a narrowed file nor for a changed trace" {
    mkkineto src 2 4
    tracemount --extract src parquet whole
    tracemount --no-cache --to 0.001 --extract src parquet narrowed
    assert_number "$(size_of narrowed/0.parquet)" -lt "$(size_of whole/0.parquet)"
    mount_trace --to 0.001 src
    assert_same_tree mnt/parquet narrowed
    mkkineto src 2 5
    tracemount --no-cache --extract src parquet changed
    remount_trace src
    assert_same_tree mnt/parquet changed
    remount_trace --ranks 1 src
    assert_names mnt/parquet 1.parquet
    assert_same mnt/parquet/1.parquet changed/1.parquet
}

@test "a damaged rank is listed and cannot be opened, on every mount, unless it is salvaged" {
    mkkineto src 3 2
    truncate -s 50000 src/rank1.pt.trace.json
    for _ in 1 2; do
        mount_trace src
        ls -l mnt/parquet >/dev/null
        assert_exit 1 'Input/output error' dd if=mnt/parquet/1.parquet count=0
        assert_equal "$(tail -c 4 mnt/parquet/2.parquet)" PAR1
        assert_matches "$(status_of damaged)" 'rank1.pt.trace.json: damaged at byte'
        unmount_trace
    done
    assert_exit 3 '1.parquet: not extracted, because of damage' tracemount --extract src parquet partial
    assert_names partial 0.parquet 2.parquet
    assert_exit 3 salvaged tracemount --salvage --extract src parquet salvaged
    assert_equal "$(tail -c 4 salvaged/1.parquet)" PAR1
}

@test "a file whose label a reader would skip is renamed" {
    local label
    for label in _hidden $'latin\xe9' plain renamed-0; do
        in_object "$(slice call 1 1)" >"src/$label.json"
    done
    mount_trace src
    assert_names mnt/parquet plain.parquet renamed-{0,1,3}.parquet
    assert_same mnt/parquet/renamed-0.parquet mnt/parquet/_hidden.parquet
    assert_same mnt/parquet/renamed-1.parquet mnt/parquet/$'latin\xe9'.parquet
    for name in renamed-{2,4,,00}.parquet renamed-0; do
        assert_exit 1 'No such file' stat "mnt/parquet/$name"
    done
}

@test "a source with no views has no parquet/" {
    make_gz_ranks 2 100
    assert_exit 1 'no such view' tracemount --list src parquet
}

@test "the shards of --extract are disjoint, and together are the whole tree" {
    mkotf2 src 7 3
    tracemount --extract src / expected
    for shard in 0 1 2; do
        tracemount --shard "$shard/3" --extract src / "shard-$shard"
        assert_number "$(find "shard-$shard/parquet" -type f | wc -l)" -ge 2
        tracemount --shard "$shard/3" --extract src / joined
    done
    assert_same_tree joined expected
    find expected -type f -printf '%P\n' | sort >expected_paths
    find shard-* -type f -printf '%P\n' | sort | diff expected_paths -
}

@test "shards of --extract divide the ranks of one file, and may outnumber them" {
    mkclog2 src/run.clog2 4 20
    tracemount --ranks 1-3 --extract src/run.clog2 parquet expected
    for shard in {0..5}; do
        tracemount --ranks 1-3 --shard "$shard/6" --extract src/run.clog2 parquet "shard-$shard"
        assert_number "$(find "shard-$shard" -type f | wc -l)" -le 1
    done
    mkdir joined && cp shard-*/* joined
    assert_same_tree joined expected
}

# bats test_tags=slow
@test "files of several row groups stay within a small --memory" {
    mkotf2 src 4 15000
    tracemount --no-cache --extract src parquet expected
    mount_trace --no-cache --threads 16 --memory 16M src
    read_like_an_engine mnt/parquet
    assert_same_tree mnt/parquet expected
    assert_status encoded_parquet_files -eq 4
    assert_memory_within 16 4
}
