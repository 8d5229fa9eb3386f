/* A block is a sequence of segments, each of one table: its id, its length, and rows. A row is a bit mask of the
 * columns that differ from the previous row's, and then their values. A name is spelled out where a segment first uses
 * it. A block's tag is the set of its tables. */
#include "table/table.h"

#include "io/task.h"

#include <stdlib.h>

constexpr size_t SEGMENT_SIZE = 64 * KIB;

struct table_segment {
    struct buffer rows;
    struct id_map dictionary; /* from a symbol's id to its code, counted from 1 */
    uint64_t previous[MAX_COLUMNS];
};

static bool is_delta_encoded(const struct column *column)
{
    return column->type == COLUMN_SEQUENCE || column->type == COLUMN_INSTANT;
}

static bool holds_symbol(const struct column *column)
{
    return column->type == COLUMN_NAME || column->type == COLUMN_FUNCTION;
}

/* Moves the segments from `first` up to `end` into one block. */
static void flush_segments(struct table_writer *writer, size_t first, size_t end)
{
    struct buffer block = {0};
    unsigned tag = 0;
    for (size_t id = first; id < end; id++) {
        struct table_segment *segment = writer->segments[id];
        if (segment == nullptr)
            continue;
        tag |= 1U << id;
        buffer_pack_numbers(&block, (uint64_t[]){id, segment->rows.length}, 2);
        buffer_append(&block, segment->rows.data, segment->rows.length);
        block.failed |= segment->rows.failed;
        buffer_free(&segment->rows);
        id_map_free(&segment->dictionary);
        free(segment);
        writer->segments[id] = nullptr;
    }
    if (writer->rc == 0)
        writer->rc = block_list_append(writer->storage.store, writer->blocks, &block, (uint16_t)tag, &writer->error);
    buffer_free(&block);
}

void table_append(struct table_writer *writer, const struct schema *schema, const void *row)
{
    struct table_segment *segment = writer->segments[schema->id];
    if (writer->rc == 0 && segment == nullptr &&
        (segment = writer->segments[schema->id] = calloc(1, sizeof *segment)) == nullptr)
        writer->rc = error_no_memory(&writer->error);
    if (writer->rc != 0 || segment == nullptr)
        return;

    uint64_t numbers[1 + MAX_COLUMNS];
    const char *strings[2 * MAX_COLUMNS];
    size_t number_count = 1, string_count = 0;
    numbers[0] = 0;
    for (size_t index = 0; schema->columns[index].size > 0; index++) {
        const struct column *column = &schema->columns[index];
        uint64_t value = column_get_value(column, row), previous = segment->previous[index];
        if (value == previous && (value == 0 || column->type != COLUMN_TEXT))
            continue;
        numbers[0] |= UINT64_C(1) << index;
        segment->previous[index] = value;
        if (column->type == COLUMN_TEXT && value != 0) {
            strings[string_count++] = column_get_text(column, row);
            value = 1;
        } else if (holds_symbol(column) && value != 0) {
            uint32_t code = id_map_get(&segment->dictionary, value);
            if (code == ID_MISSING) {
                const struct symbol *symbol = symbols_get(writer->storage.symbols, (uint32_t)value);
                strings[string_count++] = symbol->name;
                strings[string_count++] = symbol->category;
                code = (uint32_t)segment->dictionary.count + 1;
                segment->rows.failed |= !id_map_put(&segment->dictionary, value, code);
            }
            value = code;
        }
        value -= is_delta_encoded(column) ? previous : 0;
        numbers[number_count++] = value << 1 ^ -(value >> 63);
    }
    buffer_pack_numbers(&segment->rows, numbers, number_count);
    for (size_t i = 0; i < string_count; i++)
        buffer_append(&segment->rows, strings[i], strlen(strings[i]) + 1);
    if (segment->rows.length >= SEGMENT_SIZE)
        flush_segments(writer, schema->id, schema->id + 1U);
}

void table_writer_discard(struct table_writer *writer)
{
    flush_segments(writer, 0, MAX_TABLES);
    block_list_free(writer->storage.store, writer->blocks);
}

