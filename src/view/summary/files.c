#include "view/summary/files.h"

#include "analysis/compare/digest.h"
#include "analysis/diagnosis/findings.h"
#include "analysis/run/function_totals.h"
#include "analysis/run/gpu_tables.h"
#include "analysis/run/per_rank_tables.h"
#include "analysis/run/preview.h"
#include "analysis/run/waits.h"
#include "view/summary/trace_name.h"
#include "view/summary/writers.h"

#include <malloc.h>
#include <stdlib.h>

/* The source's size over what the analysis may keep in the index, beyond the summaries' own size. */
constexpr uint64_t INDEX_RATIO = 120;

/* What a file's writer, or the builder of its table, may hold for each rank. */
constexpr size_t RENDER_MEMORY_PER_RANK = 320;
constexpr size_t MIN_MEMORY_TO_TRIM = 8 * MIB;

struct file_type {
    const char *name;
    const struct run_table *table; /* which is shown as it is; or else: */
    summary_writer *write;
    enum rank_part part; /* that `write` needs */
    uint8_t contents;    /* the file exists if the trace's events may hold these */
    bool needs_steps;    /* and if the format or --step-pattern gives any */
    bool needs_no_events;
    bool describes_damage; /* rather than being damaged if a rank is */
    /* For a file that shows more than the trace's stamp covers. */
    uint64_t (*extend_stamp)(const struct trace *trace, uint64_t stamp);
};

static uint64_t add_trace_name_to_stamp(const struct trace *trace, uint64_t stamp)
{
    return index_name(INDEX_DERIVED, get_trace_name(trace).text, stamp);
}

static const struct file_type FILE_TYPES[] = {
    {"balance.tsv", .table = &BALANCE_TABLE},
    {"clocks.tsv", .table = &CLOCK_TABLE},
    {"collectives.tsv", .table = &COLLECTIVE_TABLE, .contents = CONTENT_COLLECTIVES},
    {"findings.tsv", .table = &FINDING_TABLE, .describes_damage = true},
    {"functions.tsv", .table = &FUNCTION_TABLE},
    {"gpu_idle.tsv", .table = &GPU_IDLE_TABLE, .contents = CONTENT_STEPS},
    {"io.tsv", .table = &FILE_IO_TABLE},
    {"messages.tsv", .table = &MESSAGE_TABLE},
    {"metrics.tsv", .table = &METRIC_TABLE},
    {"operators.tsv", .table = &OPERATORS_TABLE, .contents = CONTENT_STEPS},
    {"overview.txt", .write = overview_write, .part = PART_DETAIL, .describes_damage = true},
    {"preview.svg", .write = preview_picture_write},
    {"preview.tsv", .table = &PREVIEW_TABLE},
    {"profile.tsv", .table = &PROFILE_TABLE},
    {"ranks.svg", .write = ranks_picture_write, .part = PART_DETAIL, .extend_stamp = add_trace_name_to_stamp},
    {"ranks.tsv", .write = tsv_write_ranks, .needs_no_events = true},
    {"report.html", .write = html_report_write, .part = PART_DETAIL, .describes_damage = true,
     .extend_stamp = html_report_extend_stamp},
    {"run.tsv", .write = tsv_write_run},
    {"stacks.folded", .write = folded_write},
    {"steps.tsv", .table = &STEP_TABLE, .needs_steps = true},
    {"stragglers.tsv", .table = &STRAGGLER_TABLE},
    {"waits.tsv", .table = &CALL_WAIT_TABLE},
};

static const struct file_type OVERVIEW_WITHOUT_EVENTS = {"overview.txt", .write = contents_write,
                                                         .needs_no_events = true};

static int write_digest(struct run_tables *tables, struct text_writer *writer, struct error *err)
{
    struct table_writer rows = {tables->analysis->storage, .blocks = writer->blocks};
    return table_writer_finish(&rows, digest_write(tables, &rows, err), err);
}

/* It is saved with the files, but is not listed: it follows them in `all`, and holds tables rather than text. */
static const struct file_type DIGEST = {"digest", .write = write_digest, .part = PART_DETAIL, .describes_damage = true};

struct file {
    struct blob blob;
    const struct file_type *type;
    struct summary_files *files;
    struct result result;
    struct block_list blocks;
    char *damage; /* if set, there is no content */
};

struct summary_files {
    struct run_tables tables;
    struct trace *trace;
    struct result_cache *cache; /* nullptr if the files are not saved */
    /* Limits how many files are rendered at once. It is not the trace's budget, in which their builders wait. */
    struct budget render_budget;
    struct once all_written;
    atomic_bool has_added_to_cache;
    size_t count;
    struct file all[COUNT_OF(FILE_TYPES) + 1];
};

