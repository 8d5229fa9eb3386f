#!/usr/bin/env bats
# An OTF trace that has been through an editor or another system reads as the clean one does.

load helpers/common

# assert_reads_as_clean COMMAND...: COMMAND rewrites the master and the definitions, plain and then compressed.
assert_reads_as_clean() {
    local file
    write_small_otf
    # Last, so that the lack of a newline would show.
    sed -i '/^DP2/ { h; d }; $ G' src/run.0.def
    sed -i 's/Process 1/Process 7/' src/run.0.def
    keep_clean_views
    for file in src/run.otf src/run.0.def; do
        "$@" <"$file" >changed
        if cmp -s changed "$file"; then fail "$file is unchanged"; fi
        mv changed "$file"
    done
    assert_clean_views src
    mkz otf 10240 <src/run.0.def >src/run.0.def.z
    rm src/run.0.def
    assert_clean_views src/run.otf
}

keep_clean_views() {
    mount_trace src
    copy_views clean
    unmount_trace
}

assert_clean_views() {
    mount_trace "$1"
    # The report's command names the source.
    sed -i -E "s#(holds <code>|--extract )[^ <]+#\\1${1##*/}#" clean/summary/report.html
    assert_same_views clean
    assert_no_damage
    unmount_trace
}

@test "CRLF" {
    assert_reads_as_clean sed 's/$/\r/'
}

@test "CR alone is refused by name" {
    for file in run.otf run.0.def run.1.events; do
        write_small_otf
        tr '\n' '\r' <"src/$file" >changed
        mv changed "src/$file"
        assert_exit 3 "$file: .*CR alone" tracemount --cat src text/0.tsv
    done
}

@test "blank lines" {
    assert_reads_as_clean sed 's/.*/\n&\n \t\n\r/'
}

@test "no final newline" {
    assert_reads_as_clean head -c -1
}

@test "blanks at the ends of lines" {
    assert_reads_as_clean sed 's/.*/ & \t/'
}

@test "a byte order mark" {
    assert_reads_as_clean sed '1 s/^/\xef\xbb\xbf/'
}

@test "suffixes in upper case" {
    make_otf 3 20
    keep_clean_views
    for file in src/*; do
        suffixes=${file#src/run}
        mv "$file" "src/run${suffixes^^}"
    done
    sed -i 's/events\.z$/EVENTS.Z/' clean/summary/ranks.tsv
    assert_clean_views src
    assert_clean_views src/run.OTF
}
