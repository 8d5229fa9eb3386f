#!/usr/bin/env bats
# What a failure says: once, with its status and its cure.

load helpers/common

# assert_said COUNT TEXT: in the output of the last assert_exit.
assert_said() {
    assert_equal "$(cat stdout stderr | grep -oF -- "$2" | wc -l)" "$1" || fail "$2 in: $(cat stdout stderr)"
}

# assert_damaged_in_every_mode SOURCE
assert_damaged_in_every_mode() {
    local arguments words
    for arguments in "$1 mnt" "-f $1 mnt" "$1 -- touch ran" "--list $1" "-q --cat $1 summary/ranks.tsv" \
        "--extract $1 ranks out" "--index $1" "--verify $1"; do
        read -ra words <<<"$arguments"
        assert_exit 3 '' tracemount "${words[@]}"
        assert_said 1 'damaged at byte'
        assert_said 1 --salvage
    done
    assert_unmounted mnt
    [ ! -e ran ]
}

@test "a cut megatrace is status 3 and one message in every mode" {
    make_megatrace 500 0.0 1.0
    gzip -c src/experiment.mt | head -c -100 >cut.mt.gz
    assert_damaged_in_every_mode cut.mt.gz
    truncate -s -100 src/experiment.mt
    assert_damaged_in_every_mode src
}

@test "so is a cut CLOG2 log" {
    mkclog2 src/run.clog2 2 200
    gzip -c src/run.clog2 | head -c -100 >cut.clog2.gz
    assert_damaged_in_every_mode cut.clog2.gz
}

@test "--salvage is named once however many files are damaged, and never when it is on" {
    make_cut_gz a
    make_cut_gz b
    for arguments in '--index src' '--verify src' '--extract src files out' '--cat src files/a files/b'; do
        read -ra words <<<"$arguments"
        assert_exit 3 '' tracemount "${words[@]}"
        assert_said 2 'damaged at byte'
        assert_said 1 --salvage
        assert_exit 3 '' tracemount --salvage "${words[@]}"
        assert_said 0 --salvage
    done
}

@test "the log names --salvage, and the lines that scripts read do not" {
    make_cut_gz a
    mount_in_foreground src
    assert_damaged a
    assert_matches "$(<log)" 'damaged at byte.*try --salvage'
    assert_equal "damaged: $(status_of damaged)" "$(sed 's/^tracemount/damaged/; s/ (try --salvage)$//' log)"
    mkdir cut
    mkclog2 cut/run.clog2 2 200
    gzip -c cut/run.clog2 | head -c -100 >cut.clog2.gz
    for source in src cut.clog2.gz; do
        assert_exit 3 'try --salvage' tracemount --verify "$source"
        assert_equal "$(grep -c '^damaged: ' stdout) $(grep -c salvage stdout)" '1 0'
    done
}

@test "no message comes twice" {
    make_gz a 5000
    assert_exit 1 nowhere tracemount --cat src nowhere nowhere
    assert_said 1 nowhere
}

@test "a view that the format lacks is said to be that" {
    make_gz_ranks 2 5000
    for path in text text/0.tsv 'text/*' merged/trace.json summary/profile.tsv; do
        assert_exit 1 'format has no such view.*records are known' tracemount --cat src "$path"
    done
    assert_exit 1 'format has no such view' tracemount --list src text
    assert_exit 1 'format has no such view' tracemount --extract src merged out
    assert_exit 1 'no such file' tracemount --cat src nowhere
}

@test "so is one that several traces, or --ranks, leave out" {
    mkclog2 src/a.clog2 2 5
    mkclog2 src/b.clog2 2 5
    assert_exit 1 'several traces has no such view' tracemount --list src text
    assert_exit 1 'text/1.tsv.*--ranks 0' tracemount --ranks 0 --cat src/a.clog2 text/1.tsv
}

@test "--ranks, --from and --to warn where they do nothing" {
    write_small_otf
    assert_exit 0 '--ranks has no effect on --index' tracemount --ranks 0 --index src
    assert_exit 0 '--from and --to have no effect on --verify' tracemount --from 1 --to 2 --verify src
    assert_exit 0 '--to has no effect on --list' tracemount --to 2 --list src text
    assert_exit 0 '--ranks has no effect on files/, ranks/' tracemount --ranks 0 --list src ranks
    assert_exit 0 '--from has no effect' tracemount --from 1 --extract src files out
    assert_exit 0 '--ranks, --from and --to have no' tracemount --ranks 0 --from 1 --to 2 --cat src 'ranks/*'
    assert_said 1 'no effect'
    make_gz logs/rank-0.log 5000
    assert_exit 0 '--ranks has no effect.*no views' tracemount --ranks 0 src/logs mnt
    assert_exit 0 '--ranks has no effect on a mount' tracemount --ranks 0 -u mnt
}

@test "they are silent where they narrow, and under -q" {
    write_small_otf
    assert_exit 0 '^$' tracemount --ranks 0 --from 1 --cat src text/0.tsv summary/profile.tsv
    assert_exit 0 '^$' tracemount --ranks 0 --list src text
    assert_exit 0 '^$' tracemount --to 2 --extract src / out
    assert_exit 0 '^$' tracemount --to 2 src -- true
    assert_exit 0 '^$' tracemount -q --ranks 0 --index src
}

@test "an unknown option suggests the nearest" {
    for pair in --slavage:salvage --umount:unmount --max_open=4:max-open --cache-directory:cache-dir --form:from \
        -salvage:salvage; do
        assert_exit 2 "did you mean --${pair#*:}[?]" tracemount src "${pair%:*}" mnt
    done
    for option in --xylophone -x --memory --salvage=1; do
        assert_exit 2 --help tracemount src mnt "$option"
        assert_said 0 'did you mean'
    done
}

@test "so does an unknown word after -o" {
    for pair in slavage:salvage max_opne=4:max-open allow-other:allow_other nonemtpy:nonempty relatimes:relatime; do
        assert_exit 2 "did you mean -o ${pair#*:}[?]" tracemount -o "ro,${pair%:*}" src mnt
    done
    assert_exit 2 xylophone tracemount -o xylophone --list src
    assert_said 0 'did you mean'
}

@test "--rank-pattern warns where the format gives the ranks" {
    write_small_otf
    assert_exit 0 '--rank-pattern has no effect.*otf' tracemount --rank-pattern '([0-9]+)' --list src ranks
    rm -r src/*
    make_megatrace 5 0.0 1.0
    assert_exit 0 '--rank-pattern has no effect.*hpctoolkit' tracemount --rank-pattern '([0-9]+)' --list src ranks
    mkclog2 run.clog2 2 5
    assert_exit 0 '--rank-pattern has no effect.*clog2' tracemount --rank-pattern '([0-9]+)' --list run.clog2 ranks
}
