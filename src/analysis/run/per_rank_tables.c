#include "analysis/run/per_rank_tables.h"

#include "analysis/run/rank_stats.h"

#include <stdlib.h>

typedef ARRAY(struct file_io_row) file_io_rows;

struct profile_row {
    uint64_t file;
    uint32_t thread;
    struct function_row function;
};

static const struct schema BALANCE_SCHEMA = {
    .columns = {
        COLUMN(struct thread_stats, file, COLUMN_RANK, "rank"),
        COLUMN(struct thread_stats, row.thread, COLUMN_THREAD, "thread"),
        COLUMN(struct thread_stats, row.name, COLUMN_TEXT, "name"),
        COLUMN(struct thread_stats, row.time[ACTIVITY_COMPUTE], COLUMN_SECONDS, "compute_s"),
        COLUMN(struct thread_stats, row.time[ACTIVITY_COMMUNICATION], COLUMN_SECONDS, "comm_s"),
        COLUMN(struct thread_stats, row.time[ACTIVITY_IO], COLUMN_SECONDS, "io_s"),
        COLUMN(struct thread_stats, row.time[ACTIVITY_IDLE], COLUMN_SECONDS, "idle_s"),
    }};

static const struct schema PROFILE_SCHEMA = {
    .columns = {
        COLUMN(struct profile_row, file, COLUMN_RANK, "rank"),
        COLUMN(struct profile_row, thread, COLUMN_THREAD, "thread"),
        COLUMN(struct profile_row, function.name, COLUMN_FUNCTION, "name"),
        COLUMN(struct profile_row, function.calls, COLUMN_COUNT, "calls"),
        COLUMN(struct profile_row, function.inclusive, COLUMN_SECONDS, "inclusive_s"),
        COLUMN(struct profile_row, function.exclusive, COLUMN_SECONDS, "exclusive_s"),
        COLUMN(struct profile_row, function.samples, COLUMN_COUNT, "samples"),
    }};

static int compare_threads(const void *a, const void *b)
{
    return compare_unsigned(((const struct thread_stats *)a)->row.thread, ((const struct thread_stats *)b)->row.thread);
}

static int build_balance(struct run_tables *tables, struct table_writer *writer, struct error *err)
{
    struct rank_stats stats = {.analysis = tables->analysis};
    int rc = 0;
    RANK_STATS_EACH(&stats, rc, err) {
        array_sort(&stats.threads, compare_threads);
        ARRAY_EACH(thread, &stats.threads)
            if (!thread->row.has_only_marks)
                table_append(writer, &BALANCE_SCHEMA, thread);
    }
    rank_stats_free(&stats);
    return rc;
}

static int compare_functions(const void *a, const void *b, void *context)
{
    const struct function_row *first = a, *second = b;
    const struct rank_stats *stats = context;
    int order = compare_unsigned(stats->threads.items[first->thread_index].row.thread,
                                 stats->threads.items[second->thread_index].row.thread);
    order = order != 0 ? order : compare_unsigned(second->exclusive, first->exclusive);
    return order != 0 ? order : symbols_compare_ids(stats->analysis->storage.symbols, first->name, second->name);
}

static int build_profile(struct run_tables *tables, struct table_writer *writer, struct error *err)
{
    struct rank_stats stats = {tables->analysis, .loads_functions = true};
    int rc = 0;
    RANK_STATS_EACH(&stats, rc, err) {
        array_sort_with(&stats.functions, compare_functions, &stats);
        ARRAY_EACH(function, &stats.functions)
            if (function_is_used(function))
                table_append(writer, &PROFILE_SCHEMA,
                             &(struct profile_row){stats.file, stats.threads.items[function->thread_index].row.thread,
                                                   *function});
    }
    rank_stats_free(&stats);
    return rc;
}

