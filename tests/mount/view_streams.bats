#!/usr/bin/env bats
# Views are files like any other: exact, seekable, indexed, within the budgets, and made only when asked for.

load helpers/common

# assert_seekable ARGUMENT...: with no index, and then from the checkpoints that a sequential read saved.
assert_seekable() {
    local option file
    mount_trace "$@"
    copy_views whole
    for option in --no-cache --cache-dir="$CACHE"; do
        remount_trace "$option" --memory 16M "$@"
        for file in whole/{text,summary,merged}/*; do
            cmprandom "mnt/${file#whole/}" "$file" 1 12
        done
    done
}

# bats test_tags=slow
@test "random reads of OTF's views" {
    mkotf src/run 3 4000
    assert_seekable src
}

# bats test_tags=slow
@test "random reads of a shared stream's views, in a window" {
    mkotf src/run 4 3000 1 2
    assert_seekable --from 0.1 --to 1.9 src
}

# bats test_tags=slow
@test "random reads of HPCToolkit's views" {
    mktracedb src 2 1 60000
    assert_seekable src
}

# bats test_tags=slow
@test "random reads of CLOG2's views" {
    mkclog2 src/run.clog2 3 10000
    assert_seekable src/run.clog2
}

# bats test_tags=slow
@test "a checkpoint holds a deep stack" {
    write_definitions
    awk 'BEGIN {
        for (i = 0; i < 200000; i++) printf "%x\n*1\n%s\n", i, i < 5000 || i < 195000 && i % 2 ? "E2" : "L"
    }' >src/run.1.events
    write_events 2 0
    assert_seekable src
    assert_equal "$(rows_of text/0.tsv 4,5,7 | tail -n 1)" 'leave|solve|199999'
}

@test "one thread and one descriptor give the same views" {
    mkotf src/run 5 1000
    mount_trace src
    copy_views whole
    remount_trace --no-cache --threads 1 --max-open 1 src
    assert_same_views whole
}

# bats test_tags=slow
@test "listing, idling and --index start no view, and one rank's text needs little of the others" {
    mkotf src/run 8 10000
    tracemount --index src
    # Work for the idle mount's indexer, which shows when that has run.
    make_gz unindexed $((100 * KIB))
    mount_trace src
    rank_bytes=$(size_of mnt/ranks/0.events)
    ls -l mnt mnt/ranks >/dev/null
    assert_equal "$(find mnt/{text,summary,merged} -type f | wc -l)" 29
    eventually status_is decoded_bytes -ge $((100 * KIB))
    eventually has_stopped_decoding
    assert_status decoded_bytes -lt $((rank_bytes / 10))
    size_of mnt/text/5.tsv
    assert_status decoded_bytes -ge "$rank_bytes"
    assert_status decoded_bytes -lt $((5 * rank_bytes))
}

# bats test_tags=slow
@test "a second mount knows the views' sizes, and reaches the timeline's end from a checkpoint" {
    mkotf src/run 2 30000
    mount_trace src
    sizes_in mnt >sizes
    tail -n 3 mnt/merged/timeline.tsv >last
    remount_trace src
    sizes_in mnt | diff - sizes
    assert_status decoded_bytes -lt $((64 * KIB))
    tail -n 3 mnt/merged/timeline.tsv | diff - last
    assert_status decoded_bytes -lt "$(size_of mnt/ranks/0.events)"
}

@test "changed definitions or another rank's start renew an indexed view" {
    write_small_otf
    mount_trace src
    copy_views before
    unmount_trace
    sed -i 's/"solve"/"solve_again"/' src/run.0.def
    mount_trace src
    assert_equal "$(rows_of text/0.tsv 5 | grep -c solve_again)" 2
    assert_views_agree
    unmount_trace
    write_events 2 0 E1 1 L
    mount_trace src
    assert_rows text/0.tsv 1 100 101 102 103 103 104 106 108
    assert_views_agree
}

with_64_descriptors() {
    prlimit --nofile=64 "$@"
}

# bats test_tags=slow
@test "a timeline of 4,096 ranks with 64 descriptors" {
    mkotf src/run 4096 2
    LAUNCHER=with_64_descriptors mount_trace --memory 1G src
    assert_equal "$(wc -l <mnt/merged/timeline.tsv)" $((1 + 4096 * (2 * 26 + 2)))
    assert_timeline_is_text
    assert_status open_files_peak -lt 64
}

# bats test_tags=slow
@test "a timeline of more ranks than fit in memory" {
    mkotf src/run 600 100
    mount_trace --no-cache src
    cksum <mnt/merged/timeline.tsv >expected
    unmount_trace
    LAUNCHER=with_64_descriptors mount_trace --memory 8M src
    cksum <mnt/merged/timeline.tsv | diff - expected
    assert_memory_within 8 600
}

# bats test_tags=slow
@test "a timeline that is merged in groups resumes from its checkpoints, under another budget" {
    mkotf src/run 301 100
    mount_trace src
    assert_timeline_is_text
    cp mnt/merged/timeline.tsv whole.tsv
    remount_trace --memory 16M src
    cmprandom mnt/merged/timeline.tsv whole.tsv 1 12
}

# bats test_tags=slow
@test "a timeline whose groups are merged in groups" {
    mkotf src/run 8321 1
    mount_trace src
    assert_timeline_is_text
}
