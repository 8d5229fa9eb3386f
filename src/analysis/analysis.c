#include "analysis/analysis.h"

#include "analysis/origin.h"
#include "analysis/rank/rank_pass.h"
#include "analysis/rank/time_index.h"
#include "analysis/step_window.h"
#include "table/external_sorter.h"

#include <stdlib.h>

/* A file's stored size over what its time index may take in the index; and each optional part, under --ranks. */
constexpr uint64_t TIME_INDEX_RATIO = 300;
constexpr uint64_t OPTIONAL_PART_RATIO = 150;

constexpr size_t MEMORY_PER_PASS = 4 * MIB;

static const enum retention RETENTIONS[PART_COUNT] = {[PART_COMMUNICATION] = RETAIN_IF_SPACE,
                                                      [PART_DETAIL] = RETAIN_IF_SPARE_SPACE};

struct file_analysis {
    struct result stats;
    struct rank_span span;
    struct once completed; /* the parts that the index lacked have been made again */
    bool is_damaged;
    atomic_bool has_part[PART_COUNT];
    struct block_list parts[PART_COUNT];
};

/* The work on one file. */
struct file_job {
    struct analysis *analysis;
    const struct rank *rank;
    struct file_analysis *file;
    struct stamp stamp;
    uint64_t counted_bytes;
};

void analysis_init(struct analysis *analysis, struct trace_filter *filter)
{
    struct trace *trace = filter->trace;
    /* Salvage says what it drops as files are read, so they always are. */
    *analysis = (struct analysis){
        filter, {&trace->blocks, &trace->symbols}, .cache = trace->options.salvage ? nullptr : trace->results};
}

void analysis_free(struct analysis *analysis)
{
    for (size_t file = 0; analysis->files != nullptr && file < trace_filter_count_files(analysis->filter); file++)
        for (size_t part = 0; part < PART_COUNT; part++)
            block_list_free(analysis->storage.store, &analysis->files[file].parts[part]);
    block_list_free(analysis->storage.store, &analysis->saved_origin);
    free(analysis->files);
    step_window_free(analysis->step_window);
}

static struct index_key get_part_key(const struct rank *rank, const struct stamp *stamp, enum rank_part part)
{
    return (struct index_key){.name = index_name(INDEX_DERIVED, rank->name, UINT64_MAX - 1 - part),
                              .stamp = stamp->hash};
}

/* Leaves `blocks` empty if the index lacks the part. */
static int load_part(const struct analysis *analysis, const struct rank *rank, enum rank_part part,
                     struct block_list *blocks, struct error *err)
{
    struct stamp stamp;
    bool found;
    int rc = analysis->cache != nullptr ? trace_rank_stamp(analysis->filter->trace, rank, &stamp, err) : 0;
    if (rc != 0 || analysis->cache == nullptr)
        return rc;
    struct index_key key = get_part_key(rank, &stamp, part);
    return result_cache_load(analysis->cache, &key, RETENTIONS[part], blocks, &found, err);
}

/* Gives ERROR_DAMAGE, with the span filled, if the file is damaged. */
static int read_span(const struct analysis *analysis, const struct block_list *stats, struct rank_span *span,
                     struct error *err)
{
    struct table_reader reader = {analysis->storage, stats, .schema = &SPAN_SCHEMA};
    const struct span_row *row = table_read(&reader);
    if (row != nullptr)
        *span = row->span;
    return table_reader_close(
        &reader, row != nullptr && row->damage != nullptr ? error_set(err, ERROR_DAMAGE, "%s", row->damage) : 0, err);
}

static int find_span(void *context, const struct rank *rank, struct rank_span *span, bool *found, struct error *err)
{
    struct analysis *analysis = context;
    size_t file = trace_filter_find_file(analysis->filter, rank);
    if ((*found = analysis->listed.done && file != SIZE_MAX && analysis->files[file].stats.once.done)) {
        *span = analysis->files[file].span;
        report_replay(&analysis->filter->trace->report, analysis->files[file].stats.log);
        return 0;
    }
    struct block_list stats = {0};
    int rc = load_part(analysis, rank, PART_STATS, &stats, err);
    if ((*found = rc == 0 && stats.blocks.count > 0))
        rc = read_span(analysis, &stats, span, err);
    block_list_free(analysis->storage.store, &stats);
    return rc == ERROR_DAMAGE ? 0 : rc;
}

