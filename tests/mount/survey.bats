#!/usr/bin/env bats
# One pass over the records gives all of summary/, and the index keeps it.

load helpers/common

# make_run RANKS ITERATIONS: with plain definitions, so that only records count as decoded.
make_run() {
    make_otf "$@"
    rm src/*.def.z
    cp plain/*.def src
    expect_summaries src
}

# expect_summaries ARGUMENT...: in expected/, as made with no index.
expect_summaries() {
    rm -rf expected
    tracemount --no-cache --extract "$@" summary expected
}

# assert_summaries_decode BYTES [ARGUMENT...]: a fresh mount of src gives the right ones for at most that.
assert_summaries_decode() {
    mount_trace "${@:2}" src
    assert_same_tree mnt/summary expected
    assert_status decoded_bytes -le "$1"
    unmount_trace
}

has_saved_index() {
    [[ -n $(find "$CACHE" -type f -size +4k) ]]
}

@test "all of summary/ takes one pass, and none on the next mount" {
    make_run 4 2000
    assert_summaries_decode $(($(total_size plain/*.events) * 115 / 100))
    assert_summaries_decode 0
}

@test "reading one summary saves them all" {
    make_run 4 500
    tracemount --cat src summary/run.tsv >/dev/null
    assert_summaries_decode 0
}

@test "--index saves the summaries with the sizes" {
    make_run 4 500
    tracemount --index src
    assert_summaries_decode 0
    assert_indexed
}

@test "so does an idle mount, in one pass" {
    make_run 4 2000
    mount_trace src
    eventually has_saved_index
    assert_status decoded_bytes -le $(($(total_size plain/*.events) * 115 / 100))
    unmount_trace
    assert_summaries_decode 0
}

@test "so do four shards under mpiexec" {
    make_run 9 300
    on_tasks 4 tracemount --index --shard auto src
    assert_summaries_decode 0
    assert_summaries_decode 0
}

@test "a run with no calls decodes nothing for its empty stacks.folded" {
    write_definitions
    write_events 1 0 S2L8T0C9 5 S2L8T0C9
    write_events 2 1 R1L8T0C9 6 R1L8T0C9
    gzip src/*.events
    expect_summaries src
    assert_equal "$(size_of expected/stacks.folded)" 0
    tracemount --index src
    assert_summaries_decode 0
}

@test "--ranks reuses what is saved" {
    make_run 4 2000
    tracemount --index src
    expect_summaries --ranks 1-2 src
    assert_summaries_decode 0 --ranks 1-2
}

# bats test_tags=slow
@test "a changed rank is surveyed again, alone" {
    make_run 4 2000
    tracemount --index src
    head -n 20000 plain/run.2.events | mkz otf 10240 1 >src/run.2.events.z
    expect_summaries src
    assert_summaries_decode "$(size_of plain/run.2.events)"
    assert_summaries_decode 0
}

# bats test_tags=slow
@test "threads, memory, shards and the index change no byte, in any format" {
    mkdir otf mt clog2
    mkotf otf/run 5 600
    mkmtdb mt 3 2 5000
    mkclog2 clog2/run.clog2 5 1000
    for source in otf mt clog2/run.clog2; do
        expect_summaries --threads 1 "$source"
        for shard in 0 1 2; do
            tracemount --index --shard $shard/3 "$source"
        done
        for options in no_cache,threads=16 no_cache,memory=16M threads=3 threads=1; do
            tracemount -o "$options" --extract "$source" summary received
            assert_same_tree received expected
            rm -r received
        done
    done
}

@test "damage is reported on every mount, and ends when the rank is mended" {
    make_run 3 500
    cp src/run.2.events.z whole
    truncate -s -5000 src/run.2.events.z
    assert_exit 3 'run.2.events.z: damaged' tracemount --index src
    for view in balance.tsv stacks.folded; do
        assert_exit 3 'run.2.events.z: damaged' tracemount --cat src "summary/$view"
        assert_equal "$(size_of stdout)" 0
    done
    cp whole src/run.2.events.z
    assert_summaries_decode "$(total_size plain/*.events)"
}

# write_functions RANKS FUNCTIONS ROUNDS NAME_LENGTH: each rank calls each function in turn, for a second.
write_functions() {
    awk -v ranks="$1" -v functions="$2" -v rounds="$3" -v width="$4" 'BEGIN {
        print "DTR1" >"src/run.0.def"
        for (f = 1; f <= functions; f++) printf "DF%xG0NM\"f%0" width "d\"\n", f, f >"src/run.0.def"
        for (rank = 1; rank <= ranks; rank++) {
            printf "%x:%x\n", rank, rank >"src/run.otf"
            printf "DP%xNM\"Process %d\"\n", rank, rank - 1 >"src/run.0.def"
            file = sprintf("src/run.%x.events", rank)
            for (call = 0; call < functions * rounds; call++)
                printf "%x\n*%x\nE%x\n%x\n*%x\nL\n", call, rank, call % functions + 1, call + 1, rank >file
            close(file)
        }
    }'
}

# bats test_tags=slow
@test "long names give their profile within the memory bound, on many threads" {
    write_functions 32 1000 1 3000
    mount_trace --threads 16 --memory 16M src
    assert_equal "$(cut -f 5- mnt/summary/profile.tsv | uniq -c | tail -n +2 | xargs)" '32000 1 1.000000000 1.000000000'
    assert_memory_within 16 34
}

# bats test_tags=slow
@test "many functions give their preview within the memory bound" {
    write_functions 1 30000 3 5
    mount_trace --threads 16 --memory 16M src
    assert_equal "$(rows_of summary/functions.tsv 3,4 | uniq -c | xargs)" '30000 3|3'
    assert_preview_adds_up
    assert_totals_are_the_profile
    assert_memory_within 16 3
}

# bats test_tags=slow
@test "a full spill disk still gives the right summaries" {
    write_functions 8 20000 1 5
    expect_summaries src
    mount_tiny_disk
    assert_summaries_decode 0 --memory 16M --spill-dir spill
}

# bats test_tags=slow
@test "summaries that fit neither in memory nor in the spill fail with the cause" {
    write_functions 1 1 1 1
    mkdata text 1 $((40 * MIB)) | tr -d '\n' | fold -w 4000 |
        awk '{ printf "DF%xG0NM\"%s\"\n", NR + 1, $0 }' >>src/run.0.def
    awk 'BEGIN { for (f = 2; f < 8000; f++) printf "E%x\n%x\n*1\nL\n", f, f }' >>src/run.1.events
    mount_tiny_disk
    assert_exit 1 'no temporary space' tracemount --memory 16M --spill-dir spill --cat src summary/profile.tsv
    assert_equal "$(tracemount --memory 16M --cat src summary/profile.tsv | wc -l)" 8000
}

# assert_index_is_small: of src, beyond the summaries themselves. It still has them all.
assert_index_is_small() {
    tracemount --index src
    expect_summaries src
    assert_number "$(total_size "$CACHE"/*)" -le $(($(total_size src/*) * 3 / 100 + $(total_size expected/*)))
    assert_summaries_decode 0
    rm -r src/* "$CACHE"
}

@test "the index stays within 3% of the source" {
    mkotf src/run 16 2000
    assert_index_is_small
    mkotf src/run 300 2
    assert_index_is_small
    mkmtdb src 16 2 10000
    assert_index_is_small
}
