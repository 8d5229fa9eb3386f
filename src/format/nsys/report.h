/* The .nsys-rep report. Its format is undocumented, so a layout that differs from the known one is refused. */
#pragma once

#include "format/nsys/payload_schemas.h"
#include "format/nsys/reader.h"
#include "format/nsys/wire.h"

/* A frame's header. Offsets are in the file. */
struct report_frame {
    uint64_t offset, data_offset, end;
    uint64_t plain_size; /* 0 unless it is compressed */
};

struct report_strings {
    struct block_list text;
    struct block_list offsets; /* in `text`, as uint32_t: of each string's start, and then of the last one's end */
    uint32_t count;
    struct buffer result; /* of the latest report_get_string() */
};

struct nsys_report {
    struct nsys_reader reader;
    uint64_t counts_offset, batches_offset, end_offset; /* the last ends the frames */
    uint64_t schemas_offset;                            /* 0 if there is no such frame */
    uint64_t record_count;                              /* as the file states it */
    struct report_frame string_frame;

    /* Loaded by read_records(). */
    struct report_strings strings;
    struct payload_schemas schemas;
};

/* Of one record, and of a string that a record refers to. */
constexpr size_t MAX_ITEM_SIZE = MIB;

static const char CORRUPT_BLOCK_CAUSE[] = "an LZ4 block is corrupt",
                  INVALID_MESSAGE_CAUSE[] = "a frame holds no valid message";

/* The bytes that report_read_frame() allocates. */
static inline uint64_t report_get_frame_memory(const struct report_frame *frame)
{
    return frame->end - frame->data_offset + frame->plain_size;
}

/* report_frames.c. `limit` is the offset by which the frame must end. Thread-safe. A range or a frame that needs more
 * than NSYS_REPORT_MEMORY is refused. */
[[nodiscard]] int report_refuse(const struct nsys_report *report, const char *cause, struct error *err);
[[nodiscard]] int report_read_range(const struct nsys_report *report, uint64_t offset, uint64_t size,
                                    struct buffer *bytes, struct error *err);
[[nodiscard]] int report_read_frame_header(const struct nsys_report *report, uint64_t offset, uint64_t limit,
                                           bool is_compressed, struct report_frame *frame, struct error *err);

/* *message lies in `bytes`. */
[[nodiscard]] int report_read_frame(const struct nsys_report *report, const struct report_frame *frame,
                                    struct buffer *bytes, struct wire *message, struct error *err);

/* report_container.c: fills the session and the offsets. */
[[nodiscard]] int report_read_container(struct nsys_report *report, struct error *err);

/* report_strings.c */
[[nodiscard]] int report_load_strings(struct nsys_report *report, struct error *err);
[[nodiscard]] int report_get_string(struct nsys_reader *reader, uint32_t id, struct nsys_text *text, struct error *err);
void report_free_strings(struct nsys_report *report);

/* report_batches.c */
[[nodiscard]] int report_read_batches(struct nsys_report *report, const struct nsys_request *request,
                                      struct error *err);
