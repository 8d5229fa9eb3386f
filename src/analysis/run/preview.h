/* Exclusive time by function and bin, over all ranks. Functions are in the order of FUNCTION_TABLE. */
#pragma once

#include "analysis/run/run_table.h"

struct preview_row {
    uint32_t name;
    uint32_t function_index, bin;
    uint64_t start, end, time;
    bool is_annotation;
};

extern const struct run_table PREVIEW_TABLE;
