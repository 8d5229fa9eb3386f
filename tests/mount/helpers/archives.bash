# For the tests of a tar or a zip as the source.

# pack ARCHIVE [FOLDER [OPTION...]]: all that FOLDER or src holds, in the order of names. The suffix says how.
pack() {
    local archive=$WORK/$1 folder=${2:-src} compressor=(cat)
    rm -f "$archive"
    case $archive in
    *.zip)
        (cd "$folder" && find . -mindepth 1 | sort | zip -q -1 -y "${@:3}" "$archive" -@)
        return
        ;;
    *gz) compressor=(gzip -1) ;;
    *zst) compressor=(zstd -1) ;;
    *xz) compressor=(xz -0 -T1) ;;
    esac
    tar -c --sort=name -C "$folder" "${@:3}" . | "${compressor[@]}" >"$archive"
}

# The suffixes for pack that this build can read.
archive_suffixes() {
    echo tar tgz zip
    if is_built_in zstd; then echo tar.zst; fi
    if is_built_in xz; then echo tar.xz; fi
}

# odd_archive FILE ENTRY...: see the tool for the entries.
odd_archive() {
    python3 "$BATS_TEST_DIRNAME/../tools/odd_archive.py" "$@"
}

# offset_of FILE TEXT: where TEXT first occurs.
offset_of() {
    grep -aboF -m 1 -- "$2" "$1" | awk -F : 'NR == 1 { print $1 }'
}

# assert_mirrors ARCHIVE [ARGUMENT...]: it mounts with no warning, and files/ is plain.
assert_mirrors() {
    echo "$1"
    mount_trace "${@:2}" "$1" 2>log
    assert_same_tree mnt/files plain
    assert_equal "$(<log)" ''
    assert_no_damage
    unmount_trace
}

# assert_holds FOLDER PATH=TEXT...: just these files.
assert_holds() {
    (cd "$1" && grep -R '') | sed 's/:/=/' | assert_line_set "${@:2}"
    assert_equal "$(find "$1" ! -type d | wc -l)" $(($# - 1))
}

# assert_left_out NAME...: the file log has a warning for each.
assert_left_out() {
    local name
    for name in "$@"; do
        grep -qF -- "$name: left out, because " log || fail "no warning for $name in: $(<log)" || return
    done
}

# copy_ranks_and_views SOURCE: to expected/.
copy_ranks_and_views() {
    rm -rf expected
    tracemount -q --no-cache --extract "$1" / expected
    rm -r expected/files
    assert_number "$(find expected/ranks -type f | wc -l)" -gt 0
}

# assert_same_ranks_and_views [FOLDER/]: as expected/, but that paths of source files may start with FOLDER/.
assert_same_ranks_and_views() {
    diff -rq -x files -x ranks.tsv -x overview.txt -x ranks.svg -x report.html mnt expected
    if [[ -e expected/summary/ranks.svg ]]; then
        remove_picture_title <expected/summary/ranks.svg >untitled.svg
        remove_picture_title <mnt/summary/ranks.svg | diff -q - untitled.svg
        remove_report_names <expected/summary/report.html >unnamed.html
        remove_report_names <mnt/summary/report.html | sed "s|${1:-^}||" | diff -q - unnamed.html
    fi
    local file
    for file in expected/summary/{ranks.tsv,overview.txt}; do
        [[ ! -e $file ]] || sed "s|${1:-^}||" "mnt/${file#expected/}" | diff - "$file"
    done
}

# assert_packs_like_folder FOLDER CHECK: at the top and two folders down, FOLDER gives the same ranks
# and views. CHECK is then called with the trace's folder in the mount.
assert_packs_like_folder() {
    local suffix place
    copy_ranks_and_views "$1"
    rm -rf nested
    mkdir -p nested/results
    cp -r --no-preserve=mode "$1" nested/results/run42
    for suffix in $(archive_suffixes); do
        for place in '' results/run42/; do
            echo "$1 as .$suffix, in ./$place"
            if [[ $place ]]; then pack "run.$suffix" nested; else pack "run.$suffix" "$1"; fi
            mount_trace -q --no-cache "run.$suffix"
            assert_same_ranks_and_views "$place"
            "$2" "mnt/files/$place"
            assert_no_damage
            unmount_trace
        done
    done
}
