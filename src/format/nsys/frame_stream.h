/* Reads the message of a compressed frame from front to back, in constant memory. One thread at a time. */
#pragma once

#include "format/nsys/report.h"

struct frame_stream;

[[nodiscard]] int frame_stream_open(const struct nsys_report *report, const struct report_frame *frame,
                                    struct frame_stream **stream, struct error *err);
void frame_stream_close(struct frame_stream *stream); /* call it even if opening failed */

/* Moves to the next field 1, past any unread bytes of the last, and sets *length to that of its value. False at the
 * end of the message, and after a failure, which sets *rc. Does nothing unless *rc is 0. */
bool frame_stream_find_item(struct frame_stream *stream, uint64_t *length, int *rc, struct error *err);

/* Appends the next `length` bytes of that value. */
[[nodiscard]] int frame_stream_read(struct frame_stream *stream, size_t length, struct buffer *bytes,
                                    struct error *err);
