# The checks that every compressed form has to pass.

# assert_decodes [ARGUMENT...]: src gives the bytes of plain in a first pass, and then from its saved checkpoints.
assert_decodes() {
    local file
    mount_trace "$@" src
    assert_same_tree mnt/files plain
    assert_no_damage
    remount_trace "$@" src
    for file in plain/*; do
        cmprandom "mnt/files/${file#plain/}" "$file" 1 20
    done
    assert_same_tree mnt/files plain
    unmount_trace
}

# assert_damaged NAME: reading gives every good byte and then EIO, and --status has file, offset and cause.
assert_damaged() {
    assert_exit 1 'Input/output error' cat "mnt/files/$1"
    mv stdout received
    assert_equal "$(size_of received)" $(($(size_of "mnt/files/$1") - 1))
    assert_matches "$(status_of damaged | grep -F "$1")" '[0-9]'
    assert_equal "$(status_of damaged | grep -cF "$1")" 1
}

# assert_good_up_to NAME BYTES
assert_good_up_to() {
    assert_damaged "$1"
    assert_equal "$(size_of "mnt/files/$1")" $(($2 + 1))
    assert_prefix received "plain/$1"
}

# assert_whole_lines FILE WHOLE BYTES: FILE reads cleanly as at least BYTES of the start of WHOLE, up to a line's end.
assert_whole_lines() {
    cp "$1" received
    assert_number "$(size_of received)" -ge "$3"
    assert_prefix received "$2"
    assert_equal "$(tail -c 1 received | wc -l)" 1
    rm -f received
}
