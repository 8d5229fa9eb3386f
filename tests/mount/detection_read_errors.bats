#!/usr/bin/env bats
# An I/O error in the file that tells the format must fail the command, and not make the source a plain directory.

load helpers/common

# assert_read_error_is_reported PATH: reads of that file in src/ fail, and then succeed.
assert_read_error_is_reported() {
    mkdir -p "faults/$(dirname "$1")" net
    SLOWFS_FAULTS=$WORK/faults slowfs 0 src net 3>&-
    echo 'EIO 1000000000 0' >"faults/$1.read"
    assert_exit 1 "$1.*Input/output error" tracemount --no-cache --list net
    rm "faults/$1.read"
    assert_exit 0 '^$' tracemount --no-cache --cat net 'ranks/*.hpctrace'
    cmp stdout plain/0
}

@test "a renamed megatrace" {
    make_megatrace 10 0.0
    mv src/{experiment,run}.mt
    assert_read_error_is_reported run.mt
}

@test "a trace.db with no companions, below the top" {
    make_trace_db 1 1 10
    rm src/{profile,meta}.db
    mkdir src/run
    mv src/trace.db src/run
    assert_read_error_is_reported run/trace.db
}

@test "a compressed tar whose name does not tell" {
    local failure_count status
    make_text a.log 300000
    tar -cz -C plain a.log >src/run.gz
    mkdir faults net
    SLOWFS_FAULTS=$WORK/faults slowfs 0 src net 3>&-
    for failure_count in 1 2 3 4; do
        rm -f faults/run.gz.struck
        echo "EIO $failure_count 20000" >faults/run.gz.read
        status=0
        tracemount --no-cache --list net/run.gz files >stdout 2>stderr || status=$?
        [[ -s faults/run.gz.struck ]]
        assert_matches "$status $(cat stdout stderr)" '^(0 .*a\.log|1 .*Input/output error)'
    done
}
