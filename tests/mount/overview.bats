#!/usr/bin/env bats
# summary/overview.txt, which `tracemount SOURCE` prints.
# bats file_tags=no-asan

load helpers/common
load helpers/straggler

# assert_says LINE...: the file stdout has each, but for the width of its spaces.
assert_says() {
    local line
    for line; do
        tr -s ' ' <stdout | sed 's/^ //' | grep -qxF -- "$line" || fail "no '$line' in: $(<stdout)" || return
    done
}

# assert_text_matches REGEX: the file stdout, with its lines joined.
assert_text_matches() {
    assert_matches "$(paste -s -d ' ' stdout)" "$1"
}

assert_one_screen() {
    assert_number "$(LC_ALL=C.UTF-8 wc -L <stdout)" -le 80
    assert_number "$(wc -l <stdout)" -le 24
    iconv -f UTF-8 -t UTF-16 stdout >/dev/null
    tr -dc '\000-\011\013-\037' <stdout | assert_lines
}

@test "it tells who is slow, where and when" {
    write_straggler 24 17
    assert_exit 0 '^$' tracemount src
    assert_one_screen
    assert_says 'OTF trace: 24 ranks, 4.55 s, 5,952 records' '55.7% 37.2% 7.0% 0.0% 24 ranks' \
        '18.8% 2.51x 17 chemistry' 'I/O: 320 ms for the mean rank.' \
        'Parallel efficiency: 55.7% (load balance 66.2%, communication 84.2%).'
    assert_text_matches 'records  Rank 17 is slow[^.]* 1\.35 s more than the others in chemistry'
    assert_equal "$(awk -v RS= 'NR == 2' stdout | paste -s -d ' ')" \
        "$(tracemount --cat src summary/findings.tsv | tail -n +2 | cut -f 9)"
}

