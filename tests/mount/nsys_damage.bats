#!/usr/bin/env bats
# Nsight Systems: files that are cut, corrupt or of an unknown layout.

load helpers/common
load helpers/nsys

@test "a cut file is damage at its end, and the other ranks are unaffected" {
    need_codec lz4
    local file size length
    for type in reports exports; do
        rm -f src/*
        mknsys "--$type" src 2 20
        file=$(echo src/report_5000.*)
        size=$(size_of "$file")
        for length in $((size - 1)) $((size / 2)) 10 0; do
            truncate -s "$length" "$file"
            assert_exit 3 '' tracemount --verify src
            grep -F "damaged: ${file#src/}: damaged at byte $length: the file ends inside" stdout
        done
        assert_exit 0 'damaged at byte 0' tracemount --cat src summary/findings.tsv
        grep -qP '^warning\tdamage\t' stdout
        mount_trace src
        assert_equal "$(grep -cP '\tenter\tProfilerStep#' mnt/text/0.tsv)" 20
        cmp "$file" "mnt/ranks/${file#src/}"
        unmount_trace
    done
}

@test "a cut export gives the rows that it has, and then fails" {
    mknsys --exports src 1 200
    truncate -s -20000 src/*
    assert_exit 3 'the file ends inside the database' tracemount --cat src text/0.tsv
    assert_number "$(grep -cP '\tenter\tProfilerStep#' stdout)" -gt 150
    mv stdout expected
    mount_trace --salvage src
    assert_number "$(wc -l <mnt/text/0.tsv)" -ge "$(wc -l <expected)"
}

@test "a corrupt page is damage at its offset" {
    mknsys --exports src 1 2
    page=$(sqlite3 src/* "SELECT rootpage FROM sqlite_master WHERE name = 'OSRT_API'")
    overwrite_bytes src/*.sqlite $(((page - 1) * 4096)) 8
    assert_exit 3 "report_5000.sqlite: damaged at byte $(((page - 1) * 4096)): .*malformed" tracemount --cat src text/0.tsv
    assert_equal "$(grep -cP '\tenter\tvoid gemm' stdout)" 8
}

@test "a corrupt batch and a wrong count are damage, after the same records on any number of threads" {
    need_codec lz4
    mknsys --reports --wrong-count src 1 1
    assert_exit 3 'damaged at byte [0-9]+: the report states 27 records, but has 26' tracemount src
    mknsys --reports --layers 100 src 1 150
    overwrite_bytes src/*.nsys-rep $(($(size_of src/*) / 4)) 400
    assert_exit 3 'report_5000.nsys-rep: damaged at byte [0-9]+: an LZ4 block is corrupt' \
        tracemount --cat --no-cache --threads 1 src text/0.tsv
    mv stdout expected
    grep -q aten::mm expected
    assert_exit 3 'LZ4 block' tracemount --cat --no-cache --threads 16 src text/0.tsv
    cmp stdout expected
}

@test "a corrupt string table or large batch is damage, and a record past the limit is refused" {
    need_codec lz4
    for options in '--output-lines 3000' '--record-padding 200000'; do
        # shellcheck disable=SC2086 # it is a list
        mknsys --reports $options src 1 1
        overwrite_bytes src/*.nsys-rep $(($(size_of src/*) / 2)) 2000
        assert_exit 3 'report_5000.nsys-rep: damaged at byte [0-9]+: ' tracemount --cat --no-cache src text/0.tsv
    done
    mknsys --reports --record-padding 1100000 src 1 1
    assert_exit 1 'a record is larger than 1 MiB; convert it with: nsys export' tracemount src
}

@test "a report of an unknown layout is refused with the command that converts it, and is still listed" {
    local command='convert it with: nsys export --type sqlite report_5000.nsys-rep'
    mknsys --reports --compression zstd src 1 1
    assert_exit 1 "its compression is not lz4; $command" tracemount src
    mknsys --reports --unknown-clock src 1 1
    assert_refused "its clock has no known conversion to UTC; $command" src/report_5000.nsys-rep
    mount_trace src 2>messages
    grep -qF "$command" messages
    assert_same_tree mnt/files src
    assert_same_tree mnt/ranks src
    assert_rank_table 'report_5000.nsys-rep||||report_5000.nsys-rep'
    unmount_trace
    mknsys --exports src 1 1
    assert_exit 0 '^$' tracemount src
}

@test "without LZ4, a report is refused" {
    if is_built_in lz4; then skip 'lz4 is built in'; fi
    mknsys --reports src 1 1
    assert_exit 1 'has no LZ4; convert it with: nsys export' tracemount src
}

@test "the export stands in for a damaged report" {
    mknsys src 1 2
    truncate -s 500 src/*.nsys-rep
    assert_exit 3 '' tracemount --verify src
    assert_exit 0 'report_5000.nsys-rep: damaged at byte 500' tracemount --cat src summary/functions.tsv
    grep -qP '^aten::mm\tuser_annotation\t8\t' stdout
}

@test "GPU activity of an unknown kind is unnamed work" {
    need_codec lz4
    mknsys --reports --graph src 1 2
    assert_exit 0 'GPU activity of an unknown kind counts as unnamed work' tracemount --cat src summary/functions.tsv
    grep -qP '^<unnamed GPU work>\tkernel\t2\t0.000006000\t' stdout
}

@test "an export's view is not run, and a missing column is named" {
    mknsys --exports src 1 1
    sqlite3 src/*.sqlite 'DROP TABLE OSRT_API; CREATE VIEW OSRT_API AS
        WITH RECURSIVE endless(start) AS (SELECT 1 UNION ALL SELECT start FROM endless) SELECT * FROM endless'
    assert_exit 0 '^$' tracemount src
    sqlite3 src/*.sqlite 'ALTER TABLE NVTX_EVENTS RENAME globalTid TO thread'
    assert_exit 1 'unsupported export: table NVTX_EVENTS has no column globalTid' tracemount src
}

@test "--verify lists damage in files that the views do not use" {
    need_codec lz4
    mknsys src 1 2
    truncate -s -1 src/*.sqlite
    assert_exit 0 '^$' tracemount src
    assert_exit 3 '' tracemount --verify src
    grep -F "damaged: report_5000.sqlite: damaged at byte $(size_of src/*.sqlite):" stdout
    rm src/*
    mknsys --exports src 1 2
    mknsys --exports --start 60 --first-pid 6000 src 1 2
    truncate -s -1 src/report_5000.sqlite
    assert_exit 3 '' tracemount --verify src
    grep -F 'damaged: report_5000.sqlite: damaged at byte' stdout
}

@test "an overwritten header is damage" {
    need_codec lz4
    local type file
    for type in reports exports; do
        rm -f src/*
        mknsys "--$type" src 2 1
        file=$(cd src && echo report_5000.*)
        overwrite_bytes "src/$file" 0 16
        assert_exit 0 "$file: damaged at byte 0: its header is not" tracemount --cat src summary/findings.tsv
        grep -qP '^warning\tdamage\t' stdout
        cp "src/$file" plain
        assert_exit 3 '' tracemount --verify plain
        rm "plain/$file"
        # Only the other rank now shows the format.
        overwrite_bytes "src/$file" 0 "$(size_of "src/$file")"
        assert_exit 3 '' tracemount --verify src
        grep -F "damaged: $file: damaged at byte 0: its header is not" stdout
        mv "src/$file" "src/._$file"
        assert_exit 0 '^$' tracemount --verify src
        rm "src/._$file"
    done
}

@test "--verify fails if one of the files is refused" {
    mknsys --exports src 2 1
    sqlite3 src/report_5000.sqlite 'DROP TABLE TARGET_INFO_SESSION_START_TIME'
    assert_exit 0 'left out of the views: report_5000.sqlite: unsupported export' tracemount src
    assert_exit 1 'report_5000.sqlite: unsupported export' tracemount --verify src
}

@test "a string id that the export lacks is damage, as is the lack of all" {
    mknsys --exports src 1 1
    page=$(sqlite3 src/* "SELECT rootpage FROM sqlite_master WHERE name = 'StringIds'")
    sqlite3 src/* "DELETE FROM StringIds WHERE value = 'read'"
    assert_exit 3 "damaged at byte $(((page - 1) * 4096)): a row refers to string 6, which" tracemount --cat src text/0.tsv
    assert_equal "$(grep -cP '\tenter\tvoid gemm' stdout)" 4
    sqlite3 src/* 'UPDATE OSRT_API SET nameId = -1'
    assert_exit 3 '' tracemount --verify src
    sqlite3 src/* 'DROP TABLE StringIds'
    assert_exit 3 'damaged at byte 0: the export has no table StringIds' tracemount src
}

@test "a string id that the report lacks is damage, and GPU work with no end is refused" {
    need_codec lz4
    mknsys --reports --wrong-string src 1 1
    assert_exit 3 'damaged at byte [0-9]+: a record refers to string 200, but' tracemount --cat src text/0.tsv
    mknsys --reports --unknown-layout src 1 1
    assert_exit 1 'its GPU work lacks an end time or a process; convert it with: nsys export' tracemount src
}

@test "the advice for unnamed work in a report with NCCL calls gives its names" {
    need_codec lz4
    mknsys --blobs --graph src 1 2
    assert_exit 0 'put the exports in a directory with no reports: nsys export --type sqlite --include-blobs=true' \
        tracemount --cat src summary/functions.tsv
    rm src/*.nsys-rep
    print_table summary/functions.tsv 1,3 src | grep -qx 'CUDA graph|2'
}
