#!/usr/bin/env bats
# Mounting, unmounting, --status and the options.

load helpers/common

@test "the tree is usable as soon as tracemount returns" {
    make_gz rank-0.log 5000
    tracemount src mnt 3>&-
    cmp mnt/files/rank-0.log plain/rank-0.log
    assert_equal "$(findmnt -n -o FSTYPE mnt)" fuse.tracemount
}

@test "the daemon lets go of its caller's output" {
    make_gz rank-0.log 5000
    tracemount src mnt 2>&1 3>&- | timeout 20 cat
    is_mounted mnt
}

@test "-u returns once the daemon is gone, and keeps the mountpoint that was made" {
    make_gz rank-0.log 5000
    mount_trace src
    pid=$(status_of pid)
    belongs_to_this_test "$pid"
    unmount_trace
    has_ended "$pid"
    assert_unmounted mnt
    [ -d mnt ]
}

@test "-u refuses a mount that is in use, which goes on working" {
    make_gz rank-0.log 5000
    mount_trace src
    assert_exit 1 'busy|in use' tracemount -u mnt <mnt/files/rank-0.log
    assert_same_tree mnt/files plain
}

@test "-u clears the mount of a daemon that was killed" {
    make_gz rank-0.log 5000
    mount_trace src
    pid=$(status_of pid)
    kill -KILL "$pid"
    eventually has_ended "$pid"
    unmount_trace || assert_equal $? 1
    assert_unmounted mnt
}

@test "fusermount3 -u ends the daemon" {
    make_gz rank-0.log 5000
    mount_trace src
    pid=$(status_of pid)
    fusermount3 -u mnt
    # A test running beside this one may have a mount namespace with a copy of the mount. This removes that too.
    rmdir mnt
    eventually has_ended "$pid"
}

@test "-f stays in the foreground, and unmounts on SIGTERM" {
    make_gz rank-0.log 5000
    mount_in_foreground src
    pid=$!
    assert_status pid -eq "$pid"
    kill -TERM "$pid"
    wait "$pid"
    assert_unmounted mnt
}

@test "--status gives its counters as key: value lines" {
    make_gz rank-0.log 300000
    mount_trace src
    cmp mnt/files/rank-0.log plain/rank-0.log
    tracemount --status mnt | sed -E '/^[a-z_]+: .+$/d' | assert_lines
    assert_status decoded_bytes -ge 300000
    assert_status memory_bytes -gt 0
    assert_status open_files_peak -ge 1
    assert_status open_files -le "$(status_of open_files_peak)"
    assert_matches "$(status_of inflater)" "^(${TRACEMOUNT_INFLATER:-isa-l|zlib})$"
    assert_no_damage
}

@test "long options work after -o too" {
    make_gz_ranks 8 5000
    mount_trace -o max_open=1,threads=1,memory=16M -o "cache_dir=$WORK/elsewhere" src
    assert_same_tree mnt/files plain
    assert_status open_files_peak -eq 1
    unmount_trace
    compgen -G 'elsewhere/*.index'
}

@test "paths may hold spaces and commas" {
    make_gz rank-0.log 5000
    mv src 'run 1,a'
    mount_at 'seen here,too' 'run 1,a'
    assert_same_tree 'seen here,too/files' plain
}

@test "-h and -V answer on standard output" {
    assert_matches "$(tracemount -h)" 'SOURCE MOUNTPOINT.*--max-open'
    assert_matches "$(tracemount -V)" '^tracemount [0-9]'
}

@test "wrong usage is status 2, and names the mistake" {
    make_gz rank-0.log 5000
    assert_exit 2 . tracemount
    assert_exit 2 . tracemount -f src
    assert_exit 2 . tracemount src mnt extra
    assert_exit 2 . tracemount -u
    assert_exit 2 no-such-option tracemount --no-such-option src mnt
    assert_exit 2 'max.open' tracemount --max-open 0 src mnt
    assert_exit 2 threads tracemount --threads -1 src mnt
    assert_exit 2 memory tracemount --memory 12Q src mnt
    assert_exit 2 memory tracemount --memory 99999999999999999999G src mnt
    assert_exit 2 'pattern' tracemount --rank-pattern '([0-9' src mnt
    assert_unmounted mnt
}

@test "-u and --status fail on a folder that is not a mount" {
    assert_exit 1 plain tracemount -u plain
    assert_exit 1 plain tracemount --status plain
}