static int write_within_budget(struct file *file, struct text_writer *writer, struct error *err)
{
    struct run_tables *tables = &file->files->tables;
    const struct file_type *type = file->type;
    size_t memory = trace_filter_count_files(tables->analysis->filter) * RENDER_MEMORY_PER_RANK;
    int rc = budget_reserve(&file->files->render_budget, BUDGET_ANALYSIS, memory, err);
    if (rc != 0)
        return rc;
    /* Large arrays are mapped afresh, so they would not reuse the heap that the previous file freed. */
    if (memory >= MIN_MEMORY_TO_TRIM)
        malloc_trim(0);
    rc = type->table != nullptr ? tsv_write_table(tables, type->table, writer, err) : type->write(tables, writer, err);
    budget_release(&file->files->render_budget, BUDGET_ANALYSIS, memory);
    return rc;
}

static int render_file(struct file *file, struct error *err)
{
    struct run_tables *tables = &file->files->tables;
    const struct file_type *type = file->type;
    int rc = type->needs_no_events
                 ? 0
                 : analysis_run(tables->analysis, type->table != nullptr ? type->table->part : type->part, err);
    bool checks_damage = !type->needs_no_events && !type->describes_damage;
    for (size_t index = 0; rc == 0 && checks_damage && index < trace_filter_count_files(tables->analysis->filter);
         index++)
        rc = analysis_check_file(tables->analysis, index, err);
    struct text_writer writer = {.store = &file->files->trace->blocks, .blocks = &file->blocks};
    if (rc == 0)
        rc = type->needs_no_events ? type->write(tables, &writer, err) : write_within_budget(file, &writer, err);
    if (rc == 0)
        rc = block_list_append(writer.store, writer.blocks, &writer.text, 0, err);
    if (rc != 0)
        block_list_free(writer.store, writer.blocks);
    buffer_free(&writer.text);
    return rc;
}

static struct index_key get_key(const struct file *file, const struct stamp *stamp)
{
    uint64_t hash =
        file->type->extend_stamp != nullptr ? file->type->extend_stamp(file->files->trace, stamp->hash) : stamp->hash;
    return (struct index_key){.name = index_name(INDEX_DERIVED, file->type->name, UINT64_MAX), .stamp = hash};
}

bool summary_files_are_saved(struct summary_files *files)
{
    struct stamp stamp;
    struct error ignored;
    bool are_saved = trace_stamp(files->trace, &stamp, &ignored) == 0;
    for (const struct file *file = files->all; are_saved && file < files->all + files->count; file++) {
        struct index_key key = get_key(file, &stamp);
        are_saved = file->type->needs_no_events || file->result.once.done || result_cache_contains(files->cache, &key);
    }
    return are_saved;
}

static int load_or_render(void *context, struct error *err)
{
    struct file *file = context;
    struct summary_files *files = file->files;
    struct result_cache *cache = file->type->needs_no_events ? nullptr : files->cache;
    struct stamp stamp = {0};
    bool found = false;
    int rc = cache != nullptr ? trace_stamp(files->trace, &stamp, err) : 0;
    struct index_key key = get_key(file, &stamp);
    if (rc != 0 || (rc = result_cache_load(cache, &key, RETAIN_ALWAYS, &file->blocks, &found, err)) != 0 || found)
        return rc;
    if ((rc = render_file(file, err)) == ERROR_DAMAGE) {
        report_damage(&files->trace->report, err->text);
        return (file->damage = strdup(err->text)) != nullptr ? 0 : error_no_memory(err);
    }
    if (rc == 0 && cache != nullptr && files->tables.analysis->span.damaged_file_count == 0) {
        result_cache_add(cache, &key, RETAIN_ALWAYS, &file->blocks);
        files->has_added_to_cache = true;
    }
    return rc;
}

static int write_file_at(void *context, size_t index, struct error *err)
{
    struct summary_files *files = context;
    struct file *file = &files->all[index];
    return file->type->needs_no_events
               ? 0
               : result_compute(&file->result, &files->trace->report, load_or_render, file, err);
}

/* Only with every summary in the index can it do without the ranks' optional parts. */
static int write_all_files(void *context, struct error *err)
{
    struct summary_files *files = context;
    struct stamp stamp;
    int rc = workers_for_each(files->trace->workers, files->count, workers_cpus(files->trace->workers), write_file_at,
                              files, err);
    if (rc != 0 || files->cache == nullptr || (rc = trace_stamp(files->trace, &stamp, err)) != 0)
        return rc;
    uint64_t allowance = stamp.size / INDEX_RATIO;
    /* The table of collectives grows with the run, and the report repeats the others: each earns what it takes. */
    for (const struct file *file = files->all; file < files->all + files->count; file++)
        if (!file->type->needs_no_events)
            allowance += file->type->table == &COLLECTIVE_TABLE || file->type->write == html_report_write
                             ? block_list_get_packed_size(&file->blocks)
                             : block_list_get_size(&file->blocks);
    result_cache_set_allowance(files->cache, allowance);
    return 0;
}

