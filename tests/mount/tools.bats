#!/usr/bin/env bats
# OTF's tools and everyday ones give the same results on a mount as on a decompressed copy.
# bats file_tags=no-asan

load helpers/common

# Each use_TOOL STUB runs in a folder where the trace is seen as trace/, and leaves its results there.
use_otfprint() {
    otfprint "trace/$1.otf" | awk '/Enter/ { calls++ } !/^processing time/; END { exit !calls }' | cksum >printed
}

use_otfprofile() {
    otfprofile -i "trace/$1.otf" -o profile --csv --notex >/dev/null
    [ -s profile.csv ]
}

use_otfmerge() {
    otfmerge -n 1 -o merged "trace/$1.otf" >/dev/null
    [ -s merged.1.events ]
    # Each run draws a new unique id.
    sed -i /^DUI/d merged.0.def
}

use_tar() {
    tar -C trace --sort=name --mtime=@0 --mode=600 --owner=0 --group=0 -cf archive.tar .
}

use_cp() {
    cp -r --sparse=auto trace/. copied
}

use_rsync() {
    rsync -r trace/ synced
}

use_tail() {
    tail -n 20 trace/* >tails
}

use_tac() {
    tac trace/* >reversed
}

use_du() {
    du --apparent-size --block-size=1 trace/* >sizes
    # Fewer blocks than bytes would make a file look sparse.
    stat -c '%b %B %s %n' trace/* | awk '$1 * $2 < $3' | assert_lines
}

use_mmap() {
    readvia mmap "trace/$1.1.events" "$(size_of "$WORK/plain/$1.1.events")" >mapped
}

# use_in FOLDER TRACE TOOL STUB
use_in() (
    mkdir "$1"
    cd "$1" || return
    ln -s "$WORK/$2" trace
    "use_$3" "$4"
    rm trace
)

# assert_tools_agree SOURCE STUB: every tool meets a cold mount.
assert_tools_agree() {
    local tool
    for tool in otfprint otfprofile otfmerge tar cp rsync tail tac du mmap; do
        mount_trace --no-cache "$1"
        use_in "$tool-mounted" mnt/files "$tool" "$2"
        unmount_trace
        use_in "$tool-plain" plain "$tool" "$2"
        diff -rq "$tool-mounted" "$tool-plain"
    done
}

@test "a trace written by the OTF library looks the same to every tool" {
    make_otf 2 2800
    assert_tools_agree src run
}

# bats test_tags=slow
@test "the wrf16 sample looks the same to every tool" {
    need_samples
    decompress_otf "$TRACEMOUNT_SAMPLES/otf/wrf16"
    assert_tools_agree "$TRACEMOUNT_SAMPLES/otf/wrf16" wrf
}
