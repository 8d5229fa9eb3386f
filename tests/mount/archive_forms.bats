#!/usr/bin/env bats
# A tar or a zip as the source is a folder, however it was written.

load helpers/common
load helpers/archives

# Sizes around tar's block, compressed members, and an empty folder.
make_folder() {
    make_plain empty 0
    make_plain block 512
    make_plain sub/over 513
    make_plain sub/deep/large 300000
    make_gz sub/packed.log 100000
    make_z other.log 30000
    mkdir {src,plain}/nothing
}

@test "the oldest tar, ustar, GNU and pax" {
    make_folder
    pack v7.tar src --format=v7
    assert_mirrors v7.tar
    # Too long for one field of a ustar header.
    make_plain "$(printf 'folder%084d/file%086d' 1 2)" 100
    for format in ustar oldgnu gnu pax; do
        pack "$format.tar" src --format="$format"
        assert_mirrors "$format.tar"
    done
}

@test "a pax header for the whole archive, as git writes, is no file" {
    make_folder
    pack run.tar src --format=pax --pax-option=comment=0123abcd
    assert_mirrors run.tar
}

@test "long names and names in any encoding keep their bytes, in any locale" {
    for name in "$(printf '%0255d/%0255d/%0255d' 1 2 3)" 'größe/日本語.log' $'caf\xe9/\xff\xfe' $'cafe\xcc\x81' \
        $'two\nlines' ' -a b'; do
        make_plain "$name" 100
    done
    LC_ALL=C.UTF-8 pack gnu.tar src --format=gnu
    LC_ALL=C.UTF-8 pack pax.tar src --format=pax 2>/dev/null
    (cd src && LC_ALL=C.UTF-8 zip -qr ../run.zip .)
    for archive in gnu.tar pax.tar run.zip; do
        LC_ALL=C assert_mirrors "$archive" --no-cache
        LC_ALL=C.UTF-8 assert_mirrors "$archive"
        LC_ALL=C assert_mirrors "$archive"
    done
}

@test "names that are marked as UTF-8 or as binary, and a backslash, which parts folders only in a zip" {
    names=('größe/日本語=a' $'caf\xe9=b' $'caf\xc3\xa9=c' $'cafe\xcc\x81=d' 'e\f=g')
    odd_archive run.tar "${names[@]}" 'link->größe/日本語'
    mount_trace run.tar
    assert_holds mnt/files "${names[@]}" link=a
    odd_archive run.zip 'größe/日本語=a' 'e\f=g' '..\h=i'
    remount_trace run.zip
    assert_holds mnt/files 'größe/日本語=a' e/f=g h=i
}

# assert_known_by_content FILE NAME...
assert_known_by_content() {
    local name
    for name in "${@:2}"; do
        cp "$1" "$name"
        assert_mirrors "$name"
    done
}

@test "a tar, a gzipped tar and a zip, under any name" {
    make_folder
    pack a.tar
    pack a.tgz
    pack a.zip
    assert_known_by_content a.tar download run.zip
    assert_known_by_content a.tgz run.tar.gz RUN.TGZ download run.tar run.gz
    assert_known_by_content a.zip download run.tar
}

with_codec() {
    local -A short=([zst]=tzst [xz]=txz [bz2]=tbz2 [lz4]=tlz4)
    make_folder
    pack a.tar
    "$1" -q -1 -c a.tar >packed
    assert_known_by_content packed "run.tar.$2" "run.${short[$2]}" download
}

# bats test_tags=slow
@test "a tar under each optional codec, under any name" {
    for_each_codec with_codec
}

@test "a tar in BGZF, in zlib, and in gzip members that end within files" {
    make_folder
    pack a.tar
    bgzip -l 1 <a.tar >run.tar.bgz
    mkz finished 10240 1 <a.tar >run.tar.z
    split -b 70001 --filter='gzip -1' a.tar >run.tar.gz
    for archive in run.tar.*; do
        assert_mirrors "$archive"
    done
}

@test "zip: stored, deflated, zip64, with data descriptors, with no folders, and with a comment" {
    make_folder
    pack stored.zip src -0
    pack deflated.zip
    pack zip64.zip src -fz
    pack no-folders.zip src -D
    (cd src && zip -qr -1 - . | cat) >piped.zip
    (cd src && zip -qr -0 - . | cat) >piped-stored.zip
    cp deflated.zip comment.zip
    echo 'run 42' | zip -qz comment.zip
    for archive in {stored,deflated,zip64,piped,piped-stored,comment}.zip; do
        assert_mirrors "$archive"
    done
    rmdir plain/nothing
    assert_mirrors no-folders.zip
}

@test "what macOS adds to a zip stays in files/" {
    mkdir -p finder/run finder/__MACOSX/run
    mkotf finder/run/run 2 5
    copy_ranks_and_views finder/run
    for path in finder/run/*; do
        printf '\0\5\26\7\0\2\0\0Mac OS X        \0\2\0\0\0\11' >"finder/__MACOSX/run/._${path##*/}"
    done
    cp finder/__MACOSX/run/._run.otf finder/run/.DS_Store
    pack run.zip finder
    mount_trace run.zip 2>log
    assert_same_ranks_and_views run/
    assert_same_tree mnt/files/__MACOSX finder/__MACOSX
    assert_equal "$(<log)" ''
    assert_no_damage
}

# bats test_tags=slow
@test "members seek, with no index and with one" {
    make_plain a.log $((3 * MIB))
    make_gz b.log $((2 * MIB))
    for suffix in $(archive_suffixes); do
        pack "run.$suffix"
        for _ in unindexed indexed; do
            mount_trace --memory 8M "run.$suffix"
            cmprandom mnt/files/b.log plain/b.log 1 10
            cmprandom mnt/files/a.log plain/a.log 2 10
            unmount_trace
        done
    done
}

@test "an archive in a folder, or in an archive, stays a file" {
    mkdir inner
    echo text >inner/a
    pack plain/a.tar inner
    pack plain/b.zip inner
    pack plain/c.tgz inner
    cp plain/* src
    cp plain/a.tar plain/d.tar
    gzip <plain/d.tar >src/d.tar.gz
    pack outer.tar
    pack outer.zip
    for source in src outer.tar outer.zip; do
        assert_mirrors "$source"
    done
}
