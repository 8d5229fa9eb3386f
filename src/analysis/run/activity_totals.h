/* The run's time by activity and by function, for the overview. Helper files and helper threads enter no total. */
#pragma once

#include "analysis/run/function_totals.h"

struct activity_times {
    uint64_t thread_count;
    double time[ACTIVITY_COUNT];
};

struct activity_totals {
    uint64_t rank_count, helper_file_count, thread_count, stream_count;
    double time_between_calls;        /* in no function, or only in a step's own range */
    struct activity_times cpu;        /* of the threads that are no helpers */
    struct activity_times gpu;        /* of each rank's busiest stream */
    struct function_totals functions; /* without device streams, annotations and stand-ins such as <no activity> */
    struct function_totals kernels;
};

/* After analysis_run(). Fills zeroed totals; free them however this ends. */
[[nodiscard]] int activity_totals_compute(const struct analysis *analysis, struct activity_totals *totals,
                                          struct error *err);
void activity_totals_free(struct activity_totals *totals);
