/* Field ids and constants are those of parquet.thrift. */
#include "view/parquet/column.h"

#include "base/bytes.h"
#include "view/parquet/thrift.h"

#include <math.h>

/* Longer strings are left out of the statistics, which every reader loads. */
constexpr size_t MAX_BOUND_LENGTH = 256;

enum physical_type : uint8_t {
    TYPE_INT64 = 2,
    TYPE_DOUBLE = 5,
    TYPE_BYTE_ARRAY = 6
};

enum encoding : uint8_t {
    ENCODING_PLAIN = 0,
    ENCODING_RLE = 3,
    ENCODING_DELTA_BINARY_PACKED = 5,
    ENCODING_RLE_DICTIONARY = 8
};

enum page_type : uint8_t {
    PAGE_DATA = 0,
    PAGE_DICTIONARY = 2
};

constexpr size_t REPETITION_OPTIONAL = 1;
constexpr size_t CONVERTED_TYPE_UTF8 = 0;

static const struct {
    enum physical_type physical_type;
    enum encoding encoding;
} LAYOUTS[] = {[PARQUET_INTEGER] = {TYPE_INT64, ENCODING_DELTA_BINARY_PACKED},
               [PARQUET_DOUBLE] = {TYPE_DOUBLE, ENCODING_PLAIN},
               [PARQUET_SYMBOL] = {TYPE_BYTE_ARRAY, ENCODING_RLE_DICTIONARY},
               [PARQUET_TEXT] = {TYPE_BYTE_ARRAY, ENCODING_PLAIN}};

static bool append_page(struct column_chunk *chunk, struct page_compressor *compressor, enum page_type type,
                        const struct buffer *page, size_t value_count)
{
    struct buffer *out = type == PAGE_DATA ? &chunk->data_pages : &chunk->dictionary_page;
    size_t start = out->length;
    page_compressor_run(compressor, page);
    struct thrift_struct header = {.out = out};
    thrift_add_i32(&header, 1, type);
    thrift_add_i32(&header, 2, page->length);
    thrift_add_i32(&header, 3, compressor->output.length);
    struct thrift_struct details = thrift_begin_struct(&header, type == PAGE_DATA ? 5 : 7);
    thrift_add_i32(&details, 1, value_count);
    thrift_add_i32(&details, 2, type == PAGE_DATA ? LAYOUTS[chunk->column->type].encoding : ENCODING_PLAIN);
    if (type == PAGE_DATA) {
        thrift_add_i32(&details, 3, ENCODING_RLE); /* definition_level_encoding */
        thrift_add_i32(&details, 4, ENCODING_RLE); /* repetition_level_encoding */
    }
    thrift_end_struct(&details);
    thrift_end_struct(&header);
    chunk->uncompressed_size += out->length - start + page->length;
    buffer_append(out, compressor->output.data, compressor->output.length);
    return !out->failed && !compressor->output.failed;
}

static double get_double(int64_t cell)
{
    double value;
    memcpy(&value, &cell, sizeof value);
    return value;
}

static void update_integer_bounds(struct column_chunk *chunk, const int64_t *values, size_t count)
{
    int64_t minimum = chunk->has_bounds ? chunk->minimum : INT64_MAX;
    int64_t maximum = chunk->has_bounds ? chunk->maximum : INT64_MIN;
    for (size_t i = 0; i < count; i++) {
        minimum = MIN(minimum, values[i]);
        maximum = MAX(maximum, values[i]);
    }
    chunk->minimum = minimum;
    chunk->maximum = maximum;
    chunk->has_bounds |= count > 0;
}

static void append_doubles(struct column_chunk *chunk, struct buffer *page, const int64_t *cells, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint8_t bytes[sizeof(double)];
        store_le64(bytes, (uint64_t)cells[i]);
        buffer_append(page, bytes, sizeof bytes);
        double value = get_double(cells[i]);
        chunk->minimum = !chunk->has_bounds || value < get_double(chunk->minimum) ? cells[i] : chunk->minimum;
        chunk->maximum = !chunk->has_bounds || value > get_double(chunk->maximum) ? cells[i] : chunk->maximum;
        chunk->has_bounds = true;
        chunk->has_nan |= isnan(value) != 0;
    }
}

bool column_chunk_add_page(struct column_chunk *chunk, struct page_encoder *encoder, int64_t *cells, size_t count)
{
    struct buffer *page = &encoder->page;
    page->length = 0;
    size_t value_count = encode_definition_levels(page, cells, count);
    if (page->failed || chunk->texts.failed)
        return false;
    chunk->row_count += count;
    chunk->null_count += count - value_count;
    switch (chunk->column->type) {
    case PARQUET_INTEGER:
        update_integer_bounds(chunk, cells, value_count);
        encode_deltas(page, cells, value_count);
        break;
    case PARQUET_DOUBLE:
        append_doubles(chunk, page, cells, value_count);
        break;
    case PARQUET_SYMBOL:
        dictionary_assign_indexes(&chunk->dictionary, cells, value_count);
        encode_dictionary_indexes(page, cells, value_count);
        break;
    case PARQUET_TEXT:
        buffer_append(page, chunk->texts.data, chunk->texts.length);
        chunk->texts.length = 0;
        break;
    }
    return !chunk->dictionary.page.failed && append_page(chunk, &encoder->compressor, PAGE_DATA, page, count);
}

