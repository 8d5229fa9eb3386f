#!/usr/bin/env bats
# Names and links in an archive never lead out of it.

load helpers/common
load helpers/archives

# for_tar_and_zip FUNCTION ENTRY...: calls it with each archive, while that is mounted. Warnings are in the file log.
for_tar_and_zip() {
    local archive
    for archive in run.tar run.zip; do
        echo "$archive"
        odd_archive "$archive" "${@:2}"
        mount_trace "$archive" 2>log
        "$1" "$archive"
        remount_trace "$archive" 2>log
        "$1" "$archive"
        unmount_trace
    done
}

check_inside() {
    local files=(a=1 b=2 c=3 sub/d=4 e=5 "${WORK#/}/absolute=6")
    assert_holds mnt/files "${files[@]}"
    mkdir -p out/one/two
    tracemount --extract "$1" files out/one/two/dest
    assert_holds out "${files[@]/#/one/two/dest/}"
    [ ! -e absolute ]
    rm -r out
}

@test "names with ./, ../ or a leading / stay in the tree, and in DEST" {
    for_tar_and_zip check_inside ./ ../ ./a=1 ../b=2 ../../c=3 sub//./d=4 sub/../../e=5 "$WORK/absolute=6"
}

check_last_wins() {
    assert_holds mnt/files a=third sub/b=new was-link=file was-file=third kept=old
}

@test "of members with one name, the last wins" {
    for_tar_and_zip check_last_wins a=first sub/b=old ./a=second kept=old 'was-link->kept' was-file=file /a=third \
        sub/ sub/b=new was-link=file 'was-file->a'
}

@test "a file or an empty folder gives way to the other, as in tar x" {
    odd_archive run.tar a=file a/ a/b=1 c/ c=2
    mount_trace run.tar
    assert_holds mnt/files a/b=1 c=2
}

@test "what tar appends replaces what it held" {
    make_plain a.log 5000
    make_plain b.log 5000
    pack run.tar
    make_plain a.log 700 1
    tar -r -f run.tar -C src a.log
    assert_mirrors run.tar
}

check_links() {
    assert_holds mnt/files early=1 data/a=1 data/beside=1 other/up=1 chain=1 through=1 shortcut/{a,beside}=1
}

@test "links within the archive are followed" {
    for_tar_and_zip check_links 'early->data/a' data/a=1 'data/beside->./a' 'other/up->../data/a' 'chain->other/up' \
        'through->shortcut/a' 'shortcut->data'
}

@test "a hard link keeps the bytes that its target had then, as in tar x" {
    odd_archive run.tar ./data/a=old 'other/b=>./data/a' 'c=>other/b' data/a=new
    mount_trace run.tar
    assert_holds mnt/files data/a=new other/b=old c=old
}

@test "links to compressed files and to folders give what they give in a folder" {
    make_gz data/a.log 5000
    ln src/data/a.log.gz src/hard.log.gz
    ln -s data/a.log.gz src/soft.log.gz
    ln -s data src/again
    ln -s .. src/data/top
    ln -s . src/loop
    tracemount -q --extract src files expected
    assert_same expected/soft.log plain/data/a.log
    for archive in run.tgz run.zip; do
        pack "$archive"
        mount_trace "$archive"
        assert_same_tree mnt/files expected
        unmount_trace
    done
}

check_links_out() {
    assert_holds mnt/files outside=inside
    assert_left_out absolute relative sub/climbing dangling ping pong
}

@test "links that lead out of the archive or nowhere are left out" {
    echo secret >outside
    for_tar_and_zip check_links_out outside=inside "absolute->$WORK/outside" 'relative->../outside' \
        'sub/climbing->../../outside' 'dangling->nowhere' 'ping->pong' 'pong->ping'
}

@test "devices, FIFOs and hard links out of the archive are left out" {
    echo secret >outside
    odd_archive run.tar a=1 fifo:pipe device:terminal "hard=>$WORK/outside" 'up=>../outside' z=2
    mount_trace run.tar 2>log
    assert_holds mnt/files a=1 z=2
    assert_left_out pipe terminal hard up
}

check_nothing_escapes() {
    tracemount -q --extract "$1" files out
    assert_equal "$(<out/a)" 1
    find elsewhere -mindepth 1 | assert_lines
    find out -type l | assert_lines
    rm -r out
}

@test "--extract writes nothing through a link in the archive" {
    mkdir elsewhere
    for_tar_and_zip check_nothing_escapes a=1 "door->$WORK/elsewhere" door/b=2 'hatch->../elsewhere' hatch/c=3
}

check_long_name() {
    assert_holds mnt/files a=1
    assert_matches "$(<log)" 'left out, because'
}

@test "a name of over 255 bytes is left out" {
    for_tar_and_zip check_long_name "$(printf %0256d 1)=long" "$(printf %0256d 2)/b=below" a=1
}

# bats test_tags=slow
@test "a path that is too deep or too long refuses the archive" {
    deepest=$(printf 'd/%.0s' {1..256})
    for archive in run.tar run.zip; do
        odd_archive "$archive" "${deepest}a=1"
        assert_equal "$(tracemount --cat "$archive" "files/${deepest}a")" 1
        odd_archive "$archive" a=1 "${deepest}d/b=2"
        assert_refused "$archive.*limit" "$archive"
        odd_archive "$archive" a=1 "$(printf '%0200d/' {1..21})b=2"
        assert_refused "$archive.*limit" "$archive"
    done
}
