#!/usr/bin/env bats
# OTF streams of several processes, folders of several traces, and what a killed job leaves.

load helpers/common

# make_shared RANKS ITERATIONS RANKS_PER_STREAM
make_shared() {
    mkotf src/run "$1" "$2" 1 "$3"
    decompress_otf src
}

make_killed() {
    run killedotf src/run 3 20000
    assert_equal "$status" 137
    assert_names src run.{1..3}.events.z
    [ ! -s src/run.3.events.z ]
}

@test "shared streams are split by process, beside a stream of one" {
    make_shared 9 200 4
    mount_trace src
    assert_names mnt/ranks {0..8}.events
    assert_same_tree mnt/files plain
    assert_split_events plain/run.otf
    assert_equal "$(grep '^\*' mnt/ranks/5.events | uniq)" '*6'
    [ mnt/ranks/8.events -ef mnt/files/run.3.events ]
}

@test "the long form" {
    make_shared 4 50 2
    rm src/*
    otfmerge -n 1 --long -o src/run plain/run.otf >/dev/null
    grep -q ^ENTER src/run.1.events
    mount_trace src
    assert_split_events src/run.otf
}

@test "attributes and unknown records follow their process, and an idle one gets a valid file" {
    echo 1:1,2,3 >src/run.otf
    printf 'DP%sNM"Process %s"\n' 1 0 2 1 3 2 >src/run.0.def
    printf '%s\n' a '*1' E1 '*2' K1Y5V7 E2 '*1' ZZ9 1f '*9' E1 '*2' L 20 '*1' L >src/run.1.events
    mount_trace src
    assert_equal "$(xargs <mnt/ranks/0.events)" 'a *1 E1 ZZ9 20 *1 L'
    assert_equal "$(xargs <mnt/ranks/1.events)" 'a *2 K1Y5V7 E2 1f *2 L'
    assert_matches "$(xargs <mnt/ranks/2.events)" '^[0-9a-f]+ \*3$'
    assert_names mnt/ranks {0..2}.events
}

# bats test_tags=slow
@test "split files are the same at random, from the index and in little memory" {
    make_shared 8 4000 8
    mount_trace src
    cp -r mnt/ranks parts
    otfsums <plain/run.1.events >expected_output
    cat parts/* | otfsums | diff - expected_output
    remount_trace --memory 16M --max-open 1 src
    cmprandom mnt/ranks/5.events parts/5.events 1 20
    assert_same_tree mnt/ranks parts
}

@test "a cut stream damages each of its processes, and --salvage ends them at a line" {
    make_shared 2 2000 2
    mount_trace src
    cp -r mnt/ranks whole
    unmount_trace
    truncate -s 200001 src/run.1.events.z
    mount_trace src
    assert_never_clean mnt/ranks/*
    assert_matches "$(status_of damaged)" run.1.events
    remount_trace --salvage src
    for rank in 0 1; do
        assert_whole_lines "mnt/ranks/$rank.events" "whole/$rank.events" 200000
    done
}

@test "several traces are all in files/, and ranks/ takes naming a master" {
    make_otf 2 5
    mkotf src/other 3 5
    mount_in_foreground src
    assert_names mnt/files other.0.def other.{1..3}.events other.otf run.0.def run.{1,2}.events run.otf
    [ ! -e mnt/ranks/0.events ]
    assert_matches "$(<log)" 'choose one with --trace'
    remount_trace src/other.otf
    assert_names mnt/ranks {0..2}.events
}

@test "the IOFSL variant is refused by name" {
    printf '1:1\n2:2\ni1:1:ffffffff\n' >src/run.otf
    touch src/run.0.def src/run.{all,idx}.events.0
    assert_refused IOFSL src/run.otf
    assert_refused IOFSL src
}

@test "a killed job's streams are in ranks/, and are damaged" {
    make_killed
    mount_trace src
    assert_names mnt/ranks {0..2}.events
    assert_names mnt/files run.{1..3}.events
    [ mnt/ranks/1.events -ef mnt/files/run.2.events ]
    assert_damaged run.1.events
}

@test "otfprint shows a killed job's events through --salvage" {
    make_killed
    cp src/run.[12].* plain
    otfdecompress plain/*.z >/dev/null
    mount_trace --salvage src
    otf_events mnt/files/run.otf >events
    for process in 1 2; do
        assert_whole_lines "mnt/files/run.$process.events" "plain/run.$process.events" 100000
        assert_equal "$(grep -cE "(Enter|Leave).*process $process," events)" \
            "$(grep -c '^[EL]' "mnt/files/run.$process.events")"
    done
    assert_equal "$(<mnt/files/run.3.events)" $'0\n*3'
    assert_names src run.{1..3}.events.z
}
