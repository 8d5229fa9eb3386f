/* xz is taken apart block by block, so that each block starts at a checkpoint. A frame is one xz stream. */
#include "codec/frames.h"

#ifdef WITH_XZ
#include "base/bytes.h"

#include <lzma.h>
#include <stdlib.h>

/* A block's checkpoint has its stream's check type, and this, for its detail. */
static const uint64_t AT_BLOCK = 0x100;
static const uint64_t DECODER_OVERHEAD = MIB, INDEX_LIMIT = 32 * MIB;

struct xz {
    struct framed framed;
    enum {
        BETWEEN_BLOCKS,
        IN_BLOCK,
        IN_INDEX,
        AT_FOOTER
    } phase;
    lzma_stream stream;
    lzma_check check;
    lzma_block block;
    lzma_index *index;
    uint64_t index_start;
    size_t memory;
};

static int outcome(struct xz *self, lzma_ret status, const char *part, struct error *err)
{
    if (status == LZMA_OK || status == LZMA_STREAM_END || status == LZMA_BUF_ERROR)
        return 0;
    if (status == LZMA_MEM_ERROR)
        return error_no_memory(err);
    if (status == LZMA_OPTIONS_ERROR || status == LZMA_MEMLIMIT_ERROR)
        return error_set(err, ENOTSUP, "%s: an xz %s that this liblzma cannot decode", self->framed.decoder.file.name,
                         part);
    return decoder_damage(&self->framed.decoder, err, "an invalid xz %s, or a checksum that does not match", part);
}

static int xz_begin(struct framed *framed, struct error *err)
{
    struct xz *self = (struct xz *)framed;
    struct input *input = &framed->decoder.input;
    lzma_stream_flags flags = {0};
    int rc = input_need(input, LZMA_STREAM_HEADER_SIZE, "an xz header", err);
    if (rc != 0 || (rc = outcome(self, lzma_stream_header_decode(&flags, input->next), "header", err)) != 0)
        return rc;
    input->next += LZMA_STREAM_HEADER_SIZE;
    self->check = flags.check;
    self->phase = BETWEEN_BLOCKS;
    return 0;
}

static int begin_block(struct xz *self, struct error *err)
{
    struct input *input = &self->framed.decoder.input;
    int rc = input_need(input, 1, "the compressed data", err);
    if (rc != 0)
        return rc;
    if (input->next[0] == 0) {
        self->phase = IN_INDEX;
        self->index_start = input_offset(input);
        lzma_index_end(self->index, nullptr);
        self->index = nullptr;
        return outcome(self, lzma_index_decoder(&self->stream, &self->index, INDEX_LIMIT), "index", err);
    }
    framed_pass_checkpoint(&self->framed, AT_BLOCK | self->check);
    lzma_filter filters[LZMA_FILTERS_MAX + 1];
    self->block = (lzma_block){.check = self->check, .filters = filters};
    self->block.header_size = lzma_block_header_size_decode(input->next[0]);
    if ((rc = input_need(input, self->block.header_size, "an xz block header", err)) != 0 ||
        (rc = outcome(self, lzma_block_header_decode(&self->block, nullptr, input->next), "block header", err)) != 0)
        return rc;
    input->next += self->block.header_size;
    self->phase = IN_BLOCK;
    uint64_t memory = lzma_raw_decoder_memusage(filters);
    if (memory != UINT64_MAX && memory > self->framed.decoder.file.window_limit + DECODER_OVERHEAD)
        rc = framed_refuse_window(&self->framed, err);
    else if ((rc = outcome(self, lzma_block_decoder(&self->stream, &self->block), "block", err)) == 0)
        self->memory = memory;
    for (size_t i = 0; filters[i].id != LZMA_VLI_UNKNOWN; i++)
        free(filters[i].options);
    self->block.filters = nullptr;
    return rc;
}

static int read_footer(struct xz *self, struct error *err)
{
    struct input *input = &self->framed.decoder.input;
    lzma_stream_flags flags = {0};
    int rc = input_need(input, LZMA_STREAM_HEADER_SIZE, "an xz footer", err);
    if (rc != 0 || (rc = outcome(self, lzma_stream_footer_decode(&flags, input->next), "footer", err)) != 0)
        return rc;
    if (flags.check != self->check || flags.backward_size != input_offset(input) - self->index_start)
        return outcome(self, LZMA_DATA_ERROR, "footer", err);
    input->next += LZMA_STREAM_HEADER_SIZE;
    self->framed.in_frame = false;
    return 0;
}

