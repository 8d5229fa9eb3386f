/* Lines for a merge, made a batch at a time. Going through thousands of ranks a line at a time would miss the CPU's
 * caches at every step, and could use only one thread. */
#pragma once

#include "view/lines/line.h"
#include "view/views.h"

constexpr int64_t MERGE_END_TIME = INT64_MAX;

/* Each line of a batch starts with one. */
struct line_head {
    int64_t time;
    size_t length;
};

/* One rank's lines, or a merge of several ranks'. */
struct line_source {
    const struct line_source_type *type;
    bool ended;
};

struct line_source_type {
    /* Adds lines, each after its head, until there are `size` bytes or it has ended. */
    int (*fill)(struct line_source *source, struct buffer *lines, size_t size, struct error *err);
    void (*save)(const struct line_source *source, struct buffer *out);
    void (*close)(struct line_source *source);
};

/* `saved` is nullptr for the start. It reads `size` bytes at a time. Close what it gives, however this ends. */
[[nodiscard]] int rank_lines_open(struct views *views, const struct rank *rank, struct unpacker *saved, size_t size,
                                  struct line_source **source, struct error *err);

struct line_batch {
    struct buffer lines;
    struct buffer source_before;
};

/* A zeroed one is closed. */
struct merge_input {
    const uint8_t *next, *end; /* of the front batch */
    uint64_t taken;            /* lines of it */
    struct line_batch front, back;
    struct line_source *source; /* nullptr once nothing is left to make */
    bool has_back;
    char *damage; /* which follows the last line */
};

/* With `source` set: goes to its line `passed`, counted from 0, in batches of about `size` bytes. */
[[nodiscard]] int merge_input_start(struct merge_input *input, uint64_t passed, size_t size, struct error *err);

/* Writes 0 if there are no more lines. Otherwise one more than the lines to pass, and then what the source saved. */
void merge_input_save(const struct merge_input *input, struct buffer *out);
void merge_input_close(struct merge_input *input);

/* Makes the back batch, of about `size` bytes, if there is none. */
[[nodiscard]] int merge_input_refill(struct merge_input *input, size_t size, struct error *err);

/* With the front batch used up: goes on to the back one, which must be made if it can be. */
[[nodiscard]] int merge_input_swap_batches(struct merge_input *input, struct error *err);

static inline struct line_head merge_input_peek(const struct merge_input *input)
{
    struct line_head head = {.time = MERGE_END_TIME};
    if (input->next != input->end)
        memcpy(&head, input->next, sizeof head);
    return head;
}

/* Moves past the front line, and gives its length with its head. */
static inline size_t merge_input_advance(struct merge_input *input)
{
    size_t length = sizeof(struct line_head) + merge_input_peek(input).length;
    input->next += length;
    input->taken++;
    __builtin_prefetch(input->next + sizeof(struct line_head) + length);
    return length;
}
