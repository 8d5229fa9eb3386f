#!/usr/bin/env bats
# A view's index outlives any change to the files beside a trace, and none to the files that it is made from.
# bats file_tags=no-asan

load helpers/common

# Whether making the timeline has nothing to add to an index that knows the files. Either way, it is indexed afterwards.
timeline_is_indexed() {
    mount_trace src
    ls -lR mnt/files mnt/ranks >/dev/null
    unmount_trace
    cat "$CACHE"/* >index
    mount_trace src
    size_of mnt/merged/timeline.tsv >/dev/null
    unmount_trace
    cat "$CACHE"/* | cmp -s - index
}

# assert_depends_on FILE...: of src.
assert_depends_on() {
    local file day=10
    mount_trace src
    copy_views before
    unmount_trace
    mkdir src/notes
    for file in README slurm-1.out notes/run.0.def notes/meta.db; do
        echo first >"src/$file"
    done
    timeline_is_indexed || fail "new files discarded the index"
    echo second | tee -a src/README >src/slurm-1.out
    timeline_is_indexed || fail "changed files discarded the index"
    mount_trace src
    assert_same_views before
    unmount_trace
    for file in "$@"; do
        touch -c -d "2020-01-$((day++))" "src/$file"
        if timeline_is_indexed; then
            fail "the index outlived a change to $file"
        fi
        timeline_is_indexed || fail "no new index after a change to $file"
    done
}

@test "OTF's views depend on the master, the definitions and each stream" {
    write_small_otf
    assert_depends_on run.otf run.0.def run.1.events run.2.events
}

@test "the views of a trace.db depend on it and on its companions" {
    make_trace_db 2 1 50
    assert_depends_on trace.db profile.db meta.db
}

# bats test_tags=slow
@test "the views of loose traces depend on each, and on experiment.xml" {
    write_experiment_xml
    write_samples 0 0 1:3 2:5 3:7
    write_samples 1 0 1:3 2:7 4:5
    assert_depends_on experiment.xml app-00000{0,1}-000-a8c01a67-100-0.hpctrace
}

@test "the views of a merged CLOG2 log depend on it" {
    mkclog2 src/run.clog2 2 16 1 4096
    assert_depends_on run.clog2
}

# bats test_tags=slow
@test "the views of per-process CLOG2 logs depend on each" {
    mkclog2 src/clog2_abcdef_taskID=000000 2 16 1 4096 0
    mkclog2 src/clog2_abcdef_taskID=000001 2 16 1 4096 1
    assert_depends_on clog2_abcdef_taskID=00000{0,1}
}
