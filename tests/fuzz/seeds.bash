# The seeds of each target of scripts/fuzz. seed_TARGET runs in an empty folder, with the test tools on the PATH, and
# writes to the folder in $SEEDS. trace.c and index.c describe the inputs.
# shellcheck disable=SC2035 # names go into a seed as they are given, so no ./ before a glob

SALVAGE=1 REOPEN=2 KEEP_INDEX=4 TIGHT_BUDGETS=8 NARROW=16 FIRST_FILE_ONLY=32 REPEAT_FIRST_FILE=64 RANK_PATTERN=128

# add_seed OPTIONS FILE...
add_seed() {
    local file
    {
        printf '%b' "\\x$(printf %02x "$1")"
        for file in "${@:2}"; do
            printf '\n==> %s\n' "$file"
            cat "$file"
        done
    } >"$(mktemp -p "$SEEDS")"
}

# add_trace FILE...: with each of a few sets of options. It removes the files.
add_trace() {
    local options
    for options in 0 $((REOPEN | KEEP_INDEX)) $((SALVAGE | TIGHT_BUDGETS | REOPEN)) $((NARROW | FIRST_FILE_ONLY)); do
        add_seed "$options" "$@"
    done
    rm "$@"
}

seed_codecs() {
    local file style
    mkdata text 1 1500 >a
    gzip -k a
    bgzip <a >blocks.gz
    for style in otf doubled sync finished; do
        mkz "$style" 500 <a >"$style.z"
    done
    mkz otf 500 0 <a >stored.z
    zstd -q a
    # shellcheck disable=SC2002 # zstd stores no size when it reads a pipe.
    { printf 'P*M\x18\x02\0\0\0ab' && cat a | zstd -q --no-check; } >unsized.zst
    xz -k -0 --block-size=500 a
    bzip2 -k -1 a
    lz4 -q -B4 -BX --content-size a a.lz4
    lz4 -q -B4 -BD a linked.lz4
    # Long enough for a flush marker to become a checkpoint.
    head -c 400000 /dev/zero | mkz otf 140000 9 >long.z
    for file in *.*; do
        add_seed $((REOPEN | REPEAT_FIRST_FILE)) "$file"
        add_trace "$file"
    done
}

seed_otf() {
    local per_stream
    for per_stream in 1 2; do
        mkotf run 2 1 1 "$per_stream"
        add_seed "$SALVAGE" run.otf run.*.z
        add_seed $((REOPEN | KEEP_INDEX)) run.*.z
        otfdecompress run.*.z >/dev/null
        rm -f run.*.z
        add_trace run.otf run.*.*
    done
    write_small_otf
    (cd src && add_trace run.otf run.*.*)
    write_definitions 'DCNT1G0NM"flops"P0U"#"' 'DP3NM"Thread"PT1'
    write_events 1 0 PB K1Y3V7 E1 1 COP1C9RT2S10R0D2 4 F1H3OP3B400D1 6 COPB1H7C9RT2S10R0 7 COPE7 8 FA1 9 FF1MI1H3OP2B20
    write_events 2 0 '#"a comment"' 1 CNT1Vc004000000000000 2 ZZ5Q7 3 'ENTER 1' 4 'LEAVE 1' PE
    (cd src && add_trace run.otf run.*.*)
}

