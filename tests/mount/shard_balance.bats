#!/usr/bin/env bats
# --shard must give every task an equal part of the work, however a format lays out its files.

load helpers/common
load helpers/archives
load helpers/json
load helpers/otf2

# assert_shares SOURCE REGEX SHARE...: every rank is damaged, so a task's messages tell which it read. Each SHARE lists
# the matches of REGEX in one task's messages. The order of the tasks does not matter.
assert_shares() {
    local task count=$(($# - 2))
    for ((task = 0; task < count; task++)); do
        assert_exit 3 damaged tracemount --cache-dir "$(mktemp -d -p .)" --threads 1 --index --shard "$task/$count" "$1"
        grep -oP "$2" stderr | sort -u | paste -s -d ' '
    done >shares
    sort shares | assert_lines "${@:3}"
}

@test "OTF2 ranks are shared evenly, whether plain, gzipped or zipped" {
    make_otf2 4 100
    for rank in 0 1 2 3; do truncate -s $((30000 + 1000 * rank)) "src/traces/$rank.evt"; done
    assert_shares src '\d(?=\.evt)' '0 3' '1 2'
    pack run.zip src -0
    assert_shares run.zip '\d(?=\.evt)' '0 3' '1 2'
    gzip -r src
    assert_shares src '\d(?=\.evt)' 0 1 2 3
}

@test "one large rank is balanced by several small ones" {
    make_otf2 4 400
    truncate -s 30000 src/traces/{0,1,3}.evt
    truncate -s 120000 src/traces/2.evt
    assert_shares src '\d(?=\.evt)' '0 1 3' 2
    gzip -r src
    assert_shares src '\d(?=\.evt)' '0 1 3' 2
    pack run.zip
    assert_shares run.zip '\d(?=\.evt)' '0 1 3' 2
}

@test "JSON ranks of two files each are shared evenly" {
    local rank
    for rank in 0 1; do
        in_object "$(slice a 1 1)" | gzip >"src/rank$rank.step1.json.gz"
        in_object "$(slice a 2 1)" '{"ph":"X","ts":"unreadable"}' | gzip >"src/rank$rank.step2.json.gz"
    done
    assert_shares src '\d(?=\.step)' 0 1
}

@test "files of no known format are shared by size" {
    local name file
    for name in a c d; do make_gz "$name.log" 30000; done
    make_gz b.log 120000
    for file in src/*; do flip_byte "$file" -6; done
    assert_shares src '\w(?=\.log)' 'a c d' b
}

@test "the ranks of a plain megatrace are shared by their own sizes" {
    local rank entries=()
    for rank in 0 1 2 3; do
        mkdata hpctrace "$rank" $((rank == 2 ? 4000 : 1000)) | head -c -1 >"plain/$rank"
        entries+=("$rank" 0 "plain/$rank")
    done
    mkmt "${entries[@]}" >src/experiment.mt
    # Only a file's first damage is reported. An even split would start the tasks at ranks 0 and 1.
    assert_shares src '\d(?=\.hpctrace)' 0 2
}

@test "the shares of a gzipped OTF2 trace leave no rank to decode" {
    make_otf2 5 200
    gzip -r src
    for task in 0 1 2; do tracemount --index --shard "$task/3" src; done
    tracemount --no-cache --cat plain summary/profile.tsv >expected
    mount_trace src
    cmp mnt/summary/profile.tsv expected
    assert_status decoded_bytes -lt "$(size_of plain/traces/0.evt)"
}
