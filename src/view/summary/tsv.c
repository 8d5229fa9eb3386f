#include "analysis/run/workers.h"
#include "base/digits.h"
#include "base/text.h"
#include "table/columns.h"
#include "view/summary/writers.h"

constexpr size_t BLOCK_SIZE = 64 * KIB;

int text_writer_end_line(struct text_writer *writer, struct error *err)
{
    buffer_append(&writer->text, "\n", 1);
    if (writer->text.length < BLOCK_SIZE && !writer->text.failed)
        return 0;
    return block_list_append(writer->store, writer->blocks, &writer->text, 0, err);
}

static void append_number(struct buffer *out, enum column_type type, uint64_t value)
{
    char *start = (char *)buffer_room(out, DIGITS_ROOM);
    if (start == nullptr || is_empty_value(type, value))
        return;
    if (type == COLUMN_THOUSANDTHS)
        buffer_printf(out, "%" PRIu64 ".%03" PRIu64, value / 1000, value % 1000);
    else if (type == COLUMN_SECONDS || type == COLUMN_OPTIONAL_SECONDS || type == COLUMN_INSTANT)
        out->length += (size_t)(write_seconds(start, (int64_t)value) - start);
    else
        out->length += (size_t)(write_unsigned(start, value) - start);
}

static void append_row(const struct analysis *analysis, const struct schema *schema, const void *row,
                       struct buffer *out)
{
    const struct rank *rank = nullptr;
    for (const struct column *column = schema->columns; column->name != nullptr; column++) {
        uint64_t value = column_get_value(column, row);
        buffer_append(out, "\t", column > schema->columns);
        if (column->type == COLUMN_RANK) {
            if ((int64_t)value != ABSENT) {
                rank = trace_filter_get_file(analysis->filter, (uint32_t)value);
                append_rank_label(out, analysis->filter, value);
            }
        } else if (column->type == COLUMN_THREAD) {
            rank_append_thread(out, rank, (uint32_t)value);
        } else if (column->type == COLUMN_FUNCTION) {
            const struct symbol *symbol = symbols_get(analysis->storage.symbols, (uint32_t)value);
            buffer_append(out, symbol->columns, symbol->columns_length);
        } else if (column->type == COLUMN_NAME || column->type == COLUMN_TEXT) {
            text_escape_field(out, value == 0 ? ""
                                   : column->type == COLUMN_TEXT
                                       ? column_get_text(column, row)
                                       : symbols_get(analysis->storage.symbols, (uint32_t)value)->name);
        } else {
            append_number(out, column->type, value);
        }
    }
}

int tsv_write_table(struct run_tables *tables, const struct run_table *table, struct text_writer *writer,
                    struct error *err)
{
    for (const struct column *column = table->schema->columns; column->name != nullptr; column++)
        buffer_printf(&writer->text, "%s%s%s", column > table->schema->columns ? "\t" : "", column->name,
                      column->type == COLUMN_FUNCTION ? "\tcategory" : "");
    struct table_reader reader = run_table_read(tables, table);
    int rc = text_writer_end_line(writer, err);
    for (const void *row; rc == 0 && (row = table_read(&reader)) != nullptr; rc = text_writer_end_line(writer, err))
        append_row(tables->analysis, table->schema, row, &writer->text);
    return table_reader_close(&reader, rc, err);
}

/* This lists ranks/, so it needs no analysis, and no filter applies. */
/* `rank` has the ids of the file. */
static int write_rank_row(const struct trace *trace, const struct rank *file, const struct rank *rank,
                          struct text_writer *writer, struct error *err)
{
    struct buffer *out = &writer->text;
    text_escape_field(out, file->name);
    buffer_append_string(out, "\t");
    if (rank_is_numbered(rank))
        rank_append_columns(out, rank, 0);
    else
        buffer_append_string(out, "\t");
    buffer_append_string(out, "\t");
    text_escape_field(out, file->title != nullptr ? file->title : "");
    buffer_append_string(out, "\t");
    text_escape_field(out, catalog_path_from_home(&trace->catalog, catalog_entry(&trace->catalog, file->entry)->path));
    return text_writer_end_line(writer, err);
}

/* Each is a file's entry above the index of one of its recorded ranks. Sorted. */
typedef ARRAY(uint64_t) rank_assignments;

/* The files are listed even if none has events that can be read. */
static int list_assignments(struct trace *trace, rank_assignments *assignments, struct error *err)
{
    int rc = trace_find_recorded_ranks(trace, err);
    for (uint32_t index = 0; rc == 0 && index < trace->joined.all.count; index++) {
        const struct rank *rank = &trace->joined.all.items[index];
        for (uint32_t position = 0; rank_is_numbered(rank) && position < rank_entry_count(rank); position++) {
            uint64_t *assignment = array_push(assignments);
            if (assignment == nullptr)
                return error_no_memory(err);
            *assignment = id_pair(rank_entry(rank, position), index);
        }
    }
    array_sort_unique(assignments);
    return rc == ENOTSUP ? 0 : rc;
}

int tsv_write_ranks(struct run_tables *tables, struct text_writer *writer, struct error *err)
{
    struct trace *trace = tables->analysis->filter->trace;
    rank_assignments assignments = {};
    int rc = trace_find_ranks(trace, err);
    if (rc == 0 && trace->format->assigns_ranks)
        rc = list_assignments(trace, &assignments, err);
    buffer_append_string(&writer->text, "file\trank\tthread\tname\tsource\n");
    for (size_t index = 0; rc == 0 && index < trace->ranks.all.count; index++) {
        const struct rank *file = &trace->ranks.all.items[index];
        size_t first = array_count_up_to(&assignments, id_pair(file->entry, 0) - 1),
               end = array_count_up_to(&assignments, id_pair(file->entry, UINT32_MAX));
        if (first == end)
            rc = write_rank_row(trace, file, file, writer, err);
        for (; rc == 0 && first < end && assignments.items != nullptr; first++)
            rc = write_rank_row(trace, file, &trace->joined.all.items[(uint32_t)assignments.items[first]], writer, err);
    }
    free(assignments.items);
    return rc;
}

int tsv_write_run(struct run_tables *tables, struct text_writer *writer, struct error *err)
{
    const struct trace_filter *filter = tables->analysis->filter;
    const struct run_span *span = &tables->analysis->span;
    buffer_printf(&writer->text, "key\tvalue\nformat\t%s\nranks\t%zu\nrecords\t%" PRIu64 "\norigin\t",
                  filter->trace->format->name, trace_filter_count_files(filter), span->event_count);
    if (filter->trace->format->events->has_signed_clock)
        append_number(&writer->text, COLUMN_SECONDS, filter->origin);
    else
        buffer_printf(&writer->text, "%" PRIu64 ".%09" PRIu64, filter->origin / SECOND, filter->origin % SECOND);
    buffer_append_string(&writer->text, "\nduration\t");
    append_number(&writer->text, COLUMN_SECONDS, span->bins.length);
    return text_writer_end_line(writer, err);
}
