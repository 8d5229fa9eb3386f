#!/usr/bin/env bats
# Small files that ask for huge amounts of memory are refused for their cause, in a small address space.

load helpers/common

# Sanitizers reserve terabytes for themselves.
confined() {
    local limit=$((400 * MIB))
    [[ -z ${TRACEMOUNT_SANITIZE:-} ]] || limit=unlimited
    timeout 30 prlimit --as="$limit" "$@"
}

# assert_no_mount REGEX SOURCE
assert_no_mount() {
    assert_exit 3 "$1" confined tracemount "$2" mnt
    assert_unmounted mnt
}

# assert_no_file REGEX PATH: PATH fails in a mount that goes on serving, and the log has the cause.
assert_no_file() {
    LAUNCHER=confined mount_in_foreground --threads 2 src
    assert_exit 1 'Input/output error' cat "mnt/$2"
    assert_matches "$(<log)" "$1"
    assert_number "$(wc -l <mnt/summary/ranks.tsv)" -gt 1
    unmount_trace
}

@test "a megatrace that claims two billion ranks" {
    make_megatrace 10 0.0 1.0
    overwrite src/experiment.mt 4 '\x7f\xff\xff\xff'
    assert_no_mount 'experiment.mt: damaged' src
    gzip src/experiment.mt
    assert_no_mount 'experiment.mt.gz: damaged' src
}

@test "a trace.db or profile.db that claims four billion" {
    mktracedb src 2 1 10
    cp src/trace.db plain
    overwrite src/trace.db 40 '\xff\xff\xff\xff'
    assert_no_mount 'trace.db: damaged' src
    cp plain/trace.db src
    overwrite src/profile.db 56 '\xff\xff\xff\xff'
    assert_no_mount 'profile.db: damaged' src
}

@test "a CLOG2 log that claims two billion" {
    mkclog2 plain/run.clog2 2 10 1 1024
    { head -c 1024 plain/run.clog2 | sed 's/\(max_comm_world_size=.\)2/\12000000000/' | head -c 1024 &&
        tail -c +1025 plain/run.clog2; } >src/run.clog2
    assert_no_mount 'run.clog2: .*(damaged|limit)' src
}

@test "an XML entity bomb" {
    write_samples 0 0 1:3 2:5
    write_experiment_xml '&e9;'
    entities='<!ENTITY e0 "0123456789">'
    for level in {1..9}; do
        entities+="<!ENTITY e$level \"$(printf "\\\\&e$((level - 1));%.0s" {1..10})\">"
    done
    sed -i "s/<!ELEMENT/$entities&/" src/experiment.xml
    assert_no_file 'experiment.xml.*entit' text/0.tsv
}

@test "a cycle in meta.db" {
    mktracedb src 1 1 10
    # The header leads to the tree, that to its entry point, and that to main, whose children become main itself.
    place=72
    for step in 0 8; do
        place=$(($(od -An -tu8 -j "$place" -N 8 src/meta.db) + step))
    done
    main=$(od -An -tu8 -j "$place" -N 8 src/meta.db)
    dd if=src/meta.db of=src/meta.db bs=1 skip=$((place - 8)) seek=$((main)) count=16 conv=notrunc status=none
    assert_no_file 'meta.db.*cycle' text/0.tsv
}

# Each member holds 16 MiB of the one line.
make_line_of_1_gib() {
    head -c $((16 * MIB)) /dev/zero | tr '\0' x | gzip -1 >member
    gzip <"$1" >"$1.gz"
    rm "$1"
    for _ in {1..64}; do cat member; done >>"$1.gz"
    echo | gzip >>"$1.gz"
}

@test "a line of 1 GiB among the events" {
    write_small_otf
    make_line_of_1_gib src/run.1.events
    assert_no_file 'run.1.events.*line is longer than the limit' text/0.tsv
}

@test "a line of 1 GiB in the master" {
    write_small_otf
    make_line_of_1_gib src/run.otf
    assert_no_mount 'run.otf.*line is longer than the limit' src
}

@test "a line of 1 GiB in the definitions" {
    write_small_otf
    make_line_of_1_gib src/run.0.def
    assert_no_file 'run.0.def.*line is longer than the limit' text/0.tsv
}

@test "a zstd window of 2 GiB" {
    need_codec zstd
    make_compressed zstd zst rank-0.log 5000
    # The window descriptor follows the magic and the flags.
    overwrite src/rank-0.log.zst 5 '\xa8'
    assert_no_file 'rank-0.log.zst.*window is larger than the limit' files/rank-0.log
}

@test "an xz window of 3 GiB" {
    need_codec xz
    make_compressed xz xz rank-0.log 5000 -T1
    # The first block's header is 8 bytes and their CRC-32, which gzip's trailer supplies.
    printf '\x02\0\x21\x01\x27\0\0\0' >header
    gzip <header | tail -c 8 | head -c 4 >checksum
    cat header checksum | dd of=src/rank-0.log.xz bs=1 seek=12 conv=notrunc status=none
    assert_no_file 'rank-0.log.xz.*window is larger than the limit' files/rank-0.log
}
