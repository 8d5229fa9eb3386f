#include "view/summary/row_layers.h"

#include "analysis/run/waits.h"

#include <stdlib.h>

int row_layers_init(struct row_layers *layers, struct run_tables *tables, const struct thread_sample *sample,
                    struct error *err)
{
    layers->file = (struct rank_stats){tables->analysis, .loads_functions = true};
    uint32_t count = 0;
    for (size_t section = 0; section < COUNT_OF(sample->sections); section++) {
        for (size_t i = 0; i < sample->sections[section].count; i++) {
            const struct worker *worker = sample->sections[section].sample[i].worker;
            if (worker != nullptr && id_map_get(&layers->wait_indexes, worker->label) == ID_MISSING &&
                !id_map_put(&layers->wait_indexes, worker->label, count++))
                return error_no_memory(err);
        }
    }
    if ((layers->waits = calloc(count + 1, sizeof *layers->waits)) == nullptr)
        return error_no_memory(err);
    struct table_reader reader = run_table_read(tables, &WAIT_BIN_TABLE);
    TABLE_EACH(struct wait_bin_row, row, &reader) {
        uint32_t index = id_map_get(&layers->wait_indexes, row->label);
        if (index != ID_MISSING && row->bin < MAX_BINS)
            layers->waits[index][row->bin] += row->time;
    }
    return table_reader_close(&reader, 0, err);
}

void row_layers_free(struct row_layers *layers)
{
    rank_stats_free(&layers->file);
    id_map_free(&layers->wait_indexes);
    free(layers->waits);
}

static int add_intervals(struct row_layers *layers, const struct thread_stats *thread, struct error *err)
{
    const struct rank_stats *file = &layers->file;
    struct table_reader reader = rank_stats_read_intervals(file);
    TABLE_EACH(struct interval_row, interval, &reader) {
        const struct function_row *function = rank_stats_get_function(file, interval);
        if (function == nullptr)
            continue;
        const struct thread_row *owner = &file->threads.items[function->thread_index].row;
        if (thread->row.is_gpu ? owner->is_gpu && owner->worker == thread->row.worker
                               : function->thread_index == thread->index)
            add_interval_to_bins(file->analysis, interval, layers->activities[get_series_activity(interval->series)]);
    }
    return table_reader_close(&reader, 0, err);
}

/* Removes up to `amount` from *time, and gives what it removed. */
static uint64_t take_time(uint64_t *time, uint64_t amount)
{
    amount = MIN(amount, *time);
    *time -= amount;
    return amount;
}

static uint64_t get_wait(const struct row_layers *layers, const struct sampled_thread *thread, unsigned bin)
{
    const struct worker *worker = thread->worker;
    return worker != nullptr && (thread->is_main || (worker->is_queued && !worker->has_device))
               ? layers->waits[id_map_get(&layers->wait_indexes, worker->label)][bin]
               : 0;
}

/* Streams overlap, and compute then hides the rest. */
static void split_bin(struct row_layers *layers, const struct sampled_thread *thread, unsigned bin)
{
    const struct time_bins *bins = &layers->file.analysis->span.bins;
    uint64_t time[LAYER_COUNT] = {[LAYER_IDLE] = time_bins_get_edge(bins, bin + 1) - time_bins_get_edge(bins, bin)};
    time[LAYER_COMPUTE] = take_time(&time[LAYER_IDLE], layers->activities[ACTIVITY_COMPUTE][bin]);
    time[LAYER_COMMUNICATION] = take_time(&time[LAYER_IDLE], layers->activities[ACTIVITY_COMMUNICATION][bin]);
    time[LAYER_IO] = take_time(&time[LAYER_IDLE], layers->activities[ACTIVITY_IO][bin]);
    uint64_t wait = get_wait(layers, thread, bin);
    time[LAYER_WAITING] = take_time(&time[LAYER_COMMUNICATION], wait);
    /* A main thread that is blocked on its worker threads is in no communication call. */
    if (thread->is_main && thread->worker->is_queued) {
        time[LAYER_WAITING] += take_time(&time[LAYER_IDLE], wait - time[LAYER_WAITING]);
        time[LAYER_WAITING] += take_time(&time[LAYER_COMPUTE], wait - time[LAYER_WAITING]);
    }
    for (int layer = 0; layer < LAYER_COUNT; layer++) {
        layers->bins[layer][bin] = time[layer];
        layers->totals[layer] += time[layer];
    }
}

/* A GPU ends a step later than its host does. Counts the ends beyond MAX_STEP_ENDS too, up to one. */
static int add_step_ends(struct row_layers *layers, const struct sampled_thread *thread, struct error *err)
{
    const struct time_bins *bins = &layers->file.analysis->span.bins;
    struct table_reader reader =
        analysis_read_table(layers->file.analysis, layers->file.file, PART_STATS, &STEP_SCHEMA);
    for (const struct step_row *step;
         layers->step_end_count <= MAX_STEP_ENDS && (step = table_read(&reader)) != nullptr;) {
        uint64_t end = (thread->stats.row.is_gpu ? step->end : step->start + step->duration) - bins->start;
        if (step->number != ABSENT && end <= bins->length && layers->step_end_count++ < MAX_STEP_ENDS)
            layers->step_ends[layers->step_end_count - 1] = end;
    }
    return table_reader_close(&reader, 0, err);
}

int row_layers_load(struct row_layers *layers, const struct sampled_thread *thread, struct error *err)
{
    memset(layers->activities, 0, sizeof layers->activities);
    memset(layers->totals, 0, sizeof layers->totals);
    layers->step_end_count = 0;
    for (size_t file = thread->stats.file; file <= thread->last_file; file++) {
        bool is_loaded = layers->file.threads.count > 0 && layers->file.file == file;
        int rc = is_loaded ? 0 : rank_stats_load(&layers->file, file, err);
        if (rc != 0 || (rc = add_intervals(layers, &thread->stats, err)) != 0 ||
            (rc = add_step_ends(layers, thread, err)) != 0)
            return rc;
    }
    if (layers->step_end_count > MAX_STEP_ENDS)
        layers->step_end_count = 0;
    for (unsigned bin = 0; bin < layers->file.analysis->span.bins.count; bin++)
        split_bin(layers, thread, bin);
    return 0;
}

void append_row_label(struct buffer *out, const struct trace_filter *filter, const struct thread_sample *sample,
                      const struct sampled_thread *thread)
{
    const struct rank *rank = trace_filter_get_file(filter, thread->stats.file);
    buffer_append_string(out, rank_is_numbered(rank) || thread->stats.row.worker != 0 ? "rank " : "");
    append_rank_label(out, filter, make_rank_label(thread->stats.file, thread->stats.row.worker));
    if (thread->stats.row.is_gpu)
        buffer_append_string(out, ", GPU");
    else if (sample->has_several_threads)
        buffer_printf(out, ", thread %" PRIu32, get_thread_number(rank, &thread->stats.row));
}
