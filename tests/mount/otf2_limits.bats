#!/usr/bin/env bats
# OTF2 traces that are valid, but past a limit.

load helpers/common
load helpers/otf2

# write_clock_offsets COUNT: as the local definitions of location 0, in one chunk of 16 MiB.
write_clock_offsets() {
    overwrite src/traces.otf2 20 '\x00\x00\x00\x01'
    python3 - "$1" >src/traces/0.def <<'PYTHON'
import struct, sys
record = struct.Struct("<BBQB")
sys.stdout.buffer.write(struct.pack("<BBQQ", 3, 0x42, 1, 0)
                        + b"".join(record.pack(6, 9, time, 0) for time in range(int(sys.argv[1]))) + b"\2")
PYTHON
}

@test "a chunk size past the limit is refused with the limit and the value" {
    make_otf2 1 1
    overwrite src/traces.otf2 12 '\x01\x00\x00\x01'
    assert_refused 'traces.otf2: event chunk size 16777217 exceeds the limit of 16 MiB$' src
    cp plain/traces.otf2 src
    overwrite src/traces.otf2 20 '\x00\x00\x00\x02'
    assert_refused 'traces.otf2: definition chunk size 33554432 exceeds the limit of 16 MiB$' src
}

@test "a chunk size that no writer can have is damage, with the value" {
    make_otf2 1 1
    overwrite src/traces.otf2 12 '\x3f\x00\x00\x00'
    assert_refused_as_damaged 'at byte 12: event chunk size 63 is outside the limits of 64 bytes to 16 MiB' src
}

@test "clock offsets are read up to the limit, and more are refused with the limit and the count" {
    make_otf2 1 1
    write_clock_offsets 1048576
    assert_exit 0 '^$' tracemount --no-cache --cat src text/0.tsv
    write_clock_offsets 1048580
    assert_exit 1 'traces/0.def: 1048580 clock offsets exceed the limit of 1048576 for one location$' \
        tracemount --no-cache --cat src text/0.tsv
}
