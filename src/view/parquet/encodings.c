#include "view/parquet/encodings.h"

#include "base/bytes.h"
#include "view/parquet/thrift.h"

constexpr size_t MINIBLOCK_LENGTH = 32;
constexpr size_t MINIBLOCK_COUNT = 4;
constexpr size_t BLOCK_LENGTH = MINIBLOCK_LENGTH * MINIBLOCK_COUNT;

static size_t get_byte_width(uint64_t bits)
{
    return bits != 0 ? (size_t)(71 - __builtin_clzll(bits)) / 8 : 0;
}

/* Appends each value less `base` in `width` bytes, and then zeros for up to `padded_count` values. */
static void pack_values(struct buffer *out, const int64_t *values, size_t count, size_t padded_count, int64_t base,
                        size_t width)
{
    uint8_t *next = width > 0 ? buffer_room(out, padded_count * width + sizeof(uint64_t)) : nullptr;
    if (next == nullptr)
        return;
    for (size_t i = 0; i < count; i++, next += width)
        store_le64(next, (uint64_t)values[i] - (uint64_t)base);
    if (count < padded_count)
        memset(next, 0, (padded_count - count) * width);
    out->length += padded_count * width;
}

static void append_repeated_run_header(struct buffer *out, size_t count)
{
    buffer_pack_number(out, count << 1);
}

static void append_packed_run_header(struct buffer *out, size_t count)
{
    buffer_pack_number(out, howmany(count, 8) << 1 | 1);
}

static void append_mixed_levels(struct buffer *out, int64_t *cells, size_t count)
{
    append_packed_run_header(out, count);
    uint8_t *bitmap = buffer_room(out, howmany(count, 8));
    for (size_t start = 0, value_count = 0; bitmap != nullptr && start < count; start += 8, out->length++) {
        unsigned bits = 0;
        for (size_t i = start; i < MIN(start + 8, count); i++) {
            int64_t cell = cells[value_count] = cells[i];
            value_count += cell != PARQUET_NULL;
            bits |= (unsigned)(cell != PARQUET_NULL) << (i - start);
        }
        *bitmap++ = (uint8_t)bits;
    }
}

size_t encode_definition_levels(struct buffer *out, int64_t *cells, size_t count)
{
    size_t value_count = 0, start = out->length;
    for (size_t i = 0; i < count; i++)
        value_count += cells[i] != PARQUET_NULL;
    buffer_append(out, &(uint32_t){0}, sizeof(uint32_t));
    if (value_count == 0 || value_count == count) {
        append_repeated_run_header(out, count);
        thrift_append_byte(out, value_count > 0);
    } else {
        append_mixed_levels(out, cells, count);
    }
    if (!out->failed)
        store_le32(out->data + start, (uint32_t)(out->length - start - sizeof(uint32_t)));
    return value_count;
}

static void append_delta_block(struct buffer *out, const int64_t *deltas, size_t count)
{
    int64_t minimum = INT64_MAX;
    for (size_t i = 0; i < count; i++)
        minimum = MIN(minimum, deltas[i]);
    thrift_append_integer(out, minimum);
    uint8_t bit_widths[MINIBLOCK_COUNT] = {};
    for (size_t start = 0; start < count; start += MINIBLOCK_LENGTH) {
        uint64_t bits = 0;
        for (size_t i = start; i < MIN(start + MINIBLOCK_LENGTH, count); i++)
            bits |= (uint64_t)deltas[i] - (uint64_t)minimum;
        bit_widths[start / MINIBLOCK_LENGTH] = (uint8_t)(8 * get_byte_width(bits));
    }
    buffer_append(out, bit_widths, sizeof bit_widths);
    for (size_t start = 0; start < count; start += MINIBLOCK_LENGTH)
        pack_values(out, deltas + start, MIN(MINIBLOCK_LENGTH, count - start), MINIBLOCK_LENGTH, minimum,
                    bit_widths[start / MINIBLOCK_LENGTH] / 8);
}

void encode_deltas(struct buffer *out, int64_t *values, size_t count)
{
    buffer_pack_numbers(out, (uint64_t[]){BLOCK_LENGTH, MINIBLOCK_COUNT, count}, 3);
    thrift_append_integer(out, count > 0 ? values[0] : 0);
    size_t delta_count = MAX(count, 1U) - 1;
    for (size_t i = 0; i < delta_count; i++)
        values[i] = (int64_t)((uint64_t)values[i + 1] - (uint64_t)values[i]);
    for (size_t start = 0; start < delta_count; start += BLOCK_LENGTH)
        append_delta_block(out, values + start, MIN(BLOCK_LENGTH, delta_count - start));
}

void encode_dictionary_indexes(struct buffer *out, const int64_t *indexes, size_t count)
{
    int64_t any_bits = 0, common_bits = -1;
    for (size_t i = 0; i < count; i++) {
        any_bits |= indexes[i];
        common_bits &= indexes[i];
    }
    size_t width = get_byte_width((uint64_t)any_bits | 1);
    thrift_append_byte(out, (unsigned)(8 * width));
    if (any_bits == common_bits) {
        append_repeated_run_header(out, count);
        pack_values(out, indexes, 1, 1, 0, width);
    } else if (count > 0) {
        append_packed_run_header(out, count);
        pack_values(out, indexes, count, howmany(count, 8) * 8, 0, width);
    }
}
