#!/usr/bin/env bats
# Ranks in a folder of no known format come from paths, and are never invented.

load helpers/common

@test "rankN, rank-N and rank_N, in a name or a folder" {
    make_gz rank0_trace.json 100
    make_gz job77.rank-2.json 100
    make_gz rank_10/trace.json 100
    mount_trace src
    assert_rank_table '00.json|0|0||rank0_trace.json.gz' '02.json|2|0||job77.rank-2.json.gz' \
        '10.json|10|0||rank_10/trace.json.gz'
    assert_same mnt/ranks/10.json plain/rank_10/trace.json
    [ mnt/ranks/2.json -ef mnt/files/job77.rank-2.json ]
}

@test "a file with no known rank keeps its name" {
    make_gz node1/worker.4242.log 100
    mount_trace src
    assert_rank_table 'worker.4242.log||||worker.4242.log.gz'
    make_gz node2/worker.7.log 100
    remount_trace src
    assert_rank_table 'node1_worker.4242.log||||node1/worker.4242.log.gz' 'node2_worker.7.log||||node2/worker.7.log.gz'
    assert_same mnt/ranks/node1_worker.4242.log plain/node1/worker.4242.log
}

@test "names that flatten to the same one stay apart" {
    make_gz a/b.log 100
    make_gz a_b.log 200
    mount_trace src
    assert_equal "$(stat -c %s mnt/ranks/* | sort | xargs)" "100 200"
}

@test "a plain file counts if it has the extension of the compressed ones" {
    make_gz rank-0.pfw 100
    make_plain rank-1.pfw 100
    make_plain rank-2.txt 100
    mount_trace src
    assert_names mnt/ranks 0.pfw 1.pfw
}

@test "with nothing compressed, every file counts" {
    make_plain rank-0.bin 100
    make_plain notes.txt 100
    mount_trace src
    assert_names mnt/ranks 0.bin notes.txt
}

@test "a repeated rank is numbered in source order" {
    make_gz step1/rank-3.log 100
    make_gz step2/rank-3.log 100
    mount_trace src
    assert_names mnt/ranks 3.log 3~2.log
    assert_same mnt/ranks/3~2.log plain/step2/rank-3.log
}

@test "--rank-pattern's group is the rank" {
    make_gz job9.pe007.log 100
    make_gz job9.pe12.log 100
    make_gz job9.setup.log 100
    mount_trace --rank-pattern 'pe([0-9]+)' src
    assert_names mnt/ranks 07.log 12.log job9.setup.log
    assert_same mnt/ranks/7.log plain/job9.pe007.log
}

@test "ranks.tsv escapes what would break a line or a column" {
    make_gz $'a\tb\nc\\rank-1.log' 100
    mount_trace src
    assert_rank_table '1.log|1|0||a\tb\nc\\rank-1.log.gz'
}

@test "a global rank beats a plain one, and that a local one, wherever each stands" {
    for name in global_rank9_local_rank1 local_rank0_global_rank8 rank7/LocalRank3 worldrank6/rank2 rank5-node-rank1 \
        local_rank4 pagerank3; do
        make_gz "$name.log" 100
    done
    mount_trace src
    assert_rank_table '4.log|4|0||local_rank4.log.gz' '5.log|5|0||rank5-node-rank1.log.gz' \
        '6.log|6|0||worldrank6/rank2.log.gz' '7.log|7|0||rank7/LocalRank3.log.gz' \
        '8.log|8|0||local_rank0_global_rank8.log.gz' '9.log|9|0||global_rank9_local_rank1.log.gz' \
        'pagerank3.log||||pagerank3.log.gz'
}

@test "rank.N and -N-of-M" {
    for name in a.rank.1.log b-00002-of-00008.log c.log-00003-of-00008 d-4-of-8.local_rank0.log e-1-of-2.rank5.log \
        f-6-of-all.log; do
        make_gz "$name" 100
    done
    mount_trace src
    assert_names mnt/ranks {1..5}.log f-6-of-all.log
    assert_same mnt/ranks/3.log plain/c.log-00003-of-00008
}

@test "a trailing number is no extension" {
    make_gz out.0 100
    make_gz out.1 100
    make_plain out.2 100
    make_plain out.10 100
    make_plain notes.txt 100
    mount_trace src
    assert_names mnt/ranks out.{0,1,10,2}
    remount_trace --rank-pattern 'out\.([0-9]+)' src
    assert_names mnt/ranks 00 01 02 10
    assert_same mnt/ranks/2 plain/out.2
}

@test "no file drops out of ranks/ for the number that its name ends in" {
    make_gz rank0.log.1 100
    make_plain rank0.log 200
    make_plain rank1.txt.7 100
    make_gz out.rank2 100
    make_plain out.rank3 100
    make_gz rank4.h5 100
    mount_trace src
    assert_names mnt/ranks 0.log 0~2.log 1.txt 2 3 4.h5
    assert_same mnt/ranks/0.log plain/rank0.log
}

@test "a rank's several files come in natural order" {
    for step in 5 10 15; do
        make_gz "step_$step/rank0.log" 100
    done
    make_gz step_20.rank0.log 100
    mount_trace src
    assert_rank_table '0.log|0|0||step_5/rank0.log.gz' '0~2.log|0|0||step_10/rank0.log.gz' \
        '0~3.log|0|0||step_15/rank0.log.gz' '0~4.log|0|0||step_20.rank0.log.gz'
}

@test "stdout and stderr keep those words in their names" {
    for name in {1,2}/rank.00/std{out,err} rank1.std{out,err} rank2_std{out,err}.log rank2.log stderr/rank3.log; do
        make_gz "$name" 100
    done
    mount_trace src
    assert_names mnt/ranks 0.std{err,out} 0~2.std{err,out} 1.std{err,out} 2.log 2.std{err,out}.log 3.stderr.log
    [ mnt/ranks/0~2.stdout -ef mnt/files/2/rank.00/stdout ]
    [ mnt/ranks/0.stderr -ef mnt/files/1/rank.00/stderr ]
}

@test "a --rank-pattern that matches nothing says so before it mounts" {
    make_gz pe1.log 100
    make_gz setup.log 100
    mount_trace --rank-pattern 'pe(\d+)' src 2>log
    assert_matches "$(<log)" 'matches no rank.*pe1.log.*ERE.* no \\d: write \[0-9\]'
    assert_names mnt/ranks pe1.log setup.log
    remount_trace --rank-pattern 'pe([0-9]+)' src 2>log
    assert_equal "$(<log)" ''
}
