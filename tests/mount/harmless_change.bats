#!/usr/bin/env bats
# Another mode, owner or link is no change of content, and a file that has only grown serves what it held.
# bats file_tags=no-asan

load helpers/common

new_mode() { chmod -R g+w src; }
same_mode() { chmod -R u+r src; }
new_group() { chgrp -R $((EUID == 0 ? 1 : $(id -g))) src; }
new_links() { cp -al src links; }
links_gone() { rm -r links; }
CHANGES=(new_mode same_mode new_group new_links links_gone)

# bats test_tags=slow
@test "chmod, chgrp and hard links under a mount" {
    make_gz a $((3 * MIB))
    make_plain b $((3 * MIB))
    for descriptors in 1 8; do
        for change in "${CHANGES[@]}"; do
            echo "$change"
            mount_trace --max-open "$descriptors" --memory 1M src
            assert_same_sizes mnt/files plain
            "$change"
            assert_same_tree mnt/files plain
            status_of changed | assert_lines
            unmount_trace
        done
    done
}

@test "chmod, chgrp and hard links between mounts keep the index" {
    make_gz_ranks 4 100000
    tracemount --index src
    for change in "${CHANGES[@]}"; do
        echo "$change"
        "$change"
        assert_indexed
    done
}

@test "they keep a saved view too" {
    mkotf src/run 4 2000 1 2
    mount_trace src
    size=$(size_of mnt/merged/timeline.tsv)
    remount_trace src
    assert_equal "$(size_of mnt/merged/timeline.tsv)" "$size"
    decoded=$(status_of decoded_bytes)
    new_mode
    remount_trace src
    assert_equal "$(size_of mnt/merged/timeline.tsv)" "$size"
    assert_status decoded_bytes -le "$decoded"
}

@test "a file that is made readable can be read" {
    make_plain a 100000
    chmod 0 src/a
    LAUNCHER=obeying_permissions mount_trace src
    assert_same_sizes mnt/files plain
    assert_exit 1 'Permission denied' cat mnt/files/a
    chmod 644 src/a
    assert_same mnt/files/a plain/a
}

@test "files that grow after only their sizes were asked for, with and without an index" {
    for size in 0 1 4096 8192 8193 300000; do make_plain "slurm-$size.out" "$size"; done
    make_gz a 300000
    cp -r src original
    for index in absent saved; do
        cp original/* src
        [[ $index == absent ]] || tracemount --index src
        mount_trace src
        assert_same_sizes mnt/files plain
        for file in src/*; do echo more | gzip >>"$file"; done
        assert_same_tree mnt/files plain
        assert_equal "$(status_of changed | grep -c 'has grown')" 7
        unmount_trace
    done
    mount_trace src
    assert_same mnt/files/slurm-1.out src/slurm-1.out
    { cat plain/a && echo more; } | cmp mnt/files/a -
}

keep_appending() {
    while echo "one more line"; do :; done >>src/slurm-1.out
}

@test "a log that is read while its job writes it" {
    make_plain slurm-1.out $((2 * MIB))
    mount_trace src
    assert_same_sizes mnt/files plain
    in_background keep_appending
    eventually test src/slurm-1.out -nt plain/slurm-1.out
    for _ in {1..5}; do
        dd if=mnt/files/slurm-1.out iflag=direct bs=4096 status=none | cmp - plain/slurm-1.out
    done
}
