#include "table/block_store.h"

#include "io/task.h"

#include <stdlib.h>

/* What malloc() and the list add to a block in memory. */
constexpr size_t BLOCK_OVERHEAD = 16 + 2 * sizeof(struct block);

constexpr uint64_t MAX_INLINE_OFFSET = (UINT64_C(1) << 48) - 1;

static void free_block(struct block_store *store, struct block block)
{
    if (!block.is_spilled)
        free(block.chunk);
    if (store->budget != nullptr && block.is_spilled)
        spill_release(store->spill, block.spill_offset, block.chunk_size);
    else if (store->budget != nullptr)
        budget_release(store->budget, BUDGET_BLOCKS, block.chunk_size + BLOCK_OVERHEAD);
}

void block_list_free(struct block_store *store, struct block_list *list)
{
    for (size_t index = 0; index < list->blocks.count; index++)
        free_block(store, block_list_get_block(list, index));
    if (list->inline_chunk_size == 0)
        free(list->blocks.items);
    *list = (struct block_list){.lifetime = list->lifetime};
}

static uint64_t get_block_start(const struct block_list *list, size_t index)
{
    return index > 0 ? block_list_get_block(list, index - 1).end : 0;
}

uint64_t block_list_get_size(const struct block_list *list)
{
    return get_block_start(list, list->blocks.count);
}

uint64_t block_list_get_packed_size(const struct block_list *list)
{
    uint64_t size = 0;
    for (size_t index = 0; index < list->blocks.count; index++)
        size += block_list_get_block(list, index).chunk_size;
    return size;
}

size_t block_list_find_block(const struct block_list *list, uint64_t offset)
{
    return list->inline_chunk_size > 0 ? offset >= list->inline_end : array_count_up_to(&list->blocks, offset);
}

/* False if the block is in memory, or does not fit the inline fields. */
static bool set_inline_block(struct block_list *list, struct block block)
{
    if (!block.is_spilled || block.spill_offset > MAX_INLINE_OFFSET || block.chunk_size > INT16_MAX ||
        block.end > UINT16_MAX)
        return false;
    list->blocks.inline_offset = block.spill_offset & MAX_INLINE_OFFSET;
    list->blocks.inline_tag = block.tag;
    list->blocks.count = 1;
    list->inline_end = (uint16_t)block.end;
    list->inline_chunk_size = block.chunk_size & INT16_MAX;
    return true;
}

static bool reserve_slot(struct block_list *list)
{
    size_t count = list->blocks.count;
    if ((count & (count - 1)) != 0)
        return count < UINT32_MAX;
    bool is_inline = list->inline_chunk_size > 0;
    struct block *items = reallocarray(is_inline ? nullptr : list->blocks.items, MAX(2 * count, 1U), sizeof *items);
    if (items == nullptr)
        return false;
    if (is_inline)
        items[0] = block_list_get_block(list, 0);
    list->blocks.items = items;
    list->inline_chunk_size = 0;
    return true;
}

static bool push_block(struct block_list *list, struct block block)
{
    if (list->blocks.count == 0 && set_inline_block(list, block))
        return true;
    if (!reserve_slot(list))
        return false;
    list->blocks.items[list->blocks.count++] = block;
    return true;
}

int block_list_append_chunk(struct block_store *store, struct block_list *list, struct unpacker chunk, uint16_t tag,
                            struct error *err)
{
    struct chunk_header header;
    memcpy(&header, chunk.next, sizeof header);
    struct block block = {
        .end = block_list_get_size(list) + header.length, .chunk_size = (uint32_t)chunk.left, .tag = tag};
    block.is_spilled = !budget_try_reserve(store->budget, BUDGET_BLOCKS, chunk.left + BLOCK_OVERHEAD);
    if (!block.is_spilled) {
        if ((block.chunk = malloc(chunk.left)) != nullptr)
            memcpy(block.chunk, chunk.next, chunk.left);
    } else if (!spill_write(store->spill, &(struct buffer){.data = (uint8_t *)chunk.next, .length = chunk.left},
                            list->lifetime, &block.spill_offset)) {
        int rc = task_may_wait(err);
        return rc != 0 ? rc
                       : error_set(err, ENOSPC,
                                   "this does not fit in memory, and there is no temporary space; "
                                   "try --spill-dir or --memory");
    }
    if ((!block.is_spilled && block.chunk == nullptr) || !push_block(list, block)) {
        free_block(store, block);
        return error_no_memory(err);
    }
    return 0;
}

