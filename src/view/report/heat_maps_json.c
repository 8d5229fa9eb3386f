/* The heat maps: a table's values, summed over a grid of at most 128 by 128 cells. */
#include "analysis/run/per_rank_tables.h"
#include "analysis/run/waits.h"
#include "analysis/run/workers.h"
#include "table/columns.h"
#include "view/report/json_values.h"
#include "view/report/sections.h"
#include "view/summary/files.h"

#include <stdlib.h>

constexpr size_t MAX_BUCKETS = 128;
constexpr size_t MAX_MEASURES = 2;

/* A key is a rank's or a step's number. These two lie above the ranks, and never share a bucket with one. */
constexpr uint64_t FIRST_FILE_KEY = UINT64_C(1) << 62; /* plus the index of a file that has no rank */
constexpr uint64_t ABSENT_KEY = (uint64_t)ABSENT;

struct heat_map_type {
    const char *key;
    const struct run_table *table;
    const char *row_column, *column_column, *measure_columns[MAX_MEASURES];
    bool is_square; /* both axes have the same keys, of which one may be ABSENT_KEY */
};

static const struct heat_map_type HEAT_MAP_TYPES[] = {
    {"causedWaiting", &STEP_TABLE, "rank", "step", .measure_columns = {"caused_wait_s"}},
    {"messages", &MESSAGE_TABLE, "sender", "receiver", {"bytes", "messages"}, .is_square = true},
};

struct bucket {
    uint64_t prefix; /* its keys, shifted right by the axis's shift */
    uint64_t first_key, last_key;
};

/* Only keys that occur get a bucket, so a gap between step numbers takes no space. */
struct axis {
    struct bucket buckets[MAX_BUCKETS + 1];
    size_t count;
    unsigned shift;
};

struct heat_map {
    const struct heat_map_type *type;
    struct run_tables *tables;
    struct axis rows, columns;
    uint64_t cells[MAX_MEASURES][MAX_BUCKETS][MAX_BUCKETS];
    bool has_values;
};

static void merge_buckets(struct axis *axis)
{
    size_t count = 0;
    axis->shift++;
    for (size_t i = 0; i < axis->count; i++) {
        struct bucket bucket = axis->buckets[i];
        bucket.prefix >>= 1;
        if (count > 0 && axis->buckets[count - 1].prefix == bucket.prefix)
            axis->buckets[count - 1].last_key = bucket.last_key;
        else
            axis->buckets[count++] = bucket;
    }
    axis->count = count;
}

/* The number of buckets up to and including that of `key`. */
static size_t count_buckets_up_to(const struct axis *axis, uint64_t key)
{
    return array_search(axis->buckets, axis->count, sizeof *axis->buckets, key >> axis->shift);
}

static void add_key(struct axis *axis, uint64_t key)
{
    struct bucket *next = axis->buckets + count_buckets_up_to(axis, key);
    if (next > axis->buckets && next[-1].prefix == key >> axis->shift) {
        next[-1].first_key = MIN(next[-1].first_key, key);
        next[-1].last_key = MAX(next[-1].last_key, key);
        return;
    }
    memmove(next + 1, next, (size_t)(axis->buckets + axis->count++ - next) * sizeof *next);
    *next = (struct bucket){key >> axis->shift, key, key};
    while (axis->count > MAX_BUCKETS)
        merge_buckets(axis);
}

static uint64_t get_file_key(const struct heat_map *map, size_t index)
{
    const struct rank *file = trace_filter_get_file(map->tables->analysis->filter, index);
    return rank_is_numbered(file) ? file->rank : FIRST_FILE_KEY + index;
}

/* A rank that sends and receives nothing still has its row and column. */
static void add_all_ranks(struct heat_map *map)
{
    const struct analysis *analysis = map->tables->analysis;
    for (size_t file = 0; file < trace_filter_count_files(analysis->filter); file++)
        if (!analysis_is_helper_file(analysis, file))
            add_key(&map->rows, get_file_key(map, file));
}

static uint64_t get_key(const struct heat_map *map, const struct column *column, const void *row)
{
    uint64_t value = column_get_value(column, row);
    if (column->type != COLUMN_RANK)
        return value;
    int64_t worker_rank = get_worker_rank(value);
    return worker_rank != ABSENT ? (uint64_t)worker_rank : get_file_key(map, value);
}

