#include "analysis/run/activity_totals.h"

static void add_activities(struct activity_times *times, const struct thread_stats *thread)
{
    times->thread_count++;
    for (int activity = 0; activity < ACTIVITY_COUNT; activity++)
        times->time[activity] += (double)thread->row.time[activity];
}

static void add_file(struct activity_totals *totals, const struct rank_stats *file, struct thread_stats *busiest_stream)
{
    ARRAY_EACH(function, &file->functions) {
        const struct thread_stats *thread = &file->threads.items[function->thread_index];
        if ((function->name == 0 || function->is_annotation) && !thread->is_helper && !thread->row.is_gpu)
            totals->time_between_calls += (double)function->exclusive;
    }
    ARRAY_EACH(thread, &file->threads) {
        if (thread->row.has_only_marks)
            continue;
        ++*(thread->row.is_gpu ? &totals->stream_count : &totals->thread_count);
        if (!thread->row.is_gpu && !thread->is_helper)
            add_activities(&totals->cpu, thread);
        if (thread->row.is_gpu && thread_get_busy_time(thread) > thread_get_busy_time(busiest_stream))
            *busiest_stream = *thread;
    }
}

static bool is_program_function(const struct rank_stats *file, const struct function_row *function)
{
    const struct thread_stats *thread = &file->threads.items[function->thread_index];
    const struct symbol *symbol = symbols_get(file->analysis->storage.symbols, function->name);
    return symbol != nullptr && function->exclusive > 0 && !function->is_annotation && !thread->is_helper &&
           !(thread->row.is_gpu && thread->row.is_track) && !analysis_is_helper_file(file->analysis, file->file) &&
           !(symbol->name[0] == '<' && classify_activity(symbol, ACTIVITY_COMPUTE) == ACTIVITY_IDLE);
}

static bool is_kernel([[maybe_unused]] const struct rank_stats *file, const struct function_row *function)
{
    return function->is_device_work && function->exclusive > 0;
}

int activity_totals_compute(const struct analysis *analysis, struct activity_totals *totals, struct error *err)
{
    struct rank_stats file = {analysis, .loads_functions = true};
    struct thread_stats busiest_stream = {0};
    int rc = 0;
    RANK_STATS_EACH(&file, rc, err) {
        if (analysis_is_helper_file(analysis, file.file)) {
            totals->helper_file_count++;
            continue;
        }
        add_file(totals, &file, &busiest_stream);
        if (!is_last_file_of_rank(analysis, file.file))
            continue;
        if (thread_get_busy_time(&busiest_stream) > 0)
            add_activities(&totals->gpu, &busiest_stream);
        busiest_stream = (struct thread_stats){0};
    }
    rank_stats_free(&file);
    if (rc == 0)
        rc = function_totals_compute(analysis, is_program_function, &totals->functions, err);
    totals->rank_count = totals->functions.rank_count;
    return rc == 0 && totals->gpu.thread_count > 0 ? function_totals_compute(analysis, is_kernel, &totals->kernels, err)
                                                   : rc;
}

void activity_totals_free(struct activity_totals *totals)
{
    function_totals_free(&totals->functions);
    function_totals_free(&totals->kernels);
}
