/* Notices a reader that goes through files in order, and gets the next ones ready: their sizes always, and their bytes
 * too if it has read most of the files so far. Thread-safe, and never waits. */
#pragma once

#include "io/blob.h"
#include "io/workers.h"

/* Files in an order that readers are known to follow. */
struct sequence {
    size_t count;
    struct blob *(*blob_at)(struct sequence *sequence, size_t position); /* nullptr where there is no file */
    bool dear;          /* work on these starts only after a reader has taken two in a row */
    bool is_made_whole; /* reading any part of a file costs as much as reading all of it */
};

struct prefetcher;

struct prefetcher *prefetcher_new(struct workers *workers, size_t memory);
void prefetcher_free(struct prefetcher *prefetcher); /* once the workers have stopped */

/* A reader has come to this file. Saying so twice changes nothing. */
void prefetcher_visit(struct prefetcher *prefetcher, struct sequence *sequence, size_t position);

void prefetcher_count_read(struct prefetcher *prefetcher, const struct blob *file, size_t bytes);
