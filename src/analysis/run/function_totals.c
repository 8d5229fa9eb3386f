#include "analysis/run/function_totals.h"

#include "analysis/run/workers.h"

#include <stdlib.h>

static const struct schema FUNCTION_TOTAL_SCHEMA = {
    .columns = {
        COLUMN(struct function_total, name, COLUMN_FUNCTION, "name"),
        COLUMN(struct function_total, calls, COLUMN_COUNT, "calls"),
        COLUMN(struct function_total, total, COLUMN_SECONDS, "total_s"),
        COLUMN(struct function_total, min, COLUMN_SECONDS, "min_s"),
        COLUMN(struct function_total, mean, COLUMN_SECONDS, "mean_s"),
        COLUMN(struct function_total, max, COLUMN_SECONDS, "max_s"),
        COLUMN(struct function_total, max_label, COLUMN_RANK, "max_rank"),
        COLUMN(struct function_total, is_annotation, COLUMN_BOOL, nullptr),
    }};

struct function_counter {
    uint64_t rank_time;  /* in the current rank */
    uint64_t ranks_time; /* in the earlier ranks */
    size_t rank_count;   /* of the earlier ranks that have it */
    bool is_in_rank;
};

struct aggregation {
    struct function_totals *totals;
    ARRAY(struct function_counter) counters; /* for each function */
    ARRAY(uint32_t) rank_functions;
    function_predicate *includes;
    ARRAY(uint64_t) workers; /* of the current file */
};

static bool add_function(struct aggregation *aggregation, const struct function_row *function)
{
    struct function_totals *totals = aggregation->totals;
    uint32_t index = id_map_get(&totals->indexes, function->name);
    if (index == ID_MISSING) {
        index = (uint32_t)totals->functions.count;
        if (array_push(&totals->functions) == nullptr || array_push(&aggregation->counters) == nullptr ||
            !id_map_put(&totals->indexes, function->name, index))
            return false;
        totals->functions.items[index] =
            (struct function_total){.name = function->name, .min = UINT64_MAX, .max_label = (uint64_t)ABSENT};
    }
    struct function_counter *counter = &aggregation->counters.items[index];
    if (!counter->is_in_rank) {
        if (array_push(&aggregation->rank_functions) == nullptr)
            return false;
        aggregation->rank_functions.items[aggregation->rank_functions.count - 1] = index;
    }
    counter->is_in_rank = true;
    counter->rank_time += function->exclusive;
    totals->functions.items[index].calls += function->calls;
    totals->functions.items[index].is_annotation |= function->is_annotation;
    return true;
}

static void end_rank(struct aggregation *aggregation, uint64_t label, bool is_helper)
{
    ARRAY_EACH(index, &aggregation->rank_functions) {
        struct function_total *function = &aggregation->totals->functions.items[*index];
        struct function_counter *counter = &aggregation->counters.items[*index];
        function->total += counter->rank_time;
        if (!is_helper) {
            function->min = MIN(function->min, counter->rank_time);
            if (counter->rank_count++ == 0 || counter->rank_time > function->max) {
                function->max = counter->rank_time;
                function->max_label = label;
            }
            counter->ranks_time += counter->rank_time;
        }
        counter->rank_time = 0;
        counter->is_in_rank = false;
    }
    aggregation->rank_functions.count = 0;
    aggregation->totals->rank_count += !is_helper;
}

/* Lists each thread_row.worker once, in ascending order. */
static bool list_workers(struct aggregation *aggregation, const struct rank_stats *stats)
{
    auto workers = &aggregation->workers;
    workers->count = 0;
    ARRAY_EACH(thread, &stats->threads) {
        if (array_push(workers) == nullptr)
            return false;
        workers->items[workers->count - 1] = thread->row.worker;
    }
    array_sort(workers, array_compare_keys);
    size_t count = 0;
    ARRAY_EACH(worker, workers)
        if (count == 0 || *worker != workers->items[count - 1])
            workers->items[count++] = *worker;
    workers->count = count;
    return true;
}

static bool add_file(struct aggregation *aggregation, const struct rank_stats *stats)
{
    if (!list_workers(aggregation, stats))
        return false;
    auto workers = &aggregation->workers;
    bool has_several_workers = workers->count > 0 && workers->items[workers->count - 1] != 0;
    ARRAY_EACH(worker, workers) {
        ARRAY_EACH(function, &stats->functions)
            if (stats->threads.items[function->thread_index].row.worker == *worker && function_is_used(function) &&
                (aggregation->includes == nullptr || aggregation->includes(stats, function)) &&
                !add_function(aggregation, function))
                return false;
        if (has_several_workers)
            end_rank(aggregation, make_rank_label(stats->file, (uint32_t)*worker), *worker == 0);
    }
    if (!has_several_workers && is_last_file_of_rank(stats->analysis, stats->file))
        end_rank(aggregation, make_rank_label(stats->file, 0), analysis_is_helper_file(stats->analysis, stats->file));
    return true;
}

static int compare_totals(const void *a, const void *b, void *symbols)
{
    const struct function_total *first = a, *second = b;
    int order = compare_unsigned(second->total, first->total);
    return order != 0 ? order : symbols_compare_ids(symbols, first->name, second->name);
}

int function_totals_compute(const struct analysis *analysis, function_predicate *includes,
                            struct function_totals *totals, struct error *err)
{
    struct aggregation aggregation = {.totals = totals, .includes = includes};
    struct rank_stats stats = {analysis, .loads_functions = true};
    int rc = 0;
    RANK_STATS_EACH(&stats, rc, err)
        rc = add_file(&aggregation, &stats) ? 0 : error_no_memory(err);
    for (size_t i = 0; rc == 0 && i < totals->functions.count; i++) {
        struct function_total *function = &totals->functions.items[i];
        const struct function_counter *counter = &aggregation.counters.items[i];
        size_t rank_count = MAX(totals->rank_count, 1U);
        function->min = counter->rank_count < rank_count ? 0 : function->min;
        function->mean = (counter->ranks_time + rank_count / 2) / rank_count;
    }
    array_sort_with(&totals->functions, compare_totals, analysis->storage.symbols);
    for (uint32_t i = 0; rc == 0 && i < totals->functions.count; i++)
        rc = id_map_put(&totals->indexes, totals->functions.items[i].name, i) ? 0 : error_no_memory(err);
    rank_stats_free(&stats);
    free(aggregation.counters.items);
    free(aggregation.workers.items);
    free(aggregation.rank_functions.items);
    return rc;
}

void function_totals_free(struct function_totals *totals)
{
    free(totals->functions.items);
    id_map_free(&totals->indexes);
}

static int build_functions(struct run_tables *tables, struct table_writer *writer, struct error *err)
{
    struct function_totals totals = {0};
    int rc = function_totals_compute(tables->analysis, nullptr, &totals, err);
    ARRAY_EACH(function, &totals.functions)
        table_append(writer, &FUNCTION_TOTAL_SCHEMA, function);
    function_totals_free(&totals);
    return rc;
}

const struct run_table FUNCTION_TABLE = {&FUNCTION_TOTAL_SCHEMA, SLOT_FUNCTIONS, .build = build_functions};
