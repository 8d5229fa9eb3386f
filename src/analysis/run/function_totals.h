/* Each function's exclusive time over the ranks, largest first. A rank is all of its threads together.
 * Helper files count only in `calls` and `total`. */
#pragma once

#include "analysis/run/rank_stats.h"
#include "analysis/run/run_table.h"

struct function_total {
    uint32_t name;
    uint64_t calls, total, min, mean, max;
    uint64_t max_label; /* of the first rank that has `max`; ABSENT if only helper files have the function */
    bool is_annotation;
};

extern const struct run_table FUNCTION_TABLE;

/* Zeroed, it is empty. */
struct function_totals {
    ARRAY(struct function_total) functions;
    struct id_map indexes; /* from a name */
    size_t rank_count;
};

typedef bool function_predicate(const struct rank_stats *stats, const struct function_row *function);

/* The same in memory, of only the rows that `includes` accepts, unless it is nullptr. Free them however this ends. */
[[nodiscard]] int function_totals_compute(const struct analysis *analysis, function_predicate *includes,
                                          struct function_totals *totals, struct error *err);
void function_totals_free(struct function_totals *totals);
