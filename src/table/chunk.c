#include "table/chunk.h"

#include "base/bytes.h"
#include "codec/inflater.h"

#ifdef WITH_LZ4
#include <lz4.h>
#endif

void chunk_pack(struct buffer *out, const void *bytes, size_t length, [[maybe_unused]] enum chunk_codec codec)
{
    struct chunk_header header = {.length = length & INT32_MAX, .is_deflated = true};
    size_t start = out->length;
    buffer_append(out, &header, sizeof header);
#ifdef WITH_LZ4
    if (codec == CHUNK_FAST) {
        int bound = LZ4_compressBound((int)length);
        char *packed = (char *)buffer_room(out, (size_t)bound);
        out->length += packed != nullptr ? (size_t)LZ4_compress_fast(bytes, packed, (int)length, bound, 4) : 0;
        header.is_deflated = false;
    }
#endif
    if (header.is_deflated)
        inflater_compress(out, bytes, length);
    header.packed_length = (uint32_t)(out->length - start - sizeof header);
    if (!out->failed)
        memcpy(out->data + start, &header, sizeof header);
}

struct unpacker chunk_take(struct unpacker *from, struct chunk_header *header)
{
    struct unpacker start = *from;
    unpack_bytes(&start, header, sizeof *header);
    struct unpacker chunk = unpack_part(from, sizeof *header + header->packed_length);
    chunk.failed |= header->length > MAX_CHUNK_LENGTH;
#ifndef WITH_LZ4
    chunk.failed |= !header->is_deflated;
#endif
    return chunk;
}

bool chunk_unpack(struct unpacker *from, struct buffer *out)
{
    struct chunk_header header;
    struct unpacker chunk = chunk_take(from, &header);
    char *content = chunk.failed ? nullptr : (char *)buffer_room(out, header.length);
    if (content == nullptr)
        return false;
    const char *packed = (const char *)chunk.next + sizeof header;
    bool is_valid = header.is_deflated && inflater_decompress(packed, header.packed_length, content, header.length);
    out->failed |= header.is_deflated && !is_valid && errno == ENOMEM;
#ifdef WITH_LZ4
    if (!header.is_deflated)
        is_valid = LZ4_decompress_safe(packed, content, (int)header.packed_length, header.length) == header.length;
#endif
    out->length += is_valid ? header.length : 0;
    return is_valid;
}

/* Each column is its minimum, a width in bytes, and each word's distance from the minimum in that width. Padding
 * follows, so that whole words can be loaded and stored. */
void chunk_pack_rows(struct buffer *out, const void *rows, size_t length, size_t row_size)
{
    uint8_t *start = buffer_room(out, sizeof(struct chunk_header) + length + row_size / 8 * 9 + 8);
    if (start == nullptr)
        return;
    uint8_t *next = start + sizeof(struct chunk_header);
    for (const uint8_t *column = rows; column < (const uint8_t *)rows + row_size; column += 8) {
        int64_t minimum = INT64_MAX, maximum = INT64_MIN;
#pragma GCC unroll 4
        for (size_t offset = 0; offset < length; offset += row_size) {
            minimum = MIN(minimum, (int64_t)load_le64(column + offset));
            maximum = MAX(maximum, (int64_t)load_le64(column + offset));
        }
        uint64_t base = (uint64_t)minimum, range = (uint64_t)maximum - base;
        size_t width = range != 0 ? (size_t)(71 - __builtin_clzll(range)) / 8 : 0;
        store_le64(next, base);
        next[8] = (uint8_t)width;
        next += 9;
#pragma GCC unroll 4
        for (size_t offset = 0; offset < length; offset += row_size, next += width)
            store_le64(next, load_le64(column + offset) - base);
    }
    store_le64(next, 0);
    size_t size = (size_t)(next + 8 - start);
    struct chunk_header header = {(uint32_t)(size - sizeof header), .length = length & INT32_MAX};
    memcpy(start, &header, sizeof header);
    out->length += size;
}

bool chunk_unpack_rows(const uint8_t *chunk, size_t row_size, struct buffer *out)
{
    struct chunk_header header;
    memcpy(&header, chunk, sizeof header);
    const uint8_t *next = chunk + sizeof header;
    size_t length = header.length;
    uint8_t *rows = buffer_room(out, length);
    if (rows == nullptr)
        return false;
    for (uint8_t *column = rows; column < rows + row_size; column += 8) {
        size_t width = next[8];
        uint64_t base = load_le64(next), mask = width < 8 ? (UINT64_C(1) << 8 * width) - 1 : UINT64_MAX;
        next += 9;
#pragma GCC unroll 4
        for (size_t offset = 0; offset < length; offset += row_size, next += width)
            store_le64(column + offset, base + (load_le64(next) & mask));
    }
    out->length += length;
    return true;
}