static int compute_origin(void *context, struct error *err)
{
    struct analysis *analysis = context;
    struct trace *trace = analysis->filter->trace;
    struct stamp stamp = {0};
    int rc = analysis->cache != nullptr ? trace_stamp(trace, &stamp, err) : 0;
    struct index_key key = {.name = index_name(INDEX_DERIVED, "origin", UINT64_MAX), .stamp = stamp.hash};
    struct block_list *saved = &analysis->saved_origin;
    uint64_t *origin = &analysis->filter->origin;
    bool found = false;
    block_list_free(analysis->storage.store, saved);
    if (rc != 0 || (rc = result_cache_load(analysis->cache, &key, RETAIN_ALWAYS, saved, &found, err)) != 0)
        return rc;
    if (found)
        return block_list_read(analysis->storage.store, saved, 0, origin, sizeof *origin, &(size_t){0}, err);
    if ((rc = origin_find(analysis->filter, find_span, analysis, err)) == 0 &&
        (rc = block_list_append(analysis->storage.store, saved,
                                &(struct buffer){(uint8_t *)origin, .length = sizeof *origin}, 0, err)) == 0)
        result_cache_add(analysis->cache, &key, RETAIN_ALWAYS, saved);
    return rc;
}

static int compute_step_window(void *context, struct error *err)
{
    struct analysis *analysis = context;
    return step_window_apply(&analysis->step_window, analysis->filter, err);
}

int analysis_prepare(struct analysis *analysis, struct error *err)
{
    int rc = trace_filter_select(analysis->filter, err);
    return rc != 0
               ? rc
               : result_compute(&analysis->origin_found, &analysis->filter->trace->report,
                                analysis->filter->steps.is_set ? compute_step_window : compute_origin, analysis, err);
}

int analysis_open_iterator(struct analysis *analysis, struct event_iterator *iterator, const struct rank *rank,
                           bool matches, size_t largest_read, struct error *err)
{
    struct trace_filter *filter = analysis->filter;
    struct block_list blocks = {0};
    struct buffer time_index = {0};
    struct unpacker state;
    bool is_orderly;
    *iterator = (struct event_iterator){.filter = filter};
    int rc = trace_filter_has_window(filter) ? load_part(analysis, rank, PART_TIME_INDEX, &blocks, err) : 0;
    if (rc == 0 && blocks.blocks.count > 0)
        rc = block_list_get(analysis->storage.store, &blocks, 0, &time_index, err);
    block_list_free(analysis->storage.store, &blocks);
    bool found = time_index_find(unpacker_of(&time_index),
                                 trace_filter_get_origin(filter, rank) + (uint64_t)filter->from, &state, &is_orderly);
    if (rc == 0)
        rc = event_iterator_open(iterator, filter, rank, found && filter->from != INT64_MIN ? &state : nullptr,
                                 largest_read, err);
    iterator->is_orderly = is_orderly;
    event_iterator_set_matching(iterator, matches);
    buffer_free(&time_index);
    return rc;
}

/* Within a window, no tables are saved. */
static bool saves_tables(const struct analysis *analysis)
{
    return analysis->cache != nullptr && !trace_filter_has_window(analysis->filter);
}

static void count_bytes(struct file_job *job, uint64_t bytes)
{
    job->analysis->done_bytes += bytes - job->counted_bytes;
    job->counted_bytes = bytes;
}

static void report_progress(void *context, uint64_t consumed)
{
    struct file_job *job = context;
    struct blob_size size;
    if (blob_size_at_hand(job->rank->blob, &size) && consumed < size.good)
        count_bytes(job, (uint64_t)((double)consumed / (double)size.good * (double)job->stamp.size));
}

