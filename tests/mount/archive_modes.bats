#!/usr/bin/env bats
# An archive with no mount, with an index, and once it has changed.
# bats file_tags=no-asan

load helpers/common
load helpers/archives

@test "--list, --cat, --extract, --verify and the overview give what they give for the folder" {
    make_otf 3 50
    make_gz notes/log 5000
    tracemount --extract src / expected
    remove_report_names <expected/summary/report.html >unnamed.html
    rm expected/summary/report.html
    # ranks.svg has the trace's name, so the archives are named after the directory.
    for archive in src.tar src.tgz src.zip; do
        pack "$archive"
        tracemount --list src files >expected_output
        tracemount --list "$archive" files | diff - expected_output
        tracemount --cat "$archive" files/notes/log | cmp - plain/notes/log
        tracemount --extract "$archive" / "$archive.out"
        remove_report_names <"$archive.out/summary/report.html" | diff - unnamed.html
        rm "$archive.out/summary/report.html"
        assert_same_tree "$archive.out" expected
        assert_exit 0 '^$' tracemount --verify "$archive"
        tracemount --verify src | diff - stdout
        tracemount "$archive" | diff - expected/summary/overview.txt
    done
}

@test "after --index, mounting, listing and the summaries decode nothing" {
    make_otf 3 50
    for suffix in $(archive_suffixes); do
        pack "run.$suffix"
        tracemount --index "run.$suffix"
        mount_trace "run.$suffix"
        assert_same_sizes mnt/files plain
        assert_equal "$(run_value ranks)" 3
        assert_status decoded_bytes -eq 0
        assert_same_tree mnt/files plain
        unmount_trace
    done
}

# bats test_tags=slow
@test "a mount leaves an index, with which one member costs a part of the archive" {
    make_gz_ranks 32 $((512 * KIB))
    for archive in run.tgz run.zip; do
        pack "$archive" plain
        mount_trace "$archive"
        remount_trace "$archive"
        assert_same_sizes mnt/files plain
        assert_status decoded_bytes -eq 0
        assert_same mnt/files/rank-0030.log plain/rank-0030.log
        assert_status decoded_bytes -le $((8 * MIB))
        unmount_trace
    done
}

@test "an archive that was replaced is listed again" {
    for archive in run.tar run.tgz run.zip; do
        rm -f src/* plain/*
        make_gz a.log 5000 1
        make_plain old.log 5000
        pack "$archive"
        assert_mirrors "$archive"
        rm {src,plain}/old.log
        make_gz a.log 5001 2
        make_plain new.log 5000
        pack "new-$archive"
        touch -r "$archive" "new-$archive"
        mv "new-$archive" "$archive"
        assert_mirrors "$archive"
    done
}

@test "an archive that changes under a mount gives no new bytes, and is reported once" {
    for archive in run.tar run.zip; do
        for name in a b c; do make_plain "$name" $((200 * KIB)) 1; done
        pack "$archive"
        mount_trace "$archive"
        assert_same mnt/files/a plain/a
        sizes_in mnt/files >/dev/null
        mkdata text 2 $((200 * KIB)) | tee src/{a,b} >src/c
        pack "new-$archive"
        cat "new-$archive" >"$archive"
        cat mnt/files/c >received || true
        assert_prefix received plain/c
        assert_matches "$(status_of changed)" "^([^:]*/)?$archive: rewritten$"
        assert_no_damage
        unmount_trace
    done
}
