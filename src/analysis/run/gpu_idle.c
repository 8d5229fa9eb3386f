#include "analysis/run/gpu_tables.h"
#include "analysis/run/workers.h"
#include "table/external_sorter.h"

#include <stdlib.h>

typedef ARRAY(struct gpu_idle_row) idle_rows;

static const struct schema RUN_IDLE_SCHEMA = {.columns = {
                                                  COLUMN(struct gpu_idle_row, file, COLUMN_RANK, "rank"),
                                                  COLUMN(struct gpu_idle_row, step, COLUMN_OPTIONAL, "step"),
                                                  COLUMN(struct gpu_idle_row, cause_name, COLUMN_TEXT, "cause"),
                                                  COLUMN(struct gpu_idle_row, name, COLUMN_NAME, "name"),
                                                  COLUMN(struct gpu_idle_row, gap_count, COLUMN_UNSIGNED, "gaps"),
                                                  COLUMN(struct gpu_idle_row, time, COLUMN_SECONDS, "idle_s"),
                                                  COLUMN(struct gpu_idle_row, cause, COLUMN_UNSIGNED, nullptr),
                                                  COLUMN(struct gpu_idle_row, step_time, COLUMN_SECONDS, nullptr),
                                              }};

const char *get_idle_cause_name(enum idle_cause cause)
{
    static const char *const NAMES[IDLE_CAUSE_COUNT] = {
        [IDLE_HOST] = "host",
        [IDLE_QUEUED] = "queued",
        [IDLE_SYNCHRONIZATION] = "synchronization",
        [IDLE_DATA_LOADING] = "data_loading",
        [IDLE_COMMUNICATION] = "communication",
        [IDLE_GARBAGE_COLLECTION] = "garbage_collection",
        [IDLE_UNKNOWN] = "unknown",
    };
    return NAMES[cause];
}

/* Rows added up by cause and name. A zeroed one is empty. */
struct idle_sums {
    idle_rows rows;
    struct id_map indexes;
};

static int add_to_sums(struct idle_sums *sums, struct symbols *symbols, struct gpu_idle_row row, struct error *err)
{
    if (row.cause >= IDLE_CAUSE_COUNT)
        return error_set(err, EIO, "a saved table has the idle cause %u", (unsigned)row.cause);
    /* One name may occur in several categories. */
    const struct symbol *name =
        row.name != 0 ? symbols_intern(symbols, symbols_get(symbols, row.name)->name, "") : nullptr;
    if (row.name != 0 && name == nullptr)
        return error_no_memory(err);
    row.name = name != nullptr ? name->id : 0;
    uint32_t index = id_map_get(&sums->indexes, id_pair(row.cause, row.name));
    if (index != ID_MISSING) {
        sums->rows.items[index].gap_count += row.gap_count;
        sums->rows.items[index].time += row.time;
        sums->rows.items[index].step_time += row.step_time;
        return 0;
    }
    index = (uint32_t)sums->rows.count;
    if (array_push(&sums->rows) == nullptr || !id_map_put(&sums->indexes, id_pair(row.cause, row.name), index))
        return error_no_memory(err);
    sums->rows.items[index] = row;
    return 0;
}

static void clear_sums(struct idle_sums *sums)
{
    free(sums->rows.items);
    id_map_free(&sums->indexes);
    *sums = (struct idle_sums){};
}

static int compare_by_time(const void *a, const void *b, void *symbols)
{
    const struct gpu_idle_row *first = a, *second = b;
    int order = compare_unsigned(second->time, first->time);
    order = order != 0 ? order : compare_unsigned(first->cause, second->cause);
    return order != 0 ? order : symbols_compare_ids(symbols, first->name, second->name);
}

/* Writes the sorted rows of one rank, a step at a time. */
static int write_rank(struct external_sorter *sorter, size_t file, struct table_writer *writer, struct error *err)
{
    struct idle_sums sums = {};
    int rc = external_sorter_finish(sorter, err);
    for (const struct gpu_idle_row *next; rc == 0 && (next = external_sorter_peek(sorter)) != nullptr;) {
        for (struct gpu_idle_row first = *next;
             rc == 0 && (next = external_sorter_peek(sorter)) != nullptr && compare_sort_keys(next, &first, 2) == 0;)
            if ((rc = add_to_sums(&sums, writer->storage.symbols, *next, err)) == 0)
                rc = external_sorter_pop(sorter, err);
        array_sort_with(&sums.rows, compare_by_time, writer->storage.symbols);
        ARRAY_EACH(row, &sums.rows) {
            row->file = make_rank_label(file, (uint32_t)row->worker);
            row->cause_name = get_idle_cause_name(row->cause);
            table_append(writer, &RUN_IDLE_SCHEMA, row);
        }
        clear_sums(&sums);
    }
    external_sorter_free(sorter);
    return rc;
}

static int build_gpu_idle(struct run_tables *tables, struct table_writer *writer, struct error *err)
{
    const struct analysis *analysis = tables->analysis;
    struct external_sorter sorter = EXTERNAL_SORTER(writer->storage.store, struct gpu_idle_row, 2);
    int rc = 0;
    for (size_t file = 0; rc == 0 && file < trace_filter_count_files(analysis->filter); file++) {
        struct table_reader reader = analysis_read_table(analysis, file, PART_STATS, &GPU_IDLE_SCHEMA);
        for (const struct gpu_idle_row *row; rc == 0 && (row = table_read(&reader)) != nullptr;)
            rc = external_sorter_add(&sorter, row, err);
        if ((rc = table_reader_close(&reader, rc, err)) == 0 && is_last_file_of_rank(analysis, file))
            rc = write_rank(&sorter, file, writer, err);
    }
    external_sorter_free(&sorter);
    return rc;
}

const struct run_table GPU_IDLE_TABLE = {&RUN_IDLE_SCHEMA, SLOT_GPU_IDLE, .build = build_gpu_idle};

static int compare_causes(const void *a, const void *b)
{
    const struct idle_cause_total *first = a, *second = b;
    int order = compare_unsigned(second->time, first->time);
    return order != 0 ? order : compare_unsigned(first->cause, second->cause);
}

int idle_totals_compute(const struct analysis *analysis, struct idle_totals *totals, struct error *err)
{
    struct idle_sums sums = {};
    int rc = 0;
    for (size_t file = 0; rc == 0 && file < trace_filter_count_files(analysis->filter); file++) {
        struct table_reader reader = analysis_read_table(analysis, file, PART_STATS, &GPU_IDLE_SCHEMA);
        for (const struct gpu_idle_row *row; rc == 0 && (row = table_read(&reader)) != nullptr;)
            rc = add_to_sums(&sums, analysis->storage.symbols, *row, err);
        rc = table_reader_close(&reader, rc, err);
    }
    *totals = (struct idle_totals){};
    array_sort_with(&sums.rows, compare_by_time, analysis->storage.symbols);
    ARRAY_EACH(row, &sums.rows) {
        struct idle_cause_total *cause = &totals->causes[row->cause];
        if (cause->time == 0)
            *cause = (struct idle_cause_total){row->cause, .name = row->name, .name_time = row->time};
        cause->time += row->time;
        cause->gap_count += row->gap_count;
        totals->time += row->time;
    }
    qsort(totals->causes, IDLE_CAUSE_COUNT, sizeof *totals->causes, compare_causes);
    clear_sums(&sums);
    return rc;
}
