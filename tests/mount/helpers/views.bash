# Checks on text/, summary/ and merged/. Expected rows have | for a tab, and whole seconds without their nine zeros.

# rows_of VIEW [COLUMNS]
rows_of() {
    tail -n +2 "mnt/$1" | cut -f "${2:-1-}" | sed 's/\.000000000\b//g' | tr '\t' '|'
}

# assert_rows VIEW COLUMNS ROW...
assert_rows() {
    rows_of "$1" "$2" >rows
    assert_lines "${@:3}" <rows
}

# assert_row_set VIEW COLUMNS ROW...: in any order.
assert_row_set() {
    rows_of "$1" "$2" | assert_line_set "${@:3}"
}

# assert_profile ROW...: a row with no samples may leave that column out.
assert_profile() {
    rows_of summary/profile.tsv | sed 's/|$//' | assert_line_set "$@"
}

run_value() {
    awk -F '\t' -v key="$1" '$1 == key { print $2 }' mnt/summary/run.tsv
}

text_lines() {
    tail -q -n +2 mnt/text/*
}

# slices: each call in trace.json as PID|DEPTH|NAME|START|END, in seconds. Fails unless they nest and run forwards.
slices() {
    jq -r '[.traceEvents[] | select(.ph == "B" or .ph == "E")] | group_by([.pid, .tid])[]
        | foreach (.[], null) as $event ({open: []};
            del(.line)
            | if $event == null then if .open == [] then . else error("a slice never ends") end
              elif $event.ph == "B" then .open += [$event]
              elif .open == [] or $event.ts < .open[-1].ts then error("a slice ends before it begins")
              elif .open[-1].cat | IN("send", "recv") then .open |= .[:-1]
              else .line = [$event.pid, (.open | length), .open[-1].name, .open[-1].ts / 1e6, $event.ts / 1e6]
                  | .open |= .[:-1] end;
            .line // empty | map(tostring) | join("|"))' mnt/merged/trace.json
}

assert_slices() {
    slices | assert_line_set "$@"
}

# json_events PHASES FILTER: the jq FILTER of each event whose phase is one of those letters, sorted, on one line.
json_events() {
    jq -c --arg phases "$1" "[.traceEvents[] | select(.ph | inside(\$phases)) | $2] | sort" mnt/merged/trace.json
}

# assert_columns HEADER FILE...: every line has the header's number of fields, and no control byte but the tabs.
assert_columns() {
    awk -F '\t' -v header="${1// /\\t}" '
        FNR == 1 { columns = NF; headers++ }
        (FNR == 1 && $0 != header) || NF != columns || /[\001-\010\013-\037\177]/ {
            print FILENAME ": line " FNR " is malformed"
            exit 1
        }
        END { if (headers != ARGC - 1) exit 1 }' "${@:2}"
}

assert_tables_well_formed() {
    assert_columns 'time rank thread kind name category duration peer bytes detail' mnt/text/* mnt/merged/timeline.tsv
    assert_columns 'key value' mnt/summary/run.tsv
    assert_columns 'rank thread name category calls inclusive_s exclusive_s samples' mnt/summary/profile.tsv
    assert_columns 'rank thread name compute_s comm_s io_s idle_s' mnt/summary/balance.tsv
    assert_columns 'name category calls total_s min_s mean_s max_s max_rank' mnt/summary/functions.tsv
    assert_columns 'rank file name calls bytes seconds' mnt/summary/io.tsv
    assert_columns 'sender receiver messages bytes' mnt/summary/messages.tsv
    assert_columns 'name category start_s end_s seconds' mnt/summary/preview.tsv
}

assert_views_well_formed() {
    assert_tables_well_formed
    xmllint --noout mnt/summary/{preview,ranks}.svg 2>/dev/null
    # jq would mend bytes that are not UTF-8.
    iconv -f UTF-8 -t UTF-16 mnt/merged/trace.json >/dev/null
    slices >/dev/null
}

# For traces whose times never step backwards.
assert_timeline_is_text() {
    tail -n +2 mnt/merged/timeline.tsv >expected_output
    text_lines | sort -s -n -k 1,1 | cmp - expected_output
}

# For each function, allowing every row its rounding.
assert_preview_adds_up() {
    awk -F '\t' '
        FNR == 1 { next }
        FILENAME ~ /profile/ { name = $3 FS $4; excess[name] -= $7 }
        FILENAME ~ /preview/ { name = $1 FS $2; excess[name] += $5 }
        { slack[name] += 2e-9 }
        END {
            for (name in excess)
                if (excess[name] ^ 2 > slack[name] ^ 2) { print name " is off by " excess[name]; wrong = 1 }
            exit wrong
        }' mnt/summary/{profile,preview}.tsv | cat -v
}

assert_messages_are_the_sends() {
    text_lines | awk -F '\t' '$4 == "send" && $8 != "" { count[$2 "|" $8]++; bytes[$2 "|" $8] += $9 }
        END { for (pair in count) printf "%s|%d|%.0f\n", pair, count[pair], bytes[pair] }' | sort >sends
    rows_of summary/messages.tsv | awk -F '|' '$2 != ""' | sort | diff - sends
}

# nanoseconds_in: the exact sum of a column of seconds or of nanoseconds, which awk's numbers are too short for.
nanoseconds_in() {
    tr -d . | awk '{ high += substr($1, 1, length($1) - 9); low += substr($1, length($1) > 9 ? length($1) - 8 : 1) }
        END { printf "%.0f%09.0f\n", high + int(low / 1e9), low % 1e9 }'
}

assert_totals_are_the_profile() {
    local total
    total=$(tail -n +2 mnt/summary/profile.tsv | cut -f 7 | nanoseconds_in)
    assert_equal "$(tail -n +2 mnt/summary/functions.tsv | cut -f 4 | nanoseconds_in)" "$total"
    assert_equal "$(awk '{ print $NF }' mnt/summary/stacks.folded | nanoseconds_in)" "$total"
}

assert_balance_adds_up() {
    tr -d . <mnt/summary/balance.tsv | awk -F '\t' -v duration="$(run_value duration | tr -d .)" '
        NR > 1 && $4 + $5 + $6 + $7 != duration + 0 { print "not " duration " ns: " $0; exit 1 }' | cat -v
}

assert_views_agree() {
    assert_totals_are_the_profile
    assert_balance_adds_up
    assert_tables_well_formed
    assert_timeline_is_text
    assert_preview_adds_up
    assert_messages_are_the_sends
    local line_count
    line_count=$(text_lines | wc -l)
    run_value records | assert_lines "$line_count"
}

# assert_like_otfprint PLAIN_MASTER: each kind of record comes as often.
assert_like_otfprint() {
    otfprint --nodef "$1" | awk '/^\(#/ { count[$3]++ } END {
        kinds = split("Enter enter Leave leave SendMessage send ReceiveMessage recv Counter counter " \
            "Collective collective FileOperation io", word)
        for (i = 1; i < kinds; i += 2) if (count[word[i] ":"]) print word[i + 1], count[word[i] ":"]
    }' | sort >expected
    text_lines | awk -F '\t' '{ count[$4]++ } END { for (kind in count) print kind, count[kind] }' |
        sort | diff - expected
}

# assert_like_otfprofile PLAIN_MASTER: for every function of every rank, to the digits that it prints.
assert_like_otfprofile() {
    otfprofile -i "$1" -o stock --notex --csv >/dev/null
    awk -F ';' -v OFS='\t' '$1 == "FUNCTION" && sub(/^Process /, "", $2) { print $2, $3, $4, $6, $5 }' stock.csv |
        sort >expected
    assert_number "$(wc -l <expected)" -gt 0
    tail -n +2 mnt/summary/profile.tsv | cut -f 1,3,5-7 | sort | paste - expected | awk -F '\t' '
        function differ(a, b) { return (a - b) ^ 2 > (1e-9 + b * 1e-8) ^ 2 }
        $1 != $6 || $2 != $7 || $3 != $8 || differ($4, $9) || differ($5, $10) { print; exit 1 }'
}

# copy_views DIR: read in sequence.
copy_views() {
    mkdir "$1"
    cp -r --no-preserve=mode mnt/{text,summary,merged} "$1"
}

# assert_same_views DIR
assert_same_views() {
    local folder
    for folder in text summary merged; do
        assert_same_tree "mnt/$folder" "$1/$folder"
    done
}

# remove_report_names: a filter for report.html, whose title and commands name the source.
remove_report_names() {
    grep -vE '^(<title>|<h1>|<p class="note">To see it in Perfetto|<div class="command">)'
}

# remove_picture_title: a filter for ranks.svg, whose title is the trace's name.
remove_picture_title() {
    grep -v '^<text [^>]*font-size="17"'
}
