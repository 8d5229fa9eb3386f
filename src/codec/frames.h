/* What the codecs with a streaming library have in common: a file is frames end to end, each starting at a
 * stateless checkpoint. */
#pragma once

#include "codec/codec.h"

struct framed;

struct frame_ops {
    /* Gets ready for a frame, whose first bytes are next. */
    int (*begin)(struct framed *self, struct error *err);
    /* Consumes input and appends up to `room` bytes, which `out` has space for. Clears in_frame at the frame's end. */
    int (*run)(struct framed *self, struct buffer *out, size_t room, struct error *err);
    size_t (*footprint)(const struct framed *self);
    void (*release)(struct framed *self);
    /* Optional: as a producer's read_layout(), reading through `input`, which is at the file's start. */
    bool (*read_layout)(struct framed *self, struct input *input, struct layout *layout);
    bool has_sliding_window; /* footprint() is mostly a buffer that the output fills sequentially */
};

struct framed {
    struct decoder decoder;
    const struct codec *codec;
    const struct frame_ops *ops;
    uint64_t position;
    uint64_t output_bytes; /* since it was opened */
    bool in_frame;
};

void framed_start(struct decoder *decoder, const struct codec *codec, const struct frame_ops *ops);

/* Makes the present place the producer's stateless checkpoint. */
void framed_pass_checkpoint(struct framed *self, uint64_t detail);

/* For a file that needs more than the window limit. Gives a code that is no damage. */
[[nodiscard]] int framed_refuse_window(const struct framed *self, struct error *err);

/* zstd and lz4 share frames that hold no data, and otherwise look alike too. */
bool frame_is_skippable(const uint8_t *start, size_t length);

/* The layout of such frames. `skip_frame` moves past one and adds its stated size; it is false if there is none. */
bool frames_read_layout(struct input *input, bool (*skip_frame)(struct input *input, uint64_t *size),
                        struct layout *layout);

/* For layouts, where a failure only means that the file has to be decoded: the next bytes, or nullptr. */
const uint8_t *layout_peek(struct input *input, size_t length);
