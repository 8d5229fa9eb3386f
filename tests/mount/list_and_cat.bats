#!/usr/bin/env bats
# --list and --cat: the tree with no FUSE.

load helpers/common

@test "--list names what the mount has in each folder" {
    make_otf 12 20
    make_gz notes/deep/log 100
    mount_trace src
    assert_equal "$(tracemount --list src | sort | xargs)" 'files merged parquet ranks summary text'
    for folder in files files/notes files/notes/deep/ ranks text summary merged; do
        ls -A "mnt/$folder" >expected_output
        tracemount --list src "$folder" | sort | diff - expected_output
    done
    tracemount --list src ranks | assert_lines {00..11}.events
}

@test "--list waits for no size" {
    make_endless_gz rank-0.log
    assert_equal "$(timeout 20 tracemount --list src ranks)" 0.log
}

@test "--cat writes files in the order given, repeats included" {
    make_gz rank-0.log $((3 * MIB))
    make_z rank-1.log 300000
    make_plain rank-10.log 5000
    make_gz empty 0
    for _ in cold indexed; do
        tracemount --cat src ranks/10.log ranks/0.log files/empty files/rank-1.log ranks/00.log >received
        cat plain/rank-{10,0,1,0}.log | cmp - received
        tracemount --index src
    done
}

@test "--cat gives every file of the mount, views too" {
    make_otf 3 500
    mount_trace --no-cache src
    find mnt -type f -printf '%P\n' >path_list
    mapfile -t paths <path_list
    assert_number "${#paths[@]}" -gt 15
    (cd mnt && cat "${paths[@]}") >expected_output
    tracemount --cat src "${paths[@]}" | cmp - expected_output
}

@test "--cat obeys the options that narrow the views" {
    write_small_otf
    mount_trace --ranks 1 --from 2 --to 6 src
    tracemount --ranks 1 --from 2 --to 6 --cat src merged/timeline.tsv | cmp - mnt/merged/timeline.tsv
}

@test "--cat of many files keeps their order on small budgets" {
    make_gz_ranks 200 50000
    paths=(ranks/{0..199}.log)
    with_32_descriptors tracemount --max-open 1 --memory 8M --threads 4 --cat src "${paths[@]}" >received
    cat plain/* | cmp - received
}

@test "--cat streams with no pass for the size, and ends quietly when its reader does" {
    make_endless_gz rank-0.log
    { timeout 20 env --default-signal=PIPE tracemount --cat src ranks/0.log 2>errors || echo $? >ended; } |
        head -c 100000 >received
    head -c 100000 /dev/zero | cmp received -
    assert_equal "$(<ended)" 141
    assert_equal "$(<errors)" ""
}

@test "--cat stops too where SIGPIPE is ignored" {
    make_endless_gz rank-0.log
    { timeout 20 env --ignore-signal=PIPE tracemount --cat src ranks/0.log || echo $? >ended; } | head -c 1 >/dev/null
    assert_matches "$(<ended)" '^(1|141)$'
}

@test "--cat of a damaged file gives its good bytes and status 3" {
    make_cut_gz cut.log
    make_gz sound.log 5000
    mount_trace --no-cache src
    for _ in cold indexed; do
        assert_exit 3 'cut.log.*[0-9]' tracemount --cat src files/cut.log
        assert_prefix stdout plain/cut.log
        assert_equal "$(size_of stdout)" $(($(size_of mnt/files/cut.log) - 1))
    done
    assert_exit 0 '^$' tracemount --cat src files/sound.log
}

@test "--cat --salvage ends at a whole line" {
    make_cut_gz cut.log
    tracemount --salvage --cat src files/cut.log >salvaged || assert_equal $? 3
    assert_whole_lines salvaged plain/cut.log "$MIB"
}

@test "output that cannot be written is a failure" {
    make_gz rank-0.log 5000
    assert_exit 1 'No space' sh -c 'tracemount --cat src ranks/0.log >/dev/full'
    assert_exit 1 'No space' sh -c 'tracemount --list src >/dev/full'
}

@test "a wrong PATH is named" {
    make_gz rank-0.log 5000
    assert_exit 1 ranks/1.log tracemount --cat src ranks/1.log
    assert_exit 1 'ranks.*(directory|folder)' tracemount --cat src ranks
    assert_exit 1 ranks/0.log/x tracemount --cat src ranks/0.log/x
    assert_exit 1 plain tracemount --cat src files/../../plain/rank-0.log
    assert_exit 1 nowhere tracemount --list src nowhere
}

@test "wrong usage is status 2" {
    make_gz rank-0.log 5000
    assert_exit 2 . tracemount --list
    assert_exit 2 . tracemount --list src files ranks
    assert_exit 2 . tracemount --cat src
    assert_exit 2 . tracemount --extract src files
    assert_exit 2 . tracemount --list --cat src files
}

@test "both work for a user with no access to /dev/fuse" {
    make_gz rank-0.log 300000
    become_user 600
    assert_equal "$("${AS[@]}" tracemount --list src ranks)" 0.log
    "${AS[@]}" tracemount --cat src ranks/0.log | cmp - plain/rank-0.log
}
