#include "base/bytes.h"
#include "codec/frames.h"

static bool is_legacy(const uint8_t *start, size_t length)
{
    return length >= 4 && load_le32(start) == 0x184c2102;
}

static bool lz4_recognises(const uint8_t *start, size_t length)
{
    return is_legacy(start, length) || frame_is_skippable(start, length);
}

#ifdef WITH_LZ4
#include <lz4frame.h>

enum frame_flag : uint8_t {
    HAS_DICTIONARY = 1,
    HAS_CHECKSUM = 4,
    HAS_SIZE = 8,
    HAS_BLOCK_CHECKSUMS = 16
};

static constexpr size_t FIXED_HEADER = 7;

struct lz4 {
    struct framed framed;
    LZ4F_dctx *context;
    size_t block_size;
    uint8_t flags; /* of the present frame */
};

static size_t block_size_of(const uint8_t *header)
{
    return (size_t)1 << (8 + 2 * (header[5] >> 4 & 7));
}

static int lz4_begin(struct framed *framed, struct error *err)
{
    struct lz4 *self = (struct lz4 *)framed;
    struct input *input = &framed->decoder.input;
    int rc = input_need(input, FIXED_HEADER, "an lz4 header", err);
    if (rc != 0)
        return rc;
    if (is_legacy(input->next, FIXED_HEADER))
        return error_set(err, ENOTSUP, "%s: lz4's legacy format (lz4 -l) is not supported", input->name);
    self->flags = input->next[4];
    self->block_size = MAX(self->block_size, block_size_of(input->next));
    if (self->context == nullptr && LZ4F_isError(LZ4F_createDecompressionContext(&self->context, LZ4F_VERSION)))
        return error_no_memory(err);
    return 0;
}

/* A length of 15 goes on in the bytes after it. */
static size_t read_length(size_t length, const uint8_t **at, const uint8_t *end)
{
    for (bool more = length == 15; more && *at < end; (*at)++) {
        length += **at;
        more = **at == 255;
    }
    return length;
}

/* Whether a frame's first block is sound, but for copying from before its start more often than damage explains. */
static bool copies_from_dictionary(const uint8_t *at, const uint8_t *end)
{
    enum {
        SHORTEST_COPY = 4,
        MORE_THAN_DAMAGE = 8
    };
    size_t made = 0, copies = 0, from_before = 0;
    while (at < end) {
        uint8_t token = *at++;
        size_t literals = read_length(token >> 4, &at, end), left = (size_t)(end - at);
        if (literals + 2 > left)
            return literals == left && from_before > 0 && (from_before >= MORE_THAN_DAMAGE || 2 * from_before > copies);
        made += literals;
        copies++;
        from_before += load_le16(at + literals) > made;
        at += literals + 2;
        made += SHORTEST_COPY + read_length(token & 15, &at, end);
    }
    return false;
}

/* For a block that cannot be decoded. `lz4 -D` does not say in the header that it used a dictionary. */
static int explain_bad_block(struct lz4 *self, const char *cause, struct error *err)
{
    struct decoder *decoder = &self->framed.decoder;
    if (self->flags & HAS_DICTIONARY)
        return decoder_refuse_dictionary(decoder, &codec_lz4, err);
    int rc = 0;
    if (self->framed.position == 0) {
        struct input block;
        uint64_t offset = decoder->producer.stateless.input + FIXED_HEADER + (self->flags & HAS_SIZE ? 8 : 0);
        input_init(&block, decoder->file.blob, decoder->file.name, offset, 256 * KIB);
        size_t length = (rc = input_need(&block, 4, "an lz4 block", err)) == 0 ? load_le32(block.next) : SIZE_MAX;
        if (length <= self->block_size && (rc = input_need(&block, 4 + length, "an lz4 block", err)) == 0 &&
            copies_from_dictionary(block.next + 4, block.next + 4 + length))
            rc = error_set(err, ENOTSUP,
                           "%s: it needs a dictionary (lz4 -D), which is not supported; if it was made without one, "
                           "its start is corrupt",
                           decoder->file.name);
        input_free(&block);
    }
    return rc != 0 ? rc : decoder_damage(decoder, err, "invalid lz4 data: %s", cause);
}

