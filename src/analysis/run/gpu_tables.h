/* Where the GPUs' time goes: device work by operator, and idle time by cause. */
#pragma once

#include "analysis/run/run_table.h"

/* Rows are operator_rows, one for each name, dims and types, over all ranks; the largest time first. */
extern const struct run_table OPERATORS_TABLE;

/* Rows are gpu_idle_rows, one for each rank, step, cause and name; within a step, the largest time first. */
extern const struct run_table GPU_IDLE_TABLE;

const char *get_idle_cause_name(enum idle_cause cause);

/* The idle time of all ranks. */
struct idle_totals {
    uint64_t time;
    struct idle_cause_total {
        enum idle_cause cause;
        uint64_t time, gap_count;
        uint32_t name; /* that has most of its time, or 0 */
        uint64_t name_time;
    } causes[IDLE_CAUSE_COUNT]; /* the largest first */
};

/* After analysis_run(). It reads no run table. */
[[nodiscard]] int idle_totals_compute(const struct analysis *analysis, struct idle_totals *totals, struct error *err);

/* The device work of all ranks, by the operator's name alone. */
struct operator_totals {
    ARRAY(struct operator_row) operators; /* the largest first, with no inputs; free its items */
    uint64_t time;
};

/* Likewise. Fills zeroed totals. */
[[nodiscard]] int operator_totals_compute(const struct analysis *analysis, struct operator_totals *totals,
                                          struct error *err);
