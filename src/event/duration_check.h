/* Finds the durations of a rank's rows that cannot be true. One thread at a time. */
#pragma once

#include "event/event_row.h"

struct duration_cut {
    uint64_t row_index;
    int64_t start, duration; /* the second replaces the row's own */
};

/* The work of one track that ends last so far. */
struct open_kernel {
    uint64_t row_index;
    int64_t start, end, correlation;
    int64_t first_covered_start;
    uint32_t covered_count;
    bool is_set;
};

/* Starts zeroed, but for an `end_time` of INT64_MIN. */
struct duration_check {
    int64_t end_time;                /* of the rank, after the cuts; final once finished */
    ARRAY(struct duration_cut) cuts; /* by row_index, once finished */
    ARRAY(struct duration_cut) suspects;
    ARRAY(struct open_kernel) kernels;
    struct id_map kernel_indexes; /* by track */
};

constexpr int64_t MAX_PLAUSIBLE_DURATION = INT64_C(365) * 24 * 3600 * (int64_t)SECOND;

[[nodiscard]] bool duration_check_add_long_or_device_row(struct duration_check *check, const struct event_row *row,
                                                         uint64_t row_index);

static inline void duration_check_extend(struct duration_check *check, int64_t start, int64_t duration)
{
    int64_t end;
    if (duration == ENDLESS || ckd_add(&end, start, duration))
        end = start;
    check->end_time = MAX(check->end_time, end);
}

/* Rows come in the order of time. False when out of memory, as is the next. */
[[nodiscard]] static inline bool duration_check_add(struct duration_check *check, const struct event_row *row,
                                                    uint64_t row_index)
{
    if (row_is_communication(row))
        return true;
    if (row->duration != ENDLESS &&
        (row->duration > MAX_PLAUSIBLE_DURATION || (row->kind == ROW_SLICE && row->work != WORK_NONE)))
        return duration_check_add_long_or_device_row(check, row, row_index);
    duration_check_extend(check, row->time, row->duration);
    return true;
}

[[nodiscard]] bool duration_check_finish(struct duration_check *check);
void duration_check_free(struct duration_check *check);

/* `cuts` is a copy of those of a finished check, at any alignment. */
void apply_duration_cut(const uint8_t *cuts, size_t cut_count, uint64_t row_index, struct event_row *row);
