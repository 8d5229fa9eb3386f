#include "format/clog2/clog2.h"

#include "base/text.h"
#include "format/formats.h"
#include "format/places.h"
#include "source/missing.h"

#include <stdio.h>
#include <stdlib.h>

/* A per-process log is clog2_XXXXXX_taskID=N, where what comes before the mark names the run. */
#define RUN_PREFIX "clog2_"
#define TASK_MARK "_taskID="

/* Of a merged log, checked before mounting. The rest is when ranks/ is first used. */
static const uint64_t CHECKED_AT_ONCE = 32 * MIB;
static const uint64_t CUT_INDEX_SHARE = 2000; /* its checkpoints may take this much less than a log does */

static void clog2_close(void *state)
{
    struct clog2 *run = state;
    clog2_forget_census(run);
    clog2_free_names(run->names);
    demux_free(run->demux);
    buffer_free(&run->table);
    free(run->sources.items);
    free(run->processes.items);
    free(run->definitions.items);
    free(run->aliases.items);
    free(run);
}

static bool is_run_name(const char *name)
{
    return strncmp(name, RUN_PREFIX, strlen(RUN_PREFIX)) == 0 && strstr(name, TASK_MARK) == nullptr;
}

static bool is_log_of(const char *run_name, const char *name)
{
    size_t length = strlen(run_name);
    return strncmp(name, run_name, length) == 0 && strncmp(name + length, TASK_MARK, strlen(TASK_MARK)) == 0;
}

static bool is_process_log(const struct entry *entry)
{
    return entry->blob != nullptr && strncmp(entry->name, RUN_PREFIX, strlen(RUN_PREFIX)) == 0 &&
           strstr(entry->name, TASK_MARK) != nullptr;
}

/* Of a per-process log. Gives `name`. */
static const char *name_run(const struct entry *log, char name[NAME_MAX + 1])
{
    snprintf(name, NAME_MAX + 1, "%.*s", (int)(strstr(log->name, TASK_MARK) - log->name), log->name);
    return name;
}

static bool is_merged_log(const struct entry *entry)
{
    return entry->blob != nullptr && text_ends_with(entry->name, ".clog2");
}

static int add_source(struct clog2 *run, uint32_t number, struct error *err)
{
    struct trace *trace = run->trace;
    const struct entry *entry = catalog_entry(&trace->catalog, number);
    struct clog2_source *source = array_push(&run->sources);
    if (source == nullptr)
        return error_no_memory(err);
    source->entry = number;
    source->log = (struct clog2_log){
        .blob = entry->blob, .name = entry->path, .salvage = trace->options.salvage ? &trace->report : nullptr};
    return 0;
}

static int read_table(struct clog2 *run, struct error *err)
{
    const struct clog2_log *log = &run->sources.items[0].log;
    int rc = clog2_read_table(log, &run->table, err);
    run->table_is_stored = rc == 0;
    if (rc != ERROR_DAMAGE || log->salvage == nullptr)
        return rc;
    report_damage(log->salvage, err->text);
    return 0;
}

static int open_one_log(struct clog2 *run, const struct entry *entry, struct error *err)
{
    uint8_t start[PREAMBLE_SIZE];
    size_t got;
    int rc = blob_peek(entry->blob, start, sizeof start, &got, err);
    if (rc != 0)
        return rc;
    if (!clog2_recognises(start)) {
        const char *unsupported = clog2_unsupported_format(start);
        if (unsupported != nullptr)
            return error_set(err, ENOTSUP, "%s: %s", entry->path, unsupported);
        if (!is_merged_log(entry))
            return FORMAT_DECLINED;
        if (got == sizeof start)
            return error_damage(err, entry->path, 0, "it does not start as a CLOG2 log does");
    }
    if ((rc = add_source(run, (uint32_t)(entry - run->trace->catalog.entries.items), err)) != 0 ||
        (rc = clog2_read_preamble(&run->sources.items[0].log, err)) != 0)
        return rc;
    run->merged = run->sources.items[0].log.merged;
    return run->merged ? read_table(run, err) : 0;
}