/* Here and below, `row_size` is 0 for other bytes than rows. */
static int append_block(struct block_store *store, struct block_list *list, struct buffer *bytes, size_t row_size,
                        uint16_t tag, struct error *err)
{
    if (bytes->failed || bytes->length > MAX_CHUNK_LENGTH)
        return error_no_memory(err);
    if (bytes->length == 0)
        return 0;
    struct buffer chunk = {0};
    if (row_size > 0)
        chunk_pack_rows(&chunk, bytes->data, bytes->length, row_size);
    else
        chunk_pack(&chunk, bytes->data, bytes->length, CHUNK_FAST);
    bytes->length = 0;
    int rc = chunk.failed ? error_no_memory(err) : block_list_append_chunk(store, list, unpacker_of(&chunk), tag, err);
    buffer_free(&chunk);
    return rc;
}

int block_list_append(struct block_store *store, struct block_list *list, struct buffer *bytes, uint16_t tag,
                      struct error *err)
{
    return append_block(store, list, bytes, 0, tag, err);
}

int block_list_append_rows(struct block_store *store, struct block_list *list, struct buffer *rows, size_t row_size,
                           struct error *err)
{
    return append_block(store, list, rows, row_size, 0, err);
}

int block_list_get_chunk(struct block_store *store, const struct block_list *list, size_t index, struct buffer *chunk,
                         struct error *err)
{
    struct block block = block_list_get_block(list, index);
    if (block.is_spilled && task_current()->must_not_wait)
        return error_nonzero(task_may_wait(err));
    uint8_t *destination = buffer_room(chunk, block.chunk_size);
    if (destination == nullptr)
        return error_no_memory(err);
    if (!block.is_spilled)
        memcpy(destination, block.chunk, block.chunk_size);
    else if (!spill_read(store->spill, block.spill_offset, destination, block.chunk_size))
        return error_system(err, "cannot read the temporary file");
    chunk->length += block.chunk_size;
    return 0;
}

int block_list_get_rows(struct block_store *store, const struct block_list *list, size_t index, size_t row_size,
                        struct buffer *bytes, struct error *err)
{
    struct block block = block_list_get_block(list, index);
    struct buffer copy = {0};
    int rc = block.is_spilled ? block_list_get_chunk(store, list, index, &copy, err) : 0;
    struct unpacker chunk = {.next = block.is_spilled ? copy.data : block.chunk, .left = block.chunk_size};
    bytes->length = 0;
    if (rc == 0 && !(row_size > 0 ? chunk_unpack_rows(chunk.next, row_size, bytes) : chunk_unpack(&chunk, bytes)))
        rc = bytes->failed ? error_no_memory(err) : error_set(err, EIO, "the temporary file is damaged");
    buffer_free(&copy);
    return rc;
}

int block_list_get(struct block_store *store, const struct block_list *list, size_t index, struct buffer *bytes,
                   struct error *err)
{
    return block_list_get_rows(store, list, index, 0, bytes, err);
}

int block_list_read(struct block_store *store, const struct block_list *list, uint64_t offset, void *bytes,
                    size_t length, size_t *got, struct error *err)
{
    struct buffer content = {0};
    int rc = 0;
    for (size_t index = block_list_find_block(list, offset);
         *got < length && index < list->blocks.count && (rc = block_list_get(store, list, index, &content, err)) == 0;
         index++) {
        size_t start = offset + *got - get_block_start(list, index), count = MIN(length - *got, content.length - start);
        memcpy((char *)bytes + *got, content.data + start, count);
        *got += count;
    }
    buffer_free(&content);
    return rc;
}
