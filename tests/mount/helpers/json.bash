# Small traces in Chrome's format. Times are in whole seconds, so that rows_of shows them as they are given.

# slice NAME START LENGTH [MEMBERS]
slice() {
    printf '{"ph":"X","name":"%s","pid":7,"tid":7,"ts":%se6,"dur":%se6%s}' "$1" "$2" "$3" "${4:+,$4}"
}

# event PHASE NAME TIME [MEMBERS]
event() {
    printf '{"ph":"%s","name":"%s","pid":7,"tid":7,"ts":%se6%s}' "$1" "$2" "$3" "${4:+,$4}"
}

# in_object EVENT...: AFTER may hold members that follow the events.
in_object() {
    local IFS=,
    printf '{"traceEvents":[%s]%s}' "$*" "${AFTER:+,$AFTER}"
}

# entered_in TIMELINE: the names of all slices, on one line.
entered_in() {
    awk -F '\t' '$4 == "enter" { print $5 }' "$1" | paste -s -d ' '
}

# assert_entered NAMES ARGUMENT...
assert_entered() {
    assert_exit 0 '' tracemount --cat "${@:2}" merged/timeline.tsv
    assert_equal "$(entered_in stdout)" "$1"
}

# assert_salvaged NAMES: from src.
assert_salvaged() {
    assert_exit 3 'salvaged the events that can be read' tracemount --salvage --cat src merged/timeline.tsv
    assert_equal "$(entered_in stdout)" "$1"
}
