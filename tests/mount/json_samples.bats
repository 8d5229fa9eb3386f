#!/usr/bin/env bats
# Real JSON traces, against tables that were computed independently.
# bats file_tags=no-asan

load helpers/common

# measures: the lines that an expected table may have for the one file that is mounted, without its first column.
measures() {
    awk -F '\t' -v OFS='\t' '
        function nanoseconds(seconds) { sub(/\./, "", seconds); return seconds + 0 }
        function add(measure, key, calls, amount) { count[measure OFS key] += calls; sum[measure OFS key] += amount }
        FNR == 1 { next }
        FILENAME ~ /profile/ { add("exclusive", $3, 0, nanoseconds($7)); next }
        FILENAME ~ /io.tsv/ { add("io_file", $2, $4, nanoseconds($6)); next }
        $4 == "io" && $6 == "POSIX" { add("io_bytes", $5, 1, $9) }
        $7 != "" && $4 ~ /leave|mark|other/ { add("category", $6, 1, nanoseconds($7)) }
        END { for (key in sum) printf "%s\t%s\t%.0f\n", key, key ~ /^exclusive/ ? "" : count[key], sum[key] }
    ' mnt/summary/{profile,io}.tsv mnt/text/*
}

# The table of pytorch-sync gives 418 us of a copy to the wait that overlaps it. A wait takes no time from device work.
correct_stream_waits() {
    sed -E 's/^(exclusive\tMemcpy HtoD .*\t)55085000$/\155503000/; s/^(exclusive\tStream Sync\t.*)532000$/\1114000/'
}

# assert_as_expected FOLDER TABLE
assert_as_expected() {
    local file rank
    tracemount --cat "$1" summary/ranks.tsv >ranks
    awk -F '\t' '$2 == "file" && $3 == "rank" { print $1, $5 }' "$2" >expected_ranks
    assert_number "$(wc -l <expected_ranks)" -gt 0
    while read -r file rank; do
        [[ -z $rank ]] || assert_equal "$(awk -F '\t' -v file="$file" '$5 == file { print $2 }' ranks)" "$rank"
        grep -P "^\Q$file\E\t(exclusive|io_bytes|io_file|category)\t" "$2" | cut -f 2- | correct_stream_waits |
            sort >expected
        mount_trace --no-cache "$1/$file"
        measures | sort | comm -13 - expected >missing
        [[ ! -s missing ]] || fail "$file lacks $(<missing)"
        assert_no_damage
        unmount_trace
    done <expected_ranks
}

# bats test_tags=slow
@test "every file agrees with its table, to the nanosecond" {
    need_samples
    local table name
    for table in "$TRACEMOUNT_SAMPLES"/json/*.expected.tsv; do
        name=$(basename "$table" .expected.tsv)
        [[ $name == ranks-* ]] && name=ranks/${name#ranks-} || name=json/$name
        assert_as_expected "$TRACEMOUNT_SAMPLES/$name" "$table"
    done
}
