# Makers of traces. They write the compressed form to src/ and what it holds to plain/.

export KIB=1024 MIB=$((1024 * 1024))

# make_text NAME BYTES [SEED]: in plain/ only. By default each name has its own content.
make_text() {
    mkdir -p "$(dirname "plain/$1")" "$(dirname "src/$1")"
    mkdata text "${3:-$(cksum <<<"$1" | awk '{ print $1 % 1000000 }')}" "$2" >"plain/$1"
}

# make_plain NAME BYTES
make_plain() {
    make_text "$@"
    cp "plain/$1" "src/$1"
}

# make_gz NAME BYTES [SEED]
make_gz() {
    make_text "$@"
    gzip -1 -n <"plain/$1" >"src/$1.gz"
}

# make_bgzf NAME BYTES
make_bgzf() {
    make_text "$@"
    bgzip -l 1 <"plain/$1" >"src/$1.gz"
}

# make_z NAME BYTES [STYLE SEGMENT [LEVEL]]: see mkz for the styles.
make_z() {
    make_text "$1" "$2"
    mkz "${3:-otf}" "${4:-10240}" "${5:-1}" <"plain/$1" >"src/$1.z"
}

# make_gz_ranks COUNT BYTES: rank-0000.log.gz and so on.
make_gz_ranks() {
    mkdata text 1 $(($1 * $2)) | split -b "$2" -d -a 4 --additional-suffix=.log - plain/rank-
    cp plain/rank-* src
    gzip -1 -n src/rank-*.log
}

# make_gz_copies COUNT BYTES: rank-10.log.gz and so on, which all hold plain/a.
make_gz_copies() {
    local rank
    make_gz a "$2"
    for ((rank = 10; rank < 10 + $1; rank++)); do
        cp src/a.gz "src/rank-$rank.log.gz"
    done
    rm src/a.gz
}

# make_endless_gz NAME: in src/ only, 64 GiB of zeros: no test lasts until that is decoded.
make_endless_gz() {
    mkhuge 65536 </dev/null >"src/$1.gz"
}

# decompress_otf DIR: into plain/, with OTF's own tool.
decompress_otf() {
    cp "$1"/* plain
    chmod u+w plain/*
    otfdecompress plain/*.z >/dev/null
}

# make_otf RANKS ITERATIONS: run.otf and its files, written by the OTF library.
make_otf() {
    mkotf src/run "$1" "$2"
    decompress_otf src
}

# make_megatrace RECORDS RANK.THREAD...: src/experiment.mt. Its entries are plain/0, plain/1 and so on.
make_megatrace() {
    local records=$1 position=0 id entries=()
    for id in "${@:2}"; do
        mkdata hpctrace "$position" $((records + position)) >"plain/$position"
        entries+=("${id%.*}" "${id#*.}" "plain/$position")
        position=$((position + 1))
    done
    mkmt "${entries[@]}" >src/experiment.mt
}

# overwrite FILE OFFSET BYTES: in place; BYTES may have escapes such as \xff.
overwrite() {
    printf '%b' "$3" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

# flip_byte FILE OFFSET: a negative offset counts from the end.
flip_byte() {
    local offset=$2 byte
    ((offset >= 0)) || offset=$(($(size_of "$1") + offset))
    byte=$(od -An -tu1 -j "$offset" -N 1 "$1")
    overwrite "$1" "$offset" "$(printf '\\x%02x' $((byte ^ 255)))"
}

# make_cut_gz NAME: 2 MiB, of which the last part is lost.
make_cut_gz() {
    make_gz "$1" $((2 * MIB))
    truncate -s -100000 "src/$1.gz"
}
