/* The call tree of all ranks, depth first, with siblings in the order of their names. A run with very many paths has
 * several trees, whose times add up. */
#pragma once

#include "analysis/run/run_table.h"

/* A deeper path keeps its outer frames and its last. */
constexpr uint32_t MAX_PATH_DEPTH = 1000;

struct call_path_row {
    uint32_t name;
    uint32_t depth; /* from 1 */
    uint64_t time;  /* exclusive */
};

extern const struct run_table CALL_PATH_TABLE;
