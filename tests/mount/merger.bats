#!/usr/bin/env bats
# The experiment.mt that a database of loose traces gets, and megatraces whose merge was interrupted.

load helpers/common

# make_loose RANKS THREADS RECORDS: a database in src/, cut from plain/experiment.mt.
make_loose() {
    mkmtdb plain "$@"
    cp plain/experiment.xml src
    hpcsplit plain/experiment.mt src
}

@test "loose traces merge into the megatrace that they were cut from" {
    for shape in '1 1' '3 1' '1 3' '3 2'; do
        rm -f src/*
        make_loose "${shape% *}" "${shape#* }" 1000
        before=$(sizes_in src)
        mount_trace src
        assert_same mnt/files/experiment.mt plain/experiment.mt
        assert_equal "$(sizes_in src)" "$before"
        unmount_trace
    done
}

@test "compressed and plain traces merge, and the result maps and seeks" {
    make_loose 4 2 30000
    gzip -1 src/trace-00000[02]-*
    mount_trace --max-open 1 src
    cmprandom mnt/files/experiment.mt plain/experiment.mt 1 50
    readvia mmap mnt/files/experiment.mt "$(size_of plain/experiment.mt)" | cmp - plain/experiment.mt
    remount_trace src
    assert_same mnt/files/experiment.mt plain/experiment.mt
}

@test "entries follow the byte order of the names, repeats and empty files included" {
    touch src/experiment.xml
    names=(app-000000-100-a-1-0 app-000000-1000-a-1-0 app-000000-101-a-1-0 app-000000-101-a-2-0)
    for position in 0 1 3; do
        mkdata hpctrace "$position" 10 >"plain/$position"
    done
    touch plain/2
    for position in 0 1 2 3; do
        cp "plain/$position" "src/${names[position]}.hpctrace"
    done
    mount_trace src
    mkmt 0 100 plain/0 0 1000 plain/1 0 101 plain/2 0 101 plain/3 | cmp - mnt/files/experiment.mt
}

@test "a damaged trace never gives a clean megatrace, but for --salvage" {
    make_loose 3 1 30000
    gzip src/trace-000001-*
    truncate -s 50000 src/*.gz
    mount_trace src
    assert_never_clean mnt/files/experiment.mt
    remount_trace --salvage src
    assert_equal $((($(size_of mnt/ranks/1.hpctrace) - 32) % 12)) 0
    mkmt 0 0 src/trace-000000-* 1 0 mnt/ranks/1.hpctrace 2 0 src/trace-000002-* | cmp - mnt/files/experiment.mt
}

@test "an interrupted merge gives way to the loose traces" {
    make_loose 3 1 100
    for size in -8 2000 20 0; do
        head -c "$size" plain/experiment.mt >src/experiment.mt
        mount_trace src
        assert_same mnt/files/experiment.mt plain/experiment.mt
        assert_names mnt/ranks {0..2}.hpctrace
        unmount_trace
    done
}

@test "--salvage serves the whole entries of an interrupted merge" {
    make_megatrace 100 0.0 1.0 2.0
    truncate -s $((56 + 1232 + 1244 + 20)) src/experiment.mt
    mount_in_foreground --salvage src/experiment.mt
    assert_entries 0 1
    assert_matches "$(<log)" 'experiment.mt.*[0-9]'
}

@test "experiment.mt.gz as the source mounts as experiment.mt does" {
    make_megatrace 10000 0.0 1.0
    touch src/experiment.xml
    cp src/experiment.mt whole.mt
    gzip src/experiment.mt
    mount_trace src/experiment.mt.gz
    assert_names mnt/files experiment.mt experiment.xml
    assert_same mnt/files/experiment.mt whole.mt
    assert_entries 0 1
}
