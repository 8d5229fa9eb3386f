#include "tree/indexer.h"

#include "format/opening.h"
#include "view/parquet_files.h"

static const int64_t QUIET_TIME = SECOND;

void indexer_init(struct indexer *indexer, struct views *views)
{
    *indexer =
        (struct indexer){.trace = views_get_filter(views)->trace, .views = views, .last_request = monotonic_now()};
}

void indexer_free(struct indexer *indexer)
{
    shard_plan_free(&indexer->plan);
}

/* A narrowed run's summaries are not kept, and so not worth making ahead. */
static bool analyses_ranks(const struct indexer *indexer)
{
    return views_have_events(indexer->views) && views_are_saved(indexer->views);
}

/* If the ranks cannot be found, the files are still shared out. */
static int build_plan(void *context, struct error *err)
{
    struct indexer *indexer = context;
    int rc = analyses_ranks(indexer) ? trace_find_recorded_ranks(indexer->trace, err) : 0;
    bool has_ranks = analyses_ranks(indexer) && rc == 0;
    rc = indexer_carry_on(indexer, rc, err);
    return rc != 0 ? rc : shard_plan_build(&indexer->plan, indexer->trace, indexer->trace->shard, has_ranks, err);
}

static int prepare_plan(struct indexer *indexer, struct error *err)
{
    return indexer->trace->shard.count > 1 ? once_run(&indexer->plan_built, build_plan, indexer, err) : 0;
}

static bool is_own_file(const struct indexer *indexer, size_t number)
{
    const struct trace *trace = indexer->trace;
    return shard_plan_owns_entry(&indexer->plan, number) && trace_covers(trace, &trace->catalog.entries.items[number]);
}

static int weigh_file(void *context, size_t number, struct error *err)
{
    struct indexer *indexer = context;
    struct entry *entry = &indexer->trace->catalog.entries.items[number];
    struct blob_size size;
    struct source_identity stored;
    size_t got;
    struct blob *decoded = entry_decoded(entry);
    /* Reading nothing loads the file's entry from the saved index. A failure shows when the file is measured. */
    if (decoded == nullptr || !is_own_file(indexer, number) || source_file_identify(entry->file, &stored, err) != 0 ||
        blob_read(decoded, 0, nullptr, 0, &got, err) != 0)
        return 0;
    indexer->bytes_to_index += blob_size_at_hand(decoded, &size) ? 0 : stored.size;
    return 0;
}

static int measure(struct blob *blob, struct error *err)
{
    struct blob_size size;
    blob_prepare(blob, 0, EXPECT_SIZE); /* a pass that keeps no output */
    return blob_measure(blob, &size, err);
}

int indexer_weigh(struct indexer *indexer, struct error *err)
{
    int rc = prepare_plan(indexer, err);
    return rc != 0 ? rc
                   : workers_for_each(indexer->trace->workers, indexer->trace->catalog.entries.count, 0, weigh_file,
                                      indexer, err);
}

static bool shares_study(const struct trace *trace)
{
    return trace->shard.count > 1 && trace->format->study_file != nullptr;
}

int indexer_carry_on(struct indexer *indexer, int rc, const struct error *err)
{
    if (rc == 0 || rc == EINTR)
        return rc;
    if (rc == ERROR_DAMAGE) {
        report_damage(&indexer->trace->report, err->text);
    } else {
        report_warning(&indexer->trace->report, "%s", err->text);
        indexer->failures++;
    }
    return 0;
}

static int measure_file(void *context, size_t number, struct error *err)
{
    struct indexer *indexer = context;
    struct trace *trace = indexer->trace;
    struct entry *entry = &trace->catalog.entries.items[number];
    if (entry->blob == nullptr || !is_own_file(indexer, number))
        return 0;
    int rc = shares_study(trace) && !entry->is_outside ? trace->format->study_file(trace, (uint32_t)number, err) : 0;
    return indexer_carry_on(indexer,
                            rc == 0 && entry_decoded(entry) != nullptr ? measure(entry_decoded(entry), err) : rc, err);
}

static int measure_rank(void *context, size_t position, struct error *err)
{
    struct indexer *indexer = context;
    const struct rank *rank = &indexer->trace->ranks.all.items[position];
    bool is_file = rank->blob == catalog_entry(&indexer->trace->catalog, rank->entry)->blob;
    return is_file || !shard_plan_owns_entry(&indexer->plan, rank->entry)
               ? 0
               : indexer_carry_on(indexer, measure(rank->blob, err), err);
}

int indexer_measure(struct indexer *indexer, struct error *err)
{
    struct trace *trace = indexer->trace;
    size_t count = trace->catalog.entries.count;
    int rc = workers_for_each(trace->workers, count, 0, measure_file, indexer, err);
    if (rc == 0 && !shares_study(trace))
        rc = indexer_carry_on(indexer, trace_find_ranks(trace, err), err);
    if (rc == 0)
        rc = workers_for_each(trace->workers, trace->ranks.all.count, 0, measure_rank, indexer, err);
    return rc == 0 && indexer->failures > 0 ? error_set(err, EIO, "not every file could be read") : rc;
}

static bool owns_selected_rank(const struct indexer *indexer, size_t position)
{
    const struct rank *rank = trace_filter_get_file(views_get_filter(indexer->views), position);
    return shard_plan_owns_rank(&indexer->plan, (size_t)(rank - trace_recorded_ranks(indexer->trace)->all.items));
}

static int analyse_own_file(void *context, size_t position, struct error *err)
{
    struct indexer *indexer = context;
    if (!owns_selected_rank(indexer, position))
        return 0;
    return indexer_carry_on(indexer, analysis_run_file(views_get_analysis(indexer->views), position, PART_DETAIL, err),
                            err);
}

