#!/usr/bin/env bats
# The diagnoses of recorded runs with an injected fault, and the invariants of their waits.

load helpers/common

# assert_diagnosis SAMPLE COLUMNS EXPECTED: COLUMNS of the first row of findings.tsv, joined by '|'.
assert_diagnosis() {
    tracemount --no-cache --extract "$TRACEMOUNT_SAMPLES/faults/$1" summary "$1"
    assert_equal "$1: $(sed -n 2p "$1/findings.tsv" | cut -f "$2" | tr '\t' '|')" "$1: $3"
}

# assert_function SAMPLE PATTERN: the main diagnosis names a function that matches PATTERN.
assert_function() {
    sed -n 2p "$1/findings.tsv" | cut -f 4 | grep -q -- "$2" || fail "no function '$2' in: $(cat "$1/findings.tsv")"
}

# get_metric DIRECTORY METRIC
get_metric() {
    awk -F '\t' -v metric="$2" '$1 == metric { print $2 }' "$1/metrics.tsv"
}

@test "the slow ranks of an MPI run are named, not those that they delay" {
    need_samples
    assert_diagnosis mpi-halo 1-3 'diagnosis|straggler|2'
    assert_diagnosis mpi-indirect-wait 1-3 'diagnosis|straggler|0'
    assert_diagnosis mpi-bcast-then-barrier 1-3 'diagnosis|straggler|0'
    assert_diagnosis mpi-three-slow 1-3 'diagnosis|straggler|1-3'
}

@test "a pipeline's slow stage is named, with a clock_skew warning" {
    need_samples
    assert_diagnosis mpi-pipeline 1-3 'diagnosis|straggler|2'
    cut -f 1,2 mpi-pipeline/findings.tsv | grep -qx $'warning\tclock_skew'
}

@test "a rotating delay and a token ring are moving stragglers" {
    need_samples
    assert_diagnosis mpi-rotating 2 moving_straggler
    assert_diagnosis mpi-serialized 2 moving_straggler
    [[ $(get_metric mpi-serialized parallel_efficiency) == 0.[012]* ]]
}

@test "a balanced MPI run has no straggler" {
    need_samples
    local sample
    for sample in mpi-balanced-4 mpi-balanced-8; do
        assert_diagnosis "$sample" 1 diagnosis
        assert_equal "$(cut -f 2 "$sample/findings.tsv" | grep -cx straggler)" 0
    done
}

@test "a slow data set is a straggler in the DataLoader" {
    need_samples
    assert_diagnosis gloo-slow-loader 2,3 'straggler|2'
    assert_function gloo-slow-loader DataLoader
}

@test "garbage collection on each rank in turn is a moving straggler in collect" {
    need_samples
    assert_diagnosis gloo-moving-gc-stack 2 moving_straggler
    assert_function gloo-moving-gc-stack collect
}

@test "a slow step is named with its rank and function" {
    need_samples
    assert_diagnosis gloo-slow-step 2-5 'slow_step|1|aten::_linalg_svd|9'
}

@test "no rank waits longer than the run, and caused_wait_s sums to total_wait_s" {
    need_samples
    local source sample
    for source in "$TRACEMOUNT_SAMPLES"/faults/{mpi,gloo}-*; do
        sample=${source##*/}
        tracemount --no-cache --extract "$source" summary "$sample"
        # The tolerance of 1 microsecond covers the rounding of charges that several ranks share.
        awk -F '\t' -v duration="$(get_metric "$sample" duration_s)" '
            NR > 1 { total += $5; caused += $6; if ($5 > duration + 0) exceeds_duration = 1 }
            END { exit exceeds_duration || total <= 0 || (total - caused) ^ 2 > 1e-12 }' "$sample/stragglers.tsv" ||
            fail "$sample: $(cat "$sample"/{metrics,stragglers}.tsv)"
    done
}

@test "summary/ does not depend on --threads, --memory or the index" {
    need_samples
    local source sample variant
    for source in "$TRACEMOUNT_SAMPLES"/faults/{mpi-*,gloo-slow-*,gloo-moving-*}; do
        sample=${source##*/}
        tracemount --no-cache --threads 1 --extract "$source" summary "$sample.expected"
        tracemount --no-cache --memory 16M --extract "$source" summary "$sample.memory"
        tracemount --threads 5 --extract "$source" summary "$sample.threads"
        tracemount --extract "$source" summary "$sample.index"
        for variant in memory threads index; do diff -r "$sample.expected" "$sample.$variant"; done
    done
}
