#include "analysis/run/waits.h"

#include "analysis/run/collective_waits.h"
#include "analysis/run/message_matcher.h"

#include <stdlib.h>

struct call_wait_row {
    uint64_t label;
    uint32_t function;
    const char *pattern;
    uint64_t count, time;
};

/* STEP_SCHEMA has the id 5. */
static const struct schema WORKER_WAIT_SCHEMA = {
    .id = 2,
    .columns = {
        COLUMN(struct worker_wait_row, label, COLUMN_RANK, nullptr),
        COLUMN(struct worker_wait_row, operation_count, COLUMN_UNSIGNED, nullptr),
        COLUMN(struct worker_wait_row, last_count, COLUMN_UNSIGNED, nullptr),
        COLUMN(struct worker_wait_row, wait, COLUMN_SECONDS, nullptr),
        COLUMN(struct worker_wait_row, caused, COLUMN_SECONDS, nullptr),
        COLUMN(struct worker_wait_row, relayed, COLUMN_SECONDS, nullptr),
        COLUMN(struct worker_wait_row, matched_time, COLUMN_SECONDS, nullptr),
        COLUMN(struct worker_wait_row, episode_count, COLUMN_UNSIGNED, nullptr),
    }};

static const struct schema STRAGGLER_SCHEMA = {
    .id = 3,
    .columns = {
        COLUMN(struct worker_wait_row, label, COLUMN_RANK, "rank"),
        COLUMN(struct worker_wait_row, operation_count, COLUMN_UNSIGNED, "collectives"),
        COLUMN(struct worker_wait_row, last_count, COLUMN_UNSIGNED, "arrived_last"),
        COLUMN(struct worker_wait_row, collective_wait, COLUMN_SECONDS, "wait_s"),
        COLUMN(struct worker_wait_row, wait, COLUMN_SECONDS, "total_wait_s"),
        COLUMN(struct worker_wait_row, caused, COLUMN_SECONDS, "caused_wait_s"),
    }};

static const struct schema CALL_WAIT_SCHEMA = {.id = 4,
                                               .columns = {
                                                   COLUMN(struct call_wait_row, label, COLUMN_RANK, "rank"),
                                                   COLUMN(struct call_wait_row, function, COLUMN_NAME, "name"),
                                                   COLUMN(struct call_wait_row, pattern, COLUMN_TEXT, "pattern"),
                                                   COLUMN(struct call_wait_row, count, COLUMN_UNSIGNED, "count"),
                                                   COLUMN(struct call_wait_row, time, COLUMN_SECONDS, "wait_s"),
                                               }};

static const struct schema EPISODE_SCHEMA = {.id = 6,
                                             .columns = {
                                                 COLUMN(struct episode_row, worker, COLUMN_SEQUENCE, nullptr),
                                                 COLUMN(struct episode_row, episode.length, COLUMN_SECONDS, nullptr),
                                                 COLUMN(struct episode_row, episode.since, COLUMN_SECONDS, nullptr),
                                                 COLUMN(struct episode_row, episode.end, COLUMN_SECONDS, nullptr),
                                                 COLUMN(struct episode_row, episode.step, COLUMN_OPTIONAL, nullptr),
                                             }};

static const struct schema CLOCK_SCHEMA = {.id = 7,
                                           .columns = {
                                               COLUMN(struct clock_row, label, COLUMN_RANK, "rank"),
                                               COLUMN(struct clock_row, offset, COLUMN_SECONDS, "offset_s"),
                                           }};

static const struct schema MATCHING_SCHEMA = {
    .id = 8,
    .columns = {
        COLUMN(struct matching_row, matched_count, COLUMN_UNSIGNED, nullptr),
        COLUMN(struct matching_row, unmatched_calls, COLUMN_UNSIGNED, nullptr),
        COLUMN(struct matching_row, unmatched_messages, COLUMN_UNSIGNED, nullptr),
        COLUMN(struct matching_row, absent_peer_count, COLUMN_UNSIGNED, nullptr),
        COLUMN(struct matching_row, incomplete_group_count, COLUMN_UNSIGNED, nullptr),
        COLUMN(struct matching_row, max_group_size, COLUMN_UNSIGNED, nullptr),
        COLUMN(struct matching_row, has_separate_captures, COLUMN_BOOL, nullptr),
        COLUMN(struct matching_row, has_inconsistent_clocks, COLUMN_BOOL, nullptr),
    }};