static int get_first_failure(int rc, int own_rc, const struct error *own_error, struct error *err)
{
    if (rc == 0 && own_rc != 0)
        *err = *own_error;
    return rc != 0 ? rc : own_rc;
}

int table_writer_finish(struct table_writer *writer, int rc, struct error *err)
{
    writer->rc = rc != 0 ? rc : writer->rc;
    flush_segments(writer, 0, MAX_TABLES);
    if (writer->rc != 0)
        block_list_free(writer->storage.store, writer->blocks);
    return get_first_failure(rc, writer->rc, &writer->error, err);
}

/* False after the last, or after a failure. */
static bool open_next_segment(struct table_reader *reader)
{
    const struct block_list *list = reader->blocks;
    while (reader->next_block < list->blocks.count &&
           !(block_list_get_block(list, reader->next_block).tag >> reader->schema->id & 1))
        reader->next_block++;
    if (reader->next_block == list->blocks.count || (reader->rc = task_yield(&reader->error)) != 0 ||
        (reader->rc =
             block_list_get(reader->storage.store, list, reader->next_block++, &reader->block, &reader->error)) != 0)
        return false;
    struct unpacker rest = unpacker_of(&reader->block);
    for (uint64_t id = MAX_TABLES; id != reader->schema->id && !rest.failed;) {
        id = unpack_number(&rest);
        reader->segment = unpack_part(&rest, unpack_number(&rest));
    }
    reader->dictionary.count = 0;
    memset(reader->row, 0, sizeof reader->row);
    return true;
}

static uint64_t decode_symbol(struct table_reader *reader, uint64_t code)
{
    if (code <= reader->dictionary.count)
        return code > 0 ? reader->dictionary.items[code - 1] : 0;
    const char *name = unpack_string(&reader->segment), *category = unpack_string(&reader->segment);
    const struct symbol *symbol = symbols_intern(reader->storage.symbols, name, category);
    uint32_t *id = symbol != nullptr ? array_push(&reader->dictionary) : nullptr;
    if (id != nullptr)
        return *id = symbol->id;
    reader->rc = error_no_memory(&reader->error);
    return 0;
}

const void *table_read(struct table_reader *reader)
{
    struct unpacker *segment = &reader->segment;
    if (reader->rc != 0 || (segment->left == 0 && !open_next_segment(reader)))
        return nullptr;
    uint64_t numbers[MAX_COLUMNS] = {}, mask = unpack_number(segment) & ((1U << MAX_COLUMNS) - 1);
    for (uint64_t rest = mask; rest != 0; rest &= rest - 1)
        numbers[__builtin_ctzll(rest)] = unpack_number(segment);
    for (; mask != 0; mask &= mask - 1) {
        const struct column *column = &reader->schema->columns[__builtin_ctzll(mask)];
        uint64_t number = numbers[__builtin_ctzll(mask)], value = number >> 1 ^ -(number & 1);
        uint8_t *field = reader->row + column->offset;
        if (is_delta_encoded(column))
            value += column_get_value(column, reader->row);
        else if (column->type == COLUMN_BOOL)
            value = value != 0;
        else if (holds_symbol(column))
            value = decode_symbol(reader, value);
        else if (column->type == COLUMN_TEXT && value != 0)
            value = (uintptr_t)unpack_string(segment);
        if (column->size == sizeof(uint64_t))
            memcpy(field, &value, sizeof value);
        else if (column->size == sizeof(uint32_t))
            memcpy(field, &(uint32_t){(uint32_t)value}, sizeof(uint32_t));
        else if (column->size == 1)
            *field = (uint8_t)value;
    }
    if (segment->failed && reader->rc == 0)
        reader->rc = error_set(&reader->error, EIO, "a saved table is truncated");
    return reader->rc == 0 ? reader->row : nullptr;
}

int table_reader_close(struct table_reader *reader, int rc, struct error *err)
{
    buffer_free(&reader->block);
    free(reader->dictionary.items);
    return get_first_failure(rc, reader->rc, &reader->error, err);
}
