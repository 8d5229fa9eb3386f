/* A plain frame is a length and a message. A compressed one is two sizes and an LZ4 block that holds a plain frame. */
#include "format/nsys/report.h"

#ifdef WITH_LZ4
#include <lz4.h>
#endif

constexpr uint64_t MAX_FRAME_SIZE = 1024 * MIB;
constexpr uint64_t MAX_LZ4_RATIO = 255;
static const char OVERSIZE_CAUSE[] = "a part of its metadata needs more than 4 MiB";

int report_refuse(const struct nsys_report *report, const char *cause, struct error *err)
{
    const struct entry *file = report->reader.file;
    return error_set(err, ENOTSUP, "%s: unsupported report: %s; convert it with: nsys export --type sqlite %s",
                     file->path, cause, file->name);
}

int report_read_range(const struct nsys_report *report, uint64_t offset, uint64_t size, struct buffer *bytes,
                      struct error *err)
{
    const struct entry *file = report->reader.file;
    if (size > NSYS_REPORT_MEMORY)
        return report_refuse(report, OVERSIZE_CAUSE, err);
    bytes->length = 0;
    if (buffer_room(bytes, size + 1) == nullptr)
        return error_no_memory(err);
    bytes->length = size;
    return blob_read_exactly(file->blob, file->path, offset, bytes->data, size, err);
}

int report_read_frame_header(const struct nsys_report *report, uint64_t offset, uint64_t limit, bool is_compressed,
                             struct report_frame *frame, struct error *err)
{
    const struct entry *file = report->reader.file;
    uint8_t bytes[20];
    size_t length = bytes_within(limit, offset, sizeof bytes);
    int rc = length > 0 ? blob_read_exactly(file->blob, file->path, offset, bytes, length, err) : 0;
    if (rc != 0)
        return rc;
    struct wire header = wire_from_bytes(bytes, length);
    uint64_t size = wire_read_varint(&header), plain_size = is_compressed ? wire_read_varint(&header) : 0;
    uint64_t data_offset = offset + (uint64_t)(header.next - bytes);
    if (header.failed || size > limit - data_offset)
        return error_damage(err, file->path, offset, "a frame exceeds its section");
    if (is_compressed && (plain_size == 0 || plain_size / MAX_LZ4_RATIO > size))
        return error_damage(err, file->path, offset, "a block of %" PRIu64 " bytes cannot hold %" PRIu64, size,
                            plain_size);
    *frame = (struct report_frame){offset, data_offset, data_offset + size, plain_size};
    return MAX(size, plain_size) > MAX_FRAME_SIZE ? report_refuse(report, "a frame is larger than 1 GiB", err) : 0;
}

#ifdef WITH_LZ4
static int decompress_frame(const struct nsys_report *report, const struct report_frame *frame, struct buffer *bytes,
                            struct error *err)
{
    struct buffer block = {};
    bytes->length = 0;
    int rc = report_read_range(report, frame->data_offset, frame->end - frame->data_offset, &block, err);
    if (rc == 0 && buffer_room(bytes, frame->plain_size) == nullptr)
        rc = error_no_memory(err);
    if (rc == 0 && LZ4_decompress_safe((const char *)block.data, (char *)bytes->data, (int)block.length,
                                       (int)frame->plain_size) != (int)frame->plain_size)
        rc = error_damage(err, report->reader.file->path, frame->offset, "%s", CORRUPT_BLOCK_CAUSE);
    bytes->length = rc == 0 ? frame->plain_size : 0;
    buffer_free(&block);
    return rc;
}
#else
static int decompress_frame(const struct nsys_report *report, const struct report_frame *, struct buffer *,
                            struct error *err)
{
    return report_refuse(report, "this build of tracemount has no LZ4", err);
}
#endif

int report_read_frame(const struct nsys_report *report, const struct report_frame *frame, struct buffer *bytes,
                      struct wire *message, struct error *err)
{
    bool is_compressed = frame->plain_size > 0;
    if (report_get_frame_memory(frame) > NSYS_REPORT_MEMORY)
        return report_refuse(report, OVERSIZE_CAUSE, err);
    int rc = is_compressed ? decompress_frame(report, frame, bytes, err)
                           : report_read_range(report, frame->data_offset, frame->end - frame->data_offset, bytes, err);
    if (rc != 0)
        return rc;
    *message = wire_from_bytes(bytes->data, bytes->length);
    uint64_t length = is_compressed ? wire_read_varint(message) : bytes->length;
    return length == wire_get_text(*message).length && wire_is_message(*message)
               ? 0
               : error_damage(err, report->reader.file->path, frame->offset, "%s", INVALID_MESSAGE_CAUSE);
}
