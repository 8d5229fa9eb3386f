/* The files of ranks/: a format adds them in source order, and they are then labelled and sorted. */
#pragma once

#include "base/arena.h"
#include "base/array.h"
#include "io/blob.h"

enum rank_kind {
    RANK_THREAD,
    RANK_GPU,     /* `thread` is the context */
    RANK_LINE,    /* only a profile index, in `rank`, is known */
    RANK_UNKNOWN, /* keeps the name that it is added with */
};

struct rank {
    const char *name;  /* when added: the extension, with its dot */
    const char *title; /* the trace's own name for the process, or nullptr */
    struct blob *blob;
    const uint32_t *more_entries; /* the other files that its records come from */
    uint32_t more_count;
    uint32_t entry; /* the source file, in the catalog */
    uint32_t item;  /* the format's own; increases in source order */
    uint32_t rank, thread, gpu_stream;
    uint8_t kind;
    uint8_t series;       /* repeats of a label are counted apart in each, as for stdout and stderr */
    uint8_t label_length; /* of the name, without the extension */
};

static inline bool rank_is_numbered(const struct rank *rank)
{
    return rank->kind == RANK_THREAD || rank->kind == RANK_GPU;
}

static inline uint32_t rank_entry_count(const struct rank *rank)
{
    return rank->more_count + 1;
}

static inline uint32_t rank_entry(const struct rank *rank, uint32_t position)
{
    return position == 0 ? rank->entry : rank->more_entries[position - 1];
}

static inline bool rank_has_entry(const struct rank *rank, uint32_t entry)
{
    for (uint32_t position = 0; position < rank_entry_count(rank); position++)
        if (rank_entry(rank, position) == entry)
            return true;
    return false;
}

struct ranks {
    ARRAY(struct rank) all;
    struct arena arena; /* for the names, and for whatever else the format wants freed with them */
};

[[nodiscard]] int ranks_add(struct ranks *ranks, const struct rank *rank, struct error *err);
[[nodiscard]] int ranks_finish(struct ranks *ranks, struct error *err);
void ranks_free(struct ranks *ranks);

/* If two finished lists differ only in `item`, copies that field to `kept`, frees `duplicate` and gives true. */
bool ranks_merge_if_equal(struct ranks *kept, struct ranks *duplicate);

/* Takes numbers in any padding. nullptr if there is no such file. */
const struct rank *ranks_find(const struct ranks *ranks, const char *name);

/* Appends the rank column of a view: the rank, or the label of a file that has none. */
void rank_append_rank(struct buffer *out, const struct rank *rank);

/* The thread column. `thread` is counted from the file's own. */
void rank_append_thread(struct buffer *out, const struct rank *rank, uint32_t thread);

/* Both, with a tab between them. */
void rank_append_columns(struct buffer *out, const struct rank *rank, uint32_t thread);
