/* Sorts any number of fixed-size rows in bounded memory. One thread at a time.
 *
 * A row starts with its key: 64-bit words that are compared in order, as unsigned. Rows with equal keys come out in an
 * unspecified order. The sorter holds 1 MiB of rows, and up to 2 MiB while it merges, which its owner accounts for. It
 * reserves more while the budget allows, and otherwise moves sorted runs to the block store. */
#pragma once

#include "table/block_store.h"

struct merge_input {
    uint64_t first_key; /* of `next` */
    const uint8_t *next, *end;
    size_t run_index; /* SIZE_MAX for rows in memory */
};

/* Apart from the first three, the fields are private and start zeroed. */
struct external_sorter {
    struct block_store *store;
    size_t row_size; /* a multiple of 8 */
    size_t key_count;

    struct buffer rows;
    size_t reserved_bytes;
    ARRAY(size_t) run_starts; /* offsets in `rows` of its sorted runs, but for the first */
    ARRAY(struct stored_run) stored_runs;
    ARRAY(struct merge_input) heap;
};

#define EXTERNAL_SORTER(block_store, row_type, keys)                                                                   \
    ((struct external_sorter){.store = (block_store), .row_size = sizeof(row_type), .key_count = (keys)})

[[nodiscard]] int external_sorter_add(struct external_sorter *sorter, const void *row, struct error *err);

/* Before it is finished. */
static inline bool external_sorter_is_empty(const struct external_sorter *sorter)
{
    return sorter->rows.length == 0 && sorter->stored_runs.count == 0;
}

/* Call once, after the last row is added. */
[[nodiscard]] int external_sorter_finish(struct external_sorter *sorter, struct error *err);

/* The least row, or nullptr if none is left. It is valid until it is popped. */
static inline const void *external_sorter_peek(const struct external_sorter *sorter)
{
    return sorter->heap.count > 0 ? sorter->heap.items->next : nullptr;
}

[[nodiscard]] int external_sorter_pop(struct external_sorter *sorter, struct error *err);

/* Leaves it empty and ready for new rows, also after a failure. */
void external_sorter_free(struct external_sorter *sorter);

/* Maps signed numbers to keys in the same order, and back. */
static inline uint64_t sort_key_from_signed(int64_t number)
{
    return (uint64_t)number ^ UINT64_C(1) << 63;
}

static inline int64_t sort_key_to_signed(uint64_t key)
{
    return (int64_t)(key ^ UINT64_C(1) << 63);
}

static inline int compare_sort_keys(const void *a, const void *b, size_t key_count)
{
    for (size_t offset = 0; offset < key_count * sizeof(uint64_t); offset += sizeof(uint64_t)) {
        uint64_t first, second;
        memcpy(&first, (const char *)a + offset, sizeof first);
        memcpy(&second, (const char *)b + offset, sizeof second);
        if (first != second)
            return first < second ? -1 : 1;
    }
    return 0;
}
