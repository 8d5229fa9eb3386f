#!/usr/bin/env bats
# The source's filesystem fails or hangs. That fails a request at most, and is never taken for damage.

load helpers/common

# Shows src/ at net/, where faults can be injected.
mount_faulty_source() {
    mkdir faults net
    SLOWFS_FAULTS=$WORK/faults slowfs 0 src net 3>&-
}

# inject NAME CALL FAULT [TIMES [OFFSET]]: see slowfs.
inject() {
    rm -f "faults/$1.struck"
    echo "$3 ${4:-1000000000} ${5:-0}" >rule
    mv rule "faults/$1.$2"
}

# heal NAME: fails unless the fault was met.
heal() {
    rm -f "faults/$1".{open,read,stat}
    [[ -s faults/$1.struck ]] || fail "no call on $1 was struck"
}

# assert_passes NAME CALL FAULT OFFSET PATH: PATH fails meanwhile, and then reads as whole/PATH, from the index too.
assert_passes() {
    echo "$3 in $2 of $1 at $4, reading $5"
    rm -rf "$CACHE"
    mount_trace net
    inject "$1" "$2" "$3" "" "$4"
    assert_exit 1 'Input/output error|Cannot allocate|Interrupted' cat "mnt/$5"
    assert_prefix stdout "whole/$5"
    assert_no_damage
    heal "$1"
    assert_same "mnt/$5" "whole/$5"
    remount_trace net
    assert_same "mnt/$5" "whole/$5"
    assert_no_damage
    unmount_trace
}

keep_whole_tree() {
    tracemount --no-cache --extract src . whole
}

make_two_ranks() {
    make_gz rank-0.log $((3 * MIB))
    make_plain rank-1.log $((3 * MIB))
    mkdir whole
    cp -r plain whole/files
    mount_faulty_source
}

# bats test_tags=slow
@test "a read that fails for a while" {
    make_two_ranks
    for fault in EIO ESTALE EINTR ENOMEM; do
        assert_passes rank-0.log.gz read "$fault" 600000 files/rank-0.log
        assert_passes rank-1.log read "$fault" 600000 files/rank-1.log
    done
}

# bats test_tags=slow
@test "an open or a stat that fails for a while" {
    make_two_ranks
    for fault in EIO ESTALE EINTR EMFILE; do
        assert_passes rank-0.log.gz open "$fault" 0 files/rank-0.log
        assert_passes rank-0.log.gz stat "$fault" 0 files/rank-0.log
    done
}

failing_codec() {
    make_compressed "$@" a.log $((3 * MIB))
    cp plain/a.log whole/files
    mount_faulty_source
    for offset in 0 300000; do
        assert_passes "a.log.$2" read EIO "$offset" files/a.log
    done
    fusermount3 -uz net
    rm -r faults net
}

# bats test_tags=slow
@test "no codec takes a failed read for damage" {
    mkdir -p whole/files
    for_each_codec failing_codec
}

@test "nor do OTF's splitter and the views" {
    mkotf src/run 4 2000 1 2
    keep_whole_tree
    mount_faulty_source
    for path in ranks/0.events text/1.tsv merged/timeline.tsv summary/profile.tsv; do
        assert_passes run.1.events.z read EIO 100000 "$path"
    done
}

@test "nor does a megatrace, or the reading of its names" {
    mkmtdb src 2 1 50000
    keep_whole_tree
    mount_faulty_source
    assert_passes experiment.mt read EIO 900000 ranks/1.hpctrace
    assert_passes experiment.mt read EIO 900000 text/1.tsv
    assert_passes experiment.xml read EIO 0 text/1.tsv
}

@test "nor does a merged log" {
    mkclog2 src/run.clog2 3 3000
    keep_whole_tree
    mount_faulty_source
    assert_passes run.clog2 read EIO 2000000 ranks/1.clog2
    assert_passes run.clog2 read EIO 2000000 merged/timeline.tsv
}

@test "--salvage does not cut a file at a failed read" {
    make_two_ranks
    inject rank-0.log.gz read EIO "" 600000
    mount_trace --salvage net
    assert_exit 1 'Input/output error' cat mnt/files/rank-0.log
    heal rank-0.log.gz
    assert_same_tree mnt/files plain
}

