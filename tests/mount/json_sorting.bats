#!/usr/bin/env bats
# The views of a JSON trace depend on its events alone: not on their order, the files, the memory or the index.
# bats file_tags=no-asan

load helpers/common
load helpers/json

# digest ARGUMENT...
digest() {
    tracemount --cat "$@" 'text/*' merged/timeline.tsv summary/{run,profile,balance,io,preview}.tsv \
        summary/stacks.folded | cksum
}

# assert_digest EXPECTED ARGUMENT...
assert_digest() {
    local actual
    actual=$(digest "${@:2}")
    assert_equal "$actual" "$1"
}

@test "PyTorch's events give the same views in every order and layout" {
    local layout expected
    mkkineto src 3 4
    mount_trace src
    assert_names mnt/text 0.tsv 1.tsv 2.tsv
    assert_views_agree
    expected=$(digest src)
    for layout in '--order reverse' '--order shuffled --one-line' '--late-header --unnumbered'; do
        rm -rf plain/*
        # shellcheck disable=SC2086 # several options
        mkkineto $layout plain 3 4
        gzip plain/*
        assert_digest "$expected" plain
    done
    mkdir cycles
    mkkineto --files 2 cycles 3 4
    # Each file has a slice over its own capture.
    grep -v 'PyTorch Profiler' mnt/merged/timeline.tsv >expected_output
    tracemount --cat cycles merged/timeline.tsv | grep -v 'PyTorch Profiler' | cmp - expected_output
}

@test "DFTracer's events give the same views in every order" {
    local order expected
    mkdftracer src 2 20
    mount_trace src
    assert_views_agree
    expected=$(digest src)
    for order in reverse shuffled; do
        mkdftracer --order "$order" plain 2 20
        assert_digest "$expected" --no-cache plain
    done
}

# bats test_tags=slow
@test "a rank that is sorted in several runs gives the same views" {
    mkdftracer src 1 7000
    mkdftracer --order shuffled plain 1 7000
    # With so little memory, a run holds about 19,000 events.
    assert_number "$(cat src/* | wc -l)" -gt 100000
    assert_digest "$(digest src)" --memory 1M plain
}

@test "shards and the index give the same views, and the next mount decodes nothing" {
    mkkineto --files 2 --unnumbered src 3 4
    gzip src/*
    tracemount --index --shard 0/2 src
    tracemount --index --shard 1/2 src
    assert_digest "$(digest --no-cache src)" src
    assert_digest "$(digest --no-cache --from 0.006 --to 0.012 src)" --from 0.006 --to 0.012 src
    mount_trace src
    cat mnt/summary/* >/dev/null
    remount_trace src
    cat mnt/summary/* >/dev/null
    assert_status decoded_bytes -eq 0
}

@test "a rank is surveyed again when any of its files changes, comes or goes" {
    assert_functions() {
        tracemount --index src
        assert_equal "$(tracemount --cat src summary/functions.tsv | tail -n +2 | cut -f 1 | sort | xargs)" "$1"
    }
    in_object "$(slice a 1 1)" >src/rank0.1.json
    in_object "$(slice b 2 1)" >src/rank0.2.json
    assert_functions 'a b'
    in_object "$(slice changed 2 1)" >src/rank0.2.json
    assert_functions 'a changed'
    in_object "$(slice new 3 1)" >src/rank0.3.json
    assert_functions 'a changed new'
    rm src/rank0.2.json
    assert_functions 'a new'
}

@test "1,024 ranks need no more than 64 descriptors" {
    mkdftracer src 1024 1
    (ulimit -n 64 && tracemount --extract src merged merged && tracemount --extract src summary summary)
    assert_equal "$(tail -n +2 merged/timeline.tsv | cut -f 2 | sort -u | wc -l)" 1024
    grep -x $'ranks\t1024' summary/run.tsv
}

@test "a large file gives the same views on any number of threads, also if it is compressed, on one line or cut" {
    local file threads
    mkdir lines one-line
    mkdftracer lines 1 1500
    mkkineto --one-line --order shuffled --late-header --layers 32 one-line 1 12
    gzip -1 -c one-line/* >whole.json.gz
    head -c "$(($(stat -c %s whole.json.gz) * 3 / 4))" whole.json.gz >cut.json.gz
    for file in lines/* one-line/* whole.json.gz cut.json.gz; do
        for threads in 1 5; do
            tracemount --no-cache --salvage --threads "$threads" --cat "$file" 'merged/*' >"views.$threads" \
                2>"messages.$threads" || assert_equal "$?:$file" 3:cut.json.gz
        done
        assert_number "$(stat -c %s views.1)" -gt 3000000
        cmp views.1 views.5
        cmp messages.1 messages.5
    done
}