/* Time 0 needs the first events of every rank. For those, a rank that is imported, or that shares a compressed file, is
 * read whole, which would undo --shard. */
static bool is_origin_cheap(const struct indexer *indexer)
{
    const struct trace *trace = indexer->trace;
    const struct ranks *ranks = trace_recorded_ranks(indexer->trace);
    for (size_t i = 0; i < ranks->all.count; i++) {
        const struct entry *entry = catalog_entry(&trace->catalog, ranks->all.items[i].entry);
        if (!shard_plan_owns_rank(&indexer->plan, i) &&
            (trace->format->events->open_with_arguments != nullptr ||
             (entry->compressed && entry->blob != ranks->all.items[i].blob)))
            return false;
    }
    return true;
}

static int index_parquet_size(void *context, size_t position, struct error *err)
{
    struct indexer *indexer = context;
    int rc = owns_selected_rank(indexer, position)
                 ? parquet_files_index_size(views_get_parquet_files(indexer->views), position, err)
                 : 0;
    indexer->parquet_done_count++;
    return indexer_carry_on(indexer, rc, err);
}

static int analyse_ranks(struct indexer *indexer, struct error *err)
{
    int rc = parquet_files_list(views_get_parquet_files(indexer->views), err);
    if (rc != 0)
        return rc;
    size_t file_count = trace_filter_count_files(views_get_filter(indexer->views));
    indexer->parquet_file_count = is_origin_cheap(indexer) ? file_count : 0;
    return indexer->trace->shard.count > 1
               ? workers_for_each(indexer->trace->workers, file_count, 0, analyse_own_file, indexer, err)
               : views_write_summaries(indexer->views, err);
}

/* The analysis comes first, since it decodes most files, which then need no pass of their own. */
int indexer_run(struct indexer *indexer, struct error *err)
{
    int rc = prepare_plan(indexer, err);
    if (rc == 0 && analyses_ranks(indexer))
        rc = indexer_carry_on(indexer, analyse_ranks(indexer, err), err);
    if (rc == 0)
        rc =
            workers_for_each(indexer->trace->workers, indexer->parquet_file_count, 0, index_parquet_size, indexer, err);
    return rc != 0 ? rc : indexer_measure(indexer, err);
}

void indexer_stand_back(struct indexer *indexer)
{
    indexer->last_request = monotonic_now();
    indexer->disturbed = true;
}

/* The files come first, each by itself, so that a reader of a summary takes part rather than waits for this thread. */
static int analyse_and_write_summaries(struct indexer *indexer, struct error *err)
{
    struct trace_filter *filter = views_get_filter(indexer->views);
    if (views_have_saved_summaries(indexer->views))
        return 0;
    int rc = trace_filter_select(filter, err);
    for (size_t file = 0; rc == 0 && file < trace_filter_count_files(filter) && (rc = task_yield(err)) == 0; file++)
        rc = analysis_run_file(views_get_analysis(indexer->views), file, PART_DETAIL, err);
    return rc != 0 ? rc : views_write_summaries(indexer->views, err);
}

static void index_in_background(struct job *job)
{
    struct indexer *indexer = CONTAINER_OF(job, struct indexer, job);
    struct trace *trace = indexer->trace;
    struct error ignored;
    task_current()->works_alone = true;
    /* The analysis cannot resume from a checkpoint, so it pauses for readers. The files' passes are cancelled. */
    if (analyses_ranks(indexer)) {
        task_current()->cancelled = nullptr;
        task_current()->yields = &indexer->disturbed;
        (void)analyse_and_write_summaries(indexer, &ignored);
        (void)task_yield(&ignored);
        task_current()->yields = nullptr;
        task_current()->cancelled = &indexer->disturbed;
    }
    while (indexer->next_file < trace->catalog.entries.count && task_may_wait(&ignored) == 0) {
        struct entry *entry = &trace->catalog.entries.items[indexer->next_file];
        if (entry->compressed && trace_covers(trace, entry))
            blob_prepare(&entry->stream->blob, 0, EXPECT_SIZE);
        indexer->next_file += !indexer->disturbed;
    }
    if (task_may_wait(&ignored) != 0)
        indexer->started = false;
    else
        (void)trace_save(trace, &ignored);
}

void indexer_use_idle_time(struct indexer *indexer)
{
    struct workers *workers = indexer->trace->workers;
    if (monotonic_now() - indexer->last_request < QUIET_TIME)
        return;
    indexer->disturbed = false;
    if (indexer->started || !workers_are_idle(workers))
        return;
    indexer->started = true;
    indexer->job = (struct job){.run = index_in_background, .cancelled = &indexer->disturbed};
    if (!workers_submit(workers, PRIORITY_IDLE, &indexer->job))
        indexer->started = false;
}

void indexer_count_files(struct indexer *indexer, uint64_t *done, uint64_t *total)
{
    const struct catalog *catalog = &indexer->trace->catalog;
    *done = *total = 0;
    ARRAY_EACH(entry, &catalog->entries) {
        struct blob_size size;
        if (!trace_covers(indexer->trace, entry))
            continue;
        *total += entry->blob != nullptr;
        *done += entry->blob != nullptr && (!entry->compressed || blob_size_at_hand(&entry->stream->blob, &size));
    }
}

void indexer_count_bytes(struct indexer *indexer, uint64_t *done, uint64_t *total)
{
    *total = indexer->bytes_to_index;
    *done = MIN(*total, stream_pool_counters(indexer->trace->pool).input_passed - indexer->trace->input_listed);
}
