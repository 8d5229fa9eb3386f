#!/usr/bin/env bats
# Archives that are cut or corrupt, and members that cannot be read.

load helpers/common
load helpers/archives

make_members() {
    local name
    for name in a.log b.log c.log; do
        make_plain "$name" $((300 * KIB))
    done
}

# assert_reported ARCHIVE: the log of its mount, and --status, say that it is damaged.
assert_reported() {
    assert_matches "$(status_of damaged)" "$1"
    assert_matches "$(<log)" "$1.*damaged"
}

# assert_serves_whole ARCHIVE NAME...: just these, and it says that it is damaged, from the index too.
assert_serves_whole() {
    local name
    for _ in unindexed indexed; do
        mount_trace "$1" 2>log
        assert_reported "$1"
        assert_names mnt/files "${@:2}"
        for name in "${@:2}"; do
            assert_same "mnt/files/$name" "plain/$name"
        done
        unmount_trace
    done
    assert_exit 3 '' tracemount --verify "$1"
    assert_matches "$(<stdout)" "damaged: .*$1"
}

@test "an archive that is cut in a member serves the whole ones, and that one's good bytes" {
    make_members
    for suffix in $(archive_suffixes) stored.zip; do
        echo "$suffix"
        if [[ $suffix == stored.zip ]]; then pack "run.$suffix" src -0; else pack "run.$suffix"; fi
        truncate -s $(($(size_of "run.$suffix") * 3 / 5)) "run.$suffix"
        for _ in unindexed indexed; do
            mount_trace "run.$suffix" 2>log
            assert_reported "run.$suffix"
            assert_names mnt/files a.log b.log
            assert_same mnt/files/a.log plain/a.log
            assert_damaged b.log
            assert_number "$(size_of received)" -gt $((100 * KIB))
            assert_prefix received plain/b.log
            unmount_trace
        done
        mount_trace --salvage "run.$suffix"
        assert_whole_lines mnt/files/b.log plain/b.log $((100 * KIB))
        unmount_trace
    done
}

@test "a compressed member that the cut goes through gives what zcat gives" {
    make_gz a.log $((300 * KIB))
    pack run.tar
    truncate -s 30000 run.tar
    good=$(tail -c +1025 run.tar | { zcat || true; } | wc -c)
    mount_trace run.tar
    assert_exit 1 'Input/output error' cat mnt/files/a.log
    assert_equal "$(size_of stdout)" "$good"
    assert_prefix stdout plain/a.log
}

@test "a tar that is cut between members, or in a header" {
    make_members
    pack whole.tar
    header=$(offset_of whole.tar ./c.log)
    head -c "$header" whole.tar >between.tar
    head -c $((header + 100)) whole.tar >within.tar
    gzip -1 <between.tar >between.tgz
    for archive in between.tar within.tar between.tgz; do
        assert_serves_whole "$archive" a.log b.log
    done
}

@test "a tar with a corrupt header" {
    make_members
    pack run.tar
    flip_byte run.tar $(($(offset_of run.tar ./c.log) + 3))
    assert_serves_whole run.tar a.log b.log
}

@test "bytes after a tar's end mark are no damage, but zeros in a header's place are" {
    make_members
    pack run.tar
    for length in 5 3000; do
        mkdata text 1 "$length" | cat run.tar - >signed.tar
        assert_mirrors signed.tar
        gzip -f signed.tar
        assert_mirrors signed.tar.gz
    done
    dd if=/dev/zero of=run.tar bs=512 seek=$(($(offset_of run.tar ./c.log) / 512)) count=8 conv=notrunc
    assert_serves_whole run.tar a.log b.log
}

@test "an archive with no files is called empty" {
    tar -cf none.tar -T /dev/null
    python3 -c 'import zipfile; zipfile.ZipFile("none.zip", "w").close()'
    for archive in none.tar none.zip; do
        assert_exit 1 "$archive: the archive is empty" tracemount "$archive"
    done
}

@test "a gzipped tar that lacks only its checksum" {
    make_members
    pack run.tgz
    truncate -s -8 run.tgz
    assert_serves_whole run.tgz {a,b,c}.log
}