static int open_process_logs(struct clog2 *run, struct error *err)
{
    const struct catalog *catalog = &run->trace->catalog;
    char run_name[NAME_MAX + 1] = "";
    CATALOG_EACH_AT_HOME(number, catalog) {
        const struct entry *entry = catalog_entry(catalog, number);
        if (!is_process_log(entry))
            continue;
        if (run->sources.count == 0)
            name_run(entry, run_name);
        if (!is_log_of(run_name, entry->name)) {
            run->trace->holds_several_runs = true;
            run->sources.count = 0;
            return 0;
        }
        int rc = add_source(run, number, err);
        if (rc != 0)
            return rc;
    }
    return run->sources.count > 0 ? 0 : FORMAT_DECLINED;
}

static int open_directory(struct clog2 *run, struct error *err)
{
    const struct catalog *catalog = &run->trace->catalog;
    const struct entry *merged = nullptr;
    size_t merged_count = 0;
    CATALOG_EACH_AT_HOME(number, catalog) {
        const struct entry *entry = catalog_entry(catalog, number);
        merged_count += is_merged_log(entry);
        merged = merged == nullptr && is_merged_log(entry) ? entry : merged;
    }
    if (merged != nullptr && merged_count == 1)
        return open_one_log(run, merged, err);
    if (merged != nullptr) {
        run->trace->holds_several_runs = true;
        return 0;
    }
    return open_process_logs(run, err);
}

static int identify_cut(struct recipe *recipe, uint32_t process, struct index_key *key, struct error *err)
{
    struct clog2 *run = CONTAINER_OF(recipe, struct clog2, recipe);
    struct trace *trace = run->trace;
    uint32_t entry = run->sources.items[run->processes.items[process].source].entry;
    int rc = catalog_part_key(&trace->catalog, entry, run->processes.items[process].rank, key, err);
    /* A per-process log's cut borrows from all the others, and its checkpoints need no spill. */
    struct stamp stamp;
    if (rc == 0 && !run->merged && (rc = trace_stamp(trace, &stamp, err)) == 0) {
        key->stamp = stamp.hash;
        key->allowance = stamp.size / run->sources.count / CUT_INDEX_SHARE;
    }
    return rc;
}

static int clog2_open(struct trace *trace, struct error *err)
{
    struct clog2 *run = trace->state = calloc(1, sizeof *run);
    if (run == nullptr)
        return error_no_memory(err);
    run->trace = trace;
    int rc = trace->only_file != nullptr ? open_one_log(run, trace->only_file, err) : open_directory(run, err);
    run->recipe = (struct recipe){
        .pool = trace->pool, .open = clog2_open_cut, .identify = !trace->options.salvage ? identify_cut : nullptr};
    return rc;
}

static int clog2_check(struct trace *trace, struct error *err)
{
    struct clog2 *run = trace->state;
    return run->merged && !clog2_recall_census(run) ? clog2_take_census(run, CHECKED_AT_ONCE, err) : 0;
}

static int read_preamble(void *context, size_t position, struct error *err)
{
    struct clog2 *run = context;
    struct clog2_log *log = &run->sources.items[position].log;
    int rc = clog2_read_preamble(log, err);
    if (rc != ERROR_DAMAGE)
        return rc;
    report_damage(&run->trace->report, err->text);
    log->block_size = 0;
    run->has_damage = true;
    return 0;
}

static uint32_t task_of(const struct entry *entry)
{
    const char *mark = strstr(entry->name, TASK_MARK), *digits = mark != nullptr ? mark + strlen(TASK_MARK) : "";
    uint32_t task = 0;
    text_parse_u32(digits, strspn(digits, "0123456789"), 10, &task);
    return task;
}

/* Rank 0 first, since its numbers for communicators are kept. */
static int compare_sources(const void *a, const void *b, void *catalog)
{
    uint32_t first = ((const struct clog2_source *)a)->entry, second = ((const struct clog2_source *)b)->entry;
    return compare_unsigned(id_pair(task_of(catalog_entry(catalog, first)), first),
                            id_pair(task_of(catalog_entry(catalog, second)), second));
}