@test "--verify and --index fail at a failed read, with status 1, and the index holds no damage" {
    make_two_ranks
    inject rank-0.log.gz read EIO "" 600000
    for mode in --verify --index; do
        assert_exit 1 'rank-0.log.gz.*Input/output error' tracemount "$mode" net
        assert_equal "$(grep -c damaged stdout)" 0
    done
    heal rank-0.log.gz
    inject rank-1.log read EIO "" 600000
    assert_exit 1 'rank-1.log.*Input/output error' tracemount --verify net
    heal rank-1.log
    mount_trace net
    assert_same_tree mnt/files plain
}

# assert_unnoticed CALL FAULT TIMES: with no page cache in between, which would try again by itself.
assert_unnoticed() {
    echo "$2 in $1"
    inject rank-0.log.gz "$@"
    inject rank-1.log "$@"
    cat plain/* >expected_output
    tracemount --no-cache --cat net files/rank-{0,1}.log | cmp - expected_output
    heal rank-0.log.gz
    heal rank-1.log
}

@test "a few ESTALEs or EINTRs, and any number of short reads, go unnoticed" {
    make_two_ranks
    for call in stat open read; do
        assert_unnoticed "$call" ESTALE 3
        assert_unnoticed "$call" EINTR 20
    done
    assert_unnoticed read short
}

@test "EMFILE makes the daemon give up a descriptor of its own" {
    make_two_ranks
    inject rank-0.log.gz open EMFILE
    mount_trace net
    cmp mnt/files/rank-1.log plain/rank-1.log
    inject rank-0.log.gz open EMFILE 1
    cmp mnt/files/rank-0.log plain/rank-0.log
    heal rank-0.log.gz
    assert_no_damage
}

@test "a passing EMFILE does not lower the budget" {
    make_gz_ranks 8 1000
    mount_faulty_source
    inject rank-0001.log.gz open EMFILE 1
    mount_trace --threads 1 net
    cmp mnt/files/rank-0000.log plain/rank-0000.log
    assert_same_tree mnt/files plain
    heal rank-0001.log.gz
    assert_status open_files -ge 7
}

# Sixteen readers wait for rank-0.log, whose source file hangs.
mount_and_hang() {
    make_gz rank-2.log 300000
    make_two_ranks
    inject rank-0.log.gz "$1" hang
    # At exit, LeakSanitizer would wait for the thread that hangs.
    ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0 mount_trace "${@:2}" net
    DAEMON=$(status_of pid)
    for _ in {1..16}; do
        in_background cmp mnt/files/rank-0.log plain/rank-0.log
        # Until it has started, it would ignore Ctrl-C.
        eventually grep -qx cmp "/proc/$!/comm"
    done
    eventually test -s faults/rank-0.log.gz.struck
}

assert_others_are_served() {
    timeout 20 cmp mnt/files/rank-1.log plain/rank-1.log
    timeout 20 cmp mnt/files/rank-2.log plain/rank-2.log
    assert_names mnt/files rank-{0,1,2}.log
    heal rank-0.log.gz
    wait_for_background
    assert_no_damage
}

@test "a hung read blocks no other file, and its readers get their bytes in the end" {
    mount_and_hang read --threads 1 --memory 16M
    assert_others_are_served
}

@test "so it is with a hung open" {
    mount_and_hang open --threads 1 --memory 16M
    assert_others_are_served
}

# bats test_tags=slow
@test "Ctrl-C ends the readers of a hung file, and unmounting does not wait for it" {
    mount_and_hang read
    kill -INT "${BACKGROUND[@]}"
    wait_for_background 130
    assert_no_damage
    timeout 20 tracemount -u mnt
    assert_unmounted mnt
    heal rank-0.log.gz
}

# bats test_tags=slow
@test "nor does SIGTERM, which releases the readers" {
    mount_and_hang read
    kill -TERM "$DAEMON"
    wait_for_background 2
    eventually has_ended "$DAEMON"
    assert_unmounted mnt
    heal rank-0.log.gz
}
