/* The number of shapes is unbounded, so rows are sorted with their text: by hash to add them up, and then by time. */
#include "analysis/run/gpu_tables.h"
#include "analysis/run/matrix_flops.h"
#include "table/record_sorter.h"

#include <stdlib.h>
#include <xxhash.h>

static const struct schema RUN_OPERATOR_SCHEMA = {
    .columns = {
        COLUMN(struct operator_row, name, COLUMN_NAME, "name"),
        COLUMN(struct operator_row, input_dims, COLUMN_TEXT, "input_dims"),
        COLUMN(struct operator_row, input_types, COLUMN_TEXT, "input_types"),
        COLUMN(struct operator_row, calls, COLUMN_UNSIGNED, "calls"),
        COLUMN(struct operator_row, time, COLUMN_SECONDS, "gpu_s"),
        COLUMN(struct operator_row, share, COLUMN_SECONDS, "share"),
        COLUMN(struct operator_row, gigaflop_rate, COLUMN_THOUSANDTHS, "tflop_s"),
    }};

static const char *get_text(const char *text)
{
    return text != nullptr ? text : "";
}

static void pack_operator(struct buffer *out, const struct operator_row *row)
{
    out->length = 0;
    buffer_pack_numbers(out, (uint64_t[]){row->name, row->calls, row->time, row->unclipped_time}, 4);
    buffer_append(out, get_text(row->input_dims), strlen(get_text(row->input_dims)) + 1);
    buffer_append(out, get_text(row->input_types), strlen(get_text(row->input_types)) + 1);
}

/* The row's text lies in `record`. */
static struct operator_row unpack_operator(const struct buffer *record)
{
    struct unpacker from = unpacker_of(record);
    struct operator_row row = {.name = (uint32_t)unpack_number(&from)};
    row.calls = unpack_number(&from);
    row.time = unpack_number(&from);
    row.unclipped_time = unpack_number(&from);
    row.input_dims = unpack_string(&from);
    row.input_types = unpack_string(&from);
    return row;
}

static const char *get_name(const struct symbols *symbols, const struct operator_row *row)
{
    return row->name != 0 ? symbols_get(symbols, row->name)->name : "";
}

static uint64_t hash_operator(const struct symbols *symbols, const struct operator_row *row)
{
    const char *const parts[] = {get_name(symbols, row), get_text(row->input_dims), get_text(row->input_types)};
    uint64_t hash = 0;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        hash = XXH3_64bits_withSeed(parts[i], strlen(parts[i]), hash);
    return hash;
}

static int sort_by_hash(const struct analysis *analysis, struct record_sorter *by_hash, uint64_t *total_time,
                        struct error *err)
{
    struct buffer record = {};
    int rc = 0;
    for (size_t file = 0; rc == 0 && file < trace_filter_count_files(analysis->filter); file++) {
        struct table_reader reader = analysis_read_table(analysis, file, PART_STATS, &OPERATOR_SCHEMA);
        for (const struct operator_row *row; rc == 0 && (row = table_read(&reader)) != nullptr;) {
            *total_time += row->time;
            pack_operator(&record, row);
            rc = record_sorter_add(by_hash, hash_operator(analysis->storage.symbols, row), &record, err);
        }
        rc = table_reader_close(&reader, rc, err);
    }
    buffer_free(&record);
    return rc != 0 ? rc : record_sorter_finish(by_hash, err);
}

/* Rows of equal time stay in the order of their hashes, which is the same in every process. */
static int sort_by_time(struct record_sorter *by_hash, struct record_sorter *by_time, struct error *err)
{
    struct buffer first = {}, other = {};
    int rc = 0;
    for (uint64_t hash, next_hash;
         rc == 0 && record_sorter_peek_key(by_hash, &hash) && (rc = record_sorter_pop(by_hash, &first, err)) == 0;) {
        struct operator_row sum = unpack_operator(&first);
        while (record_sorter_peek_key(by_hash, &next_hash) && next_hash == hash &&
               (rc = record_sorter_pop(by_hash, &other, err)) == 0) {
            struct operator_row row = unpack_operator(&other);
            sum.calls += row.calls;
            sum.time += row.time;
            sum.unclipped_time += row.unclipped_time;
        }
        pack_operator(&other, &sum);
        rc = rc != 0 ? rc : record_sorter_add(by_time, ~sum.time, &other, err);
    }
    buffer_free(&first);
    buffer_free(&other);
    record_sorter_free(by_hash);
    return rc != 0 ? rc : record_sorter_finish(by_time, err);
}

