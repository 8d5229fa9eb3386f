#!/usr/bin/env bats
# Real traces give the same ranks and views from an archive as from their folder.
# bats file_tags=no-asan

load helpers/common
load helpers/archives

# assert_samples_pack CHECK SAMPLE...
assert_samples_pack() {
    local sample
    need_samples
    for sample in "${@:2}"; do
        assert_packs_like_folder "$TRACEMOUNT_SAMPLES/$sample" "$1"
    done
}

# print_otf DIRECTORY: otfprint's output, but for the line with its own run time.
print_otf() {
    (cd "$1" && otfprint philosophers.otf) | sed '/^processing time: /d'
}

check_otfprint() {
    print_otf nested/results/run42 >expected_output
    print_otf "$1" | cmp - expected_output
}

check_otf2_print() {
    otf2-print nested/results/run42/traces.otf2 >expected_output
    otf2-print "$1/traces.otf2" | cmp - expected_output
}

@test "OTF, which otfprint reads" {
    assert_samples_pack check_otfprint otf/philosophers
}

@test "OTF2, which otf2-print reads" {
    assert_samples_pack check_otf2_print otf2/mpi-papi
}

@test "HPCToolkit: loose files, a megatrace and a trace.db" {
    assert_samples_pack true hpctoolkit/{meas-threads,mt-threads,v4-mpi}
}

@test "CLOG2: a merged log, and one for each process" {
    need_samples
    cp "$TRACEMOUNT_SAMPLES/mpe/neuralnet-5.clog2" src
    assert_packs_like_folder src true
    assert_samples_pack true mpe/generated/local
}

@test "JSON: PyTorch and DFTracer" {
    assert_samples_pack true json/{pytorch-sync,dftracer-2023}
}

@test "files of no known format" {
    assert_samples_pack true ranks/projections-pingpong
}
