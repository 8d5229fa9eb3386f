#include "analysis/run/workers.h"

#include <stdlib.h>

void append_rank_label(struct buffer *out, const struct trace_filter *filter, uint64_t label)
{
    if (get_worker_rank(label) != ABSENT)
        buffer_printf(out, "%" PRId64, get_worker_rank(label));
    else
        rank_append_rank(out, trace_filter_get_file(filter, label));
}

/* What a file's statistics say beside its threads. */
struct file_totals {
    struct span_row span;
    uint64_t duration;
    ARRAY(struct gpu_time) devices;
    struct id_map device_indexes; /* by thread_row.worker */
};

static void free_file_totals(struct file_totals *totals)
{
    free(totals->devices.items);
    id_map_free(&totals->device_indexes);
    *totals = (struct file_totals){};
}

static int load_file_totals(const struct analysis *analysis, size_t file, struct file_totals *totals, struct error *err)
{
    const struct trace_filter *filter = analysis->filter;
    const struct rank_span *span = analysis_get_span(analysis, file);
    struct table_reader reader = analysis_read_table(analysis, file, PART_STATS, &SPAN_SCHEMA);
    free_file_totals(totals);
    TABLE_EACH(struct span_row, row, &reader)
        totals->span = *row;
    int rc = table_reader_close(&reader, 0, err);
    if (span->has_events)
        totals->duration = trace_filter_get_overlap(filter, (int64_t)(span->earliest - filter->origin),
                                                    (int64_t)(span->latest - filter->origin));
    reader = analysis_read_table(analysis, file, PART_STATS, &GAP_SCHEMA);
    TABLE_EACH(struct time_range_row, gap, &reader)
        totals->duration -=
            MIN(totals->duration, trace_filter_get_overlap(filter, (int64_t)(gap->start - filter->origin),
                                                           (int64_t)(gap->end - filter->origin)));
    rc = table_reader_close(&reader, rc, err);
    reader = analysis_read_table(analysis, file, PART_STATS, &STEP_SCHEMA);
    TABLE_EACH(struct step_row, step, &reader) {
        if (step->number != ABSENT || step->gpu.span == ABSENT)
            continue;
        struct gpu_time *device = array_push(&totals->devices);
        if (device == nullptr ||
            !id_map_put(&totals->device_indexes, step->worker, (uint32_t)totals->devices.count - 1))
            return table_reader_close(&reader, error_no_memory(err), err);
        *device = step->gpu;
    }
    return table_reader_close(&reader, rc, err);
}

/* False when out of memory. */
static bool worker_index_init(struct worker_index *index, size_t dense_count)
{
    index->dense = calloc(dense_count + 1, sizeof *index->dense);
    index->dense_count = index->dense != nullptr ? dense_count : 0;
    return index->dense != nullptr;
}

/* False when out of memory. */
static bool worker_index_put(struct worker_index *index, uint64_t key, uint32_t worker)
{
    if (key >= index->dense_count)
        return id_map_put(&index->sparse, key, worker);
    index->dense[key] = worker + 1;
    return true;
}

static void worker_index_free(struct worker_index *index)
{
    free(index->dense);
    id_map_free(&index->sparse);
}

/* nullptr when out of memory. */
static struct worker *find_or_add_worker(struct workers_list *list, size_t first_file, size_t file, uint32_t number)
{
    uint32_t index = workers_list_find(list, first_file, number);
    if (index == ID_MISSING) {
        const struct rank *rank = trace_filter_get_file(list->analysis->filter, first_file);
        struct worker worker = {make_rank_label(first_file, number), .rank = number > 0 ? number - 1
                                                                             : rank_is_numbered(rank)
                                                                                 ? (int64_t)rank->rank
                                                                                 : ABSENT};
        index = (uint32_t)list->all.count;
        if (array_push(&list->all) == nullptr || !worker_index_put(&list->by_label, worker.label, index) ||
            (worker.rank != ABSENT && !worker_index_put(&list->by_rank, (uint64_t)worker.rank, index)))
            return nullptr;
        list->all.items[index] = worker;
    }
    list->all.items[index].file_count = (uint32_t)(file - first_file + 1);
    return worker_index_put(&list->by_label, make_rank_label(file, number), index) ? &list->all.items[index] : nullptr;
}

static bool is_better_main_thread(const struct worker *worker, const struct thread_row *thread)
{
    bool is_active = thread->active_duration > 0;
    uint64_t communication = is_active ? thread->active_communication : thread->time[ACTIVITY_COMMUNICATION];
    if (worker->is_queued || (communication == 0 && worker->communication == 0))
        return (is_active ? thread->active_compute : thread->time[ACTIVITY_COMPUTE]) >= worker->compute;
    return communication > worker->communication;
}

