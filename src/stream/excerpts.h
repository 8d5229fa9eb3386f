/* The few pieces of compressed files that opening a trace reads, such as a container's table. The index keeps them, so
 * that the next opening, which makes the same reads, decodes nothing. One thread at a time. */
#pragma once

#include "base/id_map.h"
#include "table/result_cache.h"

struct excerpts {
    struct result_cache *results;
    uint64_t allowance;
    struct buffer saved, used; /* for each read: its hash, the length that it got, and the bytes */
    struct id_map places;      /* from a hash to where that length is in `saved` */
    struct id_map files;       /* those that count towards the allowance */
    bool has_news;
};

/* `allowance` is in bytes. Each file that is read adds a share of its own. */
void excerpts_begin(struct excerpts *excerpts, struct result_cache *results, uint64_t allowance);
void excerpts_end(struct excerpts *excerpts);

struct excerpt {
    struct index_key file;
    uint64_t offset;
    size_t length; /* that was asked for */
};

bool excerpts_find(struct excerpts *excerpts, const struct excerpt *wanted, void *bytes, size_t *got);

/* Notes a read that succeeded, where excerpts_find() did not. */
void excerpts_add(struct excerpts *excerpts, const struct excerpt *wanted, const void *bytes, size_t got);
