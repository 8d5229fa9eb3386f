/* A chunk is a header and the compressed bytes that it describes. */
#pragma once

#include "base/buffer.h"

enum chunk_codec : bool {
    CHUNK_FAST,
    CHUNK_DENSE
};

struct chunk_header {
    uint32_t packed_length;
    uint32_t length : 31, is_deflated : 1;
};

constexpr size_t MAX_CHUNK_LENGTH = 1024 * MIB;

/* Appends a chunk of at most MAX_CHUNK_LENGTH bytes. */
void chunk_pack(struct buffer *out, const void *bytes, size_t length, enum chunk_codec codec);

/* For one or more whole rows of 64-bit words that vary little within a column: several times as fast as
 * chunk_pack(). Only chunk_unpack_rows() reads the result, which it trusts. */
void chunk_pack_rows(struct buffer *out, const void *rows, size_t length, size_t row_size);
[[nodiscard]] bool chunk_unpack_rows(const uint8_t *chunk, size_t row_size, struct buffer *out);

/* Moves past the next chunk and gives it whole, or gives one that has failed. */
struct unpacker chunk_take(struct unpacker *from, struct chunk_header *header);

/* Moves past the next chunk and appends its content. False if it is invalid or, with out->failed, out of memory. */
[[nodiscard]] bool chunk_unpack(struct unpacker *from, struct buffer *out);