@test "a mount has the same, from the index, wherever the trace was" {
    write_straggler 4 1
    gzip src/*.events
    assert_exit 0 '^$' tracemount "$PWD/src"
    assert_equal "$(grep -c src stdout)" 0
    mount_trace src
    assert_same mnt/summary/overview.txt stdout
    assert_status decoded_bytes -eq 0
}

@test "it says how it was narrowed, and judges only that part" {
    write_straggler 6 5
    tracemount src >/dev/null
    assert_exit 0 '^$' tracemount --ranks 0-2,4 src
    assert_says 'OTF trace: 4 ranks, 4.55 s, 992 records' 'Narrowed by --ranks 0-2,4'
    assert_text_matches 'Cannot tell which rank is slow.* Warning: 2 of 6 ranks '
    assert_exit 0 '^$' tracemount --from 0.25 --to 1 src
    assert_says 'Narrowed by --from 0.25 --to 1'
    assert_equal "$(grep -c '^Rank' stdout)" 0
    assert_exit 0 '^$' tracemount --from 100 src
    assert_says 'OTF trace: 6 ranks, 0 s, 0 records'
    assert_exit 0 'none of the ranks' tracemount --ranks 9 src
    assert_says 'OTF trace: 0 ranks, 0 s, 0 records'
}

@test "a rank that is slow at I/O is named too" {
    write_definitions 'DF5G1NM"fwrite"'
    write_events 1 0 E1 2 E5 10 L L
    write_events 2 0 E1 2 E4 10 L L
    assert_exit 0 '^$' tracemount src
    assert_text_matches 'Rank 0 is slow[^.]* 8\.00 s more than the others in fwrite'
    assert_says 'I/O: 4.00 s for the mean rank.'
}

@test "idle helper threads change neither the split, the functions nor the ranking" {
    write_experiment_xml
    write_samples 0 0 $(seq -f %g:5 0 10 290) 300:5
    write_samples 1 0 $(seq -f %g:5 0 10 90) $(seq -f %g:7 100 10 300)
    tracemount src | tail -n +2 | grep -v ' 2 ranks$' >alone
    for thread in 1 2 3 4; do write_samples 1 "$thread" 0:3 300:3; done
    assert_exit 0 '^$' tracemount src
    assert_says '66.7% 33.3% 0.0% 0.0% 2 threads; others hardly run' '66.7% 1.50x 0 solve' '33.3% 2.00x 1 MPI_Wait'
    tail -n +2 stdout | grep -v ' 2 threads' | diff - alone
}

@test "time between calls counts in the functions' shares" {
    { clog2_state 0 1 MPI_Wait && clog2_event 1 0.0.0 2 && clog2_event 2 0.0.0 3 && clog2_event 7 0.0.0 2 &&
        clog2_event 8 0.0.0 3; } | write_clog2 0
    assert_exit 0 '^$' tracemount --ranks 0 src
    awk '/%.* 1 rank$/ { print $2 }' stdout >expected_output
    awk '/MPI_Wait/ { print $1 }' stdout | diff - expected_output
    assert_matches "$(grep MPI_Wait stdout)" '^ *2[0-9]\.[0-9]%'
    assert_matches "$(grep -F '(in no function)' stdout)" '^ *7[0-9]\.[0-9]%'
}

@test "steps and GPU annotations are no top functions, in preview.svg either" {
    cat >src/rank0.json <<'END'
{"traceEvents": [
{"ph": "X", "cat": "user_annotation", "name": "ProfilerStep#1", "pid": 1, "tid": 1, "ts": 0, "dur": 100},
{"ph": "X", "cat": "cpu_op", "name": "aten::mm", "pid": 1, "tid": 1, "ts": 10, "dur": 25},
{"ph": "X", "cat": "gpu_user_annotation", "name": "forward", "pid": 0, "tid": 7, "ts": 20, "dur": 70},
{"ph": "X", "cat": "kernel", "name": "gemm", "pid": 0, "tid": 7, "ts": 30, "dur": 10}]}
END
    assert_exit 0 '^$' tracemount src
    assert_says '100.0% 1.00x 0 gemm' '75.0% (in no function)' '25.0% 1.00x 0 aten::mm'
    tracemount --cat src summary/preview.svg >preview.svg
    assert_equal "$(cat stdout preview.svg | grep -o 'ProfilerStep\|forward\|gemm\|aten::mm' | xargs)" \
        'gemm aten::mm aten::mm gemm'
}

@test "a label is not the end of a file name, and a helper file enters no mean" {
    local event='{"ph": "X", "name": "work", "pid": %d, "tid": 1, "ts": 0, "dur": %d}'
    # shellcheck disable=SC2059
    printf "[$event]" 1 300 >src/trainer-on-the-first-host.json
    # shellcheck disable=SC2059
    printf "[$event]" 2 100 >src/evaluator.json
    assert_exit 0 '' tracemount src
    assert_says '100.0% 1.50x trainer-on-the-first-... work'
    mv src/evaluator.json src/rank0.json
    assert_exit 0 '' tracemount src
    assert_says '100.0% 1.00x 0 work'
    assert_text_matches '^JSON trace: 1 rank, 1 helper file, '
}

@test "names stay text, and are cut to the screen" {
    write_definitions $'DF5G1NM"\e[2J\t\xff'"$(printf '計%.0s' {1..300})\"" "DF6G1NM\"$(printf 'x%.0s' {1..300})\""
    write_events 1 0 E5 9 L E6 10 L
    write_events 2 0 E4 10 L
    assert_exit 0 '^$' tracemount src
    assert_one_screen
    assert_equal "$(grep -c '\\x1b\[2J\\t\\xff計.*計\.\.\.' stdout)" 2
}

@test "damage is told with its cure, and is status 3, the second time too" {
    write_straggler 4 1
    gzip src/*.events
    truncate -s -200 src/run.3.events.gz
    for _ in 1 2; do
        assert_exit 3 'run.3.events.gz: damaged' tracemount src
        assert_matches "$(<stdout)" 'Rank 1 is slow.*DAMAGE in 1 file.*run.3.events.gz: damaged at byte.*try --salvage'
        assert_number "$(wc -L <stdout)" -le 80
    done
    assert_exit 3 run.3.events.gz tracemount --salvage src
    assert_matches "$(<stdout)" 'With --salvage'
}

@test "a source with no views is described, with nothing decoded" {
    make_gz_ranks 3 5000
    echo notes >src/README
    assert_exit 0 '^$' tracemount src
    assert_says 'generic source: 4 files (3 compressed), 3 ranks'
    assert_matches "$(<stdout)" 'no views, because.*tracemount SOURCE mnt'
    mount_trace src
    assert_same mnt/summary/overview.txt stdout
    assert_status decoded_bytes -eq 0
}

@test "a folder of several runs says so" {
    write_small_otf
    for file in src/run.*; do cp "$file" "${file/run/other}"; done
    assert_exit 0 '2 traces' tracemount src
    assert_matches "$(<stdout)" 'this folder holds several runs'
}

@test "SOURCE alone is still a slip beside what asks for a mount or a command" {
    write_small_otf
    assert_exit 2 MOUNTPOINT tracemount -f src
    assert_exit 2 MOUNTPOINT tracemount -o allow_other src
    assert_exit 2 usage tracemount src --
    assert_exit 1 nowhere tracemount nowhere
}

# assert_bar_moves ARGUMENT...: on a terminal, a bar is seen between its ends.
assert_bar_moves() {
    rm -rf "$CACHE"
    script -qec "tracemount --threads 1 $*" /dev/null </dev/null >screen
    assert_matches "$(<screen)" '\] +[1-9][0-9]?%'
}

# bats test_tags=slow
@test "bars follow the survey, even within one compressed rank" {
    write_definitions
    echo 1:1 >src/run.otf
    awk 'BEGIN { for (i = 1; i < 300000; i++) printf "%x\n*1\nE2\nCNT1V%x\nL\n", i, rand() * 2 ^ 30 }' |
        gzip -1 >src/run.1.events.gz
    mkdir slow
    slowfs 60 src slow 3>&-
    assert_bar_moves slow
    assert_matches "$(<screen)" $'\r\e\\[KOTF trace: 1 rank'
    assert_bar_moves --index slow
    assert_matches "$(<screen)" '100%'
    assert_bar_moves --extract slow summary out
}

@test "--status tells how far the survey has got" {
    write_straggler 5 1
    mount_trace src
    cat mnt/summary/overview.txt >/dev/null
    assert_status ranks_to_survey -eq 5
    assert_status surveyed_ranks -eq 5
    assert_status surveyed_bytes -eq "$(total_size src/*.events)"
}

@test "real traces: each fits the screen, and the known stragglers are named" {
    need_samples
    for sample in hpctoolkit/{v4-mpi-gpu,v4-trace-only,v4-all-empty,loose-large} mpe/cart-16.clog2 otf/wrf16; do
        assert_exit 0 '' tracemount "$TRACEMOUNT_SAMPLES/$sample"
        assert_one_screen
        cat stdout >>all
    done
    assert_matches "$(<all)" '4 GPU streams.*Rank 3 is slow.*in_place_stencilize_local_array'
}
