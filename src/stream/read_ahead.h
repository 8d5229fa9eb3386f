/* Notices readers that go through a stream in sequence, and says how far ahead of each to be. The caller locks. */
#pragma once

#include "base/basics.h"

/* One reader's way through one stream. It may be given to another at any time, which changes `began`. */
struct track {
    uint64_t began;
    uint64_t next;   /* what the reader will ask for */
    uint64_t issued; /* the caller's: up to where output has been ordered */
};

struct read_ahead;

/* Readers share `memory`, and none gets more than `most` of it. */
struct read_ahead *read_ahead_new(uint64_t memory, uint64_t most);
void read_ahead_free(struct read_ahead *read_ahead);

/* Notes a read. Gives its track, and in *window how many bytes after track->next should be ready; often none. */
struct track *read_ahead_note(struct read_ahead *read_ahead, const void *stream, uint64_t offset, size_t length,
                              uint64_t *window);