/* The first pass fills the axes, and the second the cells. */
static int read_rows(struct heat_map *map, bool fills_cells, struct error *err)
{
    const struct heat_map_type *type = map->type;
    const struct schema *schema = type->table->schema;
    const struct column *row_column = schema_find_column(schema, type->row_column),
                        *column_column = schema_find_column(schema, type->column_column), *measures[MAX_MEASURES];
    size_t measure_count = 0;
    for (; measure_count < MAX_MEASURES && type->measure_columns[measure_count] != nullptr; measure_count++)
        measures[measure_count] = schema_find_column(schema, type->measure_columns[measure_count]);
    struct axis *columns = type->is_square ? &map->rows : &map->columns;
    struct table_reader reader = run_table_read(map->tables, type->table);
    TABLE_EACH(void, row, &reader) {
        uint64_t row_key = get_key(map, row_column, row), column_key = get_key(map, column_column, row);
        if (column_key == ABSENT_KEY && !type->is_square)
            continue;
        if (!fills_cells) {
            add_key(&map->rows, row_key);
            add_key(columns, column_key);
            continue;
        }
        size_t y = count_buckets_up_to(&map->rows, row_key) - 1, x = count_buckets_up_to(columns, column_key) - 1;
        for (size_t i = 0; i < measure_count; i++) {
            int64_t value = (int64_t)column_get_value(measures[i], row);
            map->cells[i][y][x] += (uint64_t)MAX(value, 0);
            map->has_values |= value > 0;
        }
    }
    map->columns = *columns;
    return table_reader_close(&reader, 0, err);
}

static void append_key(struct buffer *out, const struct heat_map *map, uint64_t key)
{
    const struct trace_filter *filter = map->tables->analysis->filter;
    if (key == ABSENT_KEY)
        buffer_append_string(out, "\"unknown\"");
    else if (key - FIRST_FILE_KEY < trace_filter_count_files(filter))
        json_append_rank_label(out, filter, key - FIRST_FILE_KEY);
    else
        buffer_printf(out, "\"%" PRIu64 "\"", key);
}

static void append_axis(struct buffer *out, const struct heat_map *map, const char *name, const struct axis *axis)
{
    buffer_printf(out, "\"%s\":[", name);
    for (size_t i = 0; i < axis->count; i++) {
        buffer_append_string(out, i > 0 ? ",[" : "[");
        append_key(out, map, axis->buckets[i].first_key);
        buffer_append_string(out, ",");
        append_key(out, map, axis->buckets[i].last_key);
        buffer_append_string(out, "]");
    }
    buffer_append_string(out, "],");
}

static int write_heat_map(const struct heat_map *map, struct text_writer *writer, struct error *err)
{
    struct buffer *out = &writer->text;
    buffer_append_string(out, "{");
    append_axis(out, map, "rows", &map->rows);
    append_axis(out, map, "columns", &map->columns);
    buffer_append_string(out, "\"measures\":[");
    int rc = 0;
    for (size_t i = 0; i < MAX_MEASURES && map->type->measure_columns[i] != nullptr; i++) {
        json_append_separator(out, i);
        buffer_printf(out, "{\"name\":\"%s\",\"cells\":[", map->type->measure_columns[i]);
        for (size_t y = 0; rc == 0 && y < map->rows.count; y++) {
            for (size_t x = 0; x < map->columns.count; x++) {
                json_append_separator(out, y + x);
                json_append_integer(out, (int64_t)MIN(map->cells[i][y][x], (uint64_t)INT64_MAX));
            }
            rc = text_writer_end_line(writer, err);
        }
        buffer_append_string(out, "]}");
    }
    buffer_append_string(out, "]}");
    return rc;
}

static int write_member(struct run_tables *tables, const struct heat_map_type *type, struct text_writer *writer,
                        struct error *err)
{
    struct heat_map *map = calloc(1, sizeof *map);
    if (map == nullptr)
        return error_no_memory(err);
    map->type = type;
    map->tables = tables;
    bool has_table = summary_get_table_file_name(tables->analysis->filter, type->table) != nullptr;
    int rc = has_table ? read_rows(map, false, err) : 0;
    if (rc == 0 && map->rows.count > 0) {
        if (type->is_square)
            add_all_ranks(map);
        rc = read_rows(map, true, err);
    }
    buffer_printf(&writer->text, "\"%s\":%s", type->key, map->has_values ? "" : "null");
    if (rc == 0 && map->has_values)
        rc = write_heat_map(map, writer, err);
    free(map);
    return rc;
}

int heat_maps_json_write(struct run_tables *tables, struct text_writer *writer, struct error *err)
{
    int rc = 0;
    buffer_append_string(&writer->text, "{");
    for (size_t i = 0; rc == 0 && i < COUNT_OF(HEAT_MAP_TYPES); i++) {
        json_append_separator(&writer->text, i);
        rc = write_member(tables, &HEAT_MAP_TYPES[i], writer, err);
    }
    buffer_append_string(&writer->text, "}");
    return rc;
}
