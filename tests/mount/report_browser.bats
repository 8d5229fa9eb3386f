#!/usr/bin/env bats
# Runs tests/browser/report.test.mjs, in one launch of Chromium, on the reports of these traces.
# bats file_tags=no-asan

load helpers/common
load helpers/json

# write_markup_trace: two ranks, with markup in the names of the directory, the functions, a category and a file.
write_markup_trace() {
    local directory='<img src=x onerror=alert(1)>"&lt;' rank name events start
    mkdir "$directory"
    for rank in 0 1; do
        events=() start=0
        for name in '</script><script>alert(1)</script>' '<!--<script>' '<img src=//x onerror=alert(1)>' \
            '\"><svg onload=alert(1)>' '&lt;b&gt;' __proto__; do
            start=$((start + 20))
            events+=("$(slice "$name" "$start" $((start / 20 + rank * 8)) '"cat":"<b>"')")
        done
        in_object "${events[@]}" >"$directory/rank$rank.json"
    done
    tracemount --report markup.html "$directory"
}

# bats test_tags=slow
@test "the report sorts, searches and zooms in Chromium, with no console error and no request" {
    "$BATS_TEST_DIRNAME/../../scripts/install-node-packages"
    mkdir gpu sampled damaged
    mkotf2 mpi 12 4
    mkkineto --slow 2 gpu 4 3
    mktracedb sampled 2 2 200
    mkkineto damaged 2 2
    truncate -s -5000 damaged/rank1.pt.trace.json
    for trace in mpi gpu sampled damaged; do
        mount_trace -q "$trace"
        cp mnt/summary/report.html "$trace.html"
        unmount_trace
    done
    write_markup_trace
    REPORT_DIRECTORY=$PWD CHROMIUM=$(command -v chromium-headless-shell) node --test --test-isolation=none \
        "$BATS_TEST_DIRNAME/../browser/report.test.mjs"
}