/* Readers disagree on the order of NaN, so a chunk that has one has no bounds. */
static void append_statistics(const struct column_chunk *chunk, struct thrift_struct *statistics)
{
    uint8_t numbers[2][sizeof(int64_t)];
    /* The format asks for -0.0 where the minimum is zero. */
    bool has_zero_minimum = chunk->column->type == PARQUET_DOUBLE && chunk->minimum == 0;
    store_le64(numbers[0], (uint64_t)(has_zero_minimum ? INT64_MIN : chunk->minimum));
    store_le64(numbers[1], (uint64_t)chunk->maximum);
    struct unpacker minimum = {.next = numbers[0], .left = sizeof(int64_t)};
    struct unpacker maximum = {.next = numbers[1], .left = sizeof(int64_t)};
    bool has_entries = chunk->dictionary.offsets.count > 0;
    if (has_entries)
        dictionary_find_bounds(&chunk->dictionary, &minimum, &maximum);
    thrift_add_i64(statistics, 3, chunk->null_count);
    if ((has_entries || (chunk->has_bounds && !chunk->has_nan)) &&
        MAX(minimum.left, maximum.left) <= MAX_BOUND_LENGTH) {
        thrift_add_binary(statistics, 5, maximum.next, maximum.left);
        thrift_add_binary(statistics, 6, minimum.next, minimum.left);
    }
    thrift_end_struct(statistics);
}

bool column_chunk_finish(struct column_chunk *chunk, struct page_encoder *encoder, uint64_t offset,
                         struct buffer *metadata)
{
    const struct parquet_column *column = chunk->column;
    bool has_dictionary = column->type == PARQUET_SYMBOL;
    if (has_dictionary && !append_page(chunk, &encoder->compressor, PAGE_DICTIONARY, &chunk->dictionary.page,
                                       chunk->dictionary.offsets.count))
        return false;
    struct thrift_struct outer = {.out = metadata};
    thrift_add_i64(&outer, 2, 0); /* file_offset, which is required and unused */
    struct thrift_struct details = thrift_begin_struct(&outer, 3);
    thrift_add_i32(&details, 1, LAYOUTS[column->type].physical_type);
    thrift_begin_list(&details, 2, THRIFT_I32, has_dictionary ? 3 : 2);
    if (has_dictionary)
        thrift_append_integer(metadata, ENCODING_PLAIN);
    thrift_append_integer(metadata, ENCODING_RLE);
    thrift_append_integer(metadata, LAYOUTS[column->type].encoding);
    thrift_begin_list(&details, 3, THRIFT_BINARY, 1); /* path_in_schema */
    thrift_append_binary(metadata, column->name, strlen(column->name));
    thrift_add_i32(&details, 4, PARQUET_CODEC);
    thrift_add_i64(&details, 5, chunk->row_count);
    thrift_add_i64(&details, 6, chunk->uncompressed_size);
    thrift_add_i64(&details, 7, chunk->dictionary_page.length + chunk->data_pages.length);
    thrift_add_i64(&details, 9, offset + chunk->dictionary_page.length); /* data_page_offset */
    if (has_dictionary)
        thrift_add_i64(&details, 11, offset);
    struct thrift_struct statistics = thrift_begin_struct(&details, 12);
    append_statistics(chunk, &statistics);
    thrift_end_struct(&details);
    thrift_end_struct(&outer);
    return !metadata->failed;
}

void column_chunk_free(struct column_chunk *chunk)
{
    buffer_free(&chunk->texts);
    dictionary_free(&chunk->dictionary);
    buffer_free(&chunk->dictionary_page);
    buffer_free(&chunk->data_pages);
    *chunk = (struct column_chunk){.column = chunk->column};
}

void parquet_column_describe(const struct parquet_column *column, struct buffer *metadata)
{
    struct thrift_struct element = {.out = metadata};
    thrift_add_i32(&element, 1, LAYOUTS[column->type].physical_type);
    thrift_add_i32(&element, 3, REPETITION_OPTIONAL);
    thrift_add_binary(&element, 4, column->name, strlen(column->name));
    if (LAYOUTS[column->type].physical_type == TYPE_BYTE_ARRAY) {
        thrift_add_i32(&element, 6, CONVERTED_TYPE_UTF8);
        struct thrift_struct logical_type = thrift_begin_struct(&element, 10);
        struct thrift_struct string_type = thrift_begin_struct(&logical_type, 1);
        thrift_end_struct(&string_type);
        thrift_end_struct(&logical_type);
    }
    thrift_end_struct(&element);
}
