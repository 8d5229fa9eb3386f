#include "view/parquet/raw_blocks.h"

constexpr size_t HEADER_SIZE = sizeof(struct chunk_header);
constexpr size_t CHUNK_SIZE = 64 * KIB;

int raw_blocks_flush(struct raw_block_writer *writer, struct error *err)
{
    struct buffer *pending = &writer->pending;
    if (pending->length == 0)
        return 0;
    uint32_t length = (uint32_t)(pending->length - HEADER_SIZE);
    memcpy(pending->data, &(struct chunk_header){length, .length = length & INT32_MAX}, HEADER_SIZE);
    int rc = block_list_append_chunk(writer->store, writer->blocks, unpacker_of(pending), 0, err);
    pending->length = 0;
    return rc;
}

int raw_blocks_append(struct raw_block_writer *writer, const void *bytes, size_t length, struct error *err)
{
    struct buffer *pending = &writer->pending;
    int rc = 0;
    for (size_t done = 0, count; writer->blocks != nullptr && rc == 0 && done < length; done += count) {
        if (pending->length == 0)
            buffer_append(pending, &(struct chunk_header){}, HEADER_SIZE);
        count = MIN(length - done, CHUNK_SIZE - pending->length);
        buffer_append(pending, (const uint8_t *)bytes + done, count);
        if (pending->failed)
            return error_no_memory(err);
        rc = pending->length == CHUNK_SIZE ? raw_blocks_flush(writer, err) : 0;
    }
    writer->size += length;
    return rc;
}

int raw_blocks_read(struct block_store *store, const struct block_list *blocks, uint64_t offset, void *bytes,
                    size_t length, size_t *got, struct error *err)
{
    struct buffer chunk = {};
    int rc = 0;
    for (size_t index = block_list_find_block(blocks, offset);
         *got < length && index < blocks->blocks.count &&
         (rc = block_list_get_chunk(store, blocks, index, &chunk, err)) == 0;
         index++, chunk.length = 0) {
        size_t available = block_list_get_block(blocks, index).end - (offset + *got);
        size_t count = MIN(length - *got, available);
        memcpy((uint8_t *)bytes + *got, chunk.data + chunk.length - available, count);
        *got += count;
    }
    buffer_free(&chunk);
    return rc;
}
