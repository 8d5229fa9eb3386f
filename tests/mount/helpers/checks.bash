# Assertions. Each says what it found when it fails.

fail() {
    printf '%s\n' "$*" >&2
    return 1
}

# assert_equal ACTUAL EXPECTED
assert_equal() {
    [[ $1 == "$2" ]] || fail "got '$1', expected '$2'"
}

# assert_number ACTUAL -le|-lt|-gt|... BOUND
assert_number() {
    test "$@" || fail "expected $*"
}

# assert_matches TEXT REGEX
assert_matches() {
    [[ $1 =~ $2 ]] || fail "'$1' does not match '$2'"
}

# assert_exit STATUS REGEX COMMAND...: COMMAND ends with STATUS, and its standard error matches.
assert_exit() {
    local expected=$1 pattern=$2 actual=0
    shift 2
    "$@" >"$WORK/stdout" 2>"$WORK/stderr" 3>&- || actual=$?
    ((actual == expected)) || fail "$* gave status $actual, not $expected: $(<"$WORK/stderr")"
    assert_matches "$(<"$WORK/stderr")" "$pattern"
}

# assert_lines [LINE...]: standard input is exactly these lines, or is empty if there are none.
assert_lines() {
    local expected_file=$BATS_TEST_TMPDIR/expected_lines
    if (($# > 0)); then printf '%s\n' "$@"; fi >"$expected_file"
    diff - "$expected_file" | cat -v
}

# assert_line_set LINE...: standard input is exactly these lines, in any order.
assert_line_set() {
    local expected_file=$BATS_TEST_TMPDIR/expected_lines
    printf '%s\n' "$@" | sort >"$expected_file"
    sort | diff - "$expected_file" | cat -v
}

# assert_names DIR NAME...: a glob in DIR gives just these, in this order.
assert_names() {
    assert_equal "$(cd "$1" && echo *)" "${*:2}"
}

size_of() {
    stat -L -c %s "$1"
}

# total_size FILE...
total_size() {
    stat -L -c %s "$@" | awk '{ total += $1 } END { printf "%.0f\n", total }'
}

# assert_same FILE EXPECTED: in size and in bytes.
assert_same() {
    local actual_size expected_size
    actual_size=$(size_of "$1")
    expected_size=$(size_of "$2")
    assert_equal "$actual_size" "$expected_size"
    cmp "$1" "$2"
}

sizes_in() {
    find -L "$1" -type f -printf '%P %s\n' | sort
}

# assert_same_sizes DIR EXPECTED_DIR: reads no file.
assert_same_sizes() {
    sizes_in "$2" >"$BATS_TEST_TMPDIR/expected_sizes"
    sizes_in "$1" | diff - "$BATS_TEST_TMPDIR/expected_sizes"
}

# assert_same_tree DIR EXPECTED_DIR
assert_same_tree() {
    diff -rq "$1" "$2"
    assert_same_sizes "$1" "$2"
}

# assert_prefix FILE WHOLE
assert_prefix() {
    cmp -n "$(size_of "$1")" "$1" "$2"
}

# assert_rank_table ROW...: summary/ranks.tsv holds these rows, with | for a tab.
assert_rank_table() {
    tr '\t' '|' <mnt/summary/ranks.tsv | assert_lines 'file|rank|thread|name|source' "$@"
}

# assert_refused REGEX ARGUMENT...: mounting fails with this cause, and mounts nothing.
assert_refused() {
    assert_exit 1 "$1" tracemount "${@:2}" mnt
    assert_unmounted mnt
}

# assert_refused_as_damaged REGEX ARGUMENT...
assert_refused_as_damaged() {
    assert_exit 3 "$1" tracemount "${@:2}" mnt
    assert_unmounted mnt
}

# eventually COMMAND...: retries for half a minute.
eventually() {
    local deadline=$((SECONDS + 30))
    until "$@"; do
        ((SECONDS < deadline)) || fail "never came true: $*" || return
        sleep 0.02
    done
}
