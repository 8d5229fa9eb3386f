/* When each series ran in one file, no finer than the bins of the whole run can show. Intervals of one series that lie
 * in the same bin are merged, which changes no bin's total. A zeroed timeline is empty. */
#pragma once

#include "analysis/rank/tables.h"

struct interval {
    uint64_t start, length; /* on the trace's own clock */
    uint32_t series;        /* those of one series come in order, and do not overlap */
};

struct binned_timeline {
    ARRAY(struct interval) intervals;
    uint64_t start, length;       /* of all that it has ever held */
    ARRAY(uint32_t) last_indexes; /* by series, while it is compacted */
};

/* False when out of memory. */
static inline bool binned_timeline_add(struct binned_timeline *timeline, struct interval interval)
{
    if (timeline->intervals.count < timeline->intervals.capacity)
        timeline->intervals.count++;
    else if (array_push(&timeline->intervals) == nullptr)
        return false;
    timeline->intervals.items[timeline->intervals.count - 1] = interval;
    return true;
}

/* Merges intervals and, if more than `max_count` are left, moves all to the table. False when out of memory. */
bool binned_timeline_compact(struct binned_timeline *timeline, size_t max_count, struct table_writer *writer);
void binned_timeline_free(struct binned_timeline *timeline);
