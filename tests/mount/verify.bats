#!/usr/bin/env bats
# --verify decodes every file and reads every record that it understands.

load helpers/common

# assert_sound SOURCE FILES [RECORDS]
assert_sound() {
    assert_exit 0 '^$' tracemount --verify "$1"
    assert_equal "$(<stdout)" "files: $2${3:+$'\n'records: $3}"
}

# assert_finds SOURCE NAME...: one line for each, with an offset, and no other.
assert_finds() {
    local name
    assert_exit 3 '' tracemount --verify "$1"
    for name in "${@:2}"; do
        assert_matches "$(grep "^damaged: .*$name" stdout)" "$name.*[0-9]"
    done
    assert_equal "$(grep -c '^damaged: ' stdout)" $(($# - 1))
}

records_in_views() {
    tracemount --no-cache --cat "$1" merged/timeline.tsv | tail -n +2 | wc -l
}

# assert_finds_cut_and_flip SUFFIX: beside src/sound.log.SUFFIX.
assert_finds_cut_and_flip() {
    assert_sound src 1
    cp "src/sound.log.$1" "src/cut.log.$1"
    cp "src/sound.log.$1" "src/flipped.log.$1"
    truncate -s -3 "src/cut.log.$1"
    flip_byte "src/flipped.log.$1" 30000
    assert_finds src cut.log flipped.log
    assert_finds "src/flipped.log.$1" flipped.log
}

@test "gzip" {
    make_gz sound.log 300000
    assert_finds_cut_and_flip gz
}

@test "BGZF" {
    make_bgzf sound.log 300000
    assert_finds_cut_and_flip gz
}

@test "a finished zlib stream" {
    make_z sound.log 300000 finished
    assert_finds_cut_and_flip z
}

# From a file, so that its size is stored, and knowing that takes no decoding.
with_stored_size() {
    make_text sound.log "$MIB"
    "$1" -q -1 -c plain/sound.log >"src/sound.log.$2"
    assert_finds_cut_and_flip "$2"
}

# bats test_tags=slow
@test "each optional codec" {
    for_each_codec with_stored_size
}

@test "OTF, down to a plain file that ends inside a line" {
    make_otf 3 500
    assert_sound src 5 "$(otf_events plain/run.otf | grep -c .)"
    truncate -s -5000 src/run.2.events.z
    rm src/run.3.events.z
    head -c -1 plain/run.3.events >src/run.3.events
    assert_finds src run.2.events run.3.events
    assert_finds src/run.otf run.2.events run.3.events
}

@test "OTF's shared streams and definitions" {
    mkotf src/run 4 500 1 2
    assert_sound src 4 $((4 * (500 * 26 + 2)))
    truncate -s -5000 src/run.1.events.z
    assert_finds src run.1.events
    truncate -s -100 src/run.0.def.z
    assert_finds src run.0.def run.1.events
}

@test "a megatrace, plain and compressed" {
    mkmtdb src 3 1 2000
    assert_sound src 2 6000
    gzip -k src/experiment.mt
    truncate -s -5 src/experiment.mt
    assert_finds src experiment.mt
    rm src/experiment.mt
    assert_sound src 2 6000
    flip_byte src/experiment.mt.gz -8
    assert_finds src experiment.mt.gz
}

@test "loose traces and experiment.xml" {
    mkmtdb src 3 1 2000
    hpcsplit src/experiment.mt src
    rm src/experiment.mt
    assert_sound src 4 6000
    truncate -s -5 src/*-000001-000-*.hpctrace
    assert_finds src 000001-000
    rm src/*-000001-000-*.hpctrace
    truncate -s -2000 src/experiment.xml
    assert_finds src experiment.xml
}

@test "trace.db and meta.db" {
    mktracedb src 3 1 2000
    assert_sound src 3 6000
    cp src/meta.db plain
    truncate -s -2000 src/meta.db
    assert_finds src meta.db
    cp plain/meta.db src
    truncate -s -100 src/trace.db
    assert_finds src trace.db
}

@test "a merged CLOG2 log" {
    mkclog2 src/run.clog2 3 200 1 1024
    assert_sound src 1 "$(records_in_views src)"
    overwrite src/run.clog2 $((180 * 1024 + 23)) '\x63'
    assert_finds src run.clog2
}

@test "--salvage, --ranks and --to hide nothing from it" {
    make_otf 3 500
    truncate -s -5000 src/run.2.events.z
    assert_exit 3 '' tracemount --verify src
    mv stdout expected
    assert_exit 3 '' tracemount --salvage --ranks 0 --to 0.000001 --verify src
    diff stdout expected
}

@test "it neither trusts nor writes an index" {
    make_gz a.log 300000
    assert_sound src 1
    [ ! -e "$CACHE" ]
    tracemount --index src
    need_strace
    traced -e trace=%file tracemount --verify src
    assert_equal "$(grep -cF "$CACHE" calls)" 0
}

@test "what cannot be read is a failure, not damage" {
    make_gz a.log 5000
    make_plain b.log 5000
    make_gz node/c.log 5000
    for path in a.log.gz b.log node; do
        chmod 000 "src/$path"
        assert_exit 1 "$path.*Permission denied" obeying_permissions tracemount --verify src
        assert_equal "$(grep -c damaged stdout)" 0
        chmod 700 "src/$path"
    done
}