/* A process that died before its first block has a rank, by its file's name, but nothing to read. */
static int add_unwritten_logs(struct clog2 *run, struct ranks *ranks, struct error *err)
{
    struct trace *trace = run->trace;
    int rc = 0;
    for (uint32_t i = 0; rc == 0 && i < run->sources.count && !run->merged && !trace->options.salvage; i++) {
        const struct clog2_source *source = &run->sources.items[i];
        if (source->writer != ID_MISSING)
            continue;
        struct rank rank = {.name = ".clog2", .entry = source->entry, .item = ID_MISSING};
        rank.rank = task_of(catalog_entry(&trace->catalog, source->entry));
        rank.blob = missing_file_new(&ranks->arena, &trace->report, source->log.name, "the log holds no record");
        rc = rank.blob != nullptr ? ranks_add(ranks, &rank, err) : error_no_memory(err);
    }
    return rc;
}

static int find_processes(struct clog2 *run, struct error *err)
{
    struct trace *trace = run->trace;
    if (run->sources.count > 1)
        qsort_r(run->sources.items, run->sources.count, sizeof *run->sources.items, compare_sources, &trace->catalog);
    if (clog2_recall_census(run))
        return 0;
    int rc = run->merged ? 0 : workers_for_each(trace->workers, run->sources.count, 0, read_preamble, run, err);
    /* With damage it is taken again each time, which reports that. */
    if (rc == 0 && (rc = clog2_take_census(run, UINT64_MAX, err)) == 0 && !run->has_damage)
        clog2_save_census(run);
    return rc;
}

static int clog2_find_ranks(struct trace *trace, struct ranks *ranks, struct error *err)
{
    struct clog2 *run = trace->state;
    int rc = find_processes(run, err);
    if (rc != 0 || (rc = clog2_prepare_supply(run, err)) != 0)
        return rc;
    for (uint32_t position = 0; rc == 0 && position < run->processes.count; position++) {
        struct clog2_process *process = &run->processes.items[position];
        stream_init(&process->cut, &run->recipe, position);
        struct rank rank = {.name = ".clog2",
                            .blob = &process->cut.blob,
                            .entry = run->sources.items[process->source].entry,
                            .item = position,
                            .rank = process->rank};
        rc = ranks_add(ranks, &rank, err);
    }
    return rc != 0 ? rc : add_unwritten_logs(run, ranks, err);
}

/* Per-process logs count only where there is no merged one. */
static int clog2_find_runs(struct trace *trace, uint32_t folder, struct error *err)
{
    size_t before = trace->places->all.count;
    char name[NAME_MAX + 1];
    int rc = 0;
    for (int merged = 1; merged >= 0 && trace->places->all.count == before; merged--) {
        CATALOG_EACH_IN(number, &trace->catalog, folder) {
            const struct entry *entry = catalog_entry(&trace->catalog, number);
            if (rc == 0 && (merged ? is_merged_log(entry) : is_process_log(entry)))
                rc = places_add(trace->places, folder, merged ? entry->name : name_run(entry, name), err);
        }
    }
    return rc;
}

/* Any log may hold definitions that the others' records use. */
static enum file_role role_of(const struct trace *trace, const struct entry *entry)
{
    const struct clog2 *run = trace->state;
    bool is_log = run->sources.count == 1 ? entry == catalog_entry(&trace->catalog, run->sources.items[0].entry)
                                          : entry->parent == trace->catalog.home && is_process_log(entry);
    return is_log ? FILE_SHARED : FILE_UNUSED;
}

const struct format format_clog2 = {.name = "clog2",
                                    .title = "CLOG2",
                                    .has_companions = is_run_name,
                                    .is_companion = is_log_of,
                                    .holds_events_of = is_log_of,
                                    .find_runs = clog2_find_runs,
                                    .role_of = role_of,
                                    .open = clog2_open,
                                    .check = clog2_check,
                                    .find_ranks = clog2_find_ranks,
                                    .close = clog2_close,
                                    .events = &clog2_events};
