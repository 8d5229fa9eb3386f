#!/usr/bin/env bats
# summary/report.html and --report, without a browser. report_browser.bats checks the rendered page.

load helpers/common
load helpers/json
load helpers/straggler

# query_report FILE JQ_FILTER: on the page's data.
query_report() {
    sed -n '/^<script type="application\/json"/,/^<\/script>/{//!p}' "$1" | jq -rc "$2"
}

# get_command FILE: that of the main diagnosis, as a browser shows it.
get_command() {
    grep -m1 '^<div class="command">' "$1" | xmllint --xpath 'string(//pre)' -
}

# run_command FILE: in the current directory. Moves the file that the command writes to cut.json.
run_command() {
    local command
    command=$(get_command "$1")
    bash -c "$command" || (($? == 3))
    mv "${command##* }" cut.json
}

# write_calls COUNT AWK_STATEMENTS: src/rank0.json. The statements call slice(NAME, START, DURATION) for each i.
write_calls() {
    awk -v count="$1" 'function slice(name, start, duration) {
            printf "{\"ph\":\"X\",\"name\":\"%s\",\"pid\":1,\"tid\":1,\"ts\":%d,\"dur\":%d},\n", name, start, duration }
        BEGIN { print "["; for (i = 0; i < count; i++) { '"$2"' } }' >src/rank0.json
}

@test "--report writes the mount's file, and the overview's last line names the option" {
    write_straggler 4 2
    mount_trace src
    umask 022
    assert_exit 0 '^$' tracemount --no-cache --threads 1 --report report.html src
    cmp report.html mnt/summary/report.html
    assert_equal "$(stat -c %a report.html)" 644
    tracemount --report - src | cmp - report.html
    assert_matches "$(tail -n 1 mnt/summary/overview.txt)" 'tracemount --report FILE SOURCE'
    grep -qF "$(awk -F '\t' 'NR == 2 { print $9 }' mnt/summary/findings.tsv)" report.html
}

@test "the metrics of an inference server's steps have titles" {
    local annotation='"cat":"user_annotation"'
    in_object "$(slice 'step[EXTEND bs=1]' 1 5 "$annotation")" "$(slice 'step[DECODE bs=1]' 6 2 "$annotation")" \
        "$(slice 'execute_context_1(9)_generation_2(2)' 8 3 "$annotation")" >src/rank0.json
    tracemount --report report.html src
    grep 'data-metric="[a-z]*_step_' report.html | sed 's/<[^>]*>/ /g; s/  */ /g; s/^ //; s/ $//' |
        assert_lines 'Prefill step 5.00 s median' 'Prefill step 5.00 s 99th percentile' \
            'Decode step 2.00 s median' 'Decode step 2.00 s 99th percentile' \
            'Mixed step 3.00 s median' 'Mixed step 3.00 s 99th percentile'
}

@test "--report replaces only an empty file or a report, and never writes into the source" {
    write_small_otf
    touch report.html
    tracemount --report report.html src
    tracemount --ranks 1 --report report.html src
    grep -q 'This report covers only ranks 1\.' report.html
    echo '[]' >rank0.json
    assert_exit 1 'rank0.json: already exists, and only a report is overwritten' tracemount --report rank0.json src
    assert_lines '[]' <rank0.json
    assert_exit 1 'src: is a directory; --report takes FILE and then SOURCE' tracemount --report src report.html
    assert_exit 1 'lies in the source' tracemount --report src/report.html src
    assert_exit 1 'cannot create absent/report.html' tracemount --report absent/report.html src
    assert_exit 1 'cannot write to /dev/full' tracemount --report /dev/full src
    assert_exit 2 'usage: .*--report FILE SOURCE' tracemount --report src
    echo text >plain/notes
    assert_exit 1 'plain: has no views, and so no report' tracemount --report other.html plain
    [[ ! -e other.html && ! -e src/report.html ]]
}

@test "the tables, heat maps and flame graph have the values of summary/" {
    mkkineto --slow 2 src 4 3
    mount_trace src
    query_report mnt/summary/report.html '.tables[] | select(.name == "functions").rows[] | [.[0], .[3]] | @tsv' >actual
    awk -F '\t' 'NR > 1 { printf "%s\t%.0f\n", $1, $4 * 1e9 }' mnt/summary/functions.tsv | diff - actual
    query_report mnt/summary/report.html '.heatMaps.causedWaiting.measures[0].cells[]' >actual
    awk -F '\t' 'NR > 1 && $2 != "" { printf "%.0f\n", $13 * 1e9 }' mnt/summary/steps.tsv | diff - actual
    query_report mnt/summary/report.html '.flameGraph | .total, ([.frames[][3]] | add)' >actual
    awk '{ sum += $NF } END { printf "%.0f\n%.0f\n", sum, sum }' mnt/summary/stacks.folded | diff - actual
    query_report mnt/summary/report.html '[.flameGraph.names[] | select(startswith("ProfilerStep"))] | unique[]' |
        assert_lines 'ProfilerStep#*'
}

@test "each worker of a merged file has its own row of caused waiting" {
    mkkineto --slow 2 plain 3 3
    tracemount --extract plain merged/trace.json src/timeline.json
    tracemount --extract src summary out
    query_report out/report.html '.heatMaps.causedWaiting.rows[][0]' | assert_lines 0 1 2
    query_report out/report.html '.heatMaps.causedWaiting.measures[0].cells[]' >actual
    awk -F '\t' 'NR > 1 && $2 != "" { printf "%.0f\n", $13 * 1e9 }' out/steps.tsv | diff - actual
}