static int open_for_pass(struct file_job *job, struct event_iterator *iterator, struct error *err)
{
    struct trace_filter *filter = job->analysis->filter;
    /* Steps are counted from the start, and their device work may lie outside the window. */
    if (trace_filter_has_window(filter) && !trace_filter_may_have_steps(filter))
        return analysis_open_iterator(job->analysis, iterator, job->rank, true, EVENT_READ_SIZE, err);
    int rc = trace_filter_has_window(filter)
                 ? event_iterator_open(iterator, filter, job->rank, nullptr, EVENT_READ_SIZE, err)
                 : event_iterator_open_standalone(iterator, filter, job->rank, EVENT_READ_SIZE, err);
    iterator->reads_all = true;
    event_iterator_set_matching(iterator, true);
    return rc;
}

/* Takes the blocks. */
static void keep_part(struct file_job *job, enum rank_part part, struct block_list *blocks)
{
    struct index_key key = get_part_key(job->rank, &job->stamp, part);
    struct block_list *kept = &job->file->parts[part];
    *kept = *blocks;
    *blocks = (struct block_list){0};
    job->file->has_part[part] = true;
    /* Without --ranks, what the index can afford is decided once the whole run's summaries are made. */
    bool fits = RETENTIONS[part] == RETAIN_ALWAYS || job->analysis->filter->trace->options.ranks == nullptr ||
                block_list_get_packed_size(kept) <= job->stamp.size / OPTIONAL_PART_RATIO;
    if (saves_tables(job->analysis) && fits && kept->blocks.count > 0)
        result_cache_add(job->analysis->cache, &key, RETENTIONS[part], kept);
}

/* A pass always gives the same tables, so it keeps only the parts that are missing. */
static int run_pass(void *context, struct error *err)
{
    struct file_job *job = context;
    struct analysis *analysis = job->analysis;
    struct budget *budget = analysis->storage.store->budget;
    struct event_iterator iterator;
    struct rank_pass pass = {.iterator = &iterator, .context = job};
    if (!job->file->has_part[PART_STATS]) {
        pass.report_progress = report_progress;
        pass.time_index_allowance = saves_tables(analysis) ? job->stamp.size / TIME_INDEX_RATIO : 0;
    }
    /* Damage in the definitions is no file's own. */
    int rc = trace_filter_load_names(analysis->filter, err);
    if (rc != 0 || (rc = budget_reserve(budget, BUDGET_ANALYSIS, MEMORY_PER_PASS, err)) != 0)
        return rc;
    rc = rank_pass_run(&pass, open_for_pass(job, &iterator, err), err);
    event_iterator_close(&iterator);
    budget_release(budget, BUDGET_ANALYSIS, MEMORY_PER_PASS);
    /* A pass may stop at the window's end, and later damage does not affect it. Salvage has measured the files. */
    if (rc == 0 && (!trace_filter_has_window(analysis->filter) || analysis->filter->trace->options.salvage))
        rc = trace_report_rank_damage(analysis->filter->trace, job->rank, err);
    for (enum rank_part part = 0; part < PART_COUNT; part++) {
        if (rc == 0 && !job->file->has_part[part])
            keep_part(job, part, &pass.parts[part]);
        block_list_free(analysis->storage.store, &pass.parts[part]);
    }
    return rc;
}

static int load_missing_part(struct file_job *job, enum rank_part part, struct error *err)
{
    if (job->file->has_part[part] || !saves_tables(job->analysis))
        return 0;
    int rc = load_part(job->analysis, job->rank, part, &job->file->parts[part], err);
    job->file->has_part[part] = job->file->parts[part].blocks.count > 0;
    return rc;
}

/* The communication calls are loaded too, so that compute_missing_parts() is the only other writer of any part. */
static int compute_stats(void *context, struct error *err)
{
    struct file_job *job = context;
    struct file_analysis *file = job->file;
    int rc = load_missing_part(job, PART_STATS, err);
    if (rc == 0 && !file->has_part[PART_STATS])
        rc = run_pass(job, err);
    if (rc == 0 && (file->is_damaged =
                        (rc = read_span(job->analysis, &file->parts[PART_STATS], &file->span, err)) == ERROR_DAMAGE)) {
        report_damage(&job->analysis->filter->trace->report, err->text);
        rc = 0;
    }
    if (rc == 0) {
        file->has_part[PART_COMMUNICATION] |= !file->span.has_communication;
        file->has_part[PART_DETAIL] |= !file->span.has_events;
        rc = load_missing_part(job, PART_COMMUNICATION, err);
    }
    struct index_key detail = get_part_key(job->rank, &job->stamp, PART_DETAIL);
    if (rc == 0 && (!file->has_part[PART_COMMUNICATION] ||
                    (!file->has_part[PART_DETAIL] && !result_cache_contains(job->analysis->cache, &detail))))
        job->analysis->lacks_parts = true;
    count_bytes(job, rc == 0 ? job->stamp.size : 0);
    job->analysis->done_count += rc == 0;
    return rc;
}

