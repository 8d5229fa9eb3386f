#include "analysis/rank/time_bins.h"

#include "../support.h"

Test(time_bins, each_bin_gets_its_overlap_with_an_interval)
{
    for (uint64_t trial = 1; trial <= 500; trial++) {
        uint64_t seed = trial, totals[MAX_BINS] = {};
        uint64_t start = random_below(&seed, SECOND), length = 1 + random_below(&seed, UINT64_C(1) << (trial % 31));
        uint64_t from = random_below(&seed, length), to = from + 1 + random_below(&seed, length - from);
        struct time_bins bins = time_bins_cover(start, length);
        cr_assert_leq(bins.count, MAX_BINS);
        cr_assert_eq(time_bins_get_edge(&bins, 0), 0);
        cr_assert_eq(time_bins_get_edge(&bins, bins.count), length);
        time_bins_spread(&bins, start + from, to - from, totals);
        for (unsigned bin = 0; bin < bins.count; bin++) {
            uint64_t low = MAX(time_bins_get_edge(&bins, bin), from),
                     high = MIN(time_bins_get_edge(&bins, bin + 1), to);
            cr_assert_eq(totals[bin], high > low ? high - low : 0, "trial %" PRIu64 ", bin %u", trial, bin);
        }
    }
}
