#!/usr/bin/env bats
# A rank number that does not fit in 32 bits.

load helpers/common
load helpers/json

# write_stored_rank WRITER RANK
write_stored_rank() {
    case $1 in
    pytorch) AFTER="\"distributedInfo\":{\"rank\":$2}" in_object "$(slice a 1 1)" ;;
    dftracer) in_object "$(event M PR 0 "\"args\":{\"name\":\"rank\",\"value\":\"$2\"}")" "$(slice a 1 1)" ;;
    unitrace) in_object "$(event M process_name 0 "\"args\":{\"name\":\"RANK $2 HOST<n>\"}")" "$(slice a 1 1)" ;;
    esac >src/worker.json
}

@test "a stored rank past the limit gets a warning with the limit and the value, also with an index" {
    for writer in pytorch dftracer unitrace; do
        write_stored_rank "$writer" 4294967295
        assert_exit 0 '^$' tracemount --no-cache --cat src ranks/4294967295.json
        write_stored_rank "$writer" 4294967296
        for _ in 1 2; do
            assert_exit 0 'worker.json: ignoring rank 4294967296, which exceeds the limit of 4294967295' \
                tracemount --cat src text/worker.tsv
            assert_equal "$(entered_in stdout)" a
        done
    done
}

@test "so does one in a path, or in a match of --rank-pattern" {
    touch src/{rank4294967296,t-99999999999-of-8,p5000000000,p1}.log
    assert_exit 0 'rank4294967296.log: ignoring rank 4294967296, which exceeds the limit of 4294967295' \
        tracemount --list src ranks
    assert_matches "$(<stderr)" 't-99999999999-of-8.log: ignoring rank 99999999999,'
    assert_exit 0 '^tracemount: p5000000000.log: ignoring rank 5000000000, which exceeds the limit of 4294967295$' \
        tracemount --rank-pattern '^p([0-9]+)' --list src ranks
}
