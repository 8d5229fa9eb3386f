#!/usr/bin/env bats
# Odd paths, odd entries in the source, and mount points that meet it. Each works or is refused, and none hangs.
# bats file_tags=no-asan

load helpers/common

@test "the source, the mount point, the cache and the spill may have any byte in their paths" {
    make_gz rank-0.log 5000
    for odd in 'a,b' 'a b' 'a\b' 'a\040b' "a\\" 'a"b' $'a\nb' $'a\tb' $'\xff\xfe'; do
        mkdir "$odd"
        cp -r src "$odd/$odd"
        tracemount --cache-dir "$odd/cache" --spill-dir "$odd/spill" "$odd/$odd" "$odd/mnt $odd" 3>&-
        same=0
        cmp "$odd/mnt $odd/ranks/0.log" plain/rank-0.log && status_of pid "$odd/mnt $odd" >>daemons || same=1
        tracemount -u "$odd/mnt $odd" || ! fusermount3 -uz "$odd/mnt $odd"
        assert_equal "$same" 0
        mounts_of_this_test | assert_lines
        assert_equal "$(find "$odd/cache" -name '*.index' -printf x)" x
    done
}

@test "relative paths still hold once the daemon has left its folder" {
    make_gz_ranks 8 5000
    mkdir start
    (cd start && tracemount --max-open 1 --cache-dir ../indexes ./../src/ ../mnt/ 3>&-)
    rmdir start
    assert_equal "$(readlink "/proc/$(status_of pid)/cwd")" /
    assert_same_tree mnt/files plain
    unmount_trace
    assert_indexed --cache-dir indexes
}

@test "descriptors 0 to 2 may be closed at the start" {
    make_gz sound.log 300000
    make_cut_gz cut.log
    tracemount src mnt <&- >&- 2>&- 3>&-
    assert_damaged cut.log
    assert_same mnt/files/sound.log plain/sound.log
    unmount_trace

    # In the foreground, the report of the damage goes to whatever has become descriptor 2.
    tracemount -f --no-cache src mnt <&- >&- 2>&- 3>&- &
    eventually is_mounted mnt
    assert_damaged cut.log
    assert_same mnt/files/sound.log plain/sound.log
}

@test "a linked rank is a rank, and what cannot be one is left out with a warning" {
    make_gz_ranks 2 5000
    mv src/rank-0001.log.gz elsewhere
    ln -s ../elsewhere src/rank-0001.log.gz
    ln -s nowhere src/rank-0002.log.gz
    ln -s rank-0004.log.gz src/rank-0003.log.gz
    ln -s rank-0003.log.gz src/rank-0004.log.gz
    mkfifo src/rank-0005.log.gz
    mount_in_foreground src
    assert_same_tree mnt/files plain
    assert_names mnt/ranks 0.log 1.log
    assert_same mnt/ranks/1.log plain/rank-0001.log
    assert_equal "$(grep -c 'rank-000[2-5].*left out' log)" 4
}

@test "an unreadable file fails alone, and is not remembered as damaged" {
    make_gz_ranks 2 5000
    chmod 000 src/rank-0001.log.gz
    LAUNCHER=obeying_permissions mount_trace src
    assert_exit 1 'Permission denied' cat mnt/files/rank-0001.log
    assert_same mnt/ranks/0.log plain/rank-0000.log
    assert_no_damage
    chmod 600 src/rank-0001.log.gz
    remount_trace src
    assert_same mnt/files/rank-0001.log plain/rank-0001.log
}

@test "a file that becomes a FIFO fails, and does not hang" {
    make_plain a 5000
    mount_trace src
    rm src/a
    mkfifo src/a
    assert_exit 1 'Input/output error' timeout 20 cat mnt/files/a
}

@test "a mount point on or above the source is refused" {
    make_gz node/rank-0.log 5000
    ln -s src link
    for source in src src/node src/node/rank-0.log.gz; do
        for point in src link; do
            assert_exit 1 'would hide the source' timeout 20 tracemount "$source" "$point"
        done
    done
    assert_unmounted src
}

@test "a mount point inside the source is left out of the tree" {
    make_gz rank-0.log 5000
    for _ in missing present; do
        mount_at src/mnt src
        timeout 20 diff -r src/mnt/files plain
        tracemount -u src/mnt
    done
}

@test "a link into the mount is left out" {
    make_gz rank-0.log 5000
    mkdir mnt
    ln -s ../mnt src/folder
    ln -s ../mnt/files/rank-0.log src/file
    mount_trace src
    timeout 20 diff -r mnt/files plain
}

@test "a link that is turned towards the mount later fails, and does not keep the mount busy" {
    make_plain a 5000
    ln -s a src/itself
    ln -s a src/unseen
    ln -s a src/seen
    mount_trace --threads 1 --max-open 1 src
    assert_equal "$(size_of mnt/files/seen)" 5000
    ln -sf ../mnt/files/itself src/itself
    ln -sf ../mnt/files/a src/unseen
    ln -sf ../mnt/files/a src/seen
    assert_same mnt/files/a plain/a
    for name in itself unseen seen; do
        assert_exit 1 'Input/output error' timeout 20 cat "mnt/files/$name"
    done
    unmount_trace
}
