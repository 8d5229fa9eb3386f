#include "analysis/rank/time_bins.h"

/* How far into its bin the start lies. */
static uint64_t get_start_offset(const struct time_bins *bins)
{
    return bins->start & ((UINT64_C(1) << bins->shift) - 1);
}

static __uint128_t find_bin(const struct time_bins *bins, uint64_t since_start)
{
    return ((__uint128_t)get_start_offset(bins) + since_start) >> bins->shift;
}

struct time_bins time_bins_cover(uint64_t start, uint64_t length)
{
    struct time_bins bins = {.start = start, .length = length};
    while (length > 0 && find_bin(&bins, length - 1) >= MAX_BINS)
        bins.shift++;
    bins.count = length > 0 ? (unsigned)find_bin(&bins, length - 1) + 1 : 0;
    return bins;
}

uint64_t time_bins_get_edge(const struct time_bins *bins, unsigned bin)
{
    return bin == 0 ? 0 : bin >= bins->count ? bins->length : ((uint64_t)bin << bins->shift) - get_start_offset(bins);
}

struct bin_range time_bins_spread(const struct time_bins *bins, uint64_t from, uint64_t length,
                                  uint64_t totals[MAX_BINS])
{
    /* An interval_row may start at its bin's edge, which may lie before bins->start. */
    uint64_t at = from - bins->start < bins->length ? from - bins->start : 0;
    unsigned first = (unsigned)find_bin(bins, at), bin = first;
    for (; length > 0 && bin < bins->count; bin++) {
        uint64_t end = time_bins_get_edge(bins, bin + 1),
                 share = bin + 1 < bins->count ? MIN(length, end - at) : length;
        totals[bin] += share;
        length -= share;
        at = end;
    }
    return (struct bin_range){first, bin};
}
