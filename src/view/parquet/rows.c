#include "view/parquet/rows.h"

#include "analysis/records/records.h"
#include "view/lines/line.h"
#include "view/parquet/arguments.h"
#include "view/parquet/writer.h"

/* A page of each column, a row group and the compressor; before that, the sorters of the links. */
constexpr size_t ENCODER_MEMORY = 4 * MIB;

enum cell_index : uint8_t {
    CELL_RANK,
    CELL_LABEL,
    CELL_THREAD,
    CELL_THREAD_NAME,
    CELL_ID,
    CELL_PARENT_ID,
    CELL_DEPTH,
    CELL_KIND,
    CELL_NAME,
    CELL_CATEGORY,
    CELL_START,
    CELL_DURATION,
    CELL_SELF,
    CELL_STEP,
    CELL_LAUNCH_ID,
    CELL_PEER,
    CELL_BYTES,
    CELL_VALUE,
    CELL_ARGS,
    CELL_COUNT
};

static const struct parquet_column COLUMNS[CELL_COUNT] = {
    [CELL_RANK] = {"rank", PARQUET_INTEGER},
    [CELL_LABEL] = {"label", PARQUET_SYMBOL},
    [CELL_THREAD] = {"thread", PARQUET_SYMBOL},
    [CELL_THREAD_NAME] = {"thread_name", PARQUET_SYMBOL},
    [CELL_ID] = {"id", PARQUET_INTEGER},
    [CELL_PARENT_ID] = {"parent_id", PARQUET_INTEGER},
    [CELL_DEPTH] = {"depth", PARQUET_INTEGER},
    [CELL_KIND] = {"kind", PARQUET_SYMBOL},
    [CELL_NAME] = {"name", PARQUET_SYMBOL},
    [CELL_CATEGORY] = {"category", PARQUET_SYMBOL},
    [CELL_START] = {"start_ns", PARQUET_INTEGER},
    [CELL_DURATION] = {"duration_ns", PARQUET_INTEGER},
    [CELL_SELF] = {"self_ns", PARQUET_INTEGER},
    [CELL_STEP] = {"step", PARQUET_INTEGER},
    [CELL_LAUNCH_ID] = {"launch_id", PARQUET_INTEGER},
    [CELL_PEER] = {"peer", PARQUET_INTEGER},
    [CELL_BYTES] = {"bytes", PARQUET_INTEGER},
    [CELL_VALUE] = {"value", PARQUET_DOUBLE},
    [CELL_ARGS] = {"args", PARQUET_TEXT},
};

struct thread_cells {
    int64_t number, name;
};

struct rank_encoder {
    const struct rank *rank;
    struct parquet_writer *writer;
    struct arena strings;
    const char *label;
    ARRAY(struct thread_cells) threads; /* by thread_index; zeroed until a thread's first row */
    struct buffer text;
};

static bool describe_thread(struct rank_encoder *encoder, const struct event_iterator *iterator, size_t index)
{
    while (encoder->threads.count <= index)
        if (array_push(&encoder->threads) == nullptr)
            return false;
    uint32_t thread = iterator->stacks.all.items[index].thread;
    encoder->text.length = 0;
    rank_append_thread(&encoder->text, encoder->rank, thread);
    const char *number = arena_printf(&encoder->strings, "%s", buffer_string(&encoder->text));
    const char *name = arena_printf(&encoder->strings, "%s", event_iterator_describe_thread(iterator, thread).name);
    if (number == nullptr || name == nullptr || encoder->text.failed)
        return false;
    encoder->threads.items[index] =
        (struct thread_cells){parquet_make_symbol_cell(number), parquet_make_symbol_cell(name)};
    return true;
}

static int64_t make_count_cell(int64_t count)
{
    return count != ABSENT ? count : PARQUET_NULL;
}

static int64_t make_value_cell(const struct event *event)
{
    const struct field *field = event->fields;
    if (event->kind != TRACEMOUNT_COUNTER || event->field_count == 0 || field->type == FIELD_TEXT)
        return PARQUET_NULL;
    return parquet_make_double_cell(field->type == FIELD_UNSIGNED ? (double)field->number
                                    : field->type == FIELD_SIGNED ? (double)(int64_t)field->number
                                                                  : field->real);
}

