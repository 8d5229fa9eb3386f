#include "analysis/run/rank_stats.h"

#include <stdlib.h>

constexpr uint64_t HELPER_RATIO = 20;

static void derive_thread_stats(struct rank_stats *stats)
{
    const struct trace_filter *filter = stats->analysis->filter;
    uint64_t duration = stats->analysis->span.recorded_duration;
    uint32_t first_thread = UINT32_MAX;
    bool starts_rank = rank_is_numbered(trace_filter_get_file(filter, stats->file)) &&
                       !trace_filter_continues_rank(filter, stats->file);
    ARRAY_EACH(thread, &stats->threads)
        if (!thread->row.is_gpu && !thread->row.has_only_marks)
            first_thread = MIN(first_thread, thread->row.thread);
    struct unpacker names = unpacker_of(&stats->thread_names);
    ARRAY_EACH(thread, &stats->threads) {
        uint64_t busy = thread_get_busy_time(thread);
        thread->row.name = unpack_string(&names);
        thread->row.time[ACTIVITY_IDLE] = duration - MIN(duration, busy);
        thread->is_helper =
            thread->row.is_gpu || thread->row.has_only_marks
                ? busy == 0
                : busy < duration / HELPER_RATIO && !(starts_rank && thread->row.thread == first_thread);
    }
}

static int load_threads(struct rank_stats *stats, struct error *err)
{
    struct table_reader reader = analysis_read_table(stats->analysis, stats->file, PART_STATS, &THREAD_SCHEMA);
    TABLE_EACH(struct thread_row, row, &reader) {
        struct thread_stats *thread = array_push(&stats->threads);
        const char *name = row->name != nullptr ? row->name : "";
        buffer_append(&stats->thread_names, name, strlen(name) + 1);
        if (thread == nullptr || stats->thread_names.failed)
            return table_reader_close(&reader, error_no_memory(err), err);
        *thread = (struct thread_stats){*row, stats->file, .index = (uint32_t)stats->threads.count - 1};
    }
    derive_thread_stats(stats);
    return table_reader_close(&reader, 0, err);
}

static int load_functions(struct rank_stats *stats, struct error *err)
{
    struct table_reader reader = analysis_read_table(stats->analysis, stats->file, PART_STATS, &FUNCTION_SCHEMA);
    int rc = table_load_rows(&reader, &stats->functions, err);
    ARRAY_EACH(row, &stats->functions)
        if (row->thread_index >= stats->threads.count)
            return error_set(err, EIO, "a saved table has the thread index %" PRIu32 ", of %zu threads",
                             row->thread_index, stats->threads.count);
    return rc;
}

int rank_stats_load(struct rank_stats *stats, size_t file, struct error *err)
{
    stats->file = file;
    stats->threads.count = stats->functions.count = stats->thread_names.length = 0;
    int rc = load_threads(stats, err);
    return rc == 0 && stats->loads_functions ? load_functions(stats, err) : rc;
}

void rank_stats_free(struct rank_stats *stats)
{
    free(stats->threads.items);
    free(stats->functions.items);
    buffer_free(&stats->thread_names);
}

struct table_reader rank_stats_read_intervals(const struct rank_stats *stats)
{
    return analysis_read_table(stats->analysis, stats->file, PART_DETAIL, &INTERVAL_SCHEMA);
}

int rank_stats_bin_thread(const struct rank_stats *stats, uint32_t thread_index,
                          uint64_t totals[ACTIVITY_COUNT][MAX_BINS], struct error *err)
{
    struct table_reader reader = rank_stats_read_intervals(stats);
    memset(totals, 0, ACTIVITY_COUNT * sizeof *totals);
    TABLE_EACH(struct interval_row, interval, &reader) {
        const struct function_row *function = rank_stats_get_function(stats, interval);
        if (function != nullptr && function->thread_index == thread_index)
            add_interval_to_bins(stats->analysis, interval, totals[get_series_activity(interval->series)]);
    }
    return table_reader_close(&reader, 0, err);
}
