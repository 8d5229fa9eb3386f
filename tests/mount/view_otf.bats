#!/usr/bin/env bats
# The views of an OTF trace.

load helpers/common

assert_small_text() {
    assert_rows text/0.tsv 1-9 '0|0|0|enter|main|App|||' '1|0|0|enter|solve|App|||' '2|0|0|counter|flops||||' \
        '3|0|0|enter|MPI_Send|MPI|||' '3|0|0|send||||1|256' '4|0|0|leave|MPI_Send|MPI|1||' \
        '6|0|0|leave|solve|App|5||' '8|0|0|leave|main|App|8||'
    assert_rows text/1.tsv 1-9 '1|1|0|enter|main|App|||' '2|1|0|enter|MPI_Recv|MPI|||' '5|1|0|recv||||0|256' \
        '5|1|0|leave|MPI_Recv|MPI|3||' '7|1|0|leave|main|App|6||'
    assert_equal "$(text_lines | cut -f 10 | grep . | paste -sd '|')" 'value=42|tag=5 comm=World|tag=5 comm=World'
}

@test "each record is a line, with its names" {
    write_small_otf
    mount_trace src
    assert_names mnt files merged parquet ranks summary text
    assert_names mnt/text 0.tsv 1.tsv
    assert_names mnt/merged timeline.tsv trace.json
    assert_names mnt/summary balance.tsv clocks.tsv collectives.tsv findings.tsv functions.tsv io.tsv messages.tsv \
        metrics.tsv overview.txt preview.svg preview.tsv profile.tsv ranks.svg ranks.tsv report.html run.tsv \
        stacks.folded stragglers.tsv waits.tsv
    assert_small_text
    assert_views_agree
}

@test "a folder of unknown format has no views" {
    make_gz_ranks 2 100
    mount_trace src
    assert_names mnt files ranks summary
    assert_names mnt/summary overview.txt ranks.tsv
}

@test "the run, the profile and the messages" {
    write_small_otf
    mount_trace src
    assert_rows summary/run.tsv 1 format ranks records origin duration
    assert_matches "$(rows_of summary/run.tsv 2 | xargs)" '^(OTF|otf) 2 13 100 8$'
    assert_profile '0|0|main|App|1|8|3' '0|0|solve|App|1|5|4' '0|0|MPI_Send|MPI|1|1|1' \
        '1|0|main|App|1|6|3' '1|0|MPI_Recv|MPI|1|3|3'
    assert_rows summary/messages.tsv 1- '0|1|1|256'
}

@test "the preview sums the ranks' exclusive time in bins of a power of two, and leaves out the empty ones" {
    write_small_otf
    mount_trace src
    # For each second of the run, how many ranks are in the function. Bins are aligned on the trace's clock.
    printf '%s\n' 'main App 11000121' 'solve App 01101100' 'MPI_Send MPI 00010000' 'MPI_Recv MPI 00111000' | awk '
        function min(a, b) { return a < b ? a : b }
        {
            for (from = 0; from < 8e9; from = to) {
                to = min(from + 2 ^ 24 - (100e9 + from) % 2 ^ 24, 8e9)
                second = int(from / 1e9)
                edge = min(to, (second + 1) * 1e9)
                time = (edge - from) * substr($3, second + 1, 1) + (to - edge) * substr($3, second + 2, 1)
                if (time) printf "%s\t%s\t%.9f\t%.9f\t%.9f\n", $1, $2, from / 1e9, to / 1e9, time / 1e9
            }
        }' | sort >expected
    tail -n +2 mnt/summary/preview.tsv | sort | diff - expected
}

@test "a call that ends inside a bin shares it with the next" {
    write_definitions
    sed -i 's/^DTR1$/DTR3b9aca00/' src/run.0.def
    write_events 1 0 E1 1 E2 6 L 2048 L
    write_events 2 0
    mount_trace src
    assert_equal "$(rows_of summary/preview.tsv | sed 's/0\.0*//g' | awk -F '|' '$3 < 8' | sort | xargs)" \
        'main|App|0|4|1 main|App|4|8|2 solve|App|0|4|3 solve|App|4|8|2'
}

@test "the picture names the top functions, and the rest as other" {
    make_otf 2 200
    mount_trace src
    xmllint --xpath '//*[local-name() = "text"]/text()' mnt/summary/preview.svg >labels
    grep -q '^kernel_00' labels
    grep -q '^other' labels
    assert_equal "$(grep -c '^MPI_Isend' labels)" 0
}

