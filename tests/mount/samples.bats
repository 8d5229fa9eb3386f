#!/usr/bin/env bats
# Real traces against their recorded checksums.
# bats file_tags=no-asan

load helpers/common

# assert_checksums FOLDER: each sample there shows just the files of its list.
assert_checksums() {
    local list
    for list in "$TRACEMOUNT_SAMPLES/$1"/*.sha256; do
        mount_trace "${list%.sha256}"
        (cd mnt/files && sha256sum --check --quiet --strict) <"$list"
        wc -l <"$list" >expected_output
        find mnt/files -type f | wc -l | diff - expected_output
        assert_no_damage
        unmount_trace
    done
}

# Prints rank, thread, size and SHA-256 of every file in ranks/.
describe_ranks() (
    cd mnt/ranks || return
    tail -n +2 ../summary/ranks.tsv | cut -f 1 >"$WORK/names"
    mapfile -t names <"$WORK/names"
    assert_names . "${names[@]}"
    stat -c %s "${names[@]}" >"$WORK/sizes"
    sha256sum "${names[@]}" | cut -d ' ' -f 1 >"$WORK/checksums"
    tail -n +2 ../summary/ranks.tsv | cut -f 2,3 | paste - "$WORK/sizes" "$WORK/checksums"
)

# assert_expected_tables PREFIX
assert_expected_tables() {
    local table
    for table in "$TRACEMOUNT_SAMPLES/hpctoolkit/$1"-*.expected.tsv; do
        mount_trace "${table%.expected.tsv}"
        describe_ranks >described
        tail -n +2 "$table" | cut -f 1-4 | diff described -
        unmount_trace
    done
}

@test "OTF traces" {
    need_samples
    assert_checksums otf
}

@test "folders of gzip files" {
    need_samples
    assert_checksums ranks
}

@test "megatraces" {
    need_samples
    assert_expected_tables mt
}

@test "databases of loose traces" {
    need_samples
    assert_expected_tables loose
}

@test "measurement folders" {
    need_samples
    assert_expected_tables meas
}

@test "the ranks of wrf16" {
    need_samples
    mount_trace "$TRACEMOUNT_SAMPLES/otf/wrf16"
    assert_names mnt/ranks {00..15}.events
    [ mnt/ranks/15.events -ef mnt/files/wrf.10.events ]
}

@test "threads that are defined in a stream's own file" {
    need_samples
    mount_trace "$TRACEMOUNT_SAMPLES/otf/philosophers"
    assert_names mnt/ranks {0..5}.events
    assert_equal "$(tail -n 1 mnt/summary/ranks.tsv)" $'5.events\t0\t5\tThread4\tphilosophers.6.events'
}

# bare_records FILE DATABASE: as trace.db stores them: with no header, and little-endian from version 4 on.
bare_records() {
    if [[ $2 == */v1-* ]]; then
        tail -c +33 "$1"
    else
        tail -c +33 "$1" | basenc --base16 -w 24 | awk '{
            for (i = 15; i > 0; i -= 2) printf "%s", substr($0, i, 2)
            for (i = 23; i > 16; i -= 2) printf "%s", substr($0, i, 2)
        }' | basenc --base16 -d
    fi
}

