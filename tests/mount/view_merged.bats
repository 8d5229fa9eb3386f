#!/usr/bin/env bats
# The files of merged/ are measured rank by rank, and take few passes however they are read.
# bats file_tags=no-asan

load helpers/common

# assert_sizes_are_exact ARGUMENT...: the sizes that are found first are those of a plain pass.
assert_sizes_are_exact() {
    local file
    mount_trace --no-cache "$@" src
    for file in merged/{timeline.tsv,trace.json}; do
        tracemount --no-cache "$@" --cat src "$file" >whole
        size_of whole >expected_output
        size_of "mnt/$file" | diff - expected_output
        assert_same "mnt/$file" whole
    done
    jq -e .traceEvents whole >/dev/null
    unmount_trace
}

# read_in_sixteenths FILE: all at once, into the file joined.
read_in_sixteenths() {
    local part=$(($(size_of "$1") / 16 + 1))
    seq 0 15 | xargs -P 16 -I @ dd if="$1" of=joined bs=64K iflag=skip_bytes,count_bytes oflag=seek_bytes \
        conv=notrunc skip="0@x$part" seek="0@x$part" count="$part" status=none
}

# assert_timeline_in_few_passes CONTAINER: of src, once that is compressed.
assert_timeline_in_few_passes() {
    local size
    size=$(size_of "src/$1")
    tracemount --no-cache --cat src merged/timeline.tsv | cksum >expected
    gzip -1 "src/$1"
    # It fits with room to spare: at the very edge, what is evicted depends on timing.
    mount_trace --no-cache --memory 48M src
    cksum <mnt/merged/timeline.tsv | diff - expected
    assert_status decoded_bytes -le $((4 * size))
    # Finding the size, time 0 and the timeline's size then take a pass each.
    remount_trace --no-cache --memory 8M src
    cksum <mnt/merged/timeline.tsv | diff - expected
    assert_status decoded_bytes -le $((6 * size))
}

# bats test_tags=slow
@test "sizes are exact for all ranks, some, none, and a window" {
    mkotf src/run 5 300
    assert_sizes_are_exact
    assert_sizes_are_exact --ranks 1,3
    assert_sizes_are_exact --ranks 9
    assert_sizes_are_exact --from 0.01 --to 0.02
}

# bats test_tags=slow
@test "with a damaged rank, each size is one more than the bytes that can be read" {
    mkotf src/run 4 3000
    truncate -s -20000 src/run.2.events.z
    mount_trace src
    for file in mnt/merged/*; do
        size=$(size_of "$file")
        assert_exit 1 'Input/output error' cat "$file"
        assert_equal "$(size_of stdout)" $((size - 1))
    done
}

@test "the timeline's size needs no pass beyond those of text/, and the next mount has both sizes" {
    mkotf src/run 4 3000
    mount_trace src
    sizes_in mnt/text >/dev/null
    remount_trace src
    size_of mnt/merged/timeline.tsv
    assert_status decoded_bytes -eq 0
    sizes_in mnt/merged >sizes
    remount_trace src
    sizes_in mnt/merged | diff - sizes
    assert_status decoded_bytes -eq 0
}

# bats test_tags=slow
@test "the end of the JSON needs only the last rank" {
    mkotf src/run 8 3000
    mount_trace src
    rank_bytes=$(size_of mnt/ranks/0.events)
    tail -n 5 mnt/merged/trace.json >last
    remount_trace src
    tail -n 5 mnt/merged/trace.json | diff - last
    assert_status decoded_bytes -lt $((2 * rank_bytes))
}

# bats test_tags=slow
@test "16 readers of one timeline take few passes, with no index and with one" {
    mkotf src/run 16 3000
    tracemount --no-cache --cat src merged/timeline.tsv >whole
    size=$(tracemount --no-cache --cat src 'ranks/*' | wc -c)
    for _ in unindexed indexed; do
        mount_trace --memory 16M --threads 16 src
        read_in_sixteenths mnt/merged/timeline.tsv
        assert_same joined whole
        assert_status decoded_bytes -le $((4 * size))
        assert_memory_within 16 16
        unmount_trace
        rm joined
    done
}

# bats test_tags=slow
@test "the timeline of an experiment.mt.gz takes few passes" {
    mkmtdb src 128 1 20000
    assert_timeline_in_few_passes experiment.mt
}

# bats test_tags=slow
@test "the timeline of a trace.db.gz takes few passes" {
    mktracedb src 128 1 20000
    assert_timeline_in_few_passes trace.db
}

# assert_windows_seek SOURCE PERCENT: with an index, a short window decodes less, and gives what it does with none.
assert_windows_seek() {
    local size end place window
    size=$(tracemount --no-cache --cat "$1" 'ranks/*' | wc -c)
    end=$(tracemount --no-cache --cat "$1" merged/timeline.tsv | tail -n 1 | cut -f 1)
    tracemount --index "$1"
    for place in 0.31 0.62 0.995; do
        window=$(awk -v end="$end" -v at="$place" 'BEGIN { printf "from=%.9f,to=%.9f", end * at, end * (at + 0.001) }')
        tracemount --no-cache -o "$window" --cat "$1" 'text/*' 'merged/*' >expected
        assert_number "$(grep -c '"ph":"B"' expected)" -gt 10
        mount_trace -o "$window" "$1"
        cat mnt/text/* mnt/merged/* | cmp - expected
        assert_status decoded_bytes -lt $((size * $2 / 100))
        unmount_trace
    done
}

# bats test_tags=slow
@test "a window seeks in OTF" {
    mkotf src/run 2 40000
    assert_windows_seek src 25
}

# bats test_tags=slow
@test "a window seeks in an HPCToolkit database" {
    mktracedb src 1 2 1200000
    gzip -1 src/trace.db
    assert_windows_seek src 25
}

# bats test_tags=slow
@test "a window seeks in CLOG2 logs" {
    for rank in 0 1; do
        mkclog2 "src/clog2_abcdef_taskID=$rank" 2 40000 1 65536 "$rank"
    done
    for log in src/*; do bgzip -l 1 "$log"; done
    # Logs this small can afford few checkpoints.
    assert_windows_seek src 80
}
