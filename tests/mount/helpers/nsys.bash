# Files of Nsight Systems. mknsys gives rank R of N the process id 4999 + N - R, and names its files after that.

PRIVATE_VALUE=must-not-appear-in-any-view

# print_table VIEW COLUMNS ARGUMENT...: the rows of a view, with | for a tab.
print_table() {
    tracemount --cat "${@:3}" "$1" | tail -n +2 | cut -f "$2" | tr '\t' '|'
}

# print_diagnosis ARGUMENT...: its kind and its ranks.
print_diagnosis() {
    print_table summary/findings.tsv 1-3 "$@" | sed -n 's/^diagnosis|//p'
}

# assert_no_private_value PATH...: also within the index's compressed blocks, as far as they store it literally.
assert_no_private_value() {
    local exit_status=0
    grep -rlF "${PRIVATE_VALUE:0:15}" "$@" || exit_status=$?
    assert_equal "$exit_status" 1
}

# overwrite_bytes FILE OFFSET COUNT: with 0xff.
overwrite_bytes() {
    head -c "$3" /dev/zero | tr '\0' '\377' | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}