@test "a zip that is cut in its central directory, or just before it" {
    make_members
    pack within.zip
    (cd src && zip -q -1 - ./* | cat) >piped.zip
    head -c "$(zipinfo -v within.zip | awk '/^ +is [0-9]+ / { print $2; exit }')" within.zip >before.zip
    truncate -s -60 within.zip piped.zip
    for archive in {within,piped,before}.zip; do
        assert_serves_whole "$archive" {a,b,c}.log
    done
}

@test "a tar that fails its checksum passes off no member as sound, but those that an earlier checksum covers" {
    make_plain a.log 5000
    make_plain b.log $((2 * MIB))
    make_plain c.log 5000
    tar -c --sort=name -C src . | split -b 256K --filter='gzip -1' >run.tgz
    flip_byte run.tgz -6
    for _ in unindexed indexed; do
        mount_trace run.tgz 2>log
        assert_reported run.tgz
        assert_same mnt/files/a.log plain/a.log
        assert_good_up_to b.log $((2 * MIB))
        assert_good_up_to c.log 5000
        unmount_trace
    done
    assert_exit 3 'damaged' tracemount --no-cache --cat run.tgz files/b.log
    mount_trace --salvage run.tgz
    assert_same_tree mnt/files plain
}

with_changed_byte() {
    # Some have blocks that decode by themselves, under one checksum at the very end.
    local -A options=([lz4]='-1 -B4' [mkz]='finished 131072 1')
    local words
    read -ra words <<<"${options[$1]:--1}"
    make_plain a.log 1000
    # This does not compress, so a change to it is seen by the checksum alone.
    mkdata text 1 $((400 * KIB)) | gzip -1 | tee plain/b.bin >src/b.bin
    make_plain c.log $((2 * MIB))
    tar -c --sort=name -C src . | "$1" "${words[@]}" >"run.tar.$2"
    flip_byte "run.tar.$2" 100000
    assert_exit 3 "run.tar.$2.*damaged" tracemount --cat "run.tar.$2" files/b.bin
}

@test "a changed byte in a compressed tar is never served cleanly" {
    with_changed_byte gzip gz
    with_changed_byte mkz z
    for_each_codec with_changed_byte
}

@test "a zip member's checksum is checked, stored or deflated" {
    make_members
    for level in 0 1; do
        pack run.zip src "-$level"
        flip_byte run.zip $(($(size_of run.zip) / 2))
        for _ in unindexed indexed; do
            mount_trace run.zip
            assert_exit 1 'Input/output error' cat mnt/files/b.log
            assert_matches "$(status_of damaged)" b.log
            assert_same mnt/files/a.log plain/a.log
            assert_same mnt/files/c.log plain/c.log
            unmount_trace
        done
        assert_exit 3 '' tracemount --verify run.zip
        assert_matches "$(grep '^damaged: ' stdout)" $'^[^\n]*b.log[^\n]*$'
    done
}

# assert_refuses_member ARCHIVE CAUSE: b.log is listed and cannot be read, while the others can.
assert_refuses_member() {
    for _ in unindexed indexed; do
        mount_trace "$1" 2>log
        assert_matches "$(<log)" "b.log.*$2"
        assert_same_sizes mnt/files plain
        assert_never_clean mnt/files/b.log
        assert_equal "$(size_of stdout)" 0
        assert_same mnt/files/a.log plain/a.log
        assert_same mnt/files/c.log plain/c.log
        unmount_trace
    done
    assert_exit 1 "b.log.*$2" tracemount -q --cat "$1" files/b.log
    assert_exit 1 "b.log.*$2" tracemount --verify "$1"
}

@test "an encrypted member is refused by name" {
    make_members
    pack run.zip
    zip -qj -1 -P secret run.zip src/b.log
    assert_refuses_member run.zip encrypted
}

@test "a member of another zip method is refused by name" {
    make_members
    pack run.zip
    zip -qj -1 -Z bzip2 run.zip src/b.log
    assert_refuses_member run.zip method
}

@test "a sparse member is refused by name" {
    make_members
    truncate -s $((2 * MIB)) {src,plain}/b.log
    pack gnu.tar src --sparse --format=gnu
    (($(size_of gnu.tar) < MIB)) || skip "this filesystem has no holes"
    pack pax.tar src --sparse --format=pax
    assert_refuses_member gnu.tar sparse
    assert_refuses_member pax.tar sparse
}

@test "a zip that claims billions of files costs no more than those that it holds" {
    make_members
    pack run.zip src -fz
    # The two counts of members in the zip64 end record, which 42 bytes of other records follow.
    overwrite run.zip $(($(size_of run.zip) - 42 - 32)) '\0\0\0\0\1\0\0\0\0\0\0\0\1\0\0\0'
    mount_trace --memory 8M run.zip
    assert_same_tree mnt/files plain
    assert_memory_within 8 3
}

@test "a file that is named like an archive and starts like none is called damaged" {
    make_gz run.tar 5000
    cp plain/run.tar run.zip
    for archive in src/run.tar.gz plain/run.tar run.zip; do
        assert_refused_as_damaged "${archive##*/}.*damaged" "$archive"
    done
}
