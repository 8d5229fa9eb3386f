/* Pieces of files, copied to the spill because they would be dear to make again. Thread-safe. */
#pragma once

#include "table/spill.h"

struct copy_store; /* of all files */
struct copies;     /* of one file. The store sets the file's pointer to it, which is nullptr at first */

struct copy_store *copy_store_new(struct spill *spill);
void copy_store_free(struct copy_store *store);

/* Copies those of the bytes that have no copy yet, as far as the spill has room. */
void copies_add(struct copy_store *store, struct copies **copies, uint64_t offset, const struct buffer *bytes);

/* The first offset from `offset` on that has a copy, or UINT64_MAX. */
uint64_t copies_from(struct copy_store *store, struct copies **copies, uint64_t offset);

/* Fills an empty buffer with the piece that holds *offset, and sets that to its start. False if it cannot be had. */
bool copies_read(struct copy_store *store, struct copies **copies, uint64_t *offset, struct buffer *bytes);
