/* ISA-L cannot stop at the end of a block, so a checkpoint is a copy of its state between two calls. */
#include "codec/inflater.h"

#include <isa-l.h>
#include <stdlib.h>
#include <xxhash.h>

/* ISA-L moves its output pointer over a match before it finds that the match is invalid. */
enum {
    LONGEST_UNCHECKED_OUTPUT = ISAL_DEF_MAX_MATCH + 2
};

struct inflater {
    enum inflate_result failure; /* held back until the state's buffered output is given */
    struct inflate_state state;
};

/* The history buffer comes last, and only its valid part is saved. */
static const size_t FIXED_PART = offsetof(struct inflater, state) + offsetof(struct inflate_state, tmp_out_buffer);

const char inflater_name[] = "isa-l";

struct inflater *inflater_new(void)
{
    struct inflater *inflater = malloc(sizeof *inflater);
    if (inflater != nullptr) {
        memset(inflater, 0, FIXED_PART); /* so that no stray memory reaches the index */
        inflater_reset(inflater);
    }
    return inflater;
}

void inflater_free(struct inflater *inflater)
{
    free(inflater);
}

size_t inflater_footprint(void)
{
    return sizeof(struct inflater);
}

void inflater_reset(struct inflater *inflater)
{
    inflater->failure = INFLATE_MORE;
    isal_inflate_init(&inflater->state);
}

static size_t buffered(const struct inflate_state *state)
{
    return (size_t)(state->tmp_out_valid - state->tmp_out_processed);
}

static void drop_unchecked_output(struct inflate_state *state, struct inflate_call *call)
{
    size_t total = call->made + buffered(state);
    size_t doubtful = MIN(LONGEST_UNCHECKED_OUTPUT, total - MIN(total, call->trusted));
    size_t from_buffer = MIN(doubtful, buffered(state));
    state->tmp_out_valid -= (int32_t)from_buffer;
    call->made -= doubtful - from_buffer;
}

enum inflate_result inflater_run(struct inflater *inflater, struct inflate_call *call)
{
    struct inflate_state *state = &inflater->state;
    if (inflater->failure != INFLATE_MORE) {
        call->made = MIN(buffered(state), call->out_length);
        memcpy(call->out, state->tmp_out_buffer + state->tmp_out_processed, call->made);
        state->tmp_out_processed += (int32_t)call->made;
        return buffered(state) > 0 ? INFLATE_MORE : inflater->failure;
    }
    state->next_in = (uint8_t *)call->in;
    state->avail_in = (uint32_t)call->in_length;
    state->next_out = call->out;
    state->avail_out = (uint32_t)call->out_length;
    int status = isal_inflate(state);
    /* After a failure the counts of what is left can be wrong, even below zero, but the pointers are right. */
    call->consumed = (size_t)(state->next_in - call->in);
    call->made = (size_t)(state->next_out - call->out);
    state->next_in = state->next_out = nullptr;
    state->avail_in = state->avail_out = 0;
    if (status < 0) {
        inflater->failure = INFLATE_INVALID;
        if (status != ISAL_INVALID_BLOCK)
            drop_unchecked_output(state, call);
        return buffered(state) > 0 ? INFLATE_MORE : inflater->failure;
    }
    if (state->block_state != ISAL_BLOCK_FINISH)
        return INFLATE_MORE;
    call->overread = (size_t)state->read_in_length / 8;
    return INFLATE_FINISHED;
}

/* Gives how many literals start an entry of ISA-L's literal/length table. The entry packs up to three symbols, 8 bits
 * apart, and only the last can be a length or the end of the block. The layout is that of igzip_inflate.c. */
static unsigned count_leading_literals(uint32_t entry)
{
    constexpr uint32_t LONG_CODE_FLAG = 1 << 25;
    constexpr unsigned SYMBOL_COUNT_SHIFT = 26;
    unsigned symbol_count = entry & LONG_CODE_FLAG ? 0 : entry >> SYMBOL_COUNT_SHIFT & 3;
    return symbol_count - (symbol_count > 0 && entry % LONG_CODE_FLAG >> 8 * symbol_count != 0);
}

/* ISA-L gives none of an entry's symbols if the input ends within the last, and has no call to get the others. Huffman
 * codes are ordered, so a literal is complete exactly if padding the input with zeros and with ones both give it. */
bool inflater_flush(struct inflater *inflater)
{
    struct inflate_state *state = &inflater->state;
    static_assert(sizeof state->lit_huff_code.short_code_lookup == sizeof(uint32_t) << ISAL_DECODE_LONG_BITS);
    if (state->block_state != ISAL_BLOCK_CODED || state->read_in_length <= 0)
        return false;
    uint64_t input_mask = (1U << MIN(state->read_in_length, ISAL_DECODE_LONG_BITS)) - 1;
    uint64_t padding_mask = ((1U << ISAL_DECODE_LONG_BITS) - 1) & ~input_mask;
    uint32_t with_zeros = state->lit_huff_code.short_code_lookup[state->read_in & input_mask];
    uint32_t with_ones = state->lit_huff_code.short_code_lookup[(state->read_in & input_mask) | padding_mask];
    unsigned literal_count = MIN(count_leading_literals(with_zeros), count_leading_literals(with_ones));
    /* No match can follow, so the history is overwritten. */
    state->tmp_out_valid = state->tmp_out_processed = 0;
    for (; literal_count > 0 && (uint8_t)with_zeros == (uint8_t)with_ones; literal_count--) {
        state->tmp_out_buffer[state->tmp_out_valid++] = (uint8_t)with_zeros;
        with_zeros >>= 8;
        with_ones >>= 8;
    }
    state->read_in = 0;
    state->read_in_length = 0;
    return buffered(state) > 0;
}

