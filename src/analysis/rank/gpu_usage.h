/* The time that work of each kind covers. Instants are sort keys. */
#pragma once

#include "analysis/rank/trace_filter.h"
#include "event/event.h"
#include "table/external_sorter.h"

/* The length of the union of intervals that come in the order of their starts. */
struct interval_union {
    uint64_t length, end;
};

struct gpu_usage {
    uint64_t work_count, start;
    struct interval_union compute, communication, kernels, all;
};

static inline uint64_t get_end(uint64_t start, uint64_t duration)
{
    return start + MIN(duration, UINT64_MAX - start);
}

static inline void extend_union(struct interval_union *covered, uint64_t start, uint64_t end)
{
    covered->length += end > covered->end ? end - MAX(start, covered->end) : 0;
    covered->end = MAX(covered->end, end);
}

static inline void add_work(struct gpu_usage *usage, uint64_t work, uint64_t start, uint64_t end)
{
    if (usage->work_count++ == 0)
        usage->start = start;
    extend_union(&usage->all, start, end);
    if (work == WORK_MEMORY)
        return;
    extend_union(&usage->kernels, start, end);
    extend_union(work == WORK_COMPUTE ? &usage->compute : &usage->communication, start, end);
}

static inline uint64_t get_idle_time(const struct gpu_usage *usage)
{
    return usage->all.end - usage->start - usage->all.length;
}

static inline uint64_t get_exposed_communication(const struct gpu_usage *usage)
{
    return usage->kernels.length - usage->compute.length;
}

static inline bool clip_to_window(const struct trace_filter *filter, uint64_t *start, uint64_t *end)
{
    *start = MAX(*start, sort_key_from_signed(filter->from));
    *end = MIN(*end, sort_key_from_signed(filter->to));
    return *start <= *end;
}