static int compute_missing_parts(void *context, struct error *err)
{
    struct file_job *job = context;
    int rc = load_missing_part(job, PART_DETAIL, err);
    if (rc != 0 || (job->file->has_part[PART_DETAIL] && job->file->has_part[PART_COMMUNICATION]))
        return rc;
    return result_compute(&(struct result){0}, &job->analysis->filter->trace->report, run_pass, job, err);
}

static int list_files(void *context, struct error *err)
{
    struct analysis *analysis = context;
    analysis->files = calloc(trace_filter_count_files(analysis->filter) + 1, sizeof *analysis->files);
    return analysis->files != nullptr ? 0 : error_no_memory(err);
}

int analysis_run_file(struct analysis *analysis, size_t file, enum rank_part part, struct error *err)
{
    struct trace_filter *filter = analysis->filter;
    int rc = once_run(&analysis->listed, list_files, analysis, err);
    if (rc != 0)
        return rc;
    struct file_job job = {analysis, trace_filter_get_file(filter, file), .file = &analysis->files[file]};
    if ((rc = trace_rank_stamp(filter->trace, job.rank, &job.stamp, err)) != 0 ||
        (rc = result_compute(&job.file->stats, &filter->trace->report, compute_stats, &job, err)) != 0)
        return rc;
    return job.file->has_part[part] ? 0 : once_run(&job.file->completed, compute_missing_parts, &job, err);
}

typedef ARRAY(struct time_range_row) time_ranges;

/* Appends the file's captures, as sort keys. */
static int list_captures(const struct analysis *analysis, size_t file, time_ranges *ranges, struct error *err)
{
    const struct rank_span *span = &analysis->files[file].span;
    struct table_reader reader = analysis_read_table(analysis, file, PART_STATS, &GAP_SCHEMA);
    uint64_t start = span->earliest, bias = sort_key_from_signed(0) - analysis->filter->origin;
    for (bool has_more = span->has_events; has_more;) {
        const struct time_range_row *gap = table_read(&reader);
        struct time_range_row *range = array_push(ranges);
        if (range == nullptr)
            return table_reader_close(&reader, error_no_memory(err), err);
        *range = (struct time_range_row){start + bias, (gap != nullptr ? gap->start : span->latest) + bias};
        if ((has_more = gap != nullptr))
            start = gap->end;
    }
    return table_reader_close(&reader, 0, err);
}

/* A profiler that writes tracks records only while it is switched on, so time that no file covers is unknown. */
static int sum_recorded_time(struct analysis *analysis, bool has_tracks, struct error *err)
{
    time_ranges ranges = {0};
    int rc = 0;
    for (size_t file = 0; rc == 0 && has_tracks && file < trace_filter_count_files(analysis->filter); file++)
        rc = list_captures(analysis, file, &ranges, err);
    array_sort(&ranges, array_compare_keys);
    uint64_t end = ranges.count > 0 ? ranges.items->end : 0, unrecorded = 0;
    ARRAY_EACH(range, &ranges) {
        unrecorded +=
            trace_filter_get_overlap(analysis->filter, sort_key_to_signed(end), sort_key_to_signed(range->start));
        end = MAX(end, range->end);
    }
    analysis->span.recorded_duration = analysis->span.bins.length - MIN(analysis->span.bins.length, unrecorded);
    free(ranges.items);
    return rc;
}

