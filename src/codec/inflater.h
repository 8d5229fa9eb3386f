/* Raw deflate, from ISA-L or from zlib: the build links one of the two. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

enum inflate_result {
    INFLATE_MORE,
    INFLATE_FINISHED,
    INFLATE_INVALID,

    INFLATE_NO_MEMORY,
};

struct inflate_call {
    const uint8_t *in;
    size_t in_length;
    uint8_t *out;
    size_t out_length;
    uint64_t trusted; /* this much output is known to be good */
    /* Results: */
    size_t consumed, made;
    size_t repeated; /* bytes decoded again to get back to a restored position */
    size_t overread; /* once finished: consumed bytes, of this or earlier calls, that follow the stream */
};

struct inflater;

extern const char inflater_name[];

/* Differs between builds whose saved states must not be mixed. */
uint64_t inflater_fingerprint(void);

struct inflater *inflater_new(void);
void inflater_free(struct inflater *inflater);
size_t inflater_footprint(void);

/* Expects a block header next, and forgets the history. */
void inflater_reset(struct inflater *inflater);

/* A failure is reported only once all good output has been given. */
enum inflate_result inflater_run(struct inflater *inflater, struct inflate_call *call);

/* Call once the input has ended and inflater_run() makes no progress. True if it then has more output to give. */
[[nodiscard]] bool inflater_flush(struct inflater *inflater);

/* Whether all input is used, all output given, and a block starts at the next byte. */
bool inflater_between_blocks(const struct inflater *inflater);

/* Appends the state, and gives how many consumed bytes must be fed again after a restore. */
uint64_t inflater_save(const struct inflater *inflater, bool quickly, struct buffer *state);
bool inflater_restore(struct inflater *inflater, const uint8_t *state, size_t length);

uint32_t inflater_crc32(uint32_t crc, const uint8_t *bytes, size_t length);
uint32_t inflater_adler32(uint32_t adler, const uint8_t *bytes, size_t length);

/* Quick compression of a whole block, appended to `out`, and its inverse, which must give exactly `length` bytes.
 * After a failure of that, errno is ENOMEM if and only if memory ran out. */
void inflater_compress(struct buffer *out, const void *bytes, size_t length);
bool inflater_decompress(const void *packed, size_t packed_length, void *bytes, size_t length);

/* As inflater_compress(), but appends a gzip member, for other programs to read. */
void inflater_compress_gzip(struct buffer *out, const void *bytes, size_t length);

/* For the inflaters: the bulk of a state, which comes last in it. */
static inline void inflater_save_bulk(struct buffer *state, bool quickly, const void *bytes, size_t length)
{
    buffer_pack_number(state, quickly);
    (quickly ? buffer_append : inflater_compress)(state, bytes, length);
}

static inline bool inflater_restore_bulk(struct unpacker *state, void *bytes, size_t length)
{
    if (unpack_number(state) == 0)
        return !state->failed && inflater_decompress(state->next, state->left, bytes, length);
    unpack_bytes(state, bytes, length);
    return !state->failed;
}
