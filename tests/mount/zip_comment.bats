#!/usr/bin/env bats
# A zip's comment follows its end record, and may be 65,535 bytes long.

load helpers/common
load helpers/archives

# add_comment ZIP LENGTH [TEXT]: TEXT, with Python's escapes, is repeated. The zip must have no comment yet.
add_comment() {
    python3 - "$1" "$2" "${3:-c}" <<'PYTHON'
import sys
length, text = int(sys.argv[2]), sys.argv[3].encode().decode("unicode_escape").encode("latin-1")
with open(sys.argv[1], "r+b") as archive:
    archive.seek(-2, 2)
    archive.write(length.to_bytes(2, "little") + (text * length)[:length])
PYTHON
}

make_members() {
    seq 1000 | tee src/a.log >plain/a.log
    echo b | tee src/b.log >plain/b.log
}

@test "a zip or a zip64 opens with a comment of any length" {
    make_members
    for length in 1 16340 16362 20000 65535; do
        for option in -fz- -fz; do
            pack run.zip src "$option"
            add_comment run.zip "$length"
            assert_mirrors run.zip --no-cache
        done
    done
}

@test "an end record's signature inside the comment is ignored" {
    make_members
    pack run.zip
    add_comment run.zip 3000 'PK\x05\x06 and then some text'
    assert_mirrors run.zip
}

@test "a zip whose long comment is cut, or followed by other bytes, has all its members" {
    make_members
    for change in -100 +100; do
        for option in -fz- -fz; do
            pack run.zip src "$option"
            add_comment run.zip 30000
            truncate -s "$change" run.zip
            assert_mirrors run.zip --no-cache
        done
    done
}

@test "an empty zip with a comment is empty, not damaged" {
    { printf 'PK\5\6' && head -c 18 /dev/zero; } >run.zip
    add_comment run.zip 20000
    assert_refused 'the archive is empty' run.zip
}
