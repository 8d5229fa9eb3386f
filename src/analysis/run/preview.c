/* The largest functions, which have most of the intervals, are summed in arrays. The rest go through a sorter, so that
 * any number of functions takes one pass. */
#include "analysis/run/preview.h"

#include "analysis/run/function_totals.h"
#include "table/external_sorter.h"

#include <stdlib.h>

constexpr size_t MAX_DENSE_FUNCTIONS = 2048;

static const struct schema PREVIEW_SCHEMA = {.columns = {
                                                 COLUMN(struct preview_row, name, COLUMN_FUNCTION, "name"),
                                                 COLUMN(struct preview_row, start, COLUMN_INSTANT, "start_s"),
                                                 COLUMN(struct preview_row, end, COLUMN_INSTANT, "end_s"),
                                                 COLUMN(struct preview_row, time, COLUMN_SECONDS, "seconds"),
                                                 COLUMN(struct preview_row, function_index, COLUMN_SEQUENCE, nullptr),
                                                 COLUMN(struct preview_row, bin, COLUMN_SEQUENCE, nullptr),
                                                 COLUMN(struct preview_row, is_annotation, COLUMN_BOOL, nullptr),
                                             }};

struct bin_time {
    uint64_t key; /* the function's index and the bin */
    uint64_t time;
};

struct preview_function {
    uint32_t name;
    bool is_annotation;
};

struct preview_builder {
    const struct analysis *analysis;
    ARRAY(struct preview_function) functions;
    struct id_map function_indexes; /* from a name */
    uint64_t (*dense)[MAX_BINS];
    size_t dense_count;
    struct external_sorter sparse;
};

static int load_functions(struct run_tables *tables, struct preview_builder *builder, struct error *err)
{
    struct table_reader reader = run_table_read(tables, &FUNCTION_TABLE);
    int rc = 0;
    for (const struct function_total *row; rc == 0 && (row = table_read(&reader)) != nullptr;) {
        if (!id_map_put(&builder->function_indexes, row->name, (uint32_t)builder->functions.count) ||
            array_push(&builder->functions) == nullptr)
            rc = error_no_memory(err);
        else
            builder->functions.items[builder->functions.count - 1] =
                (struct preview_function){row->name, row->is_annotation};
    }
    builder->dense_count = MIN(builder->functions.count, MAX_DENSE_FUNCTIONS);
    if (rc == 0 && (builder->dense = calloc(builder->dense_count + 1, sizeof *builder->dense)) == nullptr)
        rc = error_no_memory(err);
    return table_reader_close(&reader, rc, err);
}

static int add_intervals(struct preview_builder *builder, const struct rank_stats *stats, struct error *err)
{
    struct table_reader reader = rank_stats_read_intervals(stats);
    uint64_t totals[MAX_BINS] = {};
    int rc = 0;
    for (const struct interval_row *interval; rc == 0 && (interval = table_read(&reader)) != nullptr;) {
        const struct function_row *function = rank_stats_get_function(stats, interval);
        uint32_t index = function != nullptr ? id_map_get(&builder->function_indexes, function->name) : ID_MISSING;
        if (index == ID_MISSING)
            continue;
        bool is_dense = index < builder->dense_count;
        struct bin_range range =
            add_interval_to_bins(builder->analysis, interval, is_dense ? builder->dense[index] : totals);
        for (unsigned bin = range.first; rc == 0 && !is_dense && bin < range.end; totals[bin++] = 0)
            rc = external_sorter_add(&builder->sparse, &(struct bin_time){id_pair(index, bin), totals[bin]}, err);
    }
    return table_reader_close(&reader, rc, err);
}

static void write_bin(const struct preview_builder *builder, struct bin_time sum, struct table_writer *writer)
{
    const struct run_span *span = &builder->analysis->span;
    uint32_t index = (uint32_t)(sum.key >> 32), bin = (uint32_t)sum.key;
    if (sum.time > 0)
        table_append(writer, &PREVIEW_SCHEMA,
                     &(struct preview_row){builder->functions.items[index].name, index, bin,
                                           (uint64_t)span->start + time_bins_get_edge(&span->bins, bin),
                                           (uint64_t)span->start + time_bins_get_edge(&span->bins, bin + 1), sum.time,
                                           builder->functions.items[index].is_annotation});
}

static int write_rows(struct preview_builder *builder, struct table_writer *writer, struct error *err)
{
    for (uint32_t index = 0; index < builder->dense_count; index++)
        for (unsigned bin = 0; bin < MAX_BINS; bin++)
            write_bin(builder, (struct bin_time){id_pair(index, bin), builder->dense[index][bin]}, writer);
    struct bin_time sum = {0};
    int rc = external_sorter_finish(&builder->sparse, err);
    for (const struct bin_time *next; rc == 0 && (next = external_sorter_peek(&builder->sparse)) != nullptr;
         rc = external_sorter_pop(&builder->sparse, err)) {
        if (next->key != sum.key)
            write_bin(builder, sum, writer);
        sum = (struct bin_time){next->key, next->time + (next->key == sum.key ? sum.time : 0)};
    }
    write_bin(builder, sum, writer);
    return rc;
}

static int build_preview(struct run_tables *tables, struct table_writer *writer, struct error *err)
{
    struct preview_builder builder = {tables->analysis,
                                      .sparse = EXTERNAL_SORTER(writer->storage.store, struct bin_time, 1)};
    struct rank_stats stats = {tables->analysis, .loads_functions = true};
    int rc = load_functions(tables, &builder, err);
    RANK_STATS_EACH(&stats, rc, err)
        rc = add_intervals(&builder, &stats, err);
    if (rc == 0)
        rc = write_rows(&builder, writer, err);
    rank_stats_free(&stats);
    external_sorter_free(&builder.sparse);
    free(builder.dense);
    free(builder.functions.items);
    id_map_free(&builder.function_indexes);
    return rc;
}

const struct run_table PREVIEW_TABLE = {&PREVIEW_SCHEMA, SLOT_PREVIEW,    build_preview,
                                        PART_DETAIL,     &FUNCTION_TABLE, 12 * MIB};
