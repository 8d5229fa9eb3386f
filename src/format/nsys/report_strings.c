/* A report's strings include the job's output, and may have any size. So they are kept in blocks, which can spill. */
#include "format/nsys/frame_stream.h"

constexpr size_t BLOCK_SIZE = 8 * KIB;

/* Stores `bytes` as a block once it has `min_length`. */
static int flush_block(const struct nsys_report *report, struct block_list *list, struct buffer *bytes,
                       size_t min_length, struct error *err)
{
    return bytes->length < min_length && !bytes->failed
               ? 0
               : block_list_append(&report->reader.trace->blocks, list, bytes, 0, err);
}

/* Of a longer string than MAX_ITEM_SIZE, one more byte is kept, which marks it. */
static int store_text(struct nsys_report *report, struct frame_stream *stream, uint64_t length, struct buffer *block,
                      struct error *err)
{
    int rc = 0;
    for (size_t left = MIN(length, MAX_ITEM_SIZE + 1), count; rc == 0 && left > 0; left -= count) {
        count = MIN(left, BLOCK_SIZE - block->length);
        rc = frame_stream_read(stream, count, block, err);
        rc = rc != 0 ? rc : flush_block(report, &report->strings.text, block, BLOCK_SIZE, err);
    }
    return rc;
}

int report_load_strings(struct nsys_report *report, struct error *err)
{
    struct report_strings *strings = &report->strings;
    struct buffer text = {}, offsets = {};
    struct frame_stream *stream;
    strings->text.lifetime = strings->offsets.lifetime = SPILL_SHORT_LIVED;
    buffer_append(&offsets, &(uint32_t){0}, sizeof(uint32_t));
    int rc = frame_stream_open(report, &report->string_frame, &stream, err);
    for (uint64_t length; frame_stream_find_item(stream, &length, &rc, err); strings->count++) {
        rc = store_text(report, stream, length, &text, err);
        uint32_t end = (uint32_t)(block_list_get_size(&strings->text) + text.length);
        buffer_append(&offsets, &end, sizeof end);
        rc = rc != 0 ? rc : flush_block(report, &strings->offsets, &offsets, BLOCK_SIZE, err);
    }
    rc = rc != 0 ? rc : flush_block(report, &strings->text, &text, 0, err);
    rc = rc != 0 ? rc : flush_block(report, &strings->offsets, &offsets, 0, err);
    frame_stream_close(stream);
    buffer_free(&text);
    buffer_free(&offsets);
    return rc;
}

int report_get_string(struct nsys_reader *reader, uint32_t id, struct nsys_text *text, struct error *err)
{
    struct nsys_report *report = (struct nsys_report *)reader;
    struct report_strings *strings = &report->strings;
    struct block_store *store = &reader->trace->blocks;
    if (id >= strings->count)
        return error_damage(err, reader->file->path, report->string_frame.offset,
                            "a record refers to string %" PRIu32 ", but the report has %" PRIu32, id, strings->count);
    uint32_t bounds[2];
    int rc = block_list_read(store, &strings->offsets, (uint64_t)id * sizeof *bounds, bounds, sizeof bounds,
                             &(size_t){0}, err);
    if (rc != 0)
        return rc;
    size_t length = bounds[1] - bounds[0];
    if (length > MAX_ITEM_SIZE)
        return report_refuse(report, "a name is longer than 1 MiB", err);
    uint8_t *bytes = buffer_room(&strings->result, length);
    if (bytes == nullptr)
        return error_no_memory(err);
    *text = (struct nsys_text){(const char *)bytes, length};
    return block_list_read(store, &strings->text, bounds[0], bytes, length, &(size_t){0}, err);
}

void report_free_strings(struct nsys_report *report)
{
    block_list_free(&report->reader.trace->blocks, &report->strings.text);
    block_list_free(&report->reader.trace->blocks, &report->strings.offsets);
    buffer_free(&report->strings.result);
}