@test "trace.json has named processes, nested slices, counters and messages" {
    write_small_otf
    mount_trace src
    assert_slices '1|1|main|0|8' '1|2|solve|1|6' '1|3|MPI_Send|3|4' '2|1|main|1|7' '2|2|MPI_Recv|2|5'
    assert_equal "$(json_events M 'select(.name | endswith("_name")) | [.pid, .name, .args.name > ""]')" \
        '[[1,"process_name",true],[1,"thread_name",true],[2,"process_name",true],[2,"thread_name",true]]'
    assert_equal "$(json_events C '[.pid, .ts, .name, .args[]]')" '[[1,2000000,"flops",42]]'
    assert_equal "$(json_events sf '[.pid, .ts, .ph]')" '[[1,3000000,"s"],[2,5000000,"f"]]'
    assert_equal "$(json_events sf '[.id, .cat, .name]' | jq 'unique | length')" 1
}

@test "the long form, inline snapshots and a shared stream give the same text" {
    write_small_otf
    otfmerge --long -o plain/long src/run.otf >/dev/null
    grep -q ENTER plain/long.1.events
    otfmerge -n 1 -o plain/shared src/run.otf >/dev/null
    sed -i '/^E3$/i TE1O64\nTENTER 2 OTIME 65\nTS2O64G9T5L100\nTCNT1O66V2a' src/run.1.events
    for master in plain/long.otf plain/shared.otf src/run.otf; do
        mount_trace "$master"
        assert_small_text
        unmount_trace
    done
}

@test "attributes and empty lines give no line, and unknown records give other" {
    write_definitions 'DK1Y3NM"key"T"text"' 'DZZ1NM"an unknown definition"'
    write_events 1 0 PB K1Y3V7 K1Y3V8 E1 '' 1 ZZ5Q7 '#"a comment"' 2 EX 3 L PE
    write_events 2 0
    mount_trace src
    assert_rows text/0.tsv 1,4 '0|mark' '0|enter' '1|other' '1|mark' '2|other' '3|leave' '3|mark'
    grep -q 'a comment' mnt/text/0.tsv
    assert_rows text/1.tsv 1-
    assert_profile '0|0|main|App|1|3|3'
}

@test "collectives and file operations have their names, and take no time from the call" {
    write_definitions 'DCO1NM"MPI_Bcast"Y2' 'DFL1NM"out.dat"G0'
    write_events 1 0 E1 1 COP1C9RT2S10R0D2 4 F1H3OP3B400D1 6 COPB1H7C9RT2S10R0 7 COPE7 8 FA1 9 FF1MI1H3OP2B20 10 L
    write_events 2 0
    mount_trace src
    assert_rows text/0.tsv 4 enter collective io collective collective io io leave
    assert_matches "$(rows_of text/0.tsv | sed -n 2p)" '^1\|0\|0\|collective\|MPI_Bcast\|[^|]*\|2\|'
    assert_matches "$(rows_of text/0.tsv | sed -n 3p)" '^4\|0\|0\|io\|[^|]*\|[^|]*\|1\|\|1024\|'
    assert_equal "$(grep -c out.dat mnt/text/0.tsv)" 2
    assert_profile '0|0|main|App|1|10|10'
}

@test "counters are unsigned, signed or floating, as they are defined" {
    write_definitions 'DCNT2G0NM"signed"P20U""' 'DCNT3G0NM"float"P100U""' 'DCNT4G0NM"double"P120U""'
    write_events 1 0 CNT1Vffffffffffffffff CNT2Vfffffffffffffffe CNT3V3fc00000 CNT4Vc004000000000000
    write_events 2 0 CNT4V7ff8000000000000 CNT4V7ff0000000000000
    mount_trace src
    assert_rows text/0.tsv 10 value=18446744073709551615 value=-2 value=1.5 value=-2.5
    assert_equal "$(grep -ciE ': ?-?(nan|inf)' mnt/merged/trace.json)" 0
}

@test "a name comes from the stream's own definitions, then the global ones, then any, or is its id" {
    write_definitions
    echo 'DF2G1NM"own"' >src/run.1.def
    printf '%s\n' 'DF1G1NM"not mine"' 'DF5G1NM"borrowed"' >src/run.2.def
    write_events 1 0 E1 E2 E5 E137
    write_events 2 0 E1 E2
    mount_trace src
    assert_rows text/0.tsv 5 main own borrowed 'function 311'
    assert_rows text/1.tsv 5 'not mine' solve
}

