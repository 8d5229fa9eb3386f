/* A buffered, forward reader over a blob, for parsers. One thread at a time. */
#pragma once

#include "io/blob.h"

/* This many zeros follow `end`, for parsers that load a word at a time. */
enum {
    INPUT_SLACK = 64
};

struct input {
    struct blob *blob;
    const char *name;    /* of the file, for messages */
    const uint8_t *next; /* the unread bytes are next..end; advance `next` to consume them */
    const uint8_t *end;
    uint64_t end_offset;
    bool at_end; /* nothing follows `end` */
    size_t read_size, largest_read;
    struct buffer storage;
};

/* Reads start small, for a reader that wants little, and grow to `largest_read`. */
void input_init(struct input *input, struct blob *blob, const char *name, uint64_t offset, size_t largest_read);
void input_free(struct input *input);

static inline size_t input_available(const struct input *input)
{
    return (size_t)(input->end - input->next);
}

static inline uint64_t input_offset(const struct input *input)
{
    return input->end_offset - input_available(input);
}

[[nodiscard]] int input_refill(struct input *input, size_t length, struct error *err);

/* Makes `length` bytes available, or all that are left. The blob's damage is an error only once it is needed. */
[[nodiscard]] static inline int input_want(struct input *input, size_t length, struct error *err)
{
    return input_available(input) >= length || input->at_end ? 0 : input_refill(input, length, err);
}

/* The same, but fewer bytes are damage: `what` is cut short. */
[[nodiscard]] int input_need(struct input *input, size_t length, const char *what, struct error *err);

void input_seek(struct input *input, uint64_t offset);

constexpr size_t LINE_LIMIT = 16 * MIB;

struct line {
    const char *start, *end; /* without the line end; *end is readable, and is a newline or a CR */
    bool unterminated;       /* the file ended instead */
};

[[nodiscard]] int input_line_across_reads(struct input *input, struct line *line, struct error *err);

/* Gives the next line, valid until the next call, or start == nullptr at the end. Past LINE_LIMIT a line is damage. */
[[nodiscard]] static inline int input_line(struct input *input, struct line *line, struct error *err)
{
    const uint8_t *end = memchr(input->next, '\n', input_available(input));
    if (end == nullptr)
        return input_line_across_reads(input, line, err);
    *line = (struct line){.start = (const char *)input->next,
                          .end = (const char *)end - (end > input->next && end[-1] == '\r')};
    input->next = end + 1;
    return 0;
}
