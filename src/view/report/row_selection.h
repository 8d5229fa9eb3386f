/* Reduces a run table of any length to its largest rows, in bounded memory. */
#pragma once

#include "analysis/run/run_table.h"

constexpr size_t MAX_SELECTED_ROWS = 1000;
constexpr size_t MAX_DROPPED_COLUMNS = 2;

struct selection_rule {
    const struct run_table *table;
    const char *sort_column;
    /* While the table has more than `grouping_threshold` rows, these columns are dropped in turn, and the rows that
     * then agree in their other keys are summed. So each count and each duration of such a table must be additive. */
    const char *droppable_columns[MAX_DROPPED_COLUMNS];
    size_t grouping_threshold;
};

struct selected_row {
    uint64_t sort_value, index;
    alignas(uint64_t) uint8_t bytes[MAX_ROW_SIZE];
};

/* Zeroed, it is empty. */
struct row_selection {
    ARRAY(struct selected_row) rows; /* largest first */
    uint64_t source_row_count;
    uint64_t group_count; /* the rows after summing, selected or not */
    uint64_t total;       /* of the sort column, over all rows */
    size_t dropped_column_count;
};

/* The caller frees selection->rows.items, also after a failure. */
[[nodiscard]] int row_selection_compute(struct row_selection *selection, struct run_tables *tables,
                                        const struct selection_rule *rule, struct error *err);

/* Whether `column` is one of the first `dropped_count` droppable columns. */
bool is_column_dropped(const struct selection_rule *rule, size_t dropped_count, const struct column *column);
