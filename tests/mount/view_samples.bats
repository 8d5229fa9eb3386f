#!/usr/bin/env bats
# The views of real traces, against the stock tools and the recorded tables.
# bats file_tags=no-asan

load helpers/common

@test "wrf16 agrees with otfprint and otfprofile" {
    need_samples
    decompress_otf "$TRACEMOUNT_SAMPLES/otf/wrf16"
    mount_trace "$TRACEMOUNT_SAMPLES/otf/wrf16"
    assert_equal "$(text_lines | wc -l)" 1208742
    assert_like_otfprint plain/wrf.otf
    assert_like_otfprofile plain/wrf.otf
    assert_views_agree
}

@test "the other OTF traces have a line for each event" {
    need_samples
    for sample in fd4-first16:1060956 onestream96:90634 philosophers:217 hello:32; do
        echo "$sample"
        mount_trace "$TRACEMOUNT_SAMPLES/otf/${sample%:*}"
        assert_equal "$(run_value records)" "${sample#*:}"
        assert_views_agree
        [[ $sample == fd4* ]] || assert_views_well_formed
        unmount_trace
    done
}

# For each file of text/: records, first and last time in nanoseconds on the trace's clock, and last function.
describe_samples() {
    local origin records first last name
    origin=$(run_value origin | tr -d .)
    awk -F '\t' -v OFS='\t' '
        function describe() { print records, first, last, name }
        FNR == 1 { if (NR > 1) describe(); records = 0; next }
        { sub(/\./, "", $1); last = $1; name = $5; if (!records++) first = $1 }
        END { describe() }' mnt/text/* | while IFS=$'\t' read -r records first last name; do
        if ((records == 0)); then
            echo '0|-|-|-'
        else
            echo "$records|$((origin + 10#$first))|$((origin + 10#$last))|$name"
        fi
    done
}

@test "each HPCToolkit database matches its table" {
    need_samples
    for table in "$TRACEMOUNT_SAMPLES"/hpctoolkit/*.expected.tsv; do
        echo "$table"
        mount_trace "${table%.expected.tsv}"
        columns=1-
        [[ $table != */meas-* && $table != */v4-trace-only.* ]] || columns=1-3
        tail -n +2 "$table" | cut -f 5-7,9 | tr '\t' '|' | sed -E 's/\b[0-9]{16}\b/&000/g' | cut -d '|' -f "$columns" |
            sort >expected
        describe_samples | cut -d '|' -f "$columns" | sort | diff - expected | head
        assert_views_agree
        xmllint --noout mnt/summary/preview.svg
        unmount_trace
    done
}

@test "each CLOG2 log matches its table" {
    need_samples
    for log in "$TRACEMOUNT_SAMPLES"/mpe/{.,generated}/*.clog2; do
        echo "$log"
        mount_trace "$log"
        awk 'NR > 1 { print $1, $6 + $7, $8, $10 }' "$log.expected.tsv" >expected
        text_lines | awk -F '\t' '{ count[$2, $4]++; last = $2 } END {
            for (r = 0; r <= last; r++)
                print r, count[r, "enter"] + count[r, "leave"] + count[r, "mark"], count[r, "send"] + count[r, "recv"],
                    count[r, "other"]
        }' | diff - expected
        assert_views_agree
        assert_views_well_formed
        unmount_trace
    done
}

# printed_events PRINTOUT: clog2_print's events as time, world rank, thread, kind, name and bytes, rank by rank.
printed_events() {
    awk -v OFS='\t' '
        function field(key) {
            match(body, " " key "=[^ ]*")
            return substr(body, RSTART + length(key) + 2, RLENGTH - length(key) - 2)
        }
        function define(event, kind) {
            kinds[event] = kind
            names[event] = body
            gsub(/.* name=| fmt=.*/, "", names[event])
        }
        !/^ts=/ { next }
        { body = substr($0, index($0, " type=")); type = field("type"); event = field("et") }
        NR == FNR {
            if (type == "sdef") { define(field("s_et"), "enter"); define(field("e_et"), "leave") }
            if (type == "edef") define(event, "mark")
            if (type == "comm" && field("rank") + 0 >= 0)
                world["icomm=" field("icomm"), "rank=" field("rank")] = field("wrank")
            next
        }
        { who = substr($1, 4) OFS world[$2, $3] OFS substr($4, 5) }
        type == "bare" || type == "cago" { print who, kinds[event], names[event], "" }
        type == "msg" { print who, event, "", field("sz") }' "$1" "$1" | sort -s -n -k 2,2
}

@test "CLOG2 logs agree with clog2_print, event by event" {
    need_samples
    for printout in "$TRACEMOUNT_SAMPLES"/mpe/{.,generated}/*.print.txt; do
        mount_trace "${printout%.print.txt}"
        printed_events "$printout" >expected
        assert_number "$(wc -l <expected)" -gt 100
        text_lines | awk -F '\t' '$4 != "other"' | cut -f 1-5,9 | paste - expected |
            awk -F '\t' -v origin="$(run_value origin)" '
                ($1 + origin - $7) ^ 2 > 6e-7 ^ 2 || $2 FS $3 FS $4 FS $5 FS $6 != $8 FS $9 FS $10 FS $11 FS $12 {
                    print
                    exit 1
                }' | cat -v
        unmount_trace
    done
}
