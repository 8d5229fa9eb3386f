#!/usr/bin/env bats
# The words after -o that are not long options.

load helpers/common

@test "a mount point that is not empty is refused, unless -o nonempty is given" {
    make_gz rank-0.log 5000
    mkdir mnt
    for name in rank-0.log.gz .hidden; do
        echo kept >"mnt/$name"
        assert_refused "mnt: .*not empty.*$name.*-o nonempty" src
        mount_trace -o nonempty src
        assert_same_tree mnt/files plain
        unmount_trace
        assert_equal "$(<"mnt/$name")" kept
        rm "mnt/$name"
    done
}

@test "the generic options of fstab are taken, and the mount stays read-only" {
    make_gz rank-0.log 5000
    words=(defaults rw {,no}{atime,diratime,relatime,strictatime,lazytime,iversion,mand,symfollow,auto,user} users owner
        group nofail _netdev silent loud nosuid nodev noexec async comment=run42 x-systemd.automount X-mount.mkdir)
    mount_trace "${words[@]/#/-o}" src
    assert_same_tree mnt/files plain
    assert_matches "$(findmnt -n -o OPTIONS mnt)" '^ro,.*noexec'
}

@test "uid= and gid= set the owner that is shown" {
    need_root
    make_gz rank-0.log 5000
    mount_trace -o uid=1234,gid=5678 src
    assert_equal "$(stat -c %u:%g mnt mnt/files mnt/ranks/0.log | uniq)" 1234:5678
    remount_trace -o gid=5678 src
    assert_equal "$(stat -c %u:%g mnt/ranks/0.log)" 0:5678
}

@test "a wrong word or number is status 2" {
    make_gz rank-0.log 5000
    for word in uid= uid=-1 uid=4294967295 gid=12x umask=8 umask=1000 relatimes; do
        assert_exit 2 "${word%=*}" tracemount -o "$word" src mnt
    done
    assert_unmounted mnt
}
