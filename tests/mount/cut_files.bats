#!/usr/bin/env bats
# A cut file gives every byte that its codec's own tool recovers, and then EIO, however it is read.
# bats file_tags=inflater

load helpers/common

# cut_off CODEC SOURCE NAME BYTES: SOURCE loses its last BYTES, and plain/NAME becomes the good part of what it held.
# That is no less than CODEC recovers. It can be more, since gzip leaves the last few bits unused.
cut_off() {
    "$1" -dc <"$2" >whole
    truncate -s "-$4" "$2"
    if "$1" -dc <"$2" >recovered 2>/dev/null; then fail "$1 takes $2 for whole"; fi
    assert_exit 3 damaged tracemount --no-cache --cat src "files/$3"
    assert_prefix stdout whole
    assert_prefix recovered stdout
    mv stdout "plain/$3"
}

# assert_gives_then_fails EXPECTED COMMAND...
assert_gives_then_fails() {
    assert_exit 1 'Input/output error' "${@:2}"
    cmp stdout "$1"
}

# assert_every_reader_gets FILE EXPECTED
assert_every_reader_gets() {
    assert_gives_then_fails "$2" cat "$1"
    assert_gives_then_fails "$2" dd if="$1" iflag=direct bs=1M status=none
    assert_gives_then_fails "$2" dd if="$1" bs=1000 status=none
    assert_gives_then_fails "$2" python3 -c 'import sys
for block in iter(open(sys.argv[1], "rb").read1, b""): sys.stdout.buffer.write(block)' "$1"
    assert_gives_then_fails "$2" tail -n +1 "$1"

    assert_exit 2 'Input/output error' grep -a '' "$1"
    head -n "$(wc -l <"$2")" "$2" >expected_output
    head -n "$(wc -l <"$2")" stdout | cmp - expected_output
}

# assert_exact_for CODEC SUFFIX: rank 0 is shorter than a page, and rank 1 has several of the codec's blocks.
assert_exact_for() {
    local rank
    make_compressed "$1" "$2" rank-0.log 2000
    make_compressed "$1" "$2" rank-1.log 1300000
    cut_off "$1" "src/rank-0.log.$2" rank-0.log 4
    cut_off "$1" "src/rank-1.log.$2" rank-1.log 5000
    for _ in 'without an index' 'with one'; do
        mount_trace src
        for rank in 0 1; do
            assert_every_reader_gets "mnt/files/rank-$rank.log" "plain/rank-$rank.log"
            assert_gives_then_fails "plain/rank-$rank.log" cat "mnt/ranks/$rank.log"
        done
        unmount_trace
    done
}

mount_cut_log() {
    make_gz a.log 300000
    cut_off gzip src/a.log.gz a.log 5000
    mount_trace src
    GOOD=$(size_of plain/a.log)
    WHOLE_PAGES=$((GOOD - GOOD % $(getconf PAGESIZE)))
}

@test "gzip" {
    assert_exact_for gzip gz
}

# bats test_tags=slow
@test "the other codecs" {
    for_each_codec assert_exact_for
}

