/* A block list whose bytes are compressed already, and so are stored as they are. It can be read in no other way. */
#pragma once

#include "table/block_store.h"

/* Zeroed, but for the first two fields, at first. One thread at a time. */
struct raw_block_writer {
    struct block_store *store;
    struct block_list *blocks; /* nullptr to count the bytes and discard them */
    struct buffer pending;
    uint64_t size; /* of all that was appended */
};

[[nodiscard]] int raw_blocks_append(struct raw_block_writer *writer, const void *bytes, size_t length,
                                    struct error *err);

/* Moves the pending bytes to the list. */
[[nodiscard]] int raw_blocks_flush(struct raw_block_writer *writer, struct error *err);

/* As blob_read(). */
[[nodiscard]] int raw_blocks_read(struct block_store *store, const struct block_list *blocks, uint64_t offset,
                                  void *bytes, size_t length, size_t *got, struct error *err);
