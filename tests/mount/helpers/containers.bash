# Checks on the files that are cut out of a merged trace.

# assert_entries NAME...: ranks/ holds plain/0, plain/1 and so on, under these names.
assert_entries() {
    local position=0 name
    for name in "$@"; do
        assert_same "mnt/ranks/$name.hpctrace" "plain/$position"
        position=$((position + 1))
    done
    ls mnt/ranks | assert_line_set "${@/%/.hpctrace}"
}

# make_trace_db RANKS THREADS RECORDS [1]: in src/. Its lines are plain/0, plain/1 and so on.
make_trace_db() {
    local line
    mktracedb src "$@"
    for ((line = 0; line < $1 * $2; line++)); do
        mkdata hpctrace "$line" "$3" >"plain/$line"
    done
}

# assert_unsound_at FILE OFFSET BYTES: with BYTES at OFFSET, FILE is refused with its name, an offset and a cause.
assert_unsound_at() {
    cp "$1" sound
    overwrite "$@"
    assert_refused_as_damaged "${1##*/}.*(byte|offset) [0-9]+.*[a-z]" "$1"
    mv sound "$1"
}

# clog2_lines FILE AWK_CONDITION: see clog2dump for the columns.
clog2_lines() {
    clog2dump lines "$1" | awk -F '\t' "$2"
}

# cut_of LOG RANK: what the cut of RANK shares with LOG. Borrowed definitions may come anywhere in it.
cut_of() {
    clog2_lines "$1" "/^(preamble|table)/"
    clog2_lines "$1" "NF > 2 && \$1 !~ /def/ && \$2 == $2" | cut -f 1-8
    clog2_lines "$1" "\$1 ~ /def/" | cut -f 1,3-8
}

# assert_cuts LOG RANK...: ranks/ holds a valid log of each, with all of its records and no others.
assert_cuts() {
    local rank
    assert_names mnt/ranks "$(printf '%s.clog2\n' "${@:2}" | xargs)"
    for rank in "${@:2}"; do
        cut_of "mnt/ranks/$rank.clog2" $((10#$rank)) >actual
        cut_of "$1" $((10#$rank)) | diff - actual | head
        clog2_lines "mnt/ranks/$rank.clog2" "/^stale/" | assert_lines
        assert_equal "$(clog2dump sums "mnt/ranks/$rank.clog2" | cut -f 1)" $((10#$rank))
    done
}

# portable_records LOG RANK [BLOCKS]: what a per-process log and a merged one agree on, from the first BLOCKS blocks.
portable_records() {
    clog2_lines "$1" "NF > 2 && \$1 !~ /def/ && \$2 == $2 && \$9 < ${3:-1e9}" | cut -f 1-6
}

# assert_same_records LOG MERGED_LOG RANK [BLOCKS]
assert_same_records() {
    portable_records "$1" "$3" >actual
    assert_number "$(wc -l <actual)" -gt 3
    portable_records "${@:2}" | diff - actual | head
}

# otf_events MASTER: sorted, since otfprint breaks ties by stream. It exits with 0 whatever happens.
otf_events() {
    otfprint --nodef "$1" | sed -n 's/^(#[0-9]*)[[:space:]]*//p' | sort
}

# assert_split_events PLAIN_MASTER: under a master of their own, the files in ranks/ give otfprint the same events.
assert_split_events() {
    local file process
    mkdir split
    cp "${1%.otf}.0.def" split/run.0.def
    for file in mnt/ranks/*; do
        process=$(sed -n '/^\*/ { s/^\*//p; q }' "$file")
        ln -s "../$file" "split/run.$process.events"
        echo "$process:$process" >>split/run.otf
    done
    otf_events "$1" >expected
    assert_number "$(wc -l <expected)" -gt 0
    otf_events split/run.otf | cmp - expected
    cat "${1%.otf}".*.events | otfsums >expected_output
    cat mnt/ranks/* | otfsums | diff - expected_output
}
