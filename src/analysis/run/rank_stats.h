/* One file's threads and functions in memory, with what the run's duration adds to them. */
#pragma once

#include "analysis/analysis.h"

struct thread_stats {
    struct thread_row row; /* its times add up to the run's duration */
    size_t file;
    uint32_t index; /* among the file's threads */
    /* A GPU stream that does nothing, or a thread that is idle for over 95% of the run and is not its rank's first.
     * Programs and their libraries start many of these, and they say nothing of who is slow. */
    bool is_helper;
};

static inline uint64_t thread_get_busy_time(const struct thread_stats *thread)
{
    return thread->row.time[ACTIVITY_COMPUTE] + thread->row.time[ACTIVITY_COMMUNICATION] +
           thread->row.time[ACTIVITY_IO];
}

/* Zeroed but for the first two, it is empty. */
struct rank_stats {
    const struct analysis *analysis; /* which has run */
    bool loads_functions;
    size_t file;
    ARRAY(struct thread_stats) threads;
    ARRAY(struct function_row) functions;
    struct buffer thread_names;
};

/* Replaces the content with that of one file. */
[[nodiscard]] int rank_stats_load(struct rank_stats *stats, size_t file, struct error *err);
void rank_stats_free(struct rank_stats *stats);

/* Loads each selected file in turn, while `rc` is 0. */
#define RANK_STATS_EACH(stats, rc, err)                                                                                \
    for (size_t next_file = 0; (rc) == 0 && next_file < trace_filter_count_files((stats)->analysis->filter) &&         \
                               ((rc) = rank_stats_load(stats, next_file, err)) == 0;                                   \
         next_file++)

/* Whether this is the last selected file of its rank. */
static inline bool is_last_file_of_rank(const struct analysis *analysis, size_t file)
{
    return !trace_filter_continues_rank(analysis->filter, file + 1);
}

/* Whether anything was spent in a named function, within the window. */
static inline bool function_is_used(const struct function_row *function)
{
    return function->name != 0 &&
           (function->calls | function->samples | function->inclusive | function->exclusive) != 0;
}

/* The rest needs the functions, and PART_DETAIL. */
struct table_reader rank_stats_read_intervals(const struct rank_stats *stats);

/* nullptr if the row is invalid. */
static inline const struct function_row *rank_stats_get_function(const struct rank_stats *stats,
                                                                 const struct interval_row *interval)
{
    uint32_t index = get_series_function(interval->series);
    return index < stats->functions.count ? &stats->functions.items[index] : nullptr;
}

static inline uint64_t interval_get_start(const struct interval_row *interval)
{
    return (interval->bin << (interval->shift & 63)) + interval->offset;
}

/* The time from that start within which the interval lies. Its position within a bin is not known. */
static inline uint64_t interval_get_extent(const struct interval_row *interval)
{
    return interval->offset == 0 ? MAX(interval->length, UINT64_C(1) << (interval->shift & 63)) : interval->length;
}

static inline struct bin_range add_interval_to_bins(const struct analysis *analysis,
                                                    const struct interval_row *interval, uint64_t totals[MAX_BINS])
{
    return time_bins_spread(&analysis->span.bins, interval_get_start(interval), interval->length, totals);
}

/* Replaces `totals` with a thread's time in the run's bins. Some idle time is in none. */
[[nodiscard]] int rank_stats_bin_thread(const struct rank_stats *stats, uint32_t thread_index,
                                        uint64_t totals[ACTIVITY_COUNT][MAX_BINS], struct error *err);
