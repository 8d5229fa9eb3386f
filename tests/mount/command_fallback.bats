#!/usr/bin/env bats
# The command form finds another way to mount when the usual one is refused.
# shellcheck disable=SC2016 # COMMAND's own shell expands these.

load helpers/common

prepare_user() {
    make_gz rank-0.log 5000
    mkdir temporary
    become_user 666
    AS+=("TMPDIR=$WORK/temporary")
}

# read_around [LAUNCHER...]: with no message. Sets FOLDER and NAMESPACE to those that COMMAND had.
read_around() {
    assert_exit 0 '^$' "${AS[@]}" "$@" tracemount src -- \
        sh -c 'cmp {}/ranks/0.log plain/rank-0.log && echo {} "$(readlink /proc/self/ns/user)"'
    read -r FOLDER NAMESPACE <stdout
    [ ! -e "$FOLDER" ]
    ls -A temporary | assert_lines
}

@test "a fusermount3 that works is used, under TMPDIR" {
    prepare_user
    read_around
    assert_equal "$NAMESPACE" "$(readlink /proc/self/ns/user)"
    assert_matches "$FOLDER" "^$WORK/temporary/"
}

@test "with no new privileges, a user namespace is used" {
    prepare_user
    need_user_namespaces
    read_around setpriv --no-new-privs
    [ "$NAMESPACE" != "$(readlink /proc/self/ns/user)" ]
    assert_matches "$FOLDER" "^$WORK/temporary/"
}

@test "so it is when libfuse's own fusermount3 is not setuid, though the one on PATH is" {
    prepare_user
    need_user_namespaces
    helper=$(realpath "$(type -P fusermount3)")
    install -m 4755 "$helper" bin/fusermount3
    install -m 755 "$helper" powerless
    on_node mount --bind powerless "$helper"
    read_around
    [ "$NAMESPACE" != "$(readlink /proc/self/ns/user)" ]
}

@test "when a mount under TMPDIR is refused, the system's folder is used" {
    prepare_user
    # A site's policy, which the type of the filesystem does not show.
    helper=$(realpath "$(type -P fusermount3)")
    touch real-helper
    on_node mount --bind "$helper" real-helper
    printf '#!/bin/sh\ncase "$*" in */temporary/*) echo refused >&2; exit 1 ;; esac\nexec %s "$@"\n' \
        "$WORK/real-helper" >policy
    chmod 755 policy
    on_node mount --bind policy "$helper"
    read_around
    assert_matches "$FOLDER" '^(/var)?/tmp/tracemount-[^/]*$'
    assert_equal "$NAMESPACE" "$(readlink /proc/self/ns/user)"
}

@test "when no way works, both causes and the modes that need no mount are named" {
    need_strace
    prepare_user
    assert_exit 1 'fusermount3.*not permitted.*user namespace.*No space left.*--extract' \
        traced -e trace=unshare -e inject=unshare:error=ENOSPC "${AS[@]}" setpriv --no-new-privs \
        tracemount src -- touch ran
    [ ! -e ran ]
    ls -A temporary | assert_lines
}