@test "a diagnosis's command extracts its rank and its time, also where clocks differ" {
    simulate 3 run --pattern gpu-data --ranks 4 --fault one-off --missing none --clocks rank --max-offset-us 900000 >truth
    tracemount --report report.html run
    command=$(get_command report.html)
    [[ $command =~ --ranks\ ([0-9]+)\ --from\ ([0-9.]+)\ --to\ ([0-9.]+)\  ]] || fail "no rank and window in: $command"
    rank=${BASH_REMATCH[1]} from=${BASH_REMATCH[2]} to=${BASH_REMATCH[3]}
    awk -v rank="$rank" -v from="$from" -v to="$to" '{ truth[$1] = $2 } END {
        print rank == truth["faulty_ranks"], from <= truth["fault_start_s"], (to >= truth["fault_end_s"]) }' truth |
        assert_lines '1 1 1'
    run_command report.html
    tracemount --ranks "$rank" --from "$from" --to "$to" --cat run merged/trace.json | cmp - cut.json
}

@test "the command works whatever the source's name, and the report has no directory of its path" {
    write_small_otf
    tracemount --cat src merged/trace.json >expected.json
    mkdir private
    cd private
    # shellcheck disable=SC2016 # The shell must not expand these.
    for name in 'two words' "it's" '-dash' '$(touch x) `touch x` "*" !1 \n' '<b>&amp;' $'new\nline\t\xff1' 'größe' \
        $'no\xc2\xa0break' "$(printf 'x%.0s' {1..255})"; do
        cp -r ../src "./$name"
        tracemount --report ../report.html "$PWD/$name"
        run_command ../report.html
        cmp cut.json ../expected.json
        assert_exit 1 '^$' grep -F -e private -e "$WORK" ../report.html
    done
}

@test "the command repeats the options that select the trace, and salvages a damaged one" {
    mkdir src/a src/b
    mkkineto src/a 2 2
    mkkineto src/b 2 3
    truncate -s -5000 src/b/rank1.pt.trace.json
    assert_exit 3 damaged tracemount --trace b --ranks 1 --to 0.001 --report report.html src
    grep -q '^<p class="note">.*rank1.pt.trace.json' report.html
    run_command report.html
    assert_exit 3 '' tracemount --salvage --ranks 1 --to 0.001 --cat src/b merged/trace.json
    cmp stdout cut.json
}

@test "a saved report decodes nothing, and names the source as it was opened" {
    make_otf 3 50
    tracemount --index src
    mount_trace src
    cp mnt/summary/report.html saved.html
    assert_status decoded_bytes -eq 0
    unmount_trace
    tracemount --no-cache --report - src | cmp - saved.html
    for arguments in 'src/run.otf' '--trace run.otf src' src; do
        # shellcheck disable=SC2086 # Several words.
        tracemount --no-cache --report expected.html $arguments && tracemount --report actual.html $arguments
        cmp actual.html expected.html
    done
    mv src renamed
    tracemount --report report.html renamed
    assert_matches "$(get_command report.html)" '--extract renamed '
}

@test "idle causes are summed over steps, and then over ranks, once they have many rows" {
    mkkineto --layers 1 src 2 40
    tracemount --extract src summary out
    query_report out/report.html '.tables[] | select(.name == "gpu_idle") | .summedOver, ([.rows[][-1]] | add)' |
        assert_lines '["step"]' "$(awk -F '\t' 'NR > 1 { sum += $6 } END { printf "%.0f", sum * 1e9 }' out/gpu_idle.tsv)"
    mkkineto --layers 1 src 60 1
    tracemount --report report.html src
    query_report report.html '.tables[] | select(.name == "gpu_idle") | .summedOver, [.columns[].name]' |
        assert_lines '["step","rank"]' '["cause","name","gaps","idle_s"]'
}

# bats test_tags=slow
@test "rows of many ranks are grouped, and keep their sums" {
    mkotf2 src/run 1100 2
    tracemount --extract src summary out
    assert_number "$(size_of out/report.html)" -lt 1000000
    query_report out/report.html '.heatMaps.messages | (.rows | length, first, last), (.measures[1].cells | add)' |
        assert_lines 69 '["0","15"]' '["1088","1099"]' "$(awk 'NR > 1 { sum += $3 } END { print sum }' out/messages.tsv)"
    query_report out/report.html '.tables[] | select(.name == "waits") | .summedOver, ([.rows[][2]] | add)' |
        assert_lines '["rank"]' "$(awk -F '\t' 'NR > 1 { sum += $4 } END { print sum }' out/waits.tsv)"
}

@test "the largest of many functions and call paths are kept, also across several trees" {
    write_calls 40000 'if (i == 0) slice("main", 0, 40000 * 50000); slice("f" i, i * 50000, i + 1)'
    tracemount --report report.html src
    query_report report.html '.tables[0] | .groupCount, (.rows | length, .[1][0], last[0])' |
        assert_lines 40001 1000 f39999 f39001
    # shellcheck disable=SC2016 # The variables are jq's.
    query_report report.html '.flameGraph | .names as $names | .isPruned, .total, (.frames | length,
        ([.[] | select(.[0] == 0)[2]] | add), $names[last[1]])' |
        assert_lines true 2000000000000 6000 2000000000000 f34002
}

@test "long names that need escaping do not grow the report beyond its limits" {
    write_calls 1500 'if (i == 0) for (j = 0; j < 1200; j++) markup = markup "<"; slice(i markup, i * 10, 5)'
    tracemount --report report.html src
    assert_number "$(size_of report.html)" -lt 700000
    query_report report.html '.flameGraph.isPruned, (.tables[0] | (.rows | length) < .groupCount)' |
        assert_lines true true
}
