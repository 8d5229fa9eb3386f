/* What readers share that parse one blob from front to back. */
#pragma once

#include "format/event_source.h"
#include "io/input.h"

/* The front of a format's own struct, which comes from malloc. */
struct input_reader {
    struct event_reader reader;
    struct input *input; /* elsewhere in that struct; the format starts it, over any blob */
    size_t size;         /* of that struct */
};

/* Gives the reader, named after the rank's file. */
struct event_reader *input_reader_init(struct input_reader *self, size_t size, struct input *input, struct trace *trace,
                                       const struct rank *rank);

/* The next number of a checkpoint, or 0 if `saved` is nullptr. The first is the offset to start the input at. */
uint64_t input_reader_restore(struct unpacker *saved);

/* Hooks of a record_format. A format with more to save, count or free calls these from its own. */
void input_reader_save(const struct event_reader *reader, struct buffer *out);
uint64_t input_reader_consumed(const struct event_reader *reader);
size_t input_reader_footprint(const struct event_reader *reader);
void input_reader_close(struct event_reader *reader);
