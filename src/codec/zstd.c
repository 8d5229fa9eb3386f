#include "codec/frames.h"

#ifdef WITH_ZSTD
#include "base/bytes.h"

#include <zstd.h>
#include <zstd_errors.h>

struct zstd {
    struct framed framed;
    ZSTD_DCtx *context;
};

static int zstd_begin(struct framed *framed, struct error *err)
{
    struct zstd *self = (struct zstd *)framed;
    if (self->context != nullptr)
        return 0;
    if ((self->context = ZSTD_createDCtx()) == nullptr)
        return error_no_memory(err);
    int window_bits = 63 - __builtin_clzll(framed->decoder.file.window_limit);
    ZSTD_DCtx_setParameter(self->context, ZSTD_d_windowLogMax,
                           MIN(window_bits, ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound));
    return 0;
}

static int zstd_run(struct framed *framed, struct buffer *out, size_t room, struct error *err)
{
    struct zstd *self = (struct zstd *)framed;
    struct input *input = &framed->decoder.input;
    /* A call that fails forgets its output. So one call only gives output, and the next only takes input. */
    ZSTD_inBuffer in = {.src = input->next};
    ZSTD_outBuffer made = {.dst = out->data + out->length, .size = room};
    size_t status = ZSTD_decompressStream(self->context, &made, &in);
    out->length += made.pos;
    if (status != 0 && !ZSTD_isError(status) && made.pos == 0) {
        in.size = input_available(input);
        made.size = 0;
        status = ZSTD_decompressStream(self->context, &made, &in);
        input_seek(input, input_offset(input) + in.pos);
    }
    framed->in_frame = status != 0;
    switch (ZSTD_getErrorCode(status)) {
    case ZSTD_error_no_error:
        return 0;
    case ZSTD_error_memory_allocation:
        return error_no_memory(err);
    case ZSTD_error_frameParameter_windowTooLarge:
        return framed_refuse_window(framed, err);
    case ZSTD_error_dictionary_wrong:
        return decoder_refuse_dictionary(&framed->decoder, &codec_zstd, err);
    default:
        return decoder_damage(&framed->decoder, err, "invalid zstd data: %s", ZSTD_getErrorName(status));
    }
}

static size_t zstd_footprint(const struct framed *framed)
{
    return ZSTD_sizeof_DCtx(((const struct zstd *)framed)->context);
}

static void zstd_release(struct framed *framed)
{
    ZSTD_freeDCtx(((struct zstd *)framed)->context);
}

/* The layout is that of RFC 8878, 3.1.1. */
static bool skip_frame(struct input *input, uint64_t *size)
{
    static const size_t dictionary_lengths[] = {0, 1, 2, 4}, size_lengths[] = {0, 2, 4, 8};
    enum : uint8_t {
        SINGLE_SEGMENT = 0x20,
        HAS_CHECKSUM = 4,
        RUN_LENGTH_BLOCK = 1
    };
    uint8_t flags = input->next[4];
    size_t size_length = size_lengths[flags >> 6];
    size_t length = 5 + dictionary_lengths[flags & 3] + size_length + (size_length == 0 || !(flags & SINGLE_SEGMENT));
    if (layout_peek(input, length) == nullptr || ZSTD_getDictID_fromFrame(input->next, length) != 0 ||
        (*size = ZSTD_getFrameContentSize(input->next, length)) >= ZSTD_CONTENTSIZE_ERROR)
        return false;
    input->next += length;
    uint64_t most = 0;
    for (bool last = false; !last; most += ZSTD_BLOCKSIZE_MAX) {
        if (layout_peek(input, 3) == nullptr)
            return false;
        uint32_t block = load_le16(input->next) | (uint32_t)input->next[2] << 16;
        last = block & 1;
        input_seek(input, input_offset(input) + 3 + ((block >> 1 & 3) == RUN_LENGTH_BLOCK ? 1 : block >> 3));
    }
    input_seek(input, input_offset(input) + (flags & HAS_CHECKSUM ? 4 : 0));
    return *size <= most;
}

static bool zstd_read_layout(struct framed *framed, struct input *input, struct layout *layout)
{
    (void)framed;
    return frames_read_layout(input, skip_frame, layout);
}

static int zstd_start(struct decoder *decoder, const struct checkpoint *from, struct error *err)
{
    static const struct frame_ops ops = {zstd_begin,   zstd_run,         zstd_footprint,
                                         zstd_release, zstd_read_layout, .has_sliding_window = true};
    (void)from, (void)err;
    framed_start(decoder, &codec_zstd, &ops);
    return 0;
}
#endif

const struct codec codec_zstd = {
    .name = "zstd",
    .suffix = ".zst",
    .rarer_suffix = ".zstd",
    .magic = "\x28\xb5\x2f\xfd",
    .magic_length = 4,
    .recognises = frame_is_skippable,
#ifdef WITH_ZSTD
    .decoder_size = sizeof(struct zstd),
    .start = zstd_start,
#endif
};
