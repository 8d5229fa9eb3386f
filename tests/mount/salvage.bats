#!/usr/bin/env bats
# With --salvage, a damaged file ends cleanly at its last whole line or record.

load helpers/common

cut_text() {
    make_compressed "$@" cut.log $((2 * MIB))
    make_compressed "$@" sound.log 5000
    truncate -s $(($(size_of "src/cut.log.$2") * 3 / 4)) "src/cut.log.$2"
    mount_trace src
    good=$(($(size_of mnt/files/cut.log) - 1))
    unmount_trace
    mount_in_foreground --salvage src
    whole_lines=$(head -c "$good" plain/cut.log | wc -l)
    head -n "$whole_lines" plain/cut.log >expected
    assert_same mnt/files/cut.log expected
    assert_same mnt/files/sound.log plain/sound.log
    assert_matches "$(<log)" "cut.log.*drop"
}

@test "gzip ends at its last whole line, and the log says what was dropped" {
    cut_text gzip gz
}

@test "so does each optional codec" {
    # lz4's blocks of 4 MiB would leave nothing.
    lz4() { command lz4 -B4 "$@"; }
    for_each_codec cut_text
}

@test "a .z that ends inside a line" {
    make_text run.1.events 300000
    printf E1 | cat plain/run.1.events - | mkz otf 10240 >src/run.1.events.z
    mount_trace --salvage src
    assert_same mnt/files/run.1.events plain/run.1.events
}

@test "a file with no whole line is empty" {
    make_gz cut.log 5000
    truncate -s 5 src/cut.log.gz
    mount_trace --salvage src
    assert_same mnt/files/cut.log /dev/null
}

@test "a sound file keeps a last line that has no newline" {
    printf 'one\ntwo' | tee plain/a.log | gzip >src/a.log.gz
    mount_trace --salvage src
    assert_same_tree mnt/files plain
}

@test "a .hpctrace ends at its last whole record" {
    mkdata hpctrace 1 50000 >whole
    gzip <whole | head -c -100001 >src/app-000000-000-a8c01a67-100-0.hpctrace.gz
    recoverable=$(gzip -dc src/*.gz | wc -c) || true
    mount_trace --salvage src
    cp mnt/ranks/0.hpctrace received
    assert_prefix received whole
    assert_equal $((($(size_of received) - 32) % 12)) 0
    assert_number "$(size_of received)" -gt $((recoverable - 1000))
}

@test "a cut experiment.mt.gz gives its whole entries" {
    make_megatrace 20000 0.0 1.0 2.0
    gzip src/experiment.mt
    truncate -s -20000 src/experiment.mt.gz
    assert_refused_as_damaged 'experiment.mt' src
    mount_trace --salvage src
    assert_same mnt/ranks/0.hpctrace plain/0
    assert_same mnt/ranks/1.hpctrace plain/1
}

@test "one index serves mounts with and without --salvage" {
    make_gz cut.log $((8 * MIB))
    truncate -s -100000 src/cut.log.gz
    assert_exit 3 cut.log tracemount --index src
    before=$(cksum "$CACHE"/*)
    mount_trace --salvage src
    salvaged=$(size_of mnt/files/cut.log)
    assert_status decoded_bytes -lt $((4 * MIB))
    unmount_trace
    assert_equal "$(cksum "$CACHE"/*)" "$before"

    rm -r "$CACHE"
    mount_trace --salvage src
    assert_whole_lines mnt/files/cut.log plain/cut.log "$salvaged"
    remount_trace src
    assert_number "$(size_of mnt/files/cut.log)" -gt "$salvaged"
    assert_status decoded_bytes -eq 0
    assert_damaged cut.log
}
