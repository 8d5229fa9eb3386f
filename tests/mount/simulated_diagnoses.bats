#!/usr/bin/env bats
# Diagnoses of simulated runs with known faults. scripts/check-diagnoses with no arguments checks 500 of them.

load helpers/common

@test "a seed determines the trace and the ground truth" {
    simulate 1 first --pattern gpu-tensor --ranks 8 >first.truth
    simulate 1 second --pattern gpu-tensor --ranks 8 >second.truth
    simulate 2 third --pattern gpu-tensor --ranks 8 >third.truth
    diff -r first second
    cmp first.truth second.truth
    run cmp -s first.truth third.truth
    ((status == 1))
}

@test "the reference readers accept the simulator's traces" {
    local pattern
    for pattern in halo-1d halo-2d pipeline tree rooted; do
        simulate 1 "$pattern" --pattern "$pattern" --ranks 8 --missing none --lost-edges both >truth
        otf2-print --silent --warnings-as-errors "$pattern/traces.otf2"
    done
    for pattern in gpu-data gpu-tensor gpu-pipeline; do
        simulate 1 "$pattern" --pattern "$pattern" --ranks 4 --missing none --lost-edges both >truth
        python3 -m json.tool "$pattern/rank1.pt.trace.json" >formatted.json
    done
}

@test "simulated faults are diagnosed, and no innocent rank is named" {
    "$BATS_TEST_DIRNAME/../../scripts/check-diagnoses" 1 100
}
