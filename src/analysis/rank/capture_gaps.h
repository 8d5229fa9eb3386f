/* Finds the time between a rank's profiling cycles. Files that overlap in time have none between them. */
#pragma once

#include "analysis/rank/profile_builder.h"

/* Zeroed, it is empty. */
struct capture_gaps {
    uint32_t cycle; /* of the latest event */
    ARRAY(struct time_range_row) all;
    struct id_map earlier_gap_counts; /* by cycle: of the gaps before its latest event */
};

/* Before the profile adds an event of another cycle than `gaps->cycle`. `previous_time` is that of the last event
 * before it, or INT64_MAX. False when out of memory. */
[[nodiscard]] bool capture_gaps_switch_cycle(struct capture_gaps *gaps, struct profile_builder *profile,
                                             const struct event *event, int64_t previous_time);
void capture_gaps_free(struct capture_gaps *gaps);
