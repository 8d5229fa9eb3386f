#!/usr/bin/env bats
# The ranks of OTF traces.

load helpers/common

# write_otf MASTER_LINES DEFINITION...: a small plain trace with one events file for each stream.
write_otf() {
    local line
    tr ' ' '\n' <<<"$1" >src/run.otf
    printf '%s\n' "${@:2}" >src/run.0.def
    for line in $1; do
        printf '10\n*%s\nE1\n' "${line#*:}" >"src/run.${line%:*}.events"
    done
}

@test "ranks come in decimal order from streams named in hex" {
    make_otf 18 50
    mount_trace src
    assert_same_tree mnt/files plain
    assert_names mnt/ranks {00..17}.events
    for rank in {0..17}; do
        assert_same "mnt/ranks/$rank.events" "plain/run.$(printf %x $((rank + 1))).events"
    done
}

@test "any padding, and the name in files/, are one inode" {
    make_otf 12 5
    mount_trace src
    stat -c %i mnt/files/run.8.events >expected_output
    stat -c %i mnt/ranks/{7,07,00007}.events | uniq | diff - expected_output
    for name in 12.events 7.event 7 -7.events 7.1.events 4294967303.events; do
        assert_exit 1 'No such file' cat "mnt/ranks/$name"
    done
}

@test "ranks.tsv names each process and its source" {
    make_otf 2 5
    mount_trace src
    assert_rank_table '0.events|0|0|Process 0|run.1.events.z' '1.events|1|0|Process 1|run.2.events.z'
}

@test "the number in a process's name is its rank" {
    write_otf '1:1 2:2' 'DP1NM"Rank 12"' 'DP2NM"Rank 3"'
    mount_trace src
    assert_names mnt/ranks 03.events 12.events
    assert_same mnt/ranks/3.events src/run.2.events
}

@test "with other names, the rank is the position in id order" {
    write_otf '1:20 2:5' 'DP20NM"Process 7"' $'DP5NM"a\tb\\c"'
    mount_trace src
    assert_rank_table '0.events|0|0|a\tb\\c|run.2.events' '1.events|1|0|Process 7|run.1.events'
}

@test "children are threads of their parent" {
    write_otf '1:1 2:2 3:100002 4:200002' 'DP200002NM"B"PT2' 'DP100002NM"A"PT2' 'DP1NM"Process 0"' 'DP2NM"Process 1"'
    mount_trace src
    assert_names mnt/ranks 0.0.events 1.0.events 1.1.events 1.2.events
    assert_same mnt/ranks/1.2.events src/run.4.events
}

@test "definitions in the long form are read" {
    write_otf '1:1 2:2' 'DEFPROCESS 1 NAME "Process 0"' 'DEFPROCESS 2 NAME "worker" PARENT 1'
    mount_trace src
    assert_rank_table '0.events|0|0|Process 0|run.1.events' '1.events|0|1|worker|run.2.events'
}

@test "only processes in the master get a file" {
    write_otf '2:2' 'DP1NM"Process 0"' 'DP2NM"Process 1"'
    cp src/run.2.events src/run.1.events
    mount_trace src
    assert_names mnt/ranks 1.events
}

@test "a master as the source brings its own files and no others" {
    make_otf 2 5
    mkotf src/runner 3 5
    touch src/notes.txt
    mount_trace src/run.otf
    assert_same_tree mnt/files plain
    assert_names mnt/ranks 0.events 1.events
}

@test "a font is not a master" {
    printf 'OTTO\0\x0a\0\x80' >src/font.otf
    make_gz rank-4.log 100
    mount_trace src
    assert_names mnt/ranks 4.log
}
