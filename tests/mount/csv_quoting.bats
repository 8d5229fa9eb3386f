#!/usr/bin/env bats
# Names that a CSV reader or a terminal would interpret.

load helpers/common
load helpers/json

mount_names() {
    in_object "$(slice '\"=1+1\"' 1 4)" "$(slice '\"open' 5 3 '"cat":"\"c"')" "$(slice 'a\u202eb\u2028c' 8 2)" \
        "$(slice 'in\"side' 10 1)" >src/rank0.json
    mount_trace src
}

@test "a CSV reader gets the same fields as a split on tabs, in every table" {
    mount_names
    assert_rows summary/functions.tsv 1,2 '\x22=1+1"|' '\x22open|\x22c' 'a\xe2\x80\xaeb\xe2\x80\xa8c|' 'in"side|'
    python3 - mnt/summary/*.tsv mnt/text/0.tsv mnt/merged/timeline.tsv <<'PYTHON'
import csv, sys
for path in sys.argv[1:]:
    with open(path, encoding="utf-8", newline="") as table:
        expected = [line.split("\t") for line in table.read().splitlines()]
        table.seek(0)
        assert list(csv.reader(table, delimiter="\t")) == expected, path
PYTHON
}

@test "no view holds a raw U+202E or U+2028, and trace.json keeps their meaning" {
    mount_names
    assert_exit 1 '^$' grep -r -e $'\xe2\x80\xae' -e $'\xe2\x80\xa8' mnt/summary mnt/text mnt/merged
    grep -F '"name":"a\u202eb\u2028c"' mnt/merged/trace.json
}
