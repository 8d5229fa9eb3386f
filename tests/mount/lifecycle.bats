#!/usr/bin/env bats
# A mount is there when tracemount returns, and goes when it is told to.

load helpers/common

# bats test_tags=slow
@test "mounting and reading at once works 200 times running" {
    make_gz rank-0.log 5000
    for _ in {1..200}; do
        tracemount src mnt 3>&-
        cmp mnt/files/rank-0.log plain/rank-0.log
        unmount_trace
    done
}

# The pass that has begun would take minutes.
mount_and_start_indexing() {
    for rank in {0..7}; do
        make_endless_gz "rank-$rank.log"
    done
    mount_trace src
    DAEMON=$(status_of pid)
    eventually status_is decoded_bytes -gt $((64 * MIB))
}

# bats test_tags=slow
@test "-u does not wait for indexing" {
    mount_and_start_indexing
    timeout 20 tracemount -u mnt
    has_ended "$DAEMON"
}

# bats test_tags=slow
@test "SIGTERM does not wait for indexing" {
    mount_and_start_indexing
    kill -TERM "$DAEMON"
    eventually has_ended "$DAEMON"
    assert_unmounted mnt
}

@test "-u returns while a bind mount remains, and waits for the daemon when the last one goes" {
    need_root
    make_gz rank-0.log 5000
    mount_trace src
    DAEMON=$(status_of pid)
    mkdir bound
    mount --bind mnt bound
    assert_exit 0 "pid $DAEMON.*bind mount" timeout 20 tracemount -u mnt
    assert_unmounted mnt
    assert_same_tree bound/files plain
    assert_exit 0 '^$' timeout 20 tracemount -u bound
    has_ended "$DAEMON"
}

# It gets a copy of every mount, as any container that starts on the node does. Its process id is in CONTAINER.
start_container() {
    unshare --mount true || skip "cannot make a mount namespace"
    in_background unshare --mount sleep 600
    CONTAINER=$!
    eventually grep -qx sleep "/proc/$CONTAINER/comm"
}

@test "-u ends the daemon and saves the index though a container has a copy of the mount" {
    need_root
    make_gz rank-0.log 300000
    (trap '' TERM && mount_at 'a\ b' --cache-dir kept src)
    DAEMON=$(status_of pid 'a\ b')
    start_container
    cmp 'a\ b/files/rank-0.log' plain/rank-0.log
    assert_exit 0 '^$' timeout 20 tracemount -u 'a\ b'
    has_ended "$DAEMON"
    [ -n "$(find kept -type f -size +0)" ]
}

@test "it then leaves alone what was mounted underneath" {
    need_root
    make_gz rank-0.log 5000
    mkdir mnt
    mount -t tmpfs tmpfs mnt
    mount_trace src
    start_container
    assert_exit 0 '^$' timeout 20 tracemount -u mnt
    assert_equal "$(findmnt -n -o FSTYPE mnt)" tmpfs
}

@test "it ends a command's mount too" {
    need_root
    make_gz rank-0.log 5000
    in_background tracemount src -- sh -c 'echo {} >point; exec sleep 600'
    command=$!
    eventually test -s point
    start_container
    assert_exit 0 '^$' timeout 20 tracemount -u "$(<point)"
    eventually has_ended "$command"
}

@test "-u inside a container leaves the mount outside it working" {
    need_root
    make_gz rank-0.log 5000
    mount_trace src
    start_container
    assert_exit 0 'another mount namespace' timeout 20 nsenter --target "$CONTAINER" --mount tracemount -u "$WORK/mnt"
    assert_same_tree mnt/files plain
}

# The kernel says this in place of ENODEV when the mount ends while it hands over a request, as after a lazy unmount.
@test "a connection that ends in the middle of a request is no failure" {
    need_strace
    make_gz rank-0.log 5000
    assert_exit 0 '' traced -P /dev/fuse -e trace=read -e inject=read:error=ECONNABORTED:when=2 tracemount -f src mnt
    grep -q ECONNABORTED calls
    assert_unmounted mnt
}
