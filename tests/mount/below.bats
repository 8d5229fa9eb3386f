#!/usr/bin/env bats
# A trace below the top of the source, several of them, and --trace.
# bats file_tags=no-asan

load helpers/common
load helpers/json

# make_run FORMAT FOLDER [RANKS]
make_run() {
    local ranks=${3:-2} rank
    mkdir -p "$2"
    case $1 in
    otf) mkotf "$2/run" "$ranks" 3 ;;
    otf2) mkotf2 "$2" "$ranks" 3 ;;
    megatrace) mkmtdb "$2" "$ranks" 1 20 ;;
    trace_db) mktracedb "$2" "$ranks" 1 20 ;;
    clog2) mkclog2 "$2/run.clog2" "$ranks" 8 ;;
    pytorch) mkkineto "$2" "$ranks" 1 ;;
    dftracer) mkdftracer "$2" "$ranks" 2 ;;
    *)
        for ((rank = 0; rank < ranks; rank++)); do
            case $1 in
            loose) mkdata hpctrace "$rank" 20 >"$2/app-00000$rank-000-a8c0-77-0.hpctrace" ;;
            clog2_local) mkclog2 "$2/clog2_Ab3dEf_taskID=00000$rank" "$ranks" 8 1 1024 "$rank" ;;
            generic) echo "$2 $rank" | gzip >"$2/rank$rank.log.gz" ;;
            esac
        done
        echo "$2" | gzip >"$2/notes.log.gz"
        ;;
    esac
}

