/* What a profiler records of the model: times on each rank's clock, without the operations lost at the edges. */
#pragma once

#include "model.h"

struct interval {
    int64_t start;
    int64_t end;
};

/* In true time. A third of the ranks lose up to 0.7 of an iteration's work at an edge. */
static inline struct interval get_capture_window(uint32_t rank)
{
    uint64_t random = hash_pair(scenario.seed, MAX_RANKS + rank);
    struct interval window = {0, INT64_MAX};
    int64_t percent = scenario.work_time / 100;
    if (scenario.lost_edges != NO_EDGE && random_below(&random, 3) == 0)
        window.end = get_time(model.ranks[rank].work_end) - percent * (int64_t)random_below(&random, 70);
    if (scenario.lost_edges == BOTH_EDGES && random_below(&random, 3) == 0)
        window.start = get_time(model.ranks[rank].work_start) + percent * (int64_t)random_below(&random, 70);
    if (!is_gpu_run() && window.start > 0) {
        /* The first iteration's communication follows its computation, and is to be lost too. */
        const struct slice *slice = model.ranks[rank].slices.items;
        while (slice->iteration == 0)
            slice++;
        window.start = get_time(slice->start);
    }
    return window;
}

/* Sets `recorded` to the slice's times on its rank's clock, or returns false if the slice is lost. Kineto loses only
 * device work. An MPI trace loses calls, and its `main` is clipped. */
static inline bool try_record_slice(uint32_t rank, struct interval window, const struct slice *slice,
                                    struct interval *recorded)
{
    struct interval times = {get_time(slice->start), get_time(slice->end)};
    if (!is_gpu_run() && slice->depth == 0)
        times = (struct interval){max_time(times.start, window.start), min_time(times.end, window.end)};
    int64_t offset = scenario.ranks[rank].clock_offset;
    *recorded = (struct interval){times.start + offset, times.end + offset};
    return (is_gpu_run() && slice->track == HOST) || (times.start >= window.start && times.end <= window.end);
}

/* From the first recorded time to the last. */
static inline struct interval get_recorded_span(void)
{
    struct interval span = {INT64_MAX, INT64_MIN};
    for (uint32_t rank = 0; rank < scenario.rank_count; rank++) {
        struct interval window = get_capture_window(rank);
        struct interval times;
        for (uint32_t i = 0; i < model.ranks[rank].slices.count; i++)
            if (try_record_slice(rank, window, &model.ranks[rank].slices.items[i], &times))
                span = (struct interval){min_time(span.start, times.start), max_time(span.end, times.end)};
    }
    return span;
}

/* A profiler's clock has run for a while, so no offset makes a timestamp negative. */
static inline uint64_t get_timestamp(int64_t recorded_time)
{
    return (uint64_t)(recorded_time + 5000000 * MILLISECOND);
}