int summary_files_write_all(struct summary_files *files, struct error *err)
{
    return once_run(&files->all_written, write_all_files, files, err);
}

/* The other files cost little beside a pass, so they are saved too. Their failures and warnings are for their readers.
 */
static void write_other_files(struct summary_files *files)
{
    struct report_recorder muted = {.is_muted = true}, *recorder = report_swap_recorder(&muted);
    struct error ignored;
    (void)summary_files_write_all(files, &ignored);
    report_swap_recorder(recorder);
    free(muted.message_indexes.items);
}

static int prepare_file(struct file *file, struct error *err)
{
    struct summary_files *files = file->files;
    bool was_prepared = file->result.once.done;
    int rc = result_compute(&file->result, &files->trace->report, load_or_render, file, err);
    if (rc == 0 && !was_prepared && files->has_added_to_cache && analysis_has_all_parts(files->tables.analysis))
        write_other_files(files);
    return rc;
}

static int measure_file(struct blob *blob, struct blob_size *size, struct error *err)
{
    struct file *file = CONTAINER_OF(blob, struct file, blob);
    int rc = prepare_file(file, err);
    if (rc == 0)
        *size = (struct blob_size){.good = block_list_get_size(&file->blocks), .damaged = file->damage != nullptr};
    return rc;
}

static int read_file(struct blob *blob, uint64_t offset, void *bytes, size_t length, size_t *got, struct error *err)
{
    struct file *file = CONTAINER_OF(blob, struct file, blob);
    int rc = prepare_file(file, err);
    if (rc != 0 || file->damage != nullptr)
        return rc != 0 ? rc : error_set(err, ERROR_DAMAGE, "%s", file->damage);
    return block_list_read(&file->files->trace->blocks, &file->blocks, offset, bytes, length, got, err);
}

static bool applies_to_trace(const struct file_type *type, const struct trace_filter *filter)
{
    return trace_filter_may_contain(filter, type->contents) &&
           (!type->needs_steps || trace_filter_may_have_steps(filter));
}

const char *summary_get_table_file_name(const struct trace_filter *filter, const struct run_table *table)
{
    for (const struct file_type *type = FILE_TYPES; type < FILE_TYPES + COUNT_OF(FILE_TYPES); type++)
        if (type->table == table && applies_to_trace(type, filter))
            return type->name;
    return nullptr;
}

struct summary_files *summary_files_new(struct analysis *analysis, bool has_events)
{
    static const struct blob_type blob_type = {.measure = measure_file, .read = read_file};
    struct summary_files *files = calloc(1, sizeof *files);
    if (files == nullptr)
        return nullptr;
    const struct trace_filter *filter = analysis->filter;
    files->tables.analysis = analysis;
    files->trace = filter->trace;
    budget_init(&files->render_budget, files->trace->blocks.budget->size, nullptr);
    files->cache =
        files->trace->options.ranks == nullptr && !trace_filter_has_window(filter) ? analysis->cache : nullptr;
    if (!has_events)
        files->all[files->count++] = (struct file){{&blob_type}, &OVERVIEW_WITHOUT_EVENTS, .files = files};
    for (const struct file_type *type = FILE_TYPES; type < FILE_TYPES + COUNT_OF(FILE_TYPES); type++)
        if (type->needs_no_events || (has_events && applies_to_trace(type, filter)))
            files->all[files->count++] = (struct file){{&blob_type}, type, .files = files};
    if (has_events)
        files->all[files->count++] = (struct file){.type = &DIGEST, .files = files};
    return files;
}

void summary_files_free(struct summary_files *files)
{
    if (files == nullptr)
        return;
    for (size_t i = 0; i < files->count; i++) {
        block_list_free(&files->trace->blocks, &files->all[i].blocks);
        free(files->all[i].damage);
    }
    run_tables_free(&files->tables);
    free(files);
}

struct run_tables *summary_files_get_tables(struct summary_files *files)
{
    return &files->tables;
}

int summary_files_get_digest(struct summary_files *files, const struct block_list **digest, struct error *err)
{
    struct file *file = &files->all[files->count - 1];
    int rc = prepare_file(file, err);
    *digest = &file->blocks;
    return rc == 0 && file->damage != nullptr ? error_set(err, ERROR_DAMAGE, "%s", file->damage) : rc;
}

bool summary_files_get(struct summary_files *files, size_t index, struct summary_file *file)
{
    if (index >= files->count || files->all[index].type == &DIGEST)
        return false;
    struct file *own = &files->all[index];
    *file = (struct summary_file){own->type->name, &own->blob, !own->type->needs_no_events};
    return true;
}