struct wait_analysis {
    struct workers_list workers;
    struct clocks clocks;
    struct collective_groups groups;
    struct wait_sweep sweep;
    struct message_matcher messages;
    struct collective_waits collectives;
    struct coincidences coincidences[2]; /* one for each matcher, since they run side by side */
};

static int match_messages(struct wait_analysis *analysis, struct error *err)
{
    memset(analysis->messages.matched_times, 0, analysis->workers.all.count * sizeof(uint64_t));
    external_sorter_free(&analysis->sweep.inputs[analysis->messages.sweep_input]);
    return message_matcher_run(&analysis->messages, err);
}

static int match_collectives(struct wait_analysis *analysis, struct error *err)
{
    memset(analysis->collectives.counts, 0, analysis->workers.all.count * sizeof(struct collective_counts));
    external_sorter_free(&analysis->sweep.inputs[analysis->collectives.sweep_input]);
    ARRAY_EACH(group, &analysis->groups.all)
        group->unmatched_count = 0;
    return collective_matcher_run(&analysis->groups, collective_waits_add, &analysis->collectives, err);
}

static int match_one_kind(void *context, size_t kind, struct error *err)
{
    return kind == 0 ? match_messages(context, err) : match_collectives(context, err);
}

/* Messages rarely move a clock, so matching starts without them, and is repeated if they do. */
static int match_all(struct wait_analysis *analysis, struct table_writer *writer, struct error *err)
{
    struct workers *threads = analysis->workers.analysis->filter->trace->workers;
    bool has_changed;
    int rc = collective_groups_load(&analysis->groups, err);
    if (rc != 0 || (rc = clocks_solve(&analysis->clocks, &has_changed, err)) != 0 ||
        (rc = workers_for_each(threads, 2, 0, match_one_kind, analysis, err)) != 0 ||
        (rc = coincidences_estimate_offsets(&analysis->coincidences[0], err)) != 0 ||
        (rc = coincidences_estimate_offsets(&analysis->coincidences[1], err)) != 0 ||
        (rc = clocks_solve(&analysis->clocks, &has_changed, err)) != 0 || !has_changed)
        return rc;
    analysis->clocks.needs_estimates = false;
    table_writer_discard(writer);
    return workers_for_each(threads, 2, 0, match_one_kind, analysis, err);
}

static void write_workers(const struct wait_analysis *analysis, struct table_writer *writer)
{
    for (uint32_t index = 0; index < analysis->workers.all.count; index++) {
        const struct worker_waits *totals = wait_sweep_get_totals(&analysis->sweep, index);
        const struct collective_counts *counts = &analysis->collectives.counts[index];
        struct worker_wait_row row = {analysis->workers.all.items[index].label,
                                      counts->operation_count,
                                      counts->last_count,
                                      totals->collective_wait,
                                      totals->wait,
                                      totals->caused,
                                      totals->relayed,
                                      counts->matched_time + analysis->messages.matched_times[index],
                                      totals->episode_count};
        table_append(writer, &WORKER_WAIT_SCHEMA, &row);
        if ((row.operation_count | row.wait | row.caused) != 0)
            table_append(writer, &STRAGGLER_SCHEMA, &row);
        table_append(writer, &CLOCK_SCHEMA, &(struct clock_row){row.label, analysis->clocks.offsets[index]});
        for (size_t i = 0; i < MAX_EPISODES && totals->episodes[i].length > 0; i++)
            table_append(writer, &EPISODE_SCHEMA, &(struct episode_row){index, totals->episodes[i]});
    }
}

static int compare_call_waits(const void *a, const void *b, void *symbols)
{
    const struct call_wait *first = a, *second = b;
    int order = compare_unsigned(first->worker, second->worker);
    order = order != 0 ? order : compare_unsigned(second->time, first->time);
    order = order != 0 ? order : symbols_compare_ids(symbols, first->function, second->function);
    return order != 0 ? order : compare_unsigned(first->pattern, second->pattern);
}

