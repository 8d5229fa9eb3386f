# Small traces as PyTorch's profiler writes them, and their overview.

# write_trace FILE EVENT...: each is 'CATEGORY NAME TRACK START LENGTH [ARGS]', in seconds. Track 1 is the host.
write_trace() {
    printf '%s\n' "${@:2}" | awk 'BEGIN { print "{\"traceEvents\": [" } {
        args = $0
        sub(/^[^ ]+ [^ ]+ [^ ]+ [^ ]+ [^ ]+/, "", args)
        printf "%s{\"ph\": \"X\", \"cat\": \"%s\", \"name\": \"%s\", \"pid\": %d, \"tid\": %d, ", (NR > 1 ? "," : ""), $1, $2, $3 == 1, $3
        printf "\"ts\": %d000000, \"dur\": %d, \"args\": {%s}}\n", $4 + 100, $5 * 1000000, args
    } END { print "]}" }' >"src/$1"
}

step() {
    echo "user_annotation ProfilerStep#$1 1 $2 $3"
}

launch() {
    echo "cuda_runtime cudaLaunchKernel 1 $2 0 \"correlation\": $1"
}

# kernel CORRELATION START LENGTH [NAME STREAM]
kernel() {
    echo "kernel ${4:-gemm} ${5:-7} $2 $3 \"correlation\": $1"
}

assert_overview() {
    tr '\n' ' ' <mnt/summary/overview.txt | grep -qF -- "$1" || fail "no '$1' in: $(cat mnt/summary/overview.txt)"
}

assert_one_screen() {
    assert_number "$(wc -l <mnt/summary/overview.txt)" -le 24
    assert_number "$(wc -L <mnt/summary/overview.txt)" -le 80
}