static int build_messages(struct run_tables *tables, struct table_writer *writer, struct error *err)
{
    const struct analysis *analysis = tables->analysis;
    ARRAY(struct message_row) rows = {0};
    int rc = 0;
    for (size_t file = 0; rc == 0 && file < trace_filter_count_files(analysis->filter); file++) {
        struct table_reader reader = analysis_read_table(analysis, file, PART_STATS, &MESSAGE_SCHEMA);
        if ((rc = table_load_rows(&reader, &rows, err)) != 0 || !is_last_file_of_rank(analysis, file))
            continue;
        array_sort(&rows, array_compare_keys);
        for (size_t i = 0; i < rows.count;) {
            struct message_row sum = {rows.items[i].receiver, .file = file};
            for (; i < rows.count && rows.items[i].receiver == sum.receiver; i++) {
                sum.count += rows.items[i].count;
                sum.bytes += rows.items[i].bytes;
            }
            table_append(writer, &MESSAGE_SCHEMA, &sum);
        }
        rows.count = 0;
    }
    free(rows.items);
    return rc;
}

static int compare_by_time(const void *a, const void *b, void *symbols)
{
    const struct file_io_row *first = a, *second = b;
    int order = compare_unsigned(second->time, first->time);
    order = order != 0 ? order : symbols_compare_ids(symbols, first->path, second->path);
    return order != 0 ? order : symbols_compare_ids(symbols, first->operation, second->operation);
}

/* Adds up the rows of one path and operation, which are the first 64 bits of a row. */
static void sum_file_io(file_io_rows *rows)
{
    size_t count = 0;
    array_sort(rows, array_compare_keys);
    ARRAY_EACH(row, rows) {
        if (count > 0 && array_compare_keys(row, &rows->items[count - 1]) == 0)
            file_io_row_add(&rows->items[count - 1], row);
        else
            rows->items[count++] = *row;
    }
    rows->count = count;
}

static int build_file_io(struct run_tables *tables, struct table_writer *writer, struct error *err)
{
    const struct analysis *analysis = tables->analysis;
    file_io_rows rows = {0};
    int rc = 0;
    for (size_t file = 0; rc == 0 && file < trace_filter_count_files(analysis->filter); file++) {
        struct table_reader reader = analysis_read_table(analysis, file, PART_STATS, &FILE_IO_SCHEMA);
        if ((rc = table_load_rows(&reader, &rows, err)) != 0 || !is_last_file_of_rank(analysis, file))
            continue;
        sum_file_io(&rows);
        array_sort_with(&rows, compare_by_time, analysis->storage.symbols);
        ARRAY_EACH(row, &rows) {
            row->file = file;
            table_append(writer, &FILE_IO_SCHEMA, row);
        }
        rows.count = 0;
    }
    free(rows.items);
    return rc;
}

int path_totals_compute(struct run_tables *tables, struct path_totals *totals, struct error *err)
{
    struct table_reader reader = run_table_read(tables, &FILE_IO_TABLE);
    struct id_map indexes = {0};
    int rc = 0;
    for (const struct file_io_row *row; rc == 0 && (row = table_read(&reader)) != nullptr;) {
        if (!row->is_call)
            continue;
        totals->time += (double)row->time;
        if (row->path == 0 || symbols_get(reader.storage.symbols, row->path)->name[0] == '\0')
            continue;
        uint32_t index = MIN(id_map_get(&indexes, row->path), (uint32_t)indexes.count);
        if (index == indexes.count &&
            (array_push(&totals->paths) == nullptr || !id_map_put(&indexes, row->path, index))) {
            rc = error_no_memory(err);
        } else {
            totals->paths.items[index].path = row->path;
            file_io_row_add(&totals->paths.items[index], row);
        }
    }
    id_map_free(&indexes);
    array_sort_with(&totals->paths, compare_by_time, reader.storage.symbols);
    return table_reader_close(&reader, rc, err);
}

const struct run_table BALANCE_TABLE = {&BALANCE_SCHEMA, SLOT_BALANCE, .build = build_balance};
const struct run_table PROFILE_TABLE = {&PROFILE_SCHEMA, SLOT_PROFILE, .build = build_profile};
const struct run_table MESSAGE_TABLE = {&MESSAGE_SCHEMA, SLOT_MESSAGES, .build = build_messages};
const struct run_table FILE_IO_TABLE = {&FILE_IO_SCHEMA, SLOT_FILE_IO, .build = build_file_io};
