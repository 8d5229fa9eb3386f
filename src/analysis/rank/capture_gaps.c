#include "analysis/rank/capture_gaps.h"

#include <stdlib.h>

/* The event is on its stack already. */
static bool has_open_call(const struct event_iterator *iterator, const struct event *event)
{
    ARRAY_EACH(stack, &iterator->stacks.all)
        if (stack->calls.count > (stack == event->call_stack && event->kind == TRACEMOUNT_ENTER))
            return true;
    return false;
}

bool capture_gaps_switch_cycle(struct capture_gaps *gaps, struct profile_builder *profile, const struct event *event,
                               int64_t previous_time)
{
    if (previous_time != INT64_MAX && !id_map_put(&gaps->earlier_gap_counts, gaps->cycle, (uint32_t)gaps->all.count))
        return false;
    gaps->cycle = event->cycle;
    uint32_t earlier_count = id_map_get(&gaps->earlier_gap_counts, event->cycle);
    /* A file that resumes was recording all along. */
    if (earlier_count != ID_MISSING)
        gaps->all.count = MIN(gaps->all.count, earlier_count);
    if (earlier_count != ID_MISSING || event->time <= previous_time || has_open_call(profile->iterator, event))
        return true;
    struct time_range_row *gap = array_push(&gaps->all);
    if (gap == nullptr)
        return false;
    uint64_t origin = profile->iterator->origin;
    *gap = (struct time_range_row){origin + (uint64_t)previous_time, origin + (uint64_t)event->time};
    return profile_builder_skip_gap(profile, previous_time, event);
}

void capture_gaps_free(struct capture_gaps *gaps)
{
    free(gaps->all.items);
    id_map_free(&gaps->earlier_gap_counts);
}
