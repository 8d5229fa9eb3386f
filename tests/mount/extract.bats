#!/usr/bin/env bats
# --extract: a file or folder copied out with no FUSE.

load helpers/common

# assert_extracts_like_mount SOURCE
assert_extracts_like_mount() {
    "${AS[@]}" tracemount --no-cache --extract "$1" / out
    mount_trace --no-cache "$1"
    diff -rq out mnt
    unmount_trace
    rm -r out
}

@test "the whole tree equals the mount" {
    make_otf 5 500
    make_gz notes/deep/log 5000
    make_gz empty 0
    mkdir src/nothing
    assert_extracts_like_mount src
}

@test "a folder or a file is copied out as DEST" {
    make_gz_ranks 40 100000
    make_gz sub/big $((5 * MIB))
    mkdir out
    assert_exit 0 '^$' with_32_descriptors tracemount --memory 8M --extract src files out/folder
    assert_same_tree out/folder plain
    tracemount --extract src ranks/7.log out/seven
    assert_same out/seven plain/rank-0007.log
    assert_equal "$(find out -mindepth 1 -maxdepth 1 | sort | xargs)" 'out/folder out/seven'
}

@test "nothing is overwritten, nor written through a link" {
    make_gz rank-0.log 5000
    mkdir out
    echo mine | tee file >out/rank-0.log
    ln -s elsewhere link
    assert_exit 1 'file.*exists' tracemount --extract src ranks/0.log file
    assert_exit 1 'file.*exists' tracemount --extract src files file
    assert_exit 1 'out/rank-0.log.*exists' tracemount --extract src files out
    assert_exit 1 'link.*exists' tracemount --extract src ranks/0.log link
    assert_equal "$(cat file out/*)" $'mine\nmine'
    [ ! -e elsewhere ]
}

@test "an existing folder takes a folder's files, or one file, and keeps its own" {
    make_gz a 5000
    make_gz sub/b 5000
    mkdir out one
    ln -s out link
    echo mine | tee plain/mine >out/mine
    assert_exit 0 '^$' tracemount --extract src files link
    assert_same_tree out plain
    assert_exit 0 '^$' tracemount --extract src files/sub/b one
    assert_same_tree one plain/sub
}

@test "a run that was killed can be run again, and leaves nothing over" {
    make_gz a 5000
    make_gz b $((2 * MIB))
    make_gz empty 0
    mkdir slow
    slowfs 100 src slow 3>&-
    in_background tracemount --threads 1 --extract slow files out
    eventually test -e out/a
    eventually is_writing_in $! out
    kill -KILL $!
    wait_for_background 137
    compgen -G 'out/.*.partial'
    before=$(stat -c '%i %z' out/a)
    for _ in 1 2; do
        assert_exit 0 '^$' tracemount --extract src files out
        assert_same_tree out plain
    done
    assert_equal "$(stat -c '%i %z' out/a)" "$before"
}

@test "a file that differs in any way is named and kept, and the others are extracted" {
    for name in flipped longer shorter missing; do make_gz "$name" $((512 * KIB)); done
    tracemount --extract src files out
    flip_byte out/flipped -1
    touch -r src/flipped.gz out/flipped
    truncate -s +1 out/longer
    truncate -s -1 out/shorter
    cp -r out expected
    rm out/missing
    assert_exit 1 'other contents' tracemount --extract src files out
    assert_equal "$(grep -o 'out/[a-z]*' stderr | sort | xargs)" 'out/flipped out/longer out/shorter'
    assert_same_tree out expected
}

@test "an existing folder leads neither into the source nor through a link" {
    make_gz src/a 5000
    assert_exit 1 'src: lies in the source' tracemount --extract src files .
    mkdir out elsewhere
    ln -s ../elsewhere out/src
    assert_exit 1 'out/src.*exists' tracemount --extract src files out
    assert_equal "$(find src elsewhere -type f)" src/src/a.gz
}