# bats test_tags=slow
@test "a short log, wherever it is cut" {
    seq -f 'step %g' 30 | gzip >whole.gz
    for ((lost = 1; lost < $(size_of whole.gz) - 10; lost += 3)); do
        cp whole.gz "src/$lost.log.gz"
        cut_off gzip "src/$lost.log.gz" "$lost.log" "$lost"
    done
    mount_trace src
    for file in plain/*; do
        assert_gives_then_fails "$file" cat "mnt/files/${file#plain/}"
    done
}

@test "a Python loop over lines gets every whole line" {
    mount_cut_log
    head -n "$(wc -l <plain/a.log)" plain/a.log >lines
    assert_gives_then_fails lines python3 -c 'import sys
for line in open(sys.argv[1], "rb"): sys.stdout.buffer.write(line)' mnt/files/a.log
}

@test "tail shows the last good lines, of a short log too" {
    make_gz short.log 2000
    cut_off gzip src/short.log.gz short.log 20
    mount_cut_log
    for name in a.log short.log; do
        # Some versions of tail stop at the short read, and never meet the error.
        tail -n 3 "mnt/files/$name" >last || true
        tail -n 3 "plain/$name" | cmp - last
    done
    tail -c 99 plain/a.log >last_bytes
    assert_gives_then_fails last_bytes tail -c 100 mnt/files/a.log
}

@test "sendfile gets every byte, or every whole page where it goes through the page cache" {
    mount_cut_log
    assert_exit 1 'Input/output error' readvia sendfile mnt/files/a.log
    assert_prefix stdout plain/a.log
    assert_matches "$(size_of stdout)" "^($GOOD|$WHOLE_PAGES)$"
    assert_every_reader_gets mnt/files/a.log plain/a.log
}

@test "a shared mmap is refused" {
    mount_cut_log
    assert_exit 1 'mmap: No such device' readvia mmap mnt/files/a.log "$GOOD"
}

@test "a private mmap has the whole pages, and never shortens the file" {
    mount_cut_log
    head -c "$WHOLE_PAGES" plain/a.log >expected_output
    readvia private_mmap mnt/files/a.log "$WHOLE_PAGES" | cmp - expected_output
    ASAN_OPTIONS=$ASAN_OPTIONS:handle_sigbus=0 run readvia private_mmap mnt/files/a.log "$GOOD"
    assert_number "$status" -ne 0
    assert_equal "$(size_of mnt/files/a.log)" $((GOOD + 1))
    assert_every_reader_gets mnt/files/a.log plain/a.log
}

@test "a file that states its size and is corrupt inside has no clean end" {
    need_codec zstd
    make_text a.log 3000000
    zstd -q -1 plain/a.log -o src/a.log.zst
    flip_byte src/a.log.zst -1
    mount_trace src
    for _ in 'before the damage is known' 'and after'; do
        assert_exit 1 'Input/output error' cat mnt/files/a.log
        assert_number "$(size_of stdout)" -lt 3000000
        assert_prefix stdout plain/a.log
        assert_exit 1 'Input/output error' dd if=mnt/files/a.log iflag=direct bs=1M status=none
        assert_prefix stdout plain/a.log
    done
}

@test "once such damage is known, later readers get every good byte" {
    need_codec zstd
    make_text a.log 2000001
    head -c 1000001 plain/a.log >good
    tail -c +1000002 plain/a.log >rest
    head -c 1001 rest >middle
    tail -c +1002 rest >last
    zstd -q -1 good middle last
    flip_byte middle.zst -1
    cat good.zst middle.zst last.zst >src/a.log.zst
    assert_exit 3 damaged tracemount --no-cache --cat src files/a.log
    mv stdout expected
    assert_prefix good expected
    mount_trace src
    assert_exit 1 'Input/output error' cat mnt/files/a.log
    assert_every_reader_gets mnt/files/a.log expected
    assert_equal "$(size_of mnt/files/a.log)" 2000001
}

@test "a cut container is refused, and --salvage keeps its whole entries" {
    make_megatrace 20000 0.0 1.0
    gzip -1 src/experiment.mt
    truncate -s -5000 src/experiment.mt.gz
    assert_refused_as_damaged 'experiment.mt.gz: damaged' src
    mount_trace --salvage src
    assert_entries 0
}

@test "the text of a cut rank has every whole record" {
    make_otf 2 500
    gzip -1 <plain/run.2.events >src/run.2.events.gz
    rm src/run.2.events.z
    truncate -s -5000 src/run.2.events.gz
    tracemount --salvage --cat src text/1.tsv >expected || assert_equal $? 3
    assert_number "$(wc -l <expected)" -gt 1000
    for _ in 'without an index' 'with one'; do
        mount_trace src
        assert_every_reader_gets mnt/text/1.tsv expected
        unmount_trace
    done
}
