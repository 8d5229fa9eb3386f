# Small PyTorch-like runs for --compare. Times are in whole seconds.

# write_run DIRECTORY [VARIABLE=VALUE]...: each step loads for `load` seconds (`slow_load` on the last rank), computes for
# `work`, and then all-reduces until a second after the last rank arrives. `jitter` lengthens each odd step and
# `last_extra` the last; `setup` precedes the first.
write_run() {
    mkdir "$1"
    local variable assignments=()
    for variable in "${@:2}"; do assignments+=(-v "$variable"); done
    awk -v directory="$1" -v ranks=2 -v steps=4 -v load=1 -v work=8 -v first_step=1 -v address=0x7f00 \
        "${assignments[@]}" '
        function slice(name, category, start, duration) {
            printf ",\n{\"ph\":\"X\",\"name\":\"%s\",\"cat\":\"%s\",\"pid\":7,\"tid\":7,\"ts\":%de6,\"dur\":%de6}",
                name, category, start, duration >file
        }
        BEGIN {
            for (rank = 0; rank < ranks; rank++) {
                file = directory "/rank" rank ".json"
                printf "{\"distributedInfo\":{\"rank\":%d,\"world_size\":%d},\"traceEvents\":[{}", rank, ranks >file
                now = 1
                if (setup) slice("setup", "cpu_op", now, setup)
                now += setup
                for (step = 0; step < steps; step++) {
                    own_load = rank == ranks - 1 && slow_load ? slow_load : load
                    own_work = work + step % 2 * jitter + (step == steps - 1) * last_extra
                    elapsed = (slow_load > load ? slow_load : load) + own_work + 1
                    slice(no_steps ? "iteration" : "ProfilerStep#" first_step + step, "user_annotation", now, elapsed)
                    slice("load at " address, "python_function", now, own_load)
                    slice(work_name ? work_name : "solve", "cpu_op", now + own_load, own_work)
                    slice("MPI_Allreduce", "MPI", now + own_load + own_work, elapsed - own_load - own_work)
                    now += elapsed
                }
                print "]}" >file
                close(file)
            }
        }'
    sed -i '1 { N; s/{},\n// }' "$1"/*.json
}

# write_kernel START CORRELATION NAME SECONDS
write_kernel() {
    printf '{"ph":"X","name":"%s","cat":"kernel","pid":0,"tid":1,"ts":%de6,"dur":%de6,"args":{"correlation":%d}}' \
        "$3" "$1" "$4" "$2"
}

# write_launch OPERATOR START CORRELATION KERNEL SECONDS: an operator of two seconds, and its kernel right after it.
write_launch() {
    slice "$1" "$2" 2 '"cat":"cpu_op"'
    printf ,
    slice cudaLaunchKernel $(($2 + 1)) 1 "\"cat\":\"cuda_runtime\",\"args\":{\"correlation\":$3}"
    printf ,
    write_kernel $(($2 + 2)) "${@:3}"
}

# write_gpu_run FILE KERNEL_SECONDS LOAD_SECONDS [KERNEL_NAME [STEP_COUNT [SETUP_SECONDS]]]: four steps that load, launch
# a kernel from aten::mm, and wait for it. Before them, aten::fill_ runs a kernel for SETUP_SECONDS. It needs helpers/json.
write_gpu_run() {
    local step start events=() elapsed=$(($2 + $3 + 2))
    [[ -z ${6:-} ]] || events+=("$(write_launch aten::fill_ 1 99 fill "$6")")
    for step in $(seq "${5:-4}"); do
        start=$((100 + step * elapsed))
        events+=("$(
            slice "ProfilerStep#$step" "$start" "$elapsed" '"cat":"user_annotation"'
            printf ,
            slice 'enumerate(DataLoader)#next' "$start" "$3" '"cat":"user_annotation"'
            printf ,
            write_launch aten::mm $((start + $3)) "$step" "${4:-gemm}" "$2"
        )")
    done
    in_object "${events[@]}" >"$1"
}

# compare_as_tsv ARGUMENT...: into the file rows.
compare_as_tsv() {
    tracemount --compare --tsv "$@" >rows
}

# get_fields KIND NAME COLUMN...: of that row of the file rows, with spaces between them.
get_fields() {
    awk -F '\t' -v kind="$1" -v name="$2" -v columns="${*:3}" '
        NR == 1 { for (i = 1; i <= NF; i++) index_of[$i] = i; count = split(columns, names, " ") }
        $1 == kind && $2 == name {
            for (i = 1; i <= count; i++) printf "%s%s", $index_of[names[i]], i < count ? " " : "\n"
        }' rows
}

# assert_screen REGEX ARGUMENT...: the comparison fits a screen, and matches with its white space collapsed.
assert_screen() {
    tracemount --compare "${@:2}" >screen
    assert_number "$(wc -l <screen)" -le 40
    assert_number "$(LC_ALL=C.UTF-8 wc -L <screen)" -le 80
    assert_matches "$(tr -s ' \n' ' ' <screen)" "$1"
}