static void add_thread(struct worker *worker, const struct thread_stats *thread, const struct file_totals *totals)
{
    const struct thread_row *row = &thread->row;
    worker->host = totals->span.job.host;
    worker->duration = worker->duration > 0 ? worker->duration : totals->duration;
    worker->has_init |= row->has_init;
    worker->has_finalize |= row->has_finalize;
    worker->io = MAX(worker->io, row->time[ACTIVITY_IO]);
    worker->is_queued = totals->span.host_communication > 0 || totals->span.span.has_device_work;
    if (!row->is_gpu)
        worker->host_communication = MAX(worker->host_communication, row->time[ACTIVITY_COMMUNICATION]);
    worker->mpi_duration = MAX(worker->mpi_duration, row->active_duration);
    if (row->is_gpu && row->is_track && thread_get_busy_time(thread) > 0) {
        uint32_t index = id_map_get(&totals->device_indexes, row->worker);
        const struct gpu_time *gpu = index != ID_MISSING ? &totals->devices.items[index] : nullptr;
        /* A format that has no totals of the device has those of its streams. */
        worker->compute = gpu != nullptr ? (uint64_t)(gpu->compute + gpu->exposed_memory)
                                         : MAX(worker->has_device ? worker->compute : 0, row->time[ACTIVITY_COMPUTE]);
        worker->communication =
            gpu != nullptr ? (uint64_t)gpu->exposed_communication
                           : MAX(worker->has_device ? worker->communication : 0, row->time[ACTIVITY_COMMUNICATION]);
        worker->all_communication = gpu != nullptr ? (uint64_t)gpu->communication : worker->communication;
        worker->duration = totals->duration;
        worker->main_file = (uint32_t)thread->file;
        worker->has_device = true;
    } else if (!row->is_gpu && !worker->has_device && is_better_main_thread(worker, row)) {
        bool is_active = row->active_duration > 0;
        worker->compute = is_active ? row->active_compute : row->time[ACTIVITY_COMPUTE];
        worker->communication = worker->is_queued ? totals->span.host_communication
                                : is_active       ? row->active_communication
                                                  : row->time[ACTIVITY_COMMUNICATION];
        worker->all_communication = worker->communication;
        worker->duration = is_active ? row->active_duration : totals->duration;
        worker->sample_count = row->sample_count;
        worker->main_file = (uint32_t)thread->file;
    }
}

/* Under MPI, a device's time is that between MPI_Init and MPI_Finalize too. Where no kernel communicates, the host
 * does that for its device. */
static void apply_host_totals(struct worker *worker)
{
    if (worker->mpi_duration > 0 && worker->mpi_duration >= worker->compute + worker->communication)
        worker->duration = worker->mpi_duration;
    if (worker->all_communication == 0)
        worker->communication = worker->all_communication = worker->host_communication;
}

int workers_list_load(struct workers_list *list, struct error *err)
{
    struct rank_stats stats = {.analysis = list->analysis};
    struct file_totals totals = {};
    size_t first_file = 0, file_count = trace_filter_count_files(list->analysis->filter);
    /* An array that grows leaves its smaller copies in the heap. */
    list->all.items = calloc(file_count + 1, sizeof *list->all.items);
    list->all.capacity = list->all.items != nullptr ? file_count : 0;
    if (list->all.items == nullptr || !worker_index_init(&list->by_label, file_count) ||
        !worker_index_init(&list->by_rank, file_count))
        return error_no_memory(err);
    list->has_one_group = true;
    int rc = 0;
    RANK_STATS_EACH(&stats, rc, err) {
        first_file = trace_filter_continues_rank(list->analysis->filter, stats.file) ? first_file : stats.file;
        /* A rank without events is missing, unless the window may be what hides them. */
        bool is_present = trace_filter_has_window(list->analysis->filter) ||
                          analysis_get_span(list->analysis, stats.file)->has_events;
        if (!is_present || analysis_is_helper_file(list->analysis, stats.file) ||
            (rc = load_file_totals(list->analysis, stats.file, &totals, err)) != 0)
            continue;
        const struct job_description *job = &totals.span.job;
        list->world_size = MAX(list->world_size, job->world_size);
        list->has_one_group &= job->group_count == 1 || (job->world_size == 2 && job->group_count == 0);
        bool has_several_workers = false;
        ARRAY_EACH(thread, &stats.threads)
            has_several_workers |= thread->row.worker != 0;
        ARRAY_EACH(thread, &stats.threads) {
            if (has_several_workers && thread->row.worker == 0)
                continue;
            struct worker *worker = find_or_add_worker(list, first_file, stats.file, thread->row.worker);
            if (worker == nullptr)
                rc = error_no_memory(err);
            else if (!thread->row.has_only_marks)
                add_thread(worker, thread, &totals);
        }
    }
    ARRAY_EACH(worker, &list->all)
        list->has_lifecycles |= worker->has_init || worker->has_finalize;
    ARRAY_EACH(worker, &list->all)
        if (worker->has_device)
            apply_host_totals(worker);
    /* A host that is blocked on its worker threads looks busy. */
    ARRAY_EACH(worker, &list->all)
        if (worker->is_queued && !worker->has_device)
            worker->compute = MIN(worker->compute, worker->duration - MIN(worker->duration, worker->communication));
    free_file_totals(&totals);
    rank_stats_free(&stats);
    return rc;
}

void workers_list_free(struct workers_list *list)
{
    free(list->all.items);
    worker_index_free(&list->by_label);
    worker_index_free(&list->by_rank);
}