@test "the lines of trace.db" {
    need_samples
    mkdata hpctrace 0 0 >header
    for table in "$TRACEMOUNT_SAMPLES"/hpctoolkit/v[14]-*.expected.tsv; do
        mount_trace "${table%.expected.tsv}"
        for file in mnt/ranks/*; do
            cmp -n 32 "$file" header
            bare_records "$file" "$table" | sha256sum | cut -d ' ' -f 1
        done >checksums
        tail -n +2 mnt/summary/ranks.tsv | cut -f 2,3 | paste - checksums | sort >described
        awk -F '\t' -v OFS='\t' 'NR > 1 {
            if (split($8, gpu, /.*GPUCONTEXT=|,GPUSTREAM=/) == 3) $2 = "gpu" gpu[2] "-" gpu[3]
            if ($8 == "-") print "", "", $4; else print $1 + 0, $2, $4
        }' "$table" | sort | diff - described
        unmount_trace
    done
}

@test "real megatraces, cut into loose files, merge into the same bytes" {
    need_samples
    for database in "$TRACEMOUNT_SAMPLES"/hpctoolkit/mt-*/; do
        rm -f src/*
        hpcsplit "$database/experiment.mt" src
        cp "$database/experiment.xml" src
        mount_trace src
        assert_same mnt/files/experiment.mt "$database/experiment.mt"
        unmount_trace
    done
}

# describe_cut FILE RANK: a row of a CLOG2 sample's table.
describe_cut() {
    clog2dump lines "$1" | awk -F '\t' -v rank="$2" 'NF > 2 && $2 == rank {
        if (!records++) first = $3
        last = $3
        count[$1]++
    } END {
        printf "%d\t%d", rank, records
        types = split("statedef eventdef constdef bare cargo msg coll comm srcloc timeshift", type, " ")
        for (i = 1; i <= types; i++) printf "\t%d", count[type[i]]
        printf "\t%f\t%f\n", first, last
    }'
}

@test "merged CLOG2 logs" {
    need_samples
    for log in "$TRACEMOUNT_SAMPLES"/mpe/{.,generated}/*.clog2; do
        mount_trace "$log"
        seq -w 0 "$(tail -n 1 "$log.expected.tsv" | cut -f 1)" >rank_numbers
        mapfile -t ranks <rank_numbers
        assert_cuts "$log" "${ranks[@]}"
        for rank in "${ranks[@]}"; do
            describe_cut "mnt/ranks/$rank.clog2" $((10#$rank))
        done >described
        tail -n +2 "$log.expected.tsv" | diff described -
        unmount_trace
    done
}

@test "per-process logs agree with the cuts of their merged log" {
    need_samples
    mount_at merged "$TRACEMOUNT_SAMPLES/mpe/generated/comms-4.clog2"
    mount_trace "$TRACEMOUNT_SAMPLES/mpe/generated/local"
    for rank in 0 1 2 3; do
        assert_same_records "mnt/ranks/$rank.clog2" "merged/ranks/$rank.clog2" "$rank"
        describe_cut "merged/ranks/$rank.clog2" "$rank" >expected_output
        describe_cut "mnt/ranks/$rank.clog2" "$rank" | diff - expected_output
    done
}

@test "the per-process logs of an interrupted run, through --salvage" {
    need_samples
    mount_trace --salvage "$TRACEMOUNT_SAMPLES/mpe/generated/interrupted"
    for rank in 0 1 2 3; do
        describe_cut "mnt/ranks/$rank.clog2" "$rank"
    done >described
    assert_equal "$(cut -f 2 described | xargs)" '97 101 101 96'
}

@test "real CLOG and SLOG files are refused by name" {
    need_samples
    for file in "$TRACEMOUNT_SAMPLES"/mpe/*.{clog,slog,slog2}; do
        format=${file##*.}
        format=${format%2}
        assert_refused "${file##*/}.*${format^^}" "$file"
    done
}

@test "the split streams of fd4-first16" {
    need_samples
    decompress_otf "$TRACEMOUNT_SAMPLES/otf/fd4-first16"
    mount_trace "$TRACEMOUNT_SAMPLES/otf/fd4-first16"
    assert_split_events plain/a.otf
    assert_equal "$(wc -l <split/run.otf)" 64
}

@test "the split stream of onestream96" {
    need_samples
    mount_trace "$TRACEMOUNT_SAMPLES/otf/onestream96"
    assert_split_events "$TRACEMOUNT_SAMPLES/otf/onestream96/out.otf"
    assert_equal "$(wc -l <split/run.otf)" 96
}

@test "stored ranks are found, and none is invented" {
    need_samples
    mount_trace "$TRACEMOUNT_SAMPLES/ranks/dftracer-cm1"
    assert_names mnt/ranks {00..47}.pfw
    grep -q '"name":"rank","value":"31"' mnt/ranks/31.pfw
    remount_trace "$TRACEMOUNT_SAMPLES/ranks/pytorch-2rank"
    assert_names mnt/ranks 0.json 1.json
    for sample in pytorch-worker0 drmemtrace-threadsig; do
        remount_trace "$TRACEMOUNT_SAMPLES/ranks/$sample"
        ls mnt/files >expected_output
        ls mnt/ranks | diff - expected_output
        tail -n +2 mnt/summary/ranks.tsv | cut -f 2 | tr -d '\n' | assert_lines
    done
}
