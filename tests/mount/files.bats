#!/usr/bin/env bats
# files/ mirrors the source, read-only and private.

load helpers/common

@test "compressed files lose their suffix, and others pass through" {
    make_gz a.log 70000
    make_z b.events 70000
    make_plain notes.txt 70000
    make_plain empty 0
    make_gz node/1/c.log 100
    mkdir src/hollow plain/hollow
    mount_trace src
    assert_same_tree mnt/files plain
    find mnt -mindepth 1 -maxdepth 1 ! -type d | assert_lines
}

@test "a plain file keeps its name, and its compressed twin stays as it is" {
    make_gz a.log 5000
    make_z b.events 5000
    echo newer | tee src/a.log >src/b.events
    mount_trace src
    assert_same_tree mnt/files src
}

@test "two compressed files that want one name are both there" {
    make_gz a 5000
    mkz otf 10240 <plain/a >src/a.z
    mount_trace src
    assert_same mnt/files/a plain/a
    assert_matches "$(ls mnt/files)" $'^a\na\\.(gz|z)$'
    twin=$(cd mnt/files && echo a.*)
    assert_same "mnt/files/$twin" "src/$twin"
}

@test "a name may hold any byte" {
    for name in 'a b' $'tab\there' $'new\nline' 'back\slash' $'\xff\xfe' .hidden "$(printf '%0250d' 7)"; do
        make_gz "$name" 100
    done
    mount_trace src
    assert_same_tree mnt/files plain
}

@test "folders go 64 deep" {
    make_gz "$(printf 'd/%.0s' {1..64})rank-0.log" 5000
    mount_trace src
    assert_same_tree mnt/files plain
}

@test "a link to a file is that file, and other odd entries do no harm" {
    make_gz a.log 5000
    mv src/a.log.gz kept.gz
    ln -s ../kept.gz src/a.log.gz
    ln -s . src/loop
    ln -s nowhere src/dangling.gz
    mkfifo src/pipe.gz
    mount_trace src
    assert_same mnt/files/a.log plain/a.log
    find mnt/files ! -type f ! -type d | assert_lines
}

@test "one compressed file as the source brings nothing else" {
    make_gz a.log 5000
    make_gz b.log 5000
    mount_trace src/a.log.gz
    assert_names mnt/files a.log
    assert_same mnt/files/a.log plain/a.log
}

@test "a name that is not there is ENOENT" {
    make_gz a.log 5000
    mount_trace src
    for path in files/a.log.gz files/a files/a.logs ranks/9.log nothing; do
        assert_exit 1 'No such file' cat "mnt/$path"
    done
}

@test "the tree stays as it was mounted" {
    make_gz a.log 5000
    mount_trace src
    cp src/a.log.gz src/later.log.gz
    assert_same_tree mnt/files plain
}

@test "everything is the mounting user's alone" {
    make_gz node/rank-0.log 5000
    chmod -R a+rwx src
    mount_trace src
    assert_equal "$(find mnt -printf '%y %m %U\n' | sort -u)" "d 500 $EUID"$'\n'"f 400 $EUID"
}

@test "allow_other shares the modes only together with umask" {
    need_root
    make_gz rank-0.log 5000
    mount_trace -o allow_other src
    assert_equal "$(stat -c %a mnt/files mnt/files/rank-0.log | xargs)" "500 400"
    remount_trace -o allow_other,umask=022 src
    assert_equal "$(stat -c %a mnt/files mnt/files/rank-0.log | xargs)" "555 444"
}

@test "nothing can be written, and the source is left as it was" {
    make_gz rank-0.log 5000
    before=$(find src -printf '%p %s %T@ %C@\n')
    mount_trace src
    refusal='Read-only file system|Permission denied'
    assert_exit 1 "$refusal" touch mnt/files/new
    assert_exit 1 "$refusal" mkdir mnt/new
    assert_exit 1 "$refusal" rm -f mnt/files/rank-0.log
    assert_exit 1 "$refusal" truncate -s 0 mnt/files/rank-0.log
    assert_exit 1 "$refusal" chmod 600 mnt/files/rank-0.log
    assert_same_tree mnt/files plain
    unmount_trace
    assert_equal "$(find src -printf '%p %s %T@ %C@\n')" "$before"
}
