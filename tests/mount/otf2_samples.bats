#!/usr/bin/env bats
# Real OTF2 traces.

load helpers/common
load helpers/otf2

# for_each_sample FUNCTION: calls it with the sample's folder.
for_each_sample() {
    local table
    need_samples
    for table in "$TRACEMOUNT_SAMPLES"/otf2/*.expected.tsv; do
        echo "$table"
        "$1" "${table%.expected.tsv}"
        assert_no_damage
        unmount_trace
    done
}

check_plain() {
    mount_trace "$1"
    python3 "$BATS_TEST_DIRNAME/helpers/otf2_check.py" table mnt "$1.expected.tsv"
}

check_gzipped() {
    rm -r src
    cp -r --no-preserve=mode "$1" src
    gzip -1 -r src
    mount_trace src
    python3 "$BATS_TEST_DIRNAME/helpers/otf2_check.py" table mnt "$1.expected.tsv"
    otf2-print "$1"/*.otf2 2>/dev/null >expected_output
    otf2-print mnt/files/*.otf2 2>/dev/null | cmp - expected_output
}

check_events() {
    mount_trace "$1"
    assert_like_otf2_print "$1"/*.otf2
}

check_views() {
    mount_trace "$1"
    assert_views_agree
}

# bats test_tags=slow
@test "every sample matches its table" {
    for_each_sample check_plain
}

# bats test_tags=slow
@test "so it does after gzip -r, and otf2-print shows the same" {
    for_each_sample check_gzipped
}

# bats test_tags=slow
@test "every event is what otf2-print shows" {
    for_each_sample check_events
}

@test "the views of every sample agree" {
    for_each_sample check_views
}
