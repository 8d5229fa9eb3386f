#!/usr/bin/env bats
# summary/operators.tsv.

load helpers/common
load helpers/kineto

# operator NAME START LENGTH [DIMS [TYPES]]
operator() {
    echo "cpu_op $1 1 $2 $3 ${4:+\"Input Dims\": $4}${5:+, \"Input type\": $5}"
}

@test "work belongs to the innermost operator around its launch, on the launching thread" {
    write_trace rank0.json "$(step 1 0 30)" "$(operator aten::linear 1 8)" "$(operator aten::addmm 2 3)" \
        "$(operator aten::view 10 1)" 'cpu_op other_thread 2 0 30' 'user_annotation forward 1 12 2' \
        "$(launch 1 3)" "$(launch 2 4)" "$(launch 3 6)" "$(launch 4 13)" \
        'cuda_runtime cudaGraphLaunch 1 15 1 "correlation": 5' \
        "$(kernel 1 40 5)" "$(kernel 2 42 5 gemm 8)" "$(kernel 3 50 4)" "$(kernel 4 55 1)" "$(kernel 5 60 1)" \
        "$(kernel 5 61 2)" "$(kernel 99 70 1)" 'gpu_memset Memset 7 72 1' 'gpu_user_annotation forward 7 55 1'
    mount_trace src
    assert_columns 'name input_dims input_types calls gpu_s share tflop_s' mnt/summary/operators.tsv
    rows_of summary/operators.tsv | sed -n 1,2p | assert_lines 'aten::addmm|||1|10|0.500000000|' 'aten::linear|||1|4|0.200000000|'
    assert_row_set summary/operators.tsv 1,4,5 'aten::addmm|1|10' 'aten::linear|1|4' '<graph launch>|1|3' '<unattributed>|3|3'
    assert_overview '50.0%    10.0 s          1  aten::addmm'
    assert_one_screen
    remount_trace --from 41 --to 52 src
    assert_rows summary/operators.tsv 1,4,5 'aten::addmm|1|9' 'aten::linear|1|2'
}

@test "rows add up over ranks by name, dims and types, however the trace spells them" {
    local long
    long=$(seq -s ', ' 100)
    write_trace rank0.json "$(operator aten::add 0 2 '[[2, 3], []]' '["float", "long int"]')" "$(launch 1 1)" "$(kernel 1 2 4)" \
        "$(operator aten::add 3 2 '[[2, 3], []]' '["double", "long int"]')" "$(launch 2 4)" "$(kernel 2 7 2)" \
        "$(operator aten::cat 6 2 "[[$long]]" '["a\tb"]')" "$(launch 3 7)" "$(kernel 3 10 1)"
    write_trace rank1.json "$(operator aten::add 0 2 '[ [2,3],[ ] ]' '["float","long int"]')" "$(launch 1 1)" "$(kernel 1 2 3)" \
        "$(operator aten::add 3 2 '"no array"' 7)" "$(launch 2 4)" "$(kernel 2 7 5)"
    local expected=('aten::add|[[2, 3], []]|["float", "long int"]|2|7' 'aten::add|||1|5'
        'aten::add|[[2, 3], []]|["double", "long int"]|1|2' "aten::cat|[[$long]]|"'["a\\tb"]|1|1')
    mount_trace src
    assert_rows summary/operators.tsv 1-5 "${expected[@]}"
    # The ranks' own tables come from the index.
    remount_trace --ranks 0-1 src
    assert_rows summary/operators.tsv 1-5 "${expected[@]}"
    assert_status decoded_bytes -eq 0
}

@test "tflop_s is given for matrix products whose shapes fit together" {
    local shapes=('aten::mm [[10000, 20000], [20000, 30000]]' 'aten::addmm [[30000], [10000, 20000], [20000, 30000], [], []]'
        'aten::bmm [[5, 10000, 20000], [5, 20000, 30000]]' 'aten::linear [[3, 10000, 20000], [30000, 20000], []]'
        'aten::mv [[10000000, 500000], [500000]]' 'aten::mm [[10000, 20000], [30000, 20000]]' 'aten::mm [[], []]'
        'aten::mul [[10000, 10000], [10000, 10000]]')
    local events=() index
    for index in "${!shapes[@]}"; do
        events+=("$(operator "${shapes[index]%% *}" $((3 * index)) 2 "${shapes[index]#* }")"
            "$(launch "$index" $((3 * index + 1)))" "$(kernel "$index" $((30 + 10 * index)) $((8 - index)))")
    done
    write_trace rank0.json "${events[@]}"
    mount_trace src
    assert_rows summary/operators.tsv 5,7 '8|1.500' '7|1.714' '6|10.000' '5|7.200' '4|2.500' '3|' '2|' '1|'
    remount_trace --from 30 --to 32 src
    assert_rows summary/operators.tsv 5,7 '2|1.500'
}

@test "the tables are the same when one file is parsed on several threads" {
    mkkineto --layers 32 src 1 6
    local table
    for table in operators gpu_idle; do
        tracemount --no-cache --threads 1 --cat src "summary/$table.tsv" >expected
        assert_number "$(wc -l <expected)" -gt 2
        tracemount --no-cache --threads 16 --cat src "summary/$table.tsv" | cmp - expected
    done
}