seed_otf2() {
    mkotf2 run 2 1
    cd run || return
    add_seed 0 traces/0.evt traces/0.def
    add_seed "$REOPEN" traces.otf2 traces.def traces/*
    gzip -r .
    add_trace traces.otf2.gz traces.def.gz traces/*
    cd .. && mkotf2corners corners 4
    cd corners && add_trace run.otf2 run.def run/*
}

seed_megatrace() {
    write_experiment_xml
    write_samples 0 0 1:3 2:5 4:7 5:0
    write_samples 1 1 1:7 3:3
    cd src || return
    mkmt 0 0 app-000000* 1 1 app-000001* >experiment.mt
    add_seed 0 *.hpctrace
    add_seed 0 experiment.mt
    gzip -k experiment.mt
    add_trace experiment.mt.gz
    cp experiment.xml ..
    mv experiment.mt ..
    add_trace experiment.xml *.hpctrace
    cd .. && add_trace experiment.mt experiment.xml
}

seed_trace_db() {
    mktracedb . 2 1 4
    add_seed 0 trace.db
    add_seed 0 trace.db profile.db
    add_trace trace.db profile.db meta.db
    mktracedb . 1 2 4 1
    add_seed 0 trace.db profile.db
    add_trace trace.db profile.db experiment.xml
}

seed_clog2() {
    local rank
    mkclog2 run.clog2 2 2 1 1024
    gzip -k run.clog2
    add_seed "$REOPEN" run.clog2.gz
    add_trace run.clog2
    for rank in 0 1; do
        mkclog2 "clog2_Ab3dEf_taskID=00000$rank" 2 2 1 1024 "$rank"
    done
    add_trace clog2_*
}

seed_json() {
    mkkineto --layers 1 --late-header --one-line . 2 1
    add_trace *.json
    mkdftracer . 1 1
    gzip -k *.pfw
    add_trace *.pfw.gz
    add_trace *.pfw
    cat >rank0.json <<'END'
{"traceEvents": [{}, {"ph": "M", "name": "thread_name", "pid": 1, "tid": "1", "args": {"name": "\ud83d\ude00\n"}},
{"ph": "B", "name": "f(a="b", c)", "ts": "1e1"}, {"ph": "E", "ts": 20.0005,}, {"ph": "B", "name": "a\b\", "ts": 30},
{"ph": "b", "id": "0x1f", "ts": 1}, {"ph": "e", "id": "0x1f", "ts": 2}, {"ph": "s", "id2": {"local": 1}, "ts": 3},
{"ph": "C", "name": "c", "ts": 4, "args": {"a": 1.5, "b": inf, "c": , "d": [{"e": "]"}]}}, {"ph": "i", "ts": 5},
{"ph": "X", "cat": "kernel", "ts": 0, "dur": 9}, {"ph": "X", "cat": "kernel", "ts": 6, "dur": 9}
], "beginningOfTime": 7, "other": {"a": ["}"]}}
END
    printf '[{"ph":"X","name":"a","ts":1,"dur":2},\n{"ph":"X","na' >rank0.2.json
    add_trace *.json
}

seed_nsys_export() {
    mknsys --exports --mpi --blobs --graph --layers 1 --processes 2 . 2 1
    # Small pages leave less padding for mutations to hit.
    sqlite3 report_5000.sqlite "CREATE TABLE MPI_P2P_EVENTS AS
            SELECT *, 0 remoteRank, 1 tag FROM MPI_COLLECTIVES_EVENTS;
        UPDATE MPI_P2P_EVENTS SET textId = 100, requestHandle = 5; INSERT INTO StringIds VALUES (100, 'MPI_Irecv'), (101, 'MPI_Wait');
        CREATE TABLE MPI_START_WAIT_EVENTS AS SELECT end start, end + 9 end, globalTid, 101 textId, 5 requestHandle FROM MPI_P2P_EVENTS;
        PRAGMA page_size = 512; VACUUM"
    add_trace *.sqlite
}

seed_nsys_report() {
    mknsys --reports --mpi --graph --layers 1 . 2 2
    add_trace *.nsys-rep
    mknsys --reports --no-variables --layers 1 --processes 2 . 2 1
    add_trace *.nsys-rep
}

seed_other_folders() {
    echo '{"distributedInfo": {"backend": "nccl", "pg": {"rank": 1}, "rank": 12}, "traceEvents": []}' >host.json
    echo '[{"name":"PR","ph":"M","args":{"name":"rank","value":"3"}}' >app-100.json
    add_trace *.json
    mkdir -p node1/rank_2 node2
    echo text | tee node1/rank_2/out.log node2/rank-02.log node2/rank7.log unknown.log >/dev/null
    gzip -k node2/rank7.log unknown.log
    add_seed "$RANK_PATTERN" node1/*/* node2/*
    add_trace node1/*/* node2/* unknown.log.gz
    echo PROJECTIONS-RECORD | tee app.sts app.0.log app.1.log >/dev/null
    gzip app.*.log
    add_trace app.*
}

seed_archives() {
    local file format options
    mkdir -p top/run
    (cd top/run && mkotf run 2 1)
    mkdata text 1 700 | zstd -q >top/é.log.zst
    truncate -s 20K top/sparse
    ln -s run/run.otf top/link
    ln -s ../run top/run/up
    ln -s run top/latest
    ln top/run/run.otf "top/$(printf %0120d 1)"
    for format in gnu pax; do
        tar -b 1 --sparse --format "$format" -cf "$format.tar" ./top
    done
    tar -b 1 --format ustar -cf ustar.tar -C top/run . -P ../é.log.zst
    gzip -k ustar.tar
    xz -k -0 --block-size=2000 ustar.tar
    zip -qry deflated.zip top -x top/sparse
    zip -qrj0 -fz stored64.zip top/run/run.*
    zip -qj - top/run/run.* | cat >piped.zip
    zip -qj -P secret encrypted.zip top/run/run.otf
    head -c -150 piped.zip >cut.zip
    for file in *.tar* *.zip; do
        for options in $((REOPEN | KEEP_INDEX)) $((SALVAGE | TIGHT_BUDGETS | REOPEN)); do
            add_seed $((options | FIRST_FILE_ONLY)) "$file"
        done
    done
}

# It also writes the trace, with files that are large enough for checkpoints of each kind.
seed_index() {
    printf '\0\0\1\0\1' >"$SEEDS/damage"
    printf '\1\0\1\20\0\1\1\60\0' >"$SEEDS/forgery"
    rm -rf "$TRACEMOUNT_FUZZ_TRACE"
    mkdir "$TRACEMOUNT_FUZZ_TRACE"
    cd "$TRACEMOUNT_FUZZ_TRACE" || return
    mkotf run 2 1 1 2
    mkdata text 1 1300000 | gzip -1 >states.gz
    mkdata text 2 700000 | mkz otf 10240 1 >markers.z
    mkdata text 3 700000 | split -b 300000 --filter 'zstd -1' >frames.zst
    mkdata text 4 3000 | gzip | head -c 500 >cut.gz
}
