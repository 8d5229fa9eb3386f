#!/usr/bin/env bats
# A link to a run's directory, beside that directory.

load helpers/common
load helpers/archives
load helpers/json

# write_json_run DIRECTORY
write_json_run() {
    mkdir -p "$1"
    in_object "$(slice a 1 1)" >"$1/rank0.json"
    in_object "$(slice b 1 1)" >"$1/rank1.json"
}

# assert_one_trace DIRECTORY RANK_FILE...: src and its archive have these ranks, from DIRECTORY, and show the link.
assert_one_trace() {
    local source
    pack run.tar
    for source in src run.tar; do
        assert_exit 0 '^$' mount_trace --no-cache "$source"
        assert_equal "$(status_of trace)" "$1"
        assert_names mnt/ranks "${@:2}"
        assert_same_tree mnt/files/latest "mnt/files/$1"
        unmount_trace
    done
}

@test "a link beside an OTF2 run is no second trace, and --trace can name it" {
    mkotf2 src/run42 2 1
    ln -s run42 src/latest
    assert_one_trace run42 0.evt 1.evt
    mount_trace --trace latest src
    assert_names mnt/ranks 0.evt 1.evt
}

@test "nor is a link to a deeper run of JSON" {
    write_json_run src/runs/42
    ln -s runs/42 src/latest
    assert_one_trace runs/42 0.json 1.json
}

@test "logs are not ranks twice" {
    make_gz run42/rank0.log 100
    ln -s run42 src/latest
    assert_one_trace run42 0.log
}

@test "a profiling cycle does not count twice" {
    write_json_run src/step1
    write_json_run src/step2
    ln -s step2 src/latest
    assert_exit 0 '^$' tracemount --cat src summary/profile.tsv
    assert_equal "$(tail -n +2 stdout | cut -f 3,5 | xargs)" 'a 2 b 2'
}

@test "the list of several traces leaves the link out" {
    write_json_run src/run41
    write_json_run src/run42
    ln -s run42 src/latest
    assert_exit 0 'holds 2 traces.*: run41, run42$' mount_trace src
}

@test "a link counts if its target is not searched, is named by the format, or gets its rank from the link" {
    write_json_run src/runs/42
    mkdir src/links
    ln -s ../runs/42 src/links/latest
    assert_entered 'a b' --trace links src

    mkotf2 otf2 2 1
    mv otf2/traces otf2/data
    ln -s data otf2/traces
    assert_exit 0 '^$' tracemount --verify otf2
    assert_matches "$(<stdout)" 'records: 60'

    mkdir -p logs/node7
    echo text | gzip >logs/node7/out.log.gz
    ln -s node7 logs/rank3
    assert_exit 0 '^$' tracemount --cat logs ranks/3.log
}
