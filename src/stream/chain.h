/* Streams end to end, as one blob. They are measured, and made ahead of a reader, on all threads. The blob ends where
 * the first damaged one does. Thread-safe. */
#pragma once

#include "stream/stream.h"

struct chain;

/* Gives the streams, of which there is at least one. Called at the first use, and again if it failed. */
typedef int chain_lister(struct chain *chain, struct stream **links, size_t *count, struct error *err);

/* Apart from `blob`, the fields are private. */
struct chain {
    struct blob blob;
    chain_lister *list;
    struct once listed;
    struct stream *links;
    size_t count;
    pthread_mutex_t lock; /* guards the rest */
    ARRAY(uint64_t) ends; /* of the first links, as far as their sizes are known */
    bool damaged;         /* the last of those is */
    uint64_t next_read;   /* of a reader in sequence */
    size_t prepared;      /* links before this one have been ordered for it */
};

void chain_init(struct chain *chain, chain_lister *list);
void chain_free(struct chain *chain);

/* Finds the sizes on all threads, and keeps no output. Stops at the first stream that is damaged, with ERROR_DAMAGE. */
[[nodiscard]] int streams_measure(struct stream *streams, size_t count, uint64_t *total, struct error *err);