static void write_calls(struct wait_analysis *analysis, struct table_writer *writer)
{
    static const char *const PATTERN_NAMES[WAIT_PATTERN_COUNT] = {"late_sender", "late_receiver", "late_arrival",
                                                                  "late_root", "early_root"};
    array_sort_with(&analysis->sweep.calls, compare_call_waits, writer->storage.symbols);
    ARRAY_EACH(call, &analysis->sweep.calls)
        table_append(writer, &CALL_WAIT_SCHEMA,
                     &(struct call_wait_row){analysis->workers.all.items[call->worker].label, call->function,
                                             PATTERN_NAMES[call->pattern], call->count, call->time});
}

/* Gives whether anything was matched. */
static bool write_matching(const struct wait_analysis *analysis, struct table_writer *writer)
{
    struct matching_row row = {analysis->messages.matched_count, 0, analysis->messages.unmatched_count,
                               analysis->messages.absent_peer_count,
                               .has_inconsistent_clocks = analysis->clocks.is_inconsistent};
    for (size_t index = 0; index < analysis->workers.all.count; index++)
        row.matched_count += analysis->collectives.counts[index].operation_count;
    ARRAY_EACH(group, &analysis->groups.all) {
        row.incomplete_group_count += group->member_count < group->size;
        row.has_separate_captures |= group->has_separate_captures;
        row.unmatched_calls += group->unmatched_count;
        row.max_group_size = MAX(row.max_group_size, group->size);
    }
    table_append(writer, &MATCHING_SCHEMA, &row);
    return row.matched_count > 0;
}

static int write_steps(struct wait_analysis *analysis, size_t file, bool has_matches, struct table_writer *writer,
                       struct error *err)
{
    struct table_reader reader = analysis_read_table(analysis->workers.analysis, file, PART_STATS, &STEP_SCHEMA);
    uint64_t origin = analysis->workers.analysis->filter->origin;
    int rc = 0;
    uint64_t index = 0;
    for (const struct step_row *step; rc == 0 && (step = table_read(&reader)) != nullptr; index++) {
        const struct step_wait *waits = external_sorter_peek(&analysis->sweep.steps);
        uint32_t worker = workers_list_find(&analysis->workers, file, step->worker);
        struct step_row row = *step;
        row.label = make_rank_label(file, step->worker);
        row.start -= origin;
        row.end -= origin;
        row.wait = row.caused_wait = has_matches && worker != ID_MISSING ? 0 : ABSENT;
        if (row.wait == 0 && step->number == ABSENT) {
            row.wait = (int64_t)wait_sweep_get_totals(&analysis->sweep, worker)->wait;
            row.caused_wait = (int64_t)wait_sweep_get_totals(&analysis->sweep, worker)->caused;
        } else if (waits != nullptr && waits->file == file && waits->step_index == index) {
            row.wait = (int64_t)waits->wait;
            row.caused_wait = (int64_t)waits->caused;
            rc = external_sorter_pop(&analysis->sweep.steps, err);
        }
        table_append(writer, &STEP_SCHEMA, &row);
    }
    return table_reader_close(&reader, rc, err);
}

static int analyse_waits(struct wait_analysis *analysis, struct table_writer *writer, struct error *err)
{
    size_t count = analysis->workers.all.count;
    analysis->messages = (struct message_matcher){&analysis->clocks, &analysis->sweep, 0, &analysis->coincidences[0],
                                                  .matched_times = calloc(count + 1, sizeof(uint64_t))};
    analysis->collectives = (struct collective_waits){
        &analysis->sweep, 1, writer, calloc(count + 1, sizeof(struct collective_counts)), &analysis->coincidences[1]};
    if (analysis->messages.matched_times == nullptr || analysis->collectives.counts == nullptr ||
        !coincidences_init(&analysis->coincidences[0], &analysis->clocks) ||
        !coincidences_init(&analysis->coincidences[1], &analysis->clocks))
        return error_no_memory(err);
    int rc = match_all(analysis, writer, err);
    if (rc != 0 || (rc = wait_sweep_run(&analysis->sweep, writer, err)) != 0)
        return rc;
    write_workers(analysis, writer);
    write_calls(analysis, writer);
    bool has_matches = write_matching(analysis, writer);
    for (size_t file = 0; rc == 0 && file < trace_filter_count_files(analysis->workers.analysis->filter); file++)
        rc = write_steps(analysis, file, has_matches, writer, err);
    return rc;
}

