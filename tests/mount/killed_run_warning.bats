#!/usr/bin/env bats
# The warning about OTF2 files with no anchor, under --trace.

load helpers/common

make_killed_run() {
    mkotf2 "$1" 2 1
    rm "$1"/traces.{otf2,def}
}

@test "--trace . keeps the warning" {
    make_killed_run src
    assert_exit 0 'traces/0.def looks like OTF2.*no anchor.*killed' tracemount --trace . --list src
}

@test "so does a chosen directory that is shown, also beside a whole run" {
    make_killed_run src/killed
    gzip -r src/killed
    mkotf2 src/whole 2 1
    assert_exit 0 'killed/traces/0.def.gz looks like OTF2' tracemount --trace killed --list src
    assert_exit 0 '^$' tracemount --trace whole --list src
}

@test "a refused choice is not said to be shown" {
    make_killed_run src/killed
    assert_exit 1 '^tracemount: --trace killed: it holds no trace[^'$'\n'']*$' tracemount --trace killed --list src
}
