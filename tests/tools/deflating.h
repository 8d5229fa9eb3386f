/* Deflate for the programs that write compressed test data. */
#ifndef TESTS_DEFLATING_H
#define TESTS_DEFLATING_H

#include <zlib.h>

#include "tool.h"

static inline void start_deflate(z_stream *stream, int level, int window_bits)
{
    *stream = (z_stream){0};
    if (deflateInit2(stream, level, Z_DEFLATED, window_bits, 8, Z_DEFAULT_STRATEGY) != Z_OK)
        errx(1, "cannot start zlib at level %d", level);
}

/* Compresses `input` and ends it with `flush`. The caller frees the data. */
static inline struct bytes deflate_piece(z_stream *stream, struct bytes input, int flush)
{
    size_t capacity = deflateBound(stream, input.size) + 64;
    struct bytes output = {resize(nullptr, capacity), 0};
    stream->next_in = input.data;
    stream->avail_in = (uInt)input.size;
    stream->next_out = output.data;
    stream->avail_out = (uInt)capacity;
    if (deflate(stream, flush) == Z_STREAM_ERROR || stream->avail_out == 0)
        errx(1, "cannot deflate %zu bytes", input.size);
    output.size = capacity - stream->avail_out;
    return output;
}

static inline void put_deflated(z_stream *stream, struct bytes input, int flush)
{
    struct bytes output = deflate_piece(stream, input, flush);
    put_bytes(output.data, output.size);
    free(output.data);
}

#endif
