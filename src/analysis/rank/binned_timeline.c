#include "analysis/rank/binned_timeline.h"

#include "analysis/rank/time_bins.h"

#include <stdlib.h>

/* Gives the shift of the bins that cover the timeline. */
static unsigned extend_span(struct binned_timeline *timeline)
{
    uint64_t base = timeline->length > 0 ? timeline->start : timeline->intervals.items[0].start;
    int64_t first = 0, last = (int64_t)timeline->length;
    ARRAY_EACH(interval, &timeline->intervals) {
        first = MIN(first, (int64_t)(interval->start - base));
        last = MAX(last, (int64_t)(interval->start + interval->length - base));
    }
    timeline->start = base + (uint64_t)first;
    timeline->length = (uint64_t)last - (uint64_t)first;
    return time_bins_cover(timeline->start, timeline->length).shift;
}

static bool ends_in_bin_of(const struct interval *interval, uint64_t timestamp, unsigned shift)
{
    return (timestamp ^ (interval->start + interval->length - 1)) >> shift == 0;
}

static bool merge_intervals(struct binned_timeline *timeline, unsigned shift)
{
    struct interval *intervals = timeline->intervals.items;
    uint32_t count = 0;
    ARRAY_EACH(interval, &timeline->intervals) {
        while (timeline->last_indexes.count <= interval->series)
            if (array_push(&timeline->last_indexes) == nullptr)
                return false;
        /* An index that is left from an earlier call points past `count`, or at another series. */
        uint32_t *last = &timeline->last_indexes.items[interval->series];
        if (*last < count && intervals[*last].series == interval->series &&
            ends_in_bin_of(interval, intervals[*last].start, shift))
            intervals[*last].length += interval->length;
        else
            intervals[ *last = count++] = *interval;
    }
    timeline->intervals.count = count;
    return true;
}

bool binned_timeline_compact(struct binned_timeline *timeline, size_t max_count, struct table_writer *writer)
{
    if (timeline->intervals.count == 0)
        return true;
    unsigned shift = extend_span(timeline);
    if (!merge_intervals(timeline, shift))
        return false;
    if (timeline->intervals.count <= max_count)
        return true;
    ARRAY_EACH(interval, &timeline->intervals) {
        struct interval_row row = {interval->series, (uint8_t)shift, interval->start >> shift,
                                   .length = interval->length};
        row.offset = ends_in_bin_of(interval, interval->start, shift) ? 0 : interval->start - (row.bin << shift);
        table_append(writer, &INTERVAL_SCHEMA, &row);
    }
    timeline->intervals.count = 0;
    return true;
}

void binned_timeline_free(struct binned_timeline *timeline)
{
    free(timeline->intervals.items);
    free(timeline->last_indexes.items);
}