static int xz_run(struct framed *framed, struct buffer *out, size_t room, struct error *err)
{
    struct xz *self = (struct xz *)framed;
    struct input *input = &framed->decoder.input;
    int rc = self->phase == BETWEEN_BLOCKS ? begin_block(self, err) : 0;
    if (rc != 0 || self->phase == AT_FOOTER)
        return rc != 0 ? rc : read_footer(self, err);
    self->stream.next_in = input->next;
    self->stream.avail_in = input_available(input);
    self->stream.next_out = out->data + out->length;
    self->stream.avail_out = room;
    lzma_ret status = lzma_code(&self->stream, LZMA_RUN);
    input->next = self->stream.next_in;
    out->length += room - self->stream.avail_out;
    rc = outcome(self, status, self->phase == IN_BLOCK ? "block" : "index", err);
    if (status == LZMA_STREAM_END)
        self->phase = self->phase == IN_BLOCK ? BETWEEN_BLOCKS : AT_FOOTER;
    return rc;
}

static size_t xz_footprint(const struct framed *framed)
{
    return ((const struct xz *)framed)->memory;
}

static void xz_release(struct framed *framed)
{
    lzma_end(&((struct xz *)framed)->stream);
    lzma_index_end(((struct xz *)framed)->index, nullptr);
}

static const uint8_t *peek_before(struct input *input, uint64_t end, uint64_t length)
{
    if (length > end || length > INDEX_LIMIT)
        return nullptr;
    input_seek(input, end - length);
    return layout_peek(input, length);
}

/* Gives the index of the stream, and its padding, that ends at *end, and moves *end to its start. */
static lzma_index *read_index_before(struct input *input, uint64_t *end)
{
    enum {
        LONGEST_PADDING = 4096
    };
    uint64_t padding = 0, limit = INDEX_LIMIT;
    const uint8_t *bytes;
    while ((bytes = peek_before(input, *end - padding, LZMA_STREAM_HEADER_SIZE)) != nullptr &&
           load_le32(bytes + 8) == 0 && padding < LONGEST_PADDING)
        padding += 4;
    lzma_stream_flags flags;
    lzma_index *index = nullptr;
    size_t position = 0;
    if (bytes == nullptr || lzma_stream_footer_decode(&flags, bytes) != LZMA_OK ||
        (bytes = peek_before(input, *end - padding - LZMA_STREAM_HEADER_SIZE, flags.backward_size)) == nullptr ||
        lzma_index_buffer_decode(&index, &limit, nullptr, bytes, &position, flags.backward_size) != LZMA_OK)
        return nullptr;
    if (lzma_index_stream_flags(index, &flags) != LZMA_OK || lzma_index_stream_padding(index, padding) != LZMA_OK ||
        lzma_index_file_size(index) > *end) {
        lzma_index_end(index, nullptr);
        return nullptr;
    }
    *end -= lzma_index_file_size(index);
    return index;
}

static bool xz_read_layout(struct framed *framed, struct input *input, struct layout *layout)
{
    (void)framed;
    lzma_index *all = nullptr;
    bool sound = true;
    for (uint64_t end = layout->input_size; sound && end > 0;) {
        lzma_index *earlier = read_index_before(input, &end);
        sound = earlier != nullptr && (all == nullptr || (lzma_index_memused(all) < INDEX_LIMIT &&
                                                          lzma_index_cat(earlier, all, nullptr) == LZMA_OK));
        if (sound)
            all = earlier;
        else
            lzma_index_end(earlier, nullptr);
    }
    if (sound && all != nullptr) {
        lzma_index_iter each;
        lzma_index_iter_init(&each, all);
        while (sound && !lzma_index_iter_next(&each, LZMA_INDEX_ITER_NONEMPTY_BLOCK))
            sound = layout_add(layout, each.block.uncompressed_file_offset, each.block.compressed_file_offset,
                               AT_BLOCK | each.stream.flags->check);
        layout->size = lzma_index_uncompressed_size(all);
    }
    lzma_index_end(all, nullptr);
    return sound;
}

static int xz_start(struct decoder *decoder, const struct checkpoint *from, struct error *err)
{
    static const struct frame_ops ops = {xz_begin,   xz_run,         xz_footprint,
                                         xz_release, xz_read_layout, .has_sliding_window = true};
    (void)err;
    struct xz *self = (struct xz *)decoder;
    framed_start(decoder, &codec_xz, &ops);
    self->framed.in_frame = from != nullptr && (from->detail & AT_BLOCK) != 0;
    self->check = from != nullptr ? (lzma_check)(from->detail & LZMA_CHECK_ID_MAX) : LZMA_CHECK_NONE;
    return 0;
}
#endif

const struct codec codec_xz = {
    .name = "xz",
    .suffix = ".xz",
    .magic = "\3757zXZ",
    .magic_length = 6,
#ifdef WITH_XZ
    .decoder_size = sizeof(struct xz),
    .start = xz_start,
#endif
};
