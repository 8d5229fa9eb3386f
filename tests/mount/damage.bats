#!/usr/bin/env bats
# A cut or corrupt file gives its good bytes and then EIO, never a clean end.
# bats file_tags=inflater

load helpers/common

@test "a cut gzip file gives what gzip can recover, and spares its neighbours" {
    make_gz cut.log $((3 * MIB))
    make_gz sound.log 100000
    truncate -s 700001 src/cut.log.gz
    recoverable=$(gzip -dc src/cut.log.gz | wc -c) || true
    mount_trace src
    assert_damaged cut.log
    assert_prefix received plain/cut.log
    # Inflaters differ in how many of the last bits they use.
    assert_number "$(size_of mnt/files/cut.log)" -gt $((recoverable - 1000))
    assert_number "$(size_of mnt/files/cut.log)" -lt $((recoverable + 1000))
    assert_same mnt/files/sound.log plain/sound.log
    assert_equal "$(status_of damaged | wc -l)" 1
}

@test "a gzip file cut in its header or its trailer" {
    make_gz header.log 100000
    make_gz trailer.log 100000
    make_gz page.log 65536
    truncate -s 5 src/header.log.gz
    truncate -s -3 src/trailer.log.gz
    truncate -s -8 src/page.log.gz
    mount_trace src
    assert_good_up_to header.log 0
    assert_good_up_to trailer.log 100000
    assert_good_up_to page.log 65536
}

@test "a wrong CRC, length or Adler-32" {
    make_gz crc.log 100000
    make_gz length.log 100000
    make_z adler.log 100000 finished
    flip_byte src/crc.log.gz -8
    flip_byte src/length.log.gz -4
    flip_byte src/adler.log.z -1
    mount_trace src
    for name in crc.log length.log adler.log; do
        assert_damaged "$name"
    done
}

@test "a flipped byte anywhere in a gzip file" {
    make_gz sound 200000
    for offset in 0 2 10 11 40 1000 30000 -9; do
        cp src/sound.gz "src/at$offset.log.gz"
        flip_byte "src/at$offset.log.gz" "$offset"
    done
    mount_trace src
    for file in mnt/files/at*; do
        assert_damaged "${file##*/}"
    done
}

@test "a later member with a corrupt magic" {
    make_gz two.log 100000
    first=$(size_of src/two.log.gz)
    echo more | gzip >>src/two.log.gz
    flip_byte src/two.log.gz "$first"
    mount_trace src
    assert_good_up_to two.log 100000
}

@test "a file that was never compressed is shown as it is, with a warning" {
    make_text a.log 5000
    make_text b.log 5000
    cp plain/a.log src/a.log.gz
    cp plain/b.log src/b.log.z
    mount_in_foreground src
    assert_same_tree mnt/files plain
    assert_no_damage
    assert_matches "$(sort log)" 'a.log.gz.*b.log.z'
}

@test "a .z cut inside a segment, inside its last marker, or inside a line" {
    make_z run.1.events 300000
    make_z run.2.events 300000
    truncate -s 50001 src/run.1.events.z
    truncate -s -2 src/run.2.events.z
    make_text run.3.events 300000
    printf E1 >>plain/run.3.events
    mkz otf 10240 <plain/run.3.events >src/run.3.events.z
    mount_trace src
    assert_damaged run.1.events
    assert_prefix received plain/run.1.events
    assert_good_up_to run.2.events 300000
    assert_good_up_to run.3.events 300002
}

@test "a big .z ends at a corrupt segment, though later ones would decode" {
    make_z big.events $((24 * MIB))
    good=$((1700 * 10240))
    segment_start=$(head -c "$good" plain/big.events | mkz otf 10240 | wc -c)
    # Block type 3 does not exist.
    overwrite src/big.events.z "$segment_start" '\x06'
    mount_trace --threads 4 src
    assert_good_up_to big.events "$good"
}

@test "checksums are verified when threads share a file" {
    make_bgzf blocks.log $((24 * MIB))
    mkz finished 10240 <plain/blocks.log >src/adler.log.z
    # The CRC of the last block with data, before BGZF's closing block of 28 bytes.
    flip_byte src/blocks.log.gz -36
    flip_byte src/adler.log.z -1
    mount_trace --threads 4 src
    assert_damaged blocks.log
    assert_damaged adler.log
}

@test "the log names the file and the offset" {
    make_gz cut.log 100000
    truncate -s -8 src/cut.log.gz
    mount_in_foreground src
    assert_damaged cut.log
    assert_matches "$(grep cut.log log)" "100000|$(size_of src/cut.log.gz)"
}

@test "cp and tar report the damage" {
    make_gz cut.log 100000
    truncate -s 20000 src/cut.log.gz
    mount_trace src
    assert_exit 1 'Input/output error' cp mnt/files/cut.log copy
    run tar -cf copy.tar mnt/files
    assert_number "$status" -ne 0
}

@test "damage is still damage when it comes from the index" {
    make_gz cut.log 100000
    truncate -s -3 src/cut.log.gz
    assert_exit 3 cut.log tracemount --index src
    mount_trace src
    assert_good_up_to cut.log 100000
}

@test "a file that cannot be opened for a while is not damaged" {
    make_gz node/a.log 100000
    chmod 400 src/node
    LAUNCHER=obeying_permissions mount_trace src
    assert_exit 1 'Permission denied|Input/output error' cat mnt/files/node/a.log
    assert_no_damage
    chmod 700 src/node
    assert_same_tree mnt/files plain
}