/* A window may lie between steps, and --step has its own error. */
static int check_step_pattern(const struct analysis *analysis, struct error *err)
{
    const struct trace_filter *filter = analysis->filter;
    if (filter->trace->step_pattern == nullptr || trace_filter_has_window(filter) || filter->parent != nullptr)
        return 0;
    bool has_step = false;
    int rc = 0;
    for (size_t file = 0; rc == 0 && !has_step && file < trace_filter_count_files(filter); file++) {
        struct table_reader reader = analysis_read_table(analysis, file, PART_STATS, &STEP_SCHEMA);
        for (const struct step_row *step; !has_step && (step = table_read(&reader)) != nullptr;)
            has_step = step->number != ABSENT;
        rc = table_reader_close(&reader, 0, err);
    }
    if (rc == 0 && !has_step)
        report_warning(&filter->trace->report, "--step-pattern '%s' matches no call or range on the host",
                       filter->trace->step_pattern);
    return rc;
}

static int sum_spans(void *context, struct error *err)
{
    struct analysis *analysis = context;
    const struct trace_filter *filter = analysis->filter;
    struct run_span span = {0};
    int64_t end = 0;
    bool has_tracks = false;
    int rc = analysis_prepare(analysis, err);
    if (rc == 0)
        rc = trace_report_shared_damage(filter->trace, err);
    for (size_t index = 0; rc == 0 && index < trace_filter_count_files(filter); index++) {
        const struct file_analysis *file = &analysis->files[index];
        report_replay(&filter->trace->report, file->stats.log);
        span.event_count += file->span.event_count;
        span.has_numbered_ranks |= rank_is_numbered(trace_filter_get_file(filter, index));
        has_tracks |= file->span.has_tracks;
        span.damaged_file_count += file->is_damaged;
        if (file->span.has_events) {
            span.start = MIN(span.start, (int64_t)(file->span.earliest - filter->origin));
            end = MAX(end, (int64_t)(file->span.latest - filter->origin));
        }
    }
    span.start = MAX(span.start, filter->from);
    span.bins =
        time_bins_cover(filter->origin + (uint64_t)span.start, trace_filter_get_overlap(filter, span.start, end));
    analysis->span = span;
    if (rc == 0)
        rc = check_step_pattern(analysis, err);
    return rc != 0 ? rc : sum_recorded_time(analysis, has_tracks, err);
}

struct part_request {
    struct analysis *analysis;
    enum rank_part part;
};

static int run_requested_part(void *context, size_t file, struct error *err)
{
    const struct part_request *request = context;
    return analysis_run_file(request->analysis, file, request->part, err);
}

/* Callers share the files among them, rather than wait for the first: that may be a background task on one thread. */
int analysis_run(struct analysis *analysis, enum rank_part part, struct error *err)
{
    struct trace_filter *filter = analysis->filter;
    int rc = trace_filter_has_window(filter) ? analysis_prepare(analysis, err) : trace_filter_select(filter, err);
    if (rc == 0 && !analysis->has_part[part])
        rc = workers_for_each(filter->trace->workers, trace_filter_count_files(filter), 0, run_requested_part,
                              &(struct part_request){analysis, part}, err);
    if (rc != 0)
        return rc;
    analysis->has_part[part] = analysis->has_part[PART_STATS] = true;
    return result_compute(&analysis->span_summed, &filter->trace->report, sum_spans, analysis, err);
}

struct table_reader analysis_read_table(const struct analysis *analysis, size_t file, enum rank_part part,
                                        const struct schema *schema)
{
    return (struct table_reader){analysis->storage, &analysis->files[file].parts[part], .schema = schema};
}

const struct rank_span *analysis_get_span(const struct analysis *analysis, size_t file)
{
    return &analysis->files[file].span;
}

bool analysis_is_helper_file(const struct analysis *analysis, size_t file)
{
    return analysis->span.has_numbered_ranks && trace_filter_get_file(analysis->filter, file)->kind == RANK_UNKNOWN &&
           !analysis->files[file].span.has_device_work;
}

int analysis_check_file(const struct analysis *analysis, size_t file, struct error *err)
{
    return analysis->files[file].is_damaged
               ? read_span(analysis, &analysis->files[file].parts[PART_STATS], &(struct rank_span){0}, err)
               : 0;
}

struct analysis_progress analysis_get_progress(struct analysis *analysis)
{
    size_t file_count = analysis->listed.done ? trace_filter_count_files(analysis->filter) : 0;
    return (struct analysis_progress){analysis->done_count, file_count, analysis->done_bytes};
}
