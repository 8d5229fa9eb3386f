#!/usr/bin/env bats
# No name can break a table, the JSON or the picture.

load helpers/common

# assert_shown TSV JSON: some function has this name in the tables, and one that starts so in trace.json.
assert_shown() {
    local view
    assert_views_well_formed
    assert_views_agree
    for view in text/0.tsv merged/timeline.tsv summary/{profile,preview}.tsv; do
        iconv -f UTF-8 -t UTF-16 "mnt/$view" >/dev/null
        grep -qF -- "$1"$'\t' "mnt/$view"
    done
    json_events B .name | jq -e --arg name "$2" 'any(startswith($name))' >/dev/null
    xmllint --xpath 'string(/)' mnt/summary/preview.svg >labels
    grep -qF -- "${2:0:4}" labels
}

@test "OTF: markup, control bytes and KOI8-R in every kind of name" {
    name=$'a<&\'>\t\\\x01]]>\xf0\xd2\xc9'
    write_definitions "DFG5NM\"$name\"" "DF5G5NM\"$name\"" "DPGaM1,2,NM\"$name\"" "DCNT5G0NM\"$name\"P0U\"$name\"" \
        "DCO5NM\"$name\"Y1" "DFL5NM\"$name\"G0"
    sed -i 's/Process 1/<\t\\\xf0/' src/run.0.def
    write_events 1 0 E5 1 CNT5V1 S2L1T0Ca COP5CaRT0S0R0D0 F5H1OP2B1D0 "#\"$name\"" "ZZ$name" 2 L
    write_events 2 0 E5 1 L
    mount_trace src
    assert_shown "a<&'>"'\t\\\x01]]>\xf0\xd2\xc9' $'a<&\'>\t\\\x01]]>'
}

@test "OTF: UTF-8 is kept, however long the name, and what XML forbids is not" {
    name=расчёт$(printf 'я%.0s' {1..40000})
    write_definitions "DF5G1NM\"$name\"" $'DF6G1NM"\xef\xbf\xbf \xed\xa0\x80 \xc0\x80 \xf4\x90\x80\x80 \xd1"'
    write_events 1 0 E5 1 E6 2 L 3 L
    write_events 2 0
    mount_trace src
    assert_shown "$name" "$name"
}

@test "experiment.xml: quotes, markup, tabs and newlines" {
    write_experiment_xml 'v&lt;&quot;&amp;&gt;&#9;&#10;&#13;\я'
    write_samples 0 0 0:5 1:7 2:3
    mount_trace src
    assert_shown 'v<"&>\t\n\r\\я' $'v<"&>\t\n\r\\я'
}

@test "meta.db: the same, and KOI8-R" {
    mktracedb src 1 1 20
    sed -i 's/kernel_\([0-9]\)[0-9]/k<"\&\t\n\xf0\xd2\xc9/g' src/meta.db
    mount_trace src
    assert_shown 'k<"&\t\n\xf0\xd2\xc9' $'k<"&\t\n'
}

@test "CLOG2: the same in states, events, formats and payloads, and a name with no NUL" {
    name='s<"&\t\n\xf0\xd2\xc9'
    {
        clog2_state 0 300 "$name"
        clog2_state 0 301 "$(printf 'x%.0s' {1..32})" format
        clog2_solo 0 5000 "$name" "$name %s"
        clog2_event 1 0.0.0 600 "$name"
        clog2_event 2 0.0.0 5000 "\\0\\x09$name"
        clog2_event 3 0.0.0 601 "$name"
        clog2_event 3 0.0.0 602
        clog2_event 4 0.0.0 603
    } | write_clog2 0
    mount_trace src/run.clog2
    assert_shown "$name" $'s<"&\t\n'
    grep -qP '\tx{32}\t' mnt/summary/profile.tsv
}

@test "no field starts as a spreadsheet's formula does, and the JSON and the picture keep the name" {
    write_definitions 'DFG5NM"@group"' 'DF5G5NM"=1+1"' 'DF6G5NM"+a-b"' 'DCNT5G0NM"-c"P0U"#"'
    sed -i 's/Process 1/-p/' src/run.0.def
    write_events 1 0 E5 1 E6 CNT5V1 '#"=text"' 2 L 3 L
    write_events 2 0 E1 L
    mount_trace src
    assert_shown '\x3d1+1' '=1+1'
    assert_rows text/0.tsv 5,6,10 '\x3d1+1|\x40group|' '\x2ba-b|\x40group|' '\x2dc||value=1' 'comment||text==text' \
        '\x2ba-b|\x40group|' '\x3d1+1|\x40group|'
    assert_rows summary/ranks.tsv 4 'Process 0' '\x2dp'
    assert_equal "$(cat mnt/{text,summary,merged}/*.tsv | tr '\t' '\n' | grep -c '^[-=+@]')" 0
}

@test "a name inside a call stack is no start of a field" {
    write_experiment_xml '-[solve]'
    write_samples 0 0 0:5 1:7 2:3
    mount_trace src
    assert_shown '\x2d[solve]' '-[solve]'
    grep -qF 'stack=main;-[solve];MPI_Wait' mnt/text/0.tsv
}

@test "nor does a file's name start a formula" {
    echo a >src/=a.txt
    echo b >src/@b.txt
    mount_trace src
    assert_rows summary/ranks.tsv 1,5 '\x3da.txt|\x3da.txt' '\x40b.txt|\x40b.txt'
    assert_names mnt/ranks =a.txt @b.txt
}
