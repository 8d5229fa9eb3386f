/* Bytes that are written once, a block at a time, and then only read. Blocks are compressed, and are kept in memory
 * while the budget allows and otherwise in the spill. A store is thread-safe; so is a list, once it is written. */
#pragma once

#include "base/array.h"
#include "io/budget.h"
#include "table/chunk.h"
#include "table/spill.h"

struct block_store {
    struct spill *spill;
    struct budget *budget; /* nullptr while the trace closes: blocks can then only be freed */
};

struct block {
    uint64_t end; /* of its content, within the list's */
    union {
        uint8_t *chunk;
        uint64_t spill_offset;
    };
    uint32_t chunk_size;
    uint16_t tag; /* the writer's own */
    bool is_spilled;
};

/* A zeroed one is empty. It is packed into 16 bytes, since each rank has seven. For the same reason, a list of one
 * small spilled block has no array: that block is stored inline. Only `count` and `lifetime` are public. */
struct block_list {
    alignas(void *) struct [[gnu::packed]] {
        union {
            struct block *items; /* allocated for the next power of two */
            struct {
                uint64_t inline_offset : 48, inline_tag : 16;
            };
        };
        uint32_t count;
    } blocks;
    uint16_t inline_end;
    uint16_t inline_chunk_size : 15; /* 0 if no block is inline */
    enum spill_lifetime lifetime : 1;
};

static_assert(sizeof(struct block_list) == 16);

static inline struct block block_list_get_block(const struct block_list *list, size_t index)
{
    if (list->inline_chunk_size == 0)
        return list->blocks.items[index];
    return (struct block){.end = list->inline_end,
                          .spill_offset = list->blocks.inline_offset,
                          .chunk_size = list->inline_chunk_size,
                          .tag = (uint16_t)list->blocks.inline_tag,
                          .is_spilled = true};
}

/* The index of the block that holds `offset`, or the count of blocks if none does. */
size_t block_list_find_block(const struct block_list *list, uint64_t offset);

/* Returns its memory and temporary space, and leaves it empty. */
void block_list_free(struct block_store *store, struct block_list *list);

uint64_t block_list_get_size(const struct block_list *list);
uint64_t block_list_get_packed_size(const struct block_list *list);

/* Appends the bytes as one block, unless there are none, and empties the buffer. Call with no lock held. */
[[nodiscard]] int block_list_append(struct block_store *store, struct block_list *list, struct buffer *bytes,
                                    uint16_t tag, struct error *err);

/* Replaces `bytes` with the content of one block. */
[[nodiscard]] int block_list_get(struct block_store *store, const struct block_list *list, size_t index,
                                 struct buffer *bytes, struct error *err);

/* The same two for rows of 64-bit words, which they pack faster. Such a block can be read in no other way. */
[[nodiscard]] int block_list_append_rows(struct block_store *store, struct block_list *list, struct buffer *rows,
                                         size_t row_size, struct error *err);
[[nodiscard]] int block_list_get_rows(struct block_store *store, const struct block_list *list, size_t index,
                                      size_t row_size, struct buffer *bytes, struct error *err);

/* The same two for a block as it is stored. The second appends. */
[[nodiscard]] int block_list_append_chunk(struct block_store *store, struct block_list *list, struct unpacker chunk,
                                          uint16_t tag, struct error *err);
[[nodiscard]] int block_list_get_chunk(struct block_store *store, const struct block_list *list, size_t index,
                                       struct buffer *chunk, struct error *err);

/* As blob_read(), over all the blocks. */
[[nodiscard]] int block_list_read(struct block_store *store, const struct block_list *list, uint64_t offset,
                                  void *bytes, size_t length, size_t *got, struct error *err);
