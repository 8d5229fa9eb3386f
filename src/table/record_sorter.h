/* Sorts records of any length by a 64-bit key, in the memory of an external_sorter. Records with equal keys keep their
 * order. One thread at a time. */
#pragma once

#include "table/external_sorter.h"

/* The fields are private. */
struct record_sorter {
    struct external_sorter fragments;
    uint64_t fragment_count;
};

struct record_sorter record_sorter_make(struct block_store *store);

/* Fails if the buffer has. */
[[nodiscard]] int record_sorter_add(struct record_sorter *sorter, uint64_t key, const struct buffer *record,
                                    struct error *err);

/* Call once, after the last record is added. */
[[nodiscard]] int record_sorter_finish(struct record_sorter *sorter, struct error *err);

/* Gives the least key. False if no record is left. */
bool record_sorter_peek_key(const struct record_sorter *sorter, uint64_t *key);

/* Removes the record with that key, and replaces `record` with it. */
[[nodiscard]] int record_sorter_pop(struct record_sorter *sorter, struct buffer *record, struct error *err);
void record_sorter_free(struct record_sorter *sorter);
