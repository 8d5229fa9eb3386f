# The codecs that are optional at build time. TRACEMOUNT_CODECS names those that this build has.

is_built_in() {
    [[ " ${TRACEMOUNT_CODECS-zstd xz bzip2 lz4} " == *" $1 "* ]]
}

need_codec() {
    is_built_in "$1" || skip "$1 is not built in"
}

# for_each_codec FUNCTION: calls it with each built-in codec's command and suffix, and with src/ and plain/ empty.
for_each_codec() {
    local pair
    for pair in zstd:zst xz:xz bzip2:bz2 lz4:lz4; do
        is_built_in "${pair%:*}" || continue
        echo "with ${pair%:*}"
        "$1" "${pair%:*}" "${pair#*:}"
        if is_mounted mnt; then unmount_trace; fi
        rm -rf src plain
        mkdir src plain
    done
}

# make_compressed CODEC SUFFIX NAME BYTES [OPTION...]: through a pipe, so that zstd and lz4 store no size.
make_compressed() {
    make_text "$3" "$4"
    # shellcheck disable=SC2002
    cat "plain/$3" | "$1" -q -1 -c "${@:5}" >"src/$3.$2"
}

# assert_never_clean FILE...
assert_never_clean() {
    local file
    for file in "$@"; do
        assert_exit 1 "${file##*/}" cat "$file"
    done
}