@test "a file that takes the name meanwhile is kept" {
    make_gz a $((2 * MIB))
    mkdir out slow
    slowfs 100 src slow 3>&-
    in_background tracemount --extract slow files/a out/a
    eventually is_writing_in $! out
    (set -o noclobber && echo mine >out/a)
    wait_for_background 1
    assert_equal "$(ls -A out)" a
    assert_equal "$(head -c 10 out/a)" mine
}

@test "a damaged file is left out, with status 3, and the others are whole" {
    make_gz a 300000
    make_cut_gz cut.log
    make_gz z 300000
    assert_exit 3 cut.log tracemount --extract src files out
    assert_exit 3 cut.log tracemount --extract src files/cut.log out/alone
    rm plain/cut.log
    assert_same_tree out plain
}

@test "--salvage extracts the whole lines of a damaged file" {
    make_cut_gz cut.log
    tracemount --salvage --extract src files out || assert_equal $? 3
    assert_whole_lines out/cut.log plain/cut.log "$MIB"
}

# is_writing_in PID FOLDER
is_writing_in() {
    [[ -n $(find "/proc/$1/fd" -lname "$WORK/$2/*" 2>/dev/null) ]]
}

@test "a signal leaves no partial file under a final name" {
    make_endless_gz huge
    for signal in INT TERM HUP KILL; do
        mkdir "$signal"
        in_background prlimit --fsize=$((2048 * MIB)) tracemount --extract src files/huge "$signal/huge"
        eventually is_writing_in $! "$signal"
        kill "-$signal" $!
        wait_for_background $((128 + $(kill -l "$signal")))
        [ ! -e "$signal/huge" ]
        [[ $signal == KILL ]] || ls -A "$signal" | assert_lines
    done
}

@test "a full disk is named, and leaves only whole files" {
    need_root
    make_gz big $((2 * MIB))
    mkdir small
    mount -t tmpfs -o size=1M tmpfs small || skip "cannot mount a tmpfs"
    assert_exit 1 'No space' tracemount --extract src files small/out
    find small -type f | assert_lines
}

@test "progress shows on a terminal" {
    make_gz a $((4 * MIB))
    mkdir slow
    slowfs 100 src slow 3>&-
    script -qec 'tracemount --extract slow files/a out' /dev/null </dev/null >screen
    assert_matches "$(<screen)" '[0-9] ?[kKMG]?i?B.*B/s'
    assert_same out plain/a
}

@test "a wrong PATH or DEST is named, and makes nothing" {
    make_gz rank-0.log 5000
    assert_exit 1 nowhere tracemount --extract src nowhere out
    [ ! -e out ]
    assert_exit 1 src/rank-0.log.gz/out tracemount --extract src files src/rank-0.log.gz/out
}

@test "it works for a user with no access to /dev/fuse" {
    make_otf 3 200
    become_user 600
    assert_extracts_like_mount src
}

# assert_samples_extract SAMPLE...: from a copy, which a user with no access to /dev/fuse can read.
assert_samples_extract() {
    local sample
    ((EUID != 0)) || become_user 600
    for sample in "$@"; do
        echo "$sample"
        cp -r --no-preserve=mode "$sample" src
        assert_extracts_like_mount "src/$(basename "$sample")"
    done
}

# bats test_tags=slow
@test "each OTF sample equals its mount" {
    need_samples
    assert_samples_extract "$TRACEMOUNT_SAMPLES"/otf/*/
}

# bats test_tags=slow
@test "each HPCToolkit sample equals its mount" {
    need_samples
    assert_samples_extract "$TRACEMOUNT_SAMPLES"/hpctoolkit/*/
}

# bats test_tags=slow
@test "each CLOG2 sample and folder of ranks equals its mount" {
    need_samples
    assert_samples_extract "$TRACEMOUNT_SAMPLES"/mpe/*.clog2 "$TRACEMOUNT_SAMPLES"/ranks/*/
}