static int build_waits(struct run_tables *tables, struct table_writer *writer, struct error *err)
{
    struct wait_analysis analysis = {
        .workers.analysis = tables->analysis, .clocks.workers = &analysis.workers, .groups.clocks = &analysis.clocks};
    wait_sweep_init(&analysis.sweep, &analysis.clocks);
    int rc = workers_list_load(&analysis.workers, err);
    if (rc == 0)
        rc = analyse_waits(&analysis, writer, err);
    free(analysis.messages.matched_times);
    free(analysis.collectives.counts);
    coincidences_free(&analysis.coincidences[0]);
    coincidences_free(&analysis.coincidences[1]);
    wait_sweep_free(&analysis.sweep);
    collective_groups_free(&analysis.groups);
    clocks_free(&analysis.clocks);
    workers_list_free(&analysis.workers);
    return rc;
}

#define WAIT_TABLE(schema) {&(schema), SLOT_WAITS, build_waits, PART_COMMUNICATION, .memory = 16 * MIB}
const struct run_table COLLECTIVE_TABLE = WAIT_TABLE(COLLECTIVE_SCHEMA);
const struct run_table WORKER_WAIT_TABLE = WAIT_TABLE(WORKER_WAIT_SCHEMA);
const struct run_table STRAGGLER_TABLE = WAIT_TABLE(STRAGGLER_SCHEMA);
const struct run_table CALL_WAIT_TABLE = WAIT_TABLE(CALL_WAIT_SCHEMA);
const struct run_table EPISODE_TABLE = WAIT_TABLE(EPISODE_SCHEMA);
const struct run_table CLOCK_TABLE = WAIT_TABLE(CLOCK_SCHEMA);
const struct run_table MATCHING_TABLE = WAIT_TABLE(MATCHING_SCHEMA);
const struct run_table WAIT_BIN_TABLE = WAIT_TABLE(WAIT_BIN_SCHEMA);
const struct run_table STEP_TABLE = WAIT_TABLE(STEP_SCHEMA);

int align_clocks(struct run_tables *tables, struct error *err)
{
    struct table_reader reader = run_table_read(tables, &CLOCK_TABLE);
    struct trace_filter *filter = tables->analysis->filter;
    size_t count = reader.rc == 0 ? trace_filter_count_files(filter) : 0;
    int64_t *offsets = calloc(count + 1, sizeof *offsets), earliest = INT64_MAX;
    if (offsets == nullptr)
        return table_reader_close(&reader, error_no_memory(err), err);
    /* A file's events stay in their order, so its first worker's offset stands for all of its workers. */
    size_t previous_file = SIZE_MAX;
    TABLE_EACH(struct clock_row, row, &reader) {
        size_t file = (uint32_t)row->label;
        if (file != previous_file)
            offsets[file] = row->offset;
        else if (row->offset != offsets[file])
            report_warning(&filter->trace->report, "--align-clocks: the ranks of one file have different offsets, but "
                                                   "all get that of the first; see summary/clocks.tsv");
        previous_file = file;
    }
    for (size_t file = 0; file < count; file++) {
        const struct rank_span *span = analysis_get_span(tables->analysis, file);
        offsets[file] = trace_filter_continues_rank(filter, file) ? offsets[file - 1] : offsets[file];
        if (span->has_events)
            earliest = MIN(earliest, (int64_t)(span->first - filter->origin - (uint64_t)offsets[file]));
    }
    /* A window's pass need not have seen a file's first event. */
    for (size_t file = 0; file < count && !trace_filter_has_window(filter) && earliest < 0; file++)
        offsets[file] = (int64_t)((uint64_t)offsets[file] + (uint64_t)earliest);
    int rc = table_reader_close(&reader, 0, err);
    if (rc == 0)
        filter->clock_offsets = offsets;
    else
        free(offsets);
    return rc;
}
