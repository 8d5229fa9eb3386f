/* Equal bins of time. They are a power of two of nanoseconds wide, and aligned on the trace's own clock, so those of
 * any part of a run nest exactly in those of the whole. */
#pragma once

#include "base/basics.h"

constexpr unsigned MAX_BINS = 512;

struct time_bins {
    uint64_t start, length; /* of the time that it covers, on the trace's own clock */
    unsigned shift;         /* a bin is 2 to the power of this wide */
    unsigned count;         /* over half of MAX_BINS, unless a bin is one nanosecond */
};

/* The finest that covers that time. */
struct time_bins time_bins_cover(uint64_t start, uint64_t length);

/* From the start. The first bin and the last are cut to the time that is covered. `bin` may be the count. */
uint64_t time_bins_get_edge(const struct time_bins *bins, unsigned bin);

struct bin_range {
    unsigned first, end;
};

/* Adds an interval to the totals of the bins that it crosses, and gives those. */
struct bin_range time_bins_spread(const struct time_bins *bins, uint64_t from, uint64_t length,
                                  uint64_t totals[MAX_BINS]);