@test "peers are ranks, and a thread has its own file and stack" {
    write_definitions 'DP3NM"Worker"PT2'
    echo 3:3 >>src/run.otf
    write_events 1 0 S3L8T0C9 S2L8T0C9
    write_events 2 0 E1 3 L
    write_events 3 1 E2 2 S1L4T0C9 4 L
    mount_trace src
    assert_names mnt/text 0.0.tsv 1.0.tsv 1.1.tsv
    assert_profile '1|0|main|App|1|3|3' '1|1|solve|App|1|3|3'
    assert_row_set summary/messages.tsv 1- '0|1|2|16' '1|0|1|4'
}

@test "recursion counts its inclusive time at every depth" {
    write_definitions
    write_events 1 0 E2 1 E2 3 L 7 L
    write_events 2 0
    mount_trace src
    assert_profile '0|0|solve|App|2|9|7'
}

@test "a leave with no call is kept, and open calls end with their rank" {
    write_definitions
    write_events 1 0 L 1 E1 2 E2 3 L4 4 E3 6 CNT1V1
    write_events 2 0 E1 9 L L
    mount_trace src
    assert_rows text/0.tsv 1,4,7 '0|leave|' '1|enter|' '2|enter|' '3|leave|1' '4|enter|' '6|counter|'
    assert_profile '0|0|main|App|1|5|2' '0|0|solve|App|1|1|1' '0|0|MPI_Send|MPI|1|2|2' '1|0|main|App|1|9|9'
    assert_slices '1|1|main|1|6' '1|2|solve|2|3' '1|2|MPI_Send|4|6' '2|1|main|0|9'
    assert_views_agree
}

@test "a time that steps backwards keeps its place in its rank" {
    write_definitions
    write_events 1 10 E1 15 E2 12 L 18 L
    write_events 2 11 E1 13 E2 15 L 16 L
    mount_trace src
    assert_rows merged/timeline.tsv 1,2 '0|0' '1|1' '3|1' '5|0' '2|0' '5|1' '6|1' '8|0'
    assert_views_well_formed
    assert_preview_adds_up
    assert_no_damage
}

@test "so does one that steps before the first record" {
    write_definitions
    write_events 1 10 E1 4 E2 12 L 18 L
    write_events 2 11 E1 16 L
    mount_trace src
    assert_equal "$(rows_of text/0.tsv 1 | awk -v origin="$(run_value origin)" '{ print origin + $1 }' | xargs)" \
        '10 4 12 18'
    assert_views_well_formed
    assert_preview_adds_up
}

# assert_clock DEFINITION START END ORIGIN SECONDS
assert_clock() {
    write_definitions
    sed -i "s/^DTR1\$/$1/" src/run.0.def
    write_events 1 "$2" E1 "$3" L
    write_events 2 "$2"
    mount_trace src
    assert_equal "$(run_value origin)" "$4"
    assert_rows text/0.tsv 1,7 '0|' "$5|$5"
    assert_profile "0|0|main|App|1|$5|$5"
    unmount_trace
}

# bats test_tags=slow
@test "times are exact on any clock" {
    assert_clock DTR3 3 7 1.000000000 1.333333333
    assert_clock '' 1 2500001 0.000001000 2.500000000
    assert_clock DTR9af8da00 18200000000000000000 18200000002600000013 7000000000.000000000 1.000000005
    assert_clock DTR3b9aca00 1 1234567890123456790 0.000000001 1234567890.123456789
    assert_clock DTRe8d4a51000 5000 3000000012000 0.000000005 3.000000007
    assert_clock DTR3b9aca00 9223372036854775808 9223372036854775809 9223372036.854775808 0.000000001
    assert_clock DTR3b9aca00 18446744073709551610 18446744073709551615 18446744073.709551610 0.000000005
}

@test "a run of no length, and a clock of no ticks, still have views" {
    write_definitions
    write_events 1 5 E1 L
    write_events 2 5
    mount_trace src
    assert_profile '0|0|main|App|1|0|0'
    assert_views_well_formed
    unmount_trace
    write_small_otf
    sed -i 's/^DTR1$/DTR0/' src/run.0.def
    mount_trace src
    assert_views_well_formed
}

@test "a generated run agrees with otfprint and otfprofile" {
    make_otf 5 300
    mount_trace src
    assert_like_otfprint plain/run.otf
    assert_like_otfprofile plain/run.otf
    assert_views_agree
}