# write_json FILE NAME [RANK]: one call, and the rank as PyTorch stores it.
write_json() {
    mkdir -p "$(dirname "$1")"
    AFTER=${3:+\"distributedInfo\":{\"rank\":$3\}} in_object "$(slice "$2" 1 1)" >"$1"
}

add_unknown_files() {
    mkdir -p src/results/nsight src/fonts src/__MACOSX/old
    echo about >src/README
    echo '{"lr": 1}' >src/results/config.json
    echo report >src/results/nsight/report.nsys-rep
    printf 'OTTO\0\0' >src/fonts/sans.otf
    echo 'SQLite format 3' >src/results/nsight/trace.db
    touch src/__MACOSX/old/run.clog2 src/results/._run.clog2
}

# assert_like SOURCE: all but files/ is as in a mount of SOURCE.
assert_like() {
    mount_at own --no-cache "$1"
    diff -r -x files -x report.html mnt own
    if [[ -e own/summary/report.html ]]; then
        remove_report_names <own/summary/report.html >unnamed.html
        remove_report_names <mnt/summary/report.html | diff - unnamed.html
    fi
    tracemount -u own
}

# bats test_tags=slow
@test "a trace of each format is found two folders down, among files of no known format" {
    for format in otf otf2 megatrace trace_db loose clog2 clog2_local pytorch dftracer generic; do
        rm -rf src
        make_run "$format" src/results/run42
        add_unknown_files
        mount_trace src 2>log
        assert_equal "$(<log)" ''
        assert_equal "$(status_of trace)" results/run42
        assert_matches "$(echo mnt/ranks/*)" 'ranks/0\..*ranks/1\.'
        assert_like src/results/run42
        assert_names mnt/files README __MACOSX fonts results
        assert_same mnt/files/results/config.json src/results/config.json
        unmount_trace
    done
}

@test "supplied files are in the trace's own folder, where its tools find them" {
    make_run otf src/a/otf
    make_run loose src/a/hpc
    make_run otf2 src/a/scorep
    otfprint src/a/otf/run.otf | grep -a Enter >expected
    rm src/a/otf/run.otf
    mount_trace --salvage --trace a/otf src
    assert_names mnt/files a
    otfprint mnt/files/a/otf/run.otf | grep -a Enter | cmp - expected
    remount_trace --trace a/hpc src
    tracemount --cat src/a/hpc files/experiment.mt | cmp - mnt/files/a/hpc/experiment.mt
    assert_matches "$(ls mnt/files/a/hpc)" experiment.mt
    remount_trace --trace a/scorep src
    otf2-print src/a/scorep/traces.otf2 >expected_output
    otf2-print mnt/files/a/scorep/traces.otf2 | cmp - expected_output
}

@test "several traces are listed by path, and each can be chosen" {
    make_run otf src/r/run10 3
    make_run otf2 src/r/run9
    make_run pytorch src/torch
    make_run clog2 src/mpe
    mkclog2 src/mpe/second.clog2 3 8
    local list='mpe/run.clog2, mpe/second.clog2, r/run9, r/run10, torch' path
    assert_exit 0 "5 traces.*--trace PATH: $list\$" mount_trace src
    ls mnt/ranks | assert_lines
    assert_names mnt files ranks summary
    assert_equal "$(sed -n 's/^  //p' mnt/summary/overview.txt | xargs)" "${list//,/}"
    for path in ${list//,/}; do
        remount_trace --trace "$path" src
        assert_equal "$(status_of trace)" "$path"
        assert_like "src/$path"
        assert_names mnt/files mpe r torch
    done
}

@test "--trace takes a folder, one above it, or a main file, however it is spelled" {
    make_run otf src/a/b 3
    make_run otf src/c
    mkotf src/c/other 4 3
    gzip src/a/b/run.otf
    for path in a/b ./a/b/ a//b a a/b/run.otf ./a/b/run.otf.gz; do
        assert_equal "$(tracemount --list --trace "$path" src ranks | xargs)" '0.events 1.events 2.events'
    done
    mount_trace -o trace=c/other.otf src
    assert_like src/c/other.otf
    rm src/c/other.otf
    remount_trace --trace c/other.otf src
    assert_like src/c/other.otf
    assert_names mnt/ranks {0..3}.events
}

@test "a path that is not there, or holds no trace or several, is refused with those that there are" {
    make_run otf src/runs/a
    make_run otf2 src/runs/b
    add_unknown_files
    for path in absent runs/a/absent.otf ../src/runs/a README/x __MACOSX/old; do
        assert_refused 'no such path.*: runs/a, runs/b$' --trace "$path" src
    done
    for path in results README fonts/sans.otf runs/b/traces; do
        assert_refused "--trace $path: it holds no trace.*: runs/a, runs/b\$" --trace "$path" src
    done
    assert_refused 'holds 2 traces.*: runs/a, runs/b$' --trace runs src
    assert_refused 'no trace was found' --trace absent src/results
}

@test "a trace hides the copies below it, which can still be chosen" {
    for format in otf pytorch; do
        rm -rf src
        make_run "$format" src/run
        make_run otf2 src/run/old 3
        mount_trace src/run
        status_of trace | assert_lines
        assert_names mnt/text 0.tsv 1.tsv
        remount_trace src
        assert_like src/run
        remount_trace --trace run/old src
        assert_names mnt/text {0..2}.tsv
        unmount_trace
    done
}

@test "HPCToolkit's database stands for the measurements beside it" {
    make_run loose src/hpctoolkit-app-measurements-7
    make_run trace_db src/hpctoolkit-app-database-7
    mount_trace src
    assert_equal "$(status_of trace)" hpctoolkit-app-database-7
    remount_trace --trace hpctoolkit-app-measurements-7 src
    assert_like src/hpctoolkit-app-measurements-7
}

@test "JSON in a folder for each rank, host or cycle is one trace" {
    write_json src/ranks/rank0/t.json a
    write_json src/ranks/rank1/t.json b
    write_json src/hosts/ada/rank0.json a 0
    write_json src/hosts/bob/rank0.json b 1
    write_json src/local/ada/local_rank0.json a
    write_json src/local/bob/local_rank0.json b
    write_json src/cycles/iteration_5/rank0.json a
    write_json src/cycles/iteration_10/rank0.json b
    for layout in ranks hosts local cycles; do
        mount_trace "src/$layout"
        assert_equal "$(entered_in mnt/merged/timeline.tsv | tr ' ' '\n' | sort | xargs)" 'a b'
        unmount_trace
    done
    assert_exit 0 ': cycles, hosts, local, ranks$' mount_trace src
}

@test "two PyTorch runs are not taken for one, unless --trace . asks for that" {
    write_json src/log/before/ada/w.1.pt.trace.json a 0
    write_json src/log/before/bob/w.2.pt.trace.json b 1
    write_json src/log/after/w.3.pt.trace.json c 0
    assert_exit 0 ': log/after, log/before$' mount_trace src
    assert_entered 'a b' --trace log/before src
    assert_entered c --trace log/after src
    remount_trace --trace . src
    assert_names mnt/ranks 0.json 0~2.json 1.json
}

@test "JSON in several folders hides no other trace beside them" {
    write_json src/w/ada/t.json a 0
    write_json src/w/bob/t.json b 1
    make_run otf src/w/old
    assert_exit 0 '2 traces.*: w, w/old$' mount_trace src
    assert_entered 'a b' --trace w src
    remount_trace --trace w/old src
    assert_like src/w/old
    assert_exit 0 '2 traces.*: \., old$' remount_trace src/w
}

@test "JSON with no rank is no part of the run beside it" {
    write_json src/train/ada/t.json a 0
    write_json src/train/bob/t.json b 1
    write_json src/build/x/main.json c
    assert_exit 0 '2 traces.*: build/x, train$' mount_trace src
    assert_entered 'a b' --trace train src
}

@test "folders of JSON with no rank are one run with a warning, unless --rank-pattern tells them apart" {
    write_json src/runs/before/worker0.json a
    write_json src/runs/after/worker0.json b
    assert_exit 0 '2 folders.*one run.*--trace' mount_trace src
    assert_names mnt/text after_worker0.tsv before_worker0.tsv
    remount_trace --trace runs src 2>log
    assert_equal "$(<log)" ''
    assert_exit 0 '2 traces.*: runs/after, runs/before$' remount_trace --rank-pattern 'worker([0-9]+)' src
}

@test "per-rank files keep the ranks that their folders give, and those in other folders" {
    write_json src/job/traces/rank0.json a
    mkdir -p src/job/logs src/one/rank3 src/one/host7
    echo text >src/job/logs/rank0.log
    echo text | gzip >src/one/rank3/out.gz
    mount_trace src/job
    assert_names mnt/ranks 0.log 0~2.json
    remount_trace src/one
    assert_names mnt/ranks 3
    mv src/one/rank3/out.gz src/one/host7
    remount_trace --rank-pattern 'host([0-9]+)/out$' src/one
    assert_names mnt/ranks 7
}

@test "one index serves each choice with its own views" {
    make_run pytorch src/a
    mkdir src/b
    mkkineto --seed 5 src/b 2 1
    echo text >src/a/rank0.log
    for path in a b . a/rank0.pt.trace.json a b; do
        mount_trace --trace "$path" src
        mount_at own --no-cache --trace "$path" src
        diff -r mnt own
        tracemount -u own
        unmount_trace
    done
}

@test "--verify and --index keep to the chosen trace, and damage is named from the top" {
    make_run otf src/good
    make_run otf src/bad
    make_cut_gz bad/log
    rm src/bad/run.2.events.z
    assert_exit 0 '' tracemount --verify --trace good src
    assert_exit 0 '' tracemount --index --trace good src
    assert_exit 3 '' tracemount --verify --trace bad src
    assert_matches "$(<stdout)" 'bad/run\.2\.events'
    assert_exit 3 '' tracemount --verify src
    tracemount --extract --trace good src ranks out
    assert_names out 0.events 1.events
}

@test "listing traces decodes no file where names are enough" {
    make_run otf src/a
    make_run clog2 src/b
    make_run megatrace src/c
    make_run pytorch src/d
    gzip src/[bcd]/* src/a/run.otf
    assert_exit 0 '4 traces' mount_trace --no-cache src
    assert_status decoded_bytes -eq 0
}

@test "traces are found and chosen in an archive too" {
    make_run otf2 src/results/a
    tar czf one.tgz src
    make_run pytorch src/results/b
    tar czf two.tgz src
    mount_trace one.tgz
    assert_like src/results/a
    assert_exit 0 ': src/results/a, src/results/b$' remount_trace two.tgz
    remount_trace --trace src/results/b two.tgz
    assert_like src/results/b
}

@test "real traces give two folders down what they give at the top" {
    need_samples
    for sample in otf/hello otf2/eztrace-io otf2/mpi-papi hpctoolkit/{v4-threads,mt-threads,loose-gap,meas-threads} \
        mpe/generated json/pytorch-gloo-4x3 ranks/{projections-pingpong,drmemtrace-threadsig}; do
        mkdir -p src/results
        cp -r --no-preserve=mode "$TRACEMOUNT_SAMPLES/$sample" src/results/run
        add_unknown_files
        mount_trace src
        assert_like src/results/run
        unmount_trace
        rm -r src
    done
}