bool inflater_between_blocks(const struct inflater *inflater)
{
    const struct inflate_state *state = &inflater->state;
    return (state->block_state == ISAL_BLOCK_NEW_HDR || state->block_state == ISAL_BLOCK_HDR) &&
           state->tmp_in_size == 0 && state->read_in_length == 0 && buffered(state) == 0 &&
           inflater->failure == INFLATE_MORE;
}

uint64_t inflater_save(const struct inflater *inflater, bool quickly, struct buffer *state)
{
    uint32_t history = (uint32_t)inflater->state.tmp_out_valid;
    buffer_append(state, &history, sizeof history);
    inflater_save_bulk(state, quickly, inflater, FIXED_PART + history);
    return 0;
}

bool inflater_restore(struct inflater *inflater, const uint8_t *state, size_t length)
{
    struct unpacker from = {.next = state, .left = length};
    uint32_t history;
    unpack_bytes(&from, &history, sizeof history);
    return !from.failed && history <= sizeof inflater->state.tmp_out_buffer &&
           inflater_restore_bulk(&from, inflater, FIXED_PART + history);
}

uint64_t inflater_fingerprint(void)
{
    /* The library that runs may be newer than its header, so also hash the tables that it builds for one block. */
    static const uint8_t block[] = {0x04, 0xc1, 0x01, 0x01, 0x00, 0x00, 0x08, 0xc3, 0xa0, 0xac,
                                    0xec, 0xf6, 0xcf, 0x20, 0x88, 0x11, 0x8e, 0x18, 0x41, 0x8c};
    struct inflater *inflater = inflater_new();
    if (inflater == nullptr)
        return 0;
    uint8_t out[64];
    inflater_run(inflater,
                 &(struct inflate_call){.in = block, .in_length = sizeof block, .out = out, .out_length = sizeof out});
    uint64_t hash = XXH3_64bits_withSeed(inflater, FIXED_PART, ISAL_VERSION);
    inflater_free(inflater);
    return hash;
}

uint32_t inflater_crc32(uint32_t crc, const uint8_t *bytes, size_t length)
{
    return crc32_gzip_refl(crc, bytes, length);
}

uint32_t inflater_adler32(uint32_t adler, const uint8_t *bytes, size_t length)
{
    return isal_adler32(adler, bytes, length);
}

static void compress_block(struct buffer *out, const void *bytes, size_t length, uint16_t wrapper)
{
    struct packer {
        struct isal_zstream stream;
        uint8_t scratch[ISAL_DEF_LVL1_DEFAULT];
    } *packer = malloc(sizeof *packer);
    size_t bound = length + length / 1024 + 64;
    uint8_t *room = packer != nullptr ? buffer_room(out, bound) : nullptr;
    if (room != nullptr) {
        struct isal_zstream *stream = &packer->stream;
        isal_deflate_stateless_init(stream);
        stream->level = 1;
        stream->gzip_flag = wrapper;
        stream->level_buf = packer->scratch;
        stream->level_buf_size = sizeof packer->scratch;
        stream->next_in = (uint8_t *)bytes;
        stream->avail_in = (uint32_t)length;
        stream->next_out = room;
        stream->avail_out = (uint32_t)bound;
        stream->end_of_stream = 1;
        out->failed |= isal_deflate_stateless(stream) != COMP_OK;
        out->length += stream->total_out;
    }
    out->failed |= room == nullptr;
    free(packer);
}

void inflater_compress(struct buffer *out, const void *bytes, size_t length)
{
    compress_block(out, bytes, length, IGZIP_DEFLATE);
}

void inflater_compress_gzip(struct buffer *out, const void *bytes, size_t length)
{
    compress_block(out, bytes, length, IGZIP_GZIP);
}

bool inflater_decompress(const void *packed, size_t packed_length, void *bytes, size_t length)
{
    struct inflate_state *state = malloc(sizeof *state);
    errno = state == nullptr ? ENOMEM : 0;
    if (state == nullptr)
        return false;
    isal_inflate_init(state);
    state->next_in = (uint8_t *)packed;
    state->avail_in = (uint32_t)packed_length;
    state->next_out = bytes;
    state->avail_out = (uint32_t)length;
    bool whole = isal_inflate_stateless(state) == ISAL_DECOMP_OK && state->avail_out == 0;
    free(state);
    return whole;
}
