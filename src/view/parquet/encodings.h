/* Parquet's encodings of one page. Values are packed in whole bytes: that is faster than the fewest bits, and lets the
 * compressor find repeats. */
#pragma once

#include "base/buffer.h"

/* The cell of a row that has no value. */
constexpr int64_t PARQUET_NULL = INT64_MIN;

/* Appends the definition levels of `count` cells, moves those that are not null to the front, and gives their count. */
size_t encode_definition_levels(struct buffer *out, int64_t *cells, size_t count);

/* DELTA_BINARY_PACKED. Overwrites `values`. */
void encode_deltas(struct buffer *out, int64_t *values, size_t count);

/* RLE_DICTIONARY. */
void encode_dictionary_indexes(struct buffer *out, const int64_t *indexes, size_t count);
