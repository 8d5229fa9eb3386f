/* zlib resumes only between blocks, so a checkpoint is the start of the current block and how much of it to skip. */
#define ZLIB_CONST
#include "codec/inflater.h"

#include <stdlib.h>
#include <zlib.h>

enum {
    RAW = -MAX_WBITS,
    WINDOW = 1 << MAX_WBITS,
    AT_BLOCK_END = 128,
    IN_LAST_BLOCK = 64,
    SPARE_BITS = 7
};

struct block_start {
    uint64_t made_since;
    uint32_t history_length;
    uint16_t bit_count, bits;
    uint8_t history[WINDOW];
};

struct inflater {
    z_stream stream;
    uint64_t consumed_since; /* the block's start */
    uint64_t skip;
    uint8_t last_byte;
    bool between_blocks;
    struct block_start block;
};

const char inflater_name[] = "zlib";

uint64_t inflater_fingerprint(void)
{
    return sizeof(struct block_start);
}

struct inflater *inflater_new(void)
{
    struct inflater *inflater = malloc(sizeof *inflater);
    if (inflater == nullptr)
        return nullptr;
    inflater->stream = (z_stream){0};
    if (inflateInit2(&inflater->stream, RAW) != Z_OK) {
        free(inflater);
        return nullptr;
    }
    inflater_reset(inflater);
    return inflater;
}

void inflater_free(struct inflater *inflater)
{
    if (inflater != nullptr)
        inflateEnd(&inflater->stream);
    free(inflater);
}

size_t inflater_footprint(void)
{
    return sizeof(struct inflater) + WINDOW + 8 * KIB;
}

void inflater_reset(struct inflater *inflater)
{
    inflateReset2(&inflater->stream, RAW);
    memset(&inflater->block, 0, offsetof(struct block_start, history));
    inflater->consumed_since = inflater->skip = 0;
    inflater->last_byte = 0;
    inflater->between_blocks = true;
}

static void note_block_start(struct inflater *inflater)
{
    struct block_start *block = &inflater->block;
    inflateGetDictionary(&inflater->stream, block->history, &block->history_length);
    block->bit_count = (uint16_t)(inflater->stream.data_type & SPARE_BITS);
    block->bits = (uint16_t)(inflater->last_byte >> (8 - block->bit_count));
    block->made_since = inflater->consumed_since = 0;
}

enum inflate_result inflater_run(struct inflater *inflater, struct inflate_call *call)
{
    z_stream *stream = &inflater->stream;
    int status, stopped_at;
    do {
        size_t room = inflater->skip > 0 ? MIN(inflater->skip, call->out_length) : call->out_length - call->made;
        stream->next_in = call->in + call->consumed;
        stream->avail_in = (uInt)(call->in_length - call->consumed);
        stream->next_out = call->out + call->made;
        stream->avail_out = (uInt)room;
        status = inflate(stream, Z_BLOCK);
        size_t made = room - stream->avail_out, consumed = call->in_length - call->consumed - stream->avail_in;
        *(inflater->skip > 0 ? &call->repeated : &call->made) += made;
        inflater->skip -= MIN(inflater->skip, made);
        call->consumed += consumed;
        inflater->consumed_since += consumed;
        inflater->block.made_since += made;
        stopped_at = stream->data_type & 255;
        if (consumed > 0)
            inflater->last_byte = stream->next_in[-1];
        if (consumed > 0 || made > 0)
            inflater->between_blocks = stopped_at == AT_BLOCK_END;
        if ((stopped_at & (AT_BLOCK_END | IN_LAST_BLOCK)) == AT_BLOCK_END)
            note_block_start(inflater);
    } while ((status == Z_OK || status == Z_BUF_ERROR) && (stopped_at & AT_BLOCK_END) != 0);
    if (status == Z_DATA_ERROR)
        return INFLATE_INVALID;
    return status == Z_STREAM_END ? INFLATE_FINISHED : status == Z_MEM_ERROR ? INFLATE_NO_MEMORY : INFLATE_MORE;
}

/* zlib gives each symbol's output as soon as its last bit is read. */
bool inflater_flush(struct inflater *)
{
    return false;
}

bool inflater_between_blocks(const struct inflater *inflater)
{
    return inflater->between_blocks;
}

uint64_t inflater_save(const struct inflater *inflater, bool quickly, struct buffer *state)
{
    struct block_start block;
    memcpy(&block, &inflater->block, offsetof(struct block_start, history));
    block.made_since += inflater->skip;
    buffer_append(state, &block, offsetof(struct block_start, history));
    inflater_save_bulk(state, quickly, inflater->block.history, block.history_length);
    return inflater->consumed_since;
}

bool inflater_restore(struct inflater *inflater, const uint8_t *state, size_t length)
{
    struct unpacker from = {.next = state, .left = length};
    struct block_start *block = &inflater->block;
    unpack_bytes(&from, block, offsetof(struct block_start, history));
    inflater->skip = block->made_since;
    inflater->between_blocks = block->made_since == 0 && block->bit_count == 0;
    inflater->last_byte = (uint8_t)(block->bits << (8 - (block->bit_count & SPARE_BITS)));
    block->made_since = 0;
    return !from.failed && block->history_length <= WINDOW &&
           inflater_restore_bulk(&from, block->history, block->history_length) &&
           inflateSetDictionary(&inflater->stream, block->history, block->history_length) == Z_OK &&
           inflatePrime(&inflater->stream, block->bit_count, block->bits) == Z_OK;
}

uint32_t inflater_crc32(uint32_t crc, const uint8_t *bytes, size_t length)
{
    return (uint32_t)crc32_z(crc, bytes, length);
}

uint32_t inflater_adler32(uint32_t adler, const uint8_t *bytes, size_t length)
{
    return (uint32_t)adler32_z(adler, bytes, length);
}

void inflater_compress(struct buffer *out, const void *bytes, size_t length)
{
    uLongf packed_length = compressBound(length);
    uint8_t *room = buffer_room(out, packed_length);
    if (room != nullptr && compress2(room, &packed_length, bytes, length, Z_BEST_SPEED) == Z_OK)
        out->length += packed_length;
    else
        out->failed = true;
}

void inflater_compress_gzip(struct buffer *out, const void *bytes, size_t length)
{
    constexpr int GZIP_WINDOW_BITS = MAX_WBITS + 16;
    constexpr int MEMORY_LEVEL = 8;
    z_stream stream = {.next_in = bytes, .avail_in = (uInt)length};
    if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK) {
        out->failed = true;
        return;
    }
    stream.avail_out = (uInt)deflateBound(&stream, length);
    stream.next_out = buffer_room(out, stream.avail_out);
    out->failed |= stream.next_out == nullptr || deflate(&stream, Z_FINISH) != Z_STREAM_END;
    out->length += stream.total_out;
    deflateEnd(&stream);
}

bool inflater_decompress(const void *packed, size_t packed_length, void *bytes, size_t length)
{
    uLongf made = length;
    int status = uncompress(bytes, &made, packed, packed_length);
    errno = status == Z_MEM_ERROR ? ENOMEM : 0;
    return status == Z_OK && made == length;
}
