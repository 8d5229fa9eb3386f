#include "codec/frames.h"

#include "base/bytes.h"
#include "io/task.h"

static const uint64_t WORTH_A_LAYOUT = 64 * KIB; /* a smaller file is decoded as quickly */
constexpr size_t MAX_STATE_BESIDE_WINDOW = 512 * KIB;

static struct framed *framed_of(const struct producer *producer)
{
    return CONTAINER_OF(producer, struct framed, decoder.producer);
}

void framed_pass_checkpoint(struct framed *self, uint64_t detail)
{
    struct checkpoint *stateless = &self->decoder.producer.stateless;
    stateless->offset = self->position;
    stateless->input = input_offset(&self->decoder.input);
    stateless->detail = detail;
}

/* What seems to be junk after the last frame may be damage before another. */
static int refuse_hidden_frame(struct framed *self, struct error *err)
{
    struct input *input = &self->decoder.input;
    uint64_t offset = input_offset(input);
    size_t length = self->codec->magic_length;
    int rc;
    while ((rc = input_want(input, length, err)) == 0 && input_available(input) >= length &&
           (rc = task_step(err)) == 0) {
        if (memmem(input->next, input_available(input), self->codec->magic, length) != nullptr)
            return error_damage(err, input->name, offset, "foreign bytes between two %s frames", self->codec->name);
        input->next = input->end - (length - 1);
    }
    return rc;
}

static int next_frame(struct framed *self, struct error *err)
{
    bool more = input_offset(&self->decoder.input) == 0;
    int rc = more ? 0 : decoder_next_frame(&self->decoder, self->codec, &more, err);
    if (rc == 0 && !more)
        rc = refuse_hidden_frame(self, err);
    self->decoder.producer.ended = rc == 0 && !more;
    if (rc != 0 || !more)
        return rc;
    framed_pass_checkpoint(self, 0);
    self->in_frame = true;
    return self->ops->begin(self, err);
}

static int framed_produce(struct producer *producer, struct buffer *out, size_t want, struct error *err)
{
    struct framed *self = framed_of(producer);
    struct input *input = &self->decoder.input;
    if (buffer_room(out, want) == nullptr)
        return error_no_memory(err);
    size_t full = out->length + want;
    int rc = 0;
    /* It goes on with no room left, so that a checksum is checked before the last of its bytes are given out. */
    for (uint64_t start = input_offset(input); rc == 0 && !producer->ended;) {
        uint64_t offset = input_offset(input);
        size_t length = out->length;
        if (!self->in_frame) {
            size_t footprint = self->ops->footprint(self);
            rc = next_frame(self, err);
            /* The decoder would fill such buffers at once, so the caller must first get memory for them. */
            if (!self->ops->has_sliding_window && self->ops->footprint(self) > footprint + MIB)
                break;
            continue;
        }
        if ((rc = input_want(input, 1, err)) == 0)
            rc = self->ops->run(self, out, full - out->length, err);
        self->position += out->length - length;
        self->output_bytes += out->length - length;
        producer->decoded += out->length - length;
        bool stalled = rc == 0 && self->in_frame && out->length == length && input_offset(input) == offset;
        if (stalled && out->length < full)
            rc = decoder_damage(&self->decoder, err, CUT_PHRASE "the compressed data");
        if (stalled || (out->length < full && input_offset(input) - start > 4 * MIB))
            break;
    }
    producer->input = input_offset(input);
    size_t window_size = self->ops->has_sliding_window ? self->ops->footprint(self) : 0;
    producer->untouched_bytes = window_size - MIN(window_size, MAX_STATE_BESIDE_WINDOW + self->output_bytes);
    return rc;
}

static size_t framed_footprint(const struct producer *producer)
{
    const struct framed *self = framed_of(producer);
    return self->codec->decoder_size + self->decoder.input.storage.capacity + self->ops->footprint(self);
}

static void framed_close(struct producer *producer)
{
    framed_of(producer)->ops->release(framed_of(producer));
    decoder_free(&framed_of(producer)->decoder);
}

static bool framed_read_layout(struct producer *producer, struct layout *layout)
{
    struct framed *self = framed_of(producer);
    struct blob_size size;
    if (self->ops->read_layout == nullptr || !blob_size_at_hand(self->decoder.file.blob, &size) ||
        size.good < WORTH_A_LAYOUT)
        return false;
    struct input input;
    input_init(&input, self->decoder.file.blob, self->decoder.file.name, 0, 256 * KIB);
    layout->input_size = size.good;
    bool stated = self->ops->read_layout(self, &input, layout);
    input_free(&input);
    for (size_t i = 0; i < layout->checkpoints.count; i++)
        layout->checkpoints.items[i].kind = producer->stateless.kind;
    return stated && layout->size < INT64_MAX / 2;
}

void framed_start(struct decoder *decoder, const struct codec *codec, const struct frame_ops *ops)
{
    static const struct producer_type type = {.produce = framed_produce,
                                              .close = framed_close,
                                              .footprint = framed_footprint,
                                              .read_layout = framed_read_layout};
    struct framed *self = framed_of(&decoder->producer);
    decoder->producer.type = &type;
    self->codec = codec;
    self->ops = ops;
    self->position = decoder->producer.stateless.offset;
}

int framed_refuse_window(const struct framed *self, struct error *err)
{
    return error_set(
        err, EFBIG, "%s: its %s window is larger than the limit of %" PRIu64 " MiB; raise --memory to twice the window",
        self->decoder.file.name, self->codec->name, self->decoder.file.window_limit / MIB);
}

bool frame_is_skippable(const uint8_t *start, size_t length)
{
    return length >= 4 && load_le32(start) >> 4 == 0x184d2a5;
}

const uint8_t *layout_peek(struct input *input, size_t length)
{
    struct error ignored;
    if (input_available(input) < length && task_step(&ignored) != 0)
        return nullptr;
    return input_need(input, length, "a header", &ignored) == 0 ? input->next : nullptr;
}

bool frames_read_layout(struct input *input, bool (*skip_frame)(struct input *input, uint64_t *size),
                        struct layout *layout)
{
    while (input_offset(input) < layout->input_size) {
        const uint8_t *start = layout_peek(input, 8);
        if (start == nullptr || !layout_add(layout, layout->size, input_offset(input), 0))
            return false;
        uint64_t size = 0;
        if (frame_is_skippable(start, 8))
            input_seek(input, input_offset(input) + 8 + load_le32(start + 4));
        else if (!skip_frame(input, &size) || ckd_add(&layout->size, layout->size, size))
            return false;
    }
    return input_offset(input) == layout->input_size;
}