/* A window cuts a call's time but not its operations, so the rate is that of the whole calls. */
static int64_t get_gigaflop_rate(const struct symbols *symbols, const struct operator_row *row)
{
    double flops = count_matrix_flops(get_name(symbols, row), row->input_dims, row->input_types) * (double)row->calls;
    double rate = flops > 0 && row->unclipped_time > 0 ? flops / (double)row->unclipped_time + 0.5 : -1;
    return rate >= 0 && rate < (double)INT64_MAX ? (int64_t)rate : ABSENT;
}

static int build_operators(struct run_tables *tables, struct table_writer *writer, struct error *err)
{
    struct record_sorter by_hash = record_sorter_make(writer->storage.store),
                         by_time = record_sorter_make(writer->storage.store);
    struct buffer record = {};
    uint64_t total_time = 0, key;
    int rc = sort_by_hash(tables->analysis, &by_hash, &total_time, err);
    if (rc == 0)
        rc = sort_by_time(&by_hash, &by_time, err);
    while (rc == 0 && record_sorter_peek_key(&by_time, &key) && (rc = record_sorter_pop(&by_time, &record, err)) == 0) {
        struct operator_row row = unpack_operator(&record);
        row.share = (uint64_t)(MIN((double)row.time / (double)MAX(total_time, 1U), 1.0) * SECOND + 0.5);
        row.gigaflop_rate = get_gigaflop_rate(writer->storage.symbols, &row);
        table_append(writer, &RUN_OPERATOR_SCHEMA, &row);
    }
    buffer_free(&record);
    record_sorter_free(&by_hash);
    record_sorter_free(&by_time);
    return rc;
}

const struct run_table OPERATORS_TABLE = {&RUN_OPERATOR_SCHEMA, SLOT_OPERATORS, .build = build_operators};

static int compare_by_time(const void *a, const void *b, void *symbols)
{
    const struct operator_row *first = a, *second = b;
    int order = compare_unsigned(second->time, first->time);
    return order != 0 ? order : symbols_compare_ids(symbols, first->name, second->name);
}

/* False when out of memory. */
static bool add_to_totals(struct operator_totals *totals, struct id_map *indexes, const struct operator_row *row)
{
    uint32_t index = MIN(id_map_get(indexes, row->name), (uint32_t)indexes->count);
    if (index == indexes->count &&
        (array_push(&totals->operators) == nullptr || !id_map_put(indexes, row->name, index)))
        return false;
    totals->operators.items[index].name = row->name;
    totals->operators.items[index].calls += row->calls;
    totals->operators.items[index].time += row->time;
    totals->operators.items[index].step_time += row->step_time;
    totals->operators.items[index].first_step_time += row->first_step_time;
    totals->time += row->time;
    return true;
}

int operator_totals_compute(const struct analysis *analysis, struct operator_totals *totals, struct error *err)
{
    struct id_map indexes = {};
    int rc = 0;
    for (size_t file = 0; rc == 0 && file < trace_filter_count_files(analysis->filter); file++) {
        struct table_reader reader = analysis_read_table(analysis, file, PART_STATS, &OPERATOR_SCHEMA);
        for (const struct operator_row *row; rc == 0 && (row = table_read(&reader)) != nullptr;)
            rc = row->name == 0 || add_to_totals(totals, &indexes, row) ? 0 : error_no_memory(err);
        rc = table_reader_close(&reader, rc, err);
    }
    id_map_free(&indexes);
    array_sort_with(&totals->operators, compare_by_time, analysis->storage.symbols);
    return rc;
}
