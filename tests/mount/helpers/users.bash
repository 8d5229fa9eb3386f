# Running as an ordinary user, on a node whose /dev/fuse has a chosen mode. The machine's own is never changed.
# "${AS[@]}" COMMAND... runs COMMAND as the latest of these functions has arranged, with no process in between.

NOBODY=65534
AS=()

# without_fusermount_on_path: PATH is bin/, with tracemount and a few everyday tools.
without_fusermount_on_path() {
    local tool
    install_for_user
    for tool in cat cmp diff id ls mv sh sleep stat touch; do
        ln -sf "$(type -P "$tool")" bin
    done
    AS+=(env "PATH=$WORK/bin")
}

# The build folder may be closed to other users.
install_for_user() {
    [[ -e bin/tracemount ]] || install -D "$TRACEMOUNT_BUILD/tracemount" bin/tracemount
}

# become_user MODE: in a private mount namespace, where a node of that mode covers /dev/fuse. The user gets all files.
become_user() {
    need_root
    unshare --mount true || skip "cannot make a mount namespace"
    install_for_user
    mkdir -p device
    in_background unshare --mount sleep 600
    NODE=$!
    eventually grep -qx sleep "/proc/$NODE/comm"
    on_node mount -t tmpfs tmpfs device
    on_node cp -a /dev/fuse device/fuse
    on_node chmod "$1" device/fuse
    on_node mount --bind device/fuse /dev/fuse
    chown -R -h "$NOBODY:$NOBODY" "$WORK"
    AS=(nsenter --target "$NODE" --mount setpriv --reuid "$NOBODY" --regid "$NOBODY" --clear-groups
        env -C "$WORK" "PATH=$WORK/bin:$PATH")
}

# on_node COMMAND...: as root, in become_user's namespace.
on_node() {
    nsenter --target "$NODE" --mount env -C "$WORK" "$@"
}

uninstall_fusermount() {
    on_node mount --bind /dev/null "$(realpath "$(type -P fusermount3)")"
}

need_user_namespaces() {
    "${AS[@]}" unshare --map-root-user --mount true || skip "user namespaces are not allowed"
}

# is_mounted_anywhere PATH: here, or in become_user's namespace.
is_mounted_anywhere() {
    grep -qF " $1 " /proc/self/mountinfo "/proc/${NODE:-self}/mountinfo"
}

# for_each_way FUNCTION: calls it as this user and then as an ordinary one, with fusermount3 on PATH and without.
for_each_way() {
    echo "as $EUID"
    "$1"
    need_user_namespaces
    echo "as $EUID, with no fusermount3"
    without_fusermount_on_path
    "$1"
    ((EUID == 0)) || return 0
    become_user 666
    echo "as $NOBODY"
    "$1"
    need_user_namespaces
    echo "as $NOBODY, with no fusermount3"
    uninstall_fusermount
    without_fusermount_on_path
    "$1"
}
