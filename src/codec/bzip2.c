#include "codec/frames.h"

#ifdef WITH_BZIP2
#include <bzlib.h>

static const size_t LARGEST_STATE = 3700 * KIB;

struct bzip2 {
    struct framed framed;
    bz_stream stream;
};

static void bzip2_release(struct framed *framed)
{
    BZ2_bzDecompressEnd(&((struct bzip2 *)framed)->stream);
}

static int bzip2_begin(struct framed *framed, struct error *err)
{
    bzip2_release(framed);
    return BZ2_bzDecompressInit(&((struct bzip2 *)framed)->stream, 0, 0) == BZ_OK ? 0 : error_no_memory(err);
}

static int bzip2_run(struct framed *framed, struct buffer *out, size_t room, struct error *err)
{
    bz_stream *stream = &((struct bzip2 *)framed)->stream;
    struct input *input = &framed->decoder.input;
    stream->next_in = (char *)input->next;
    stream->avail_in = (unsigned)input_available(input);
    stream->next_out = (char *)out->data + out->length;
    stream->avail_out = (unsigned)room;
    int status = BZ2_bzDecompress(stream);
    input->next = (const uint8_t *)stream->next_in;
    out->length += room - stream->avail_out;
    framed->in_frame = status != BZ_STREAM_END;
    if (status == BZ_MEM_ERROR)
        return error_no_memory(err);
    return status < 0 ? decoder_damage(&framed->decoder, err, "invalid bzip2 data, or a checksum that does not match")
                      : 0;
}

static size_t bzip2_footprint(const struct framed *framed)
{
    (void)framed;
    return LARGEST_STATE;
}

static int bzip2_start(struct decoder *decoder, const struct checkpoint *from, struct error *err)
{
    static const struct frame_ops ops = {bzip2_begin, bzip2_run, bzip2_footprint, bzip2_release,
                                         .read_layout = nullptr};
    (void)from, (void)err;
    framed_start(decoder, &codec_bzip2, &ops);
    return 0;
}
#endif

const struct codec codec_bzip2 = {
    .name = "bzip2",
    .suffix = ".bz2",
    .magic = "BZh",
    .magic_length = 3,
#ifdef WITH_BZIP2
    .decoder_size = sizeof(struct bzip2),
    .start = bzip2_start,
#endif
};
