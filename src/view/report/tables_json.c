/* The report's sortable tables. Their columns come from the run tables' schemas, so a new one is an entry of
 * TABLE_TYPES. */
#include "analysis/run/function_totals.h"
#include "analysis/run/gpu_tables.h"
#include "analysis/run/per_rank_tables.h"
#include "analysis/run/waits.h"
#include "table/columns.h"
#include "view/report/json_values.h"
#include "view/report/row_selection.h"
#include "view/report/sections.h"
#include "view/summary/files.h"

constexpr size_t MAX_TABLE_SIZE = 250 * KIB; /* no row starts beyond it */

struct table_type {
    const char *title, *description;
    struct selection_rule rule;
};

static const struct table_type TABLE_TYPES[] = {
    {"Stragglers",
     "Each rank's own waiting, and the waiting of other ranks that it caused.",
     {&STRAGGLER_TABLE, .sort_column = "caused_wait_s"}},
    {"Functions",
     "Exclusive time, over all ranks: time in a function itself, without the functions that it calls.",
     {&FUNCTION_TABLE, .sort_column = "total_s"}},
    {"Operators",
     "GPU time over all ranks, by the operator that launched the work and its inputs.",
     {&OPERATORS_TABLE, .sort_column = "gpu_s"}},
    {"Waits",
     "Time spent waiting for another rank, by the call that waited.",
     {&CALL_WAIT_TABLE, "wait_s", {"rank"}, .grouping_threshold = MAX_SELECTED_ROWS}},
    {"GPU idle time",
     "Time in which no stream of a GPU works, by its cause and the host function to look at.",
     {&GPU_IDLE_TABLE, "idle_s", {"step", "rank"}, .grouping_threshold = 100}},
    {"File I/O", "Traced I/O calls, by file and operation.", {&FILE_IO_TABLE, .sort_column = "seconds"}},
};

/* See ColumnType in assets/types.js. */
static const char *get_type_name(const struct column *column)
{
    switch (column->type) {
    case COLUMN_RANK:
        return "rank";
    case COLUMN_NAME:
    case COLUMN_FUNCTION:
    case COLUMN_TEXT:
        return "text";
    case COLUMN_SECONDS:
    case COLUMN_OPTIONAL_SECONDS:
    case COLUMN_INSTANT:
        return "billionths";
    case COLUMN_THOUSANDTHS:
        return "thousandths";
    default:
        return "integer";
    }
}

static void append_cell(struct buffer *out, const struct analysis *analysis, const struct column *column,
                        const void *row)
{
    uint64_t value = column_get_value(column, row);
    if (is_empty_value(column->type, value)) {
        buffer_append_string(out, column->type == COLUMN_FUNCTION ? "null,null" : "null");
    } else if (column->type == COLUMN_RANK) {
        json_append_rank_label(out, analysis->filter, value);
    } else if (column->type == COLUMN_TEXT) {
        json_append_text(out, column_get_text(column, row));
    } else if (column->type == COLUMN_NAME || column->type == COLUMN_FUNCTION) {
        const struct symbol *symbol = symbols_get(analysis->storage.symbols, (uint32_t)value);
        json_append_text(out, symbol->name);
        if (column->type == COLUMN_FUNCTION) {
            buffer_append_string(out, ",");
            json_append_text(out, symbol->category);
        }
    } else {
        json_append_integer(out, (int64_t)value);
    }
}

static void append_description(struct buffer *out, const char *file_name, const struct table_type *type,
                               const struct row_selection *selection)
{
    buffer_printf(out,
                  "{\"name\":\"%.*s\",\"title\":\"%s\",\"description\":\"%s\",\"sortColumn\":\"%s\",\"total\":%" PRIu64
                  ",\"sourceRowCount\":%" PRIu64 ",\"groupCount\":%" PRIu64 ",\"summedOver\":[",
                  (int)strcspn(file_name, "."), file_name, type->title, type->description, type->rule.sort_column,
                  selection->total, selection->source_row_count, selection->group_count);
    for (size_t i = 0; i < selection->dropped_column_count; i++)
        buffer_printf(out, "%s\"%s\"", i > 0 ? "," : "", type->rule.droppable_columns[i]);
    buffer_append_string(out, "],");
}

static int write_table(const struct analysis *analysis, const struct table_type *type,
                       const struct row_selection *selection, struct text_writer *writer, struct error *err)
{
    struct buffer *out = &writer->text;
    const struct column *columns[MAX_COLUMNS];
    size_t column_count = 0;
    append_description(out, summary_get_table_file_name(analysis->filter, type->rule.table), type, selection);
    buffer_append_string(out, "\"columns\":[");
    for (const struct column *column = type->rule.table->schema->columns; column->name != nullptr; column++) {
        if (is_column_dropped(&type->rule, selection->dropped_column_count, column))
            continue;
        json_append_separator(out, column_count);
        buffer_printf(out, "{\"name\":\"%s\",\"type\":\"%s\"}%s", column->name, get_type_name(column),
                      column->type == COLUMN_FUNCTION ? ",{\"name\":\"category\",\"type\":\"text\"}" : "");
        columns[column_count++] = column;
    }
    buffer_append_string(out, "],\"rows\":[");
    int rc = 0;
    for (size_t index = 0, size = 0; rc == 0 && index < selection->rows.count && size < MAX_TABLE_SIZE; index++) {
        size_t start = out->length;
        buffer_append_string(out, index > 0 ? ",[" : "[");
        for (size_t i = 0; i < column_count; i++) {
            json_append_separator(out, i);
            append_cell(out, analysis, columns[i], selection->rows.items[index].bytes);
        }
        buffer_append_string(out, "]");
        size += out->length - start;
        rc = text_writer_end_line(writer, err);
    }
    buffer_append_string(out, "]}");
    return rc;
}

int tables_json_write(struct run_tables *tables, struct text_writer *writer, struct error *err)
{
    int rc = 0;
    buffer_append_string(&writer->text, "[");
    for (size_t i = 0, written_count = 0; rc == 0 && i < COUNT_OF(TABLE_TYPES); i++) {
        if (summary_get_table_file_name(tables->analysis->filter, TABLE_TYPES[i].rule.table) == nullptr)
            continue;
        struct row_selection selection = {};
        rc = row_selection_compute(&selection, tables, &TABLE_TYPES[i].rule, err);
        if (rc == 0 && selection.rows.count > 0) {
            json_append_separator(&writer->text, written_count++);
            rc = write_table(tables->analysis, &TABLE_TYPES[i], &selection, writer, err);
        }
        free(selection.rows.items);
    }
    buffer_append_string(&writer->text, "]");
    return rc;
}