static int lz4_run(struct framed *framed, struct buffer *out, size_t room, struct error *err)
{
    struct lz4 *self = (struct lz4 *)framed;
    struct input *input = &framed->decoder.input;
    /* A call that fails forgets its output. So one call only gives output, and the next only takes input. */
    size_t made = room, taken = 0;
    size_t status = LZ4F_decompress(self->context, out->data + out->length, &made, input->next, &taken, nullptr);
    out->length += made;
    if (status != 0 && !LZ4F_isError(status) && made == 0) {
        taken = input_available(input);
        status = LZ4F_decompress(self->context, out->data + out->length, &made, input->next, &taken, nullptr);
        input->next += taken;
        /* A stored block goes straight from input to output. Stopping short of what follows it, nothing can fail. */
        if (status != 0 && !LZ4F_isError(status) && taken == 0) {
            enum {
                CHECKSUM_AND_NEXT_HEADER = 8
            };
            made = room;
            taken =
                MIN(input_available(input), status > CHECKSUM_AND_NEXT_HEADER ? status - CHECKSUM_AND_NEXT_HEADER : 1);
            status = LZ4F_decompress(self->context, out->data + out->length, &made, input->next, &taken, nullptr);
            input->next += taken;
            out->length += made;
        }
    }
    framed->in_frame = status != 0;
    if (!LZ4F_isError(status))
        return 0;
    /* The codes themselves are no part of the shared library's interface. */
    const char *cause = LZ4F_getErrorName(status);
    if (strstr(cause, "decompressionFailed") != nullptr || strstr(cause, "GENERIC") != nullptr)
        return explain_bad_block(self, cause, err);
    return strstr(cause, "allocation") != nullptr
               ? error_no_memory(err)
               : decoder_damage(&framed->decoder, err, "invalid lz4 data: %s", cause);
}

static size_t lz4_footprint(const struct framed *framed)
{
    return 2 * ((const struct lz4 *)framed)->block_size + 128 * KIB;
}

static void lz4_release(struct framed *framed)
{
    LZ4F_freeDecompressionContext(((struct lz4 *)framed)->context);
}

static bool skip_frame(struct input *input, uint64_t *size)
{
    uint8_t flags = input->next[4];
    size_t length = FIXED_HEADER + sizeof *size;
    if (memcmp(input->next, codec_lz4.magic, 4) != 0 || !(flags & HAS_SIZE) || (flags & HAS_DICTIONARY) ||
        layout_peek(input, length) == nullptr)
        return false;
    *size = load_le64(input->next + 6);
    uint64_t most = 0, block_size = block_size_of(input->next);
    input->next += length;
    for (uint32_t block = 1; block != 0; most += block_size) {
        if (layout_peek(input, 4) == nullptr)
            return false;
        block = load_le32(input->next);
        bool checksum = flags & (block != 0 ? HAS_BLOCK_CHECKSUMS : HAS_CHECKSUM);
        input_seek(input, input_offset(input) + 4 + (block & INT32_MAX) + (checksum ? 4 : 0));
    }
    return *size > 0 && *size <= most;
}

static bool lz4_read_layout(struct framed *framed, struct input *input, struct layout *layout)
{
    (void)framed;
    return frames_read_layout(input, skip_frame, layout);
}

static int lz4_start(struct decoder *decoder, const struct checkpoint *from, struct error *err)
{
    static const struct frame_ops ops = {lz4_begin, lz4_run, lz4_footprint, lz4_release,
                                         .read_layout = lz4_read_layout};
    (void)from, (void)err;
    framed_start(decoder, &codec_lz4, &ops);
    return 0;
}
#endif

const struct codec codec_lz4 = {
    .name = "lz4",
    .suffix = ".lz4",
    .magic = "\x04\x22\x4d\x18",
    .magic_length = 4,
    .recognises = lz4_recognises,
#ifdef WITH_LZ4
    .decoder_size = sizeof(struct lz4),
    .start = lz4_start,
#endif
};