static int64_t make_arguments_cell(struct rank_encoder *encoder, const struct record *record)
{
    struct buffer *object = &encoder->text;
    object->length = 0;
    buffer_append(object, record->annotation.next, record->annotation.left);
    if (record->kind == TRACEMOUNT_ENTER)
        arguments_append_leave_members(object, record->event);
    if (object->length == 0)
        return PARQUET_NULL;
    object->data[0] = '{';
    buffer_append_string(object, "}");
    return parquet_writer_add_text(encoder->writer, CELL_ARGS, object->data, object->length);
}

static int add_record(void *context, const struct event_iterator *iterator, const struct record *record,
                      struct error *err)
{
    struct rank_encoder *encoder = context;
    size_t index = record->thread_index;
    if ((index >= encoder->threads.count || encoder->threads.items[index].number == 0) &&
        !describe_thread(encoder, iterator, index))
        return error_no_memory(err);
    const struct symbol *symbol = record->symbol;
    const int64_t cells[CELL_COUNT] = {
        [CELL_RANK] = rank_is_numbered(encoder->rank) ? encoder->rank->rank : PARQUET_NULL,
        [CELL_LABEL] = parquet_make_symbol_cell(encoder->label),
        [CELL_THREAD] = encoder->threads.items[index].number,
        [CELL_THREAD_NAME] = encoder->threads.items[index].name,
        [CELL_ID] = record->id,
        [CELL_PARENT_ID] = make_count_cell(record->parent_id),
        [CELL_DEPTH] = record->depth,
        [CELL_KIND] = parquet_make_symbol_cell(record->kind == TRACEMOUNT_ENTER ? "call" : kind_name(record->kind)),
        [CELL_NAME] = symbol != nullptr ? parquet_make_symbol_cell(symbol->name) : PARQUET_NULL,
        [CELL_CATEGORY] = symbol != nullptr ? parquet_make_symbol_cell(symbol->category) : PARQUET_NULL,
        [CELL_START] = MAX(record->start, PARQUET_NULL + 1),
        [CELL_DURATION] = make_count_cell(record->duration),
        [CELL_SELF] = make_count_cell(record->self_time),
        [CELL_STEP] = make_count_cell(record->link.step),
        [CELL_LAUNCH_ID] = make_count_cell(record->link.launch_id),
        [CELL_PEER] = make_count_cell(record->peer),
        [CELL_BYTES] = make_count_cell(record->bytes),
        [CELL_VALUE] = make_value_cell(record->event),
        [CELL_ARGS] = make_arguments_cell(encoder, record),
    };
    return encoder->text.failed ? error_no_memory(err) : parquet_writer_add_row(encoder->writer, cells, err);
}

int parquet_encode_rank(struct trace_filter *filter, const struct rank *rank, struct block_list *blocks,
                        uint64_t *file_size, struct error *err)
{
    struct block_store *store = &filter->trace->blocks;
    int rc = trace_filter_load_names(filter, err);
    if (rc != 0 || (rc = budget_reserve(store->budget, BUDGET_ANALYSIS, ENCODER_MEMORY, err)) != 0)
        return rc;
    struct rank_encoder encoder = {rank, .writer = parquet_writer_new(COLUMNS, CELL_COUNT, store, blocks)};
    encoder.label = arena_copy(&encoder.strings, rank->name, rank->label_length);
    struct record_visitor visitor = {arguments_append_members, add_record, &encoder};
    if (encoder.writer == nullptr || encoder.label == nullptr)
        rc = error_no_memory(err);
    else if ((rc = records_visit(filter, rank, &visitor, err)) == 0)
        rc = parquet_writer_finish(encoder.writer, file_size, err);
    parquet_writer_free(encoder.writer);
    arena_free(&encoder.strings);
    free(encoder.threads.items);
    buffer_free(&encoder.text);
    if (rc != 0 && blocks != nullptr)
        block_list_free(store, blocks);
    budget_release(store->budget, BUDGET_ANALYSIS, ENCODER_MEMORY);
    return rc;
}
