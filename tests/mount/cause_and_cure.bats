#!/usr/bin/env bats
# Mounting as an ordinary user, and what is said when a site does not allow it.
# bats file_tags=no-asan

load helpers/common

# Opening this source means a pass over 64 GiB, so a message that comes at all has come first.
make_slow_to_open() {
    make_megatrace 5 0.0
    make_endless_gz rest
    gzip src/experiment.mt
    cat src/rest.gz >>src/experiment.mt.gz
    rm src/rest.gz
}

# assert_told REGEX ARGUMENT...
assert_told() {
    assert_exit 1 "$1" timeout 10 "${AS[@]}" tracemount "${@:2}"
}

# mount_as_user: at mnt. The daemon's process id is in DAEMON.
mount_as_user() {
    "${AS[@]}" tracemount src mnt 3>&-
    find_daemon "${AS[@]}"
}

# find_daemon LAUNCHER...
find_daemon() {
    DAEMON=$("$@" tracemount --status mnt | sed -n 's/^pid: //p')
    BACKGROUND+=("$DAEMON")
}

assert_user_unmounts() {
    "${AS[@]}" tracemount -u mnt
    has_ended "$DAEMON"
    if is_mounted_anywhere "$WORK/mnt"; then fail "mnt is mounted"; fi
}

@test "a user mounts and unmounts through fusermount3" {
    make_gz_ranks 3 300000
    become_user 666
    mount_as_user
    is_mounted_anywhere "$WORK/mnt"
    "${AS[@]}" diff -rq mnt/files plain
    assert_equal "$("${AS[@]}" stat -c '%u %a' mnt/ranks/0.log)" "$NOBODY 400"
    assert_user_unmounts
}

@test "the source of these tests is slow to open" {
    make_slow_to_open
    assert_exit 124 '' timeout 1 tracemount src -- true
}

@test "no access to /dev/fuse: the modes that need none are named" {
    make_slow_to_open
    become_user 600
    assert_told '/dev/fuse.*Permission denied.*--(cat|extract)' src mnt
    assert_told '/dev/fuse.*Permission denied.*--(cat|extract)' src -- touch ran
    [ ! -e ran ]
}

@test "no fusermount3: the command form is named" {
    make_slow_to_open
    become_user 666
    uninstall_fusermount
    without_fusermount_on_path
    assert_told 'fusermount3.* -- ' src mnt
}

@test "a mount point that the user may not write is named" {
    make_slow_to_open
    become_user 666
    mkdir roots
    assert_told 'roots.*(writ|Permission denied)' src roots
}

@test "a filesystem that fusermount3 refuses: another place is named" {
    make_slow_to_open
    mkdir odd
    become_user 666
    on_node mount -t hugetlbfs -o "uid=$NOBODY" none odd || skip "cannot mount a hugetlbfs"
    assert_told 'filesystem.*odd.*local' src odd
}

@test "a dead mount: -u is named, and clears it" {
    make_gz rank-0.log 5000
    become_user 666
    mount_as_user
    kill -KILL "$DAEMON"
    eventually has_ended "$DAEMON"
    make_slow_to_open
    assert_told 'mnt.*Transport endpoint is not connected.*tracemount -u' src mnt
    assert_told 'mnt.*tracemount -u' --status mnt
    assert_user_unmounts
}

@test "a busy unmount: a way to find who uses it is named" {
    make_gz rank-0.log 5000
    become_user 666
    mount_as_user
    in_background "${AS[@]}" env -C mnt/ranks sleep 600
    user=$!
    eventually grep -qx sleep "/proc/$user/comm"
    assert_told "mnt.*(busy|in use).*(fuser|lsof|$user)" -u mnt
    "${AS[@]}" cmp mnt/ranks/0.log plain/rank-0.log
    kill "$user"
    wait "$user" || true
    assert_user_unmounts
}

@test "mount -t fuse.tracemount and a line of fstab work" {
    make_gz_ranks 3 5000
    mkdir mnt
    become_user 600
    # mount gives its helpers a standard PATH.
    on_node mount --bind bin /usr/local/bin
    echo "$WORK/src $WORK/mnt fuse.tracemount ro,noauto,nofail,_netdev,max_open=1 0 0" >fstab
    for arguments in "-t fuse.tracemount -o max_open=1 src" "--fstab fstab"; do
        read -ra words <<<"$arguments"
        on_node mount "${words[@]}" "$WORK/mnt" 3>&-
        find_daemon on_node
        on_node diff -rq mnt/files plain
        assert_matches "$(on_node tracemount --status mnt)" $'open_files_peak: 1\n'
        on_node umount mnt
        eventually has_ended "$DAEMON"
    done
}

@test "the daemon reports damage to syslog" {
    make_cut_gz cut.log
    become_user 666
    # A /dev of this test's own, in which it can listen at /dev/log.
    on_node cp -a /dev/null device
    on_node mount --bind device /dev
    # shellcheck disable=SC2016 # This is Perl.
    in_background "${AS[@]}" perl -MSocket -e '$| = 1; socket(S, AF_UNIX, SOCK_DGRAM, 0);
        bind(S, sockaddr_un("/dev/log")) or die $!; print "$_\n" while sysread(S, $_, 4096)' >syslog
    eventually on_node test -S /dev/log
    mount_as_user
    assert_exit 1 'Input/output error' "${AS[@]}" cat mnt/files/cut.log
    eventually grep -q "tracemount\[$DAEMON\].*cut.log.*byte [0-9]" syslog
    assert_user_unmounts
}
