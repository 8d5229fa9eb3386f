#include "format/hpctoolkit/hpctrace.h"

#include "base/bytes.h"

#include <stdlib.h>

enum {
    OLD_HEADER_SIZE = 24,
    AT_VERSION = 18
};
enum header_flag : uint64_t {
    DATA_CENTRIC = 1,
    CALL_TRACE = 4
};

static const char PLAIN_HEADER[HPCTRACE_HEADER_SIZE] = HPCTRACE_MAGIC "01.01b";

int hpctrace_read_layout(struct blob *blob, const char *name, struct hpctrace_layout *layout, struct error *err)
{
    char header[HPCTRACE_HEADER_SIZE] = {0};
    int rc = blob_read_exactly(blob, name, 0, header, OLD_HEADER_SIZE, err);
    if (rc != 0)
        return rc;
    if (memcmp(header, HPCTRACE_MAGIC, AT_VERSION) != 0)
        return error_damage(err, name, 0, "a trace does not start with an .hpctrace header");
    bool has_flags = memcmp(header + AT_VERSION, "01.00", 5) != 0;
    if (has_flags)
        rc = blob_read_exactly(blob, name, OLD_HEADER_SIZE, header + OLD_HEADER_SIZE, sizeof(uint64_t), err);
    uint64_t flags = load_be64(header + OLD_HEADER_SIZE);
    *layout =
        (struct hpctrace_layout){.header_size = has_flags ? HPCTRACE_HEADER_SIZE : OLD_HEADER_SIZE,
                                 .record_size = HPCTRACE_RECORD_SIZE + (flags & DATA_CENTRIC ? sizeof(uint32_t) : 0),
                                 .is_gpu = (flags & CALL_TRACE) != 0};
    return rc;
}

static int find_last_record_end(struct blob *blob, const char *name, uint64_t *size, struct error *err)
{
    struct hpctrace_layout layout;
    int rc = hpctrace_read_layout(blob, name, &layout, err);
    if (rc == 0)
        *size -= (*size - layout.header_size) % layout.record_size;
    else if (rc == ERROR_DAMAGE && *size < HPCTRACE_HEADER_SIZE)
        *size = 0;
    return rc == ERROR_DAMAGE ? 0 : rc;
}

const struct framing hpctrace_framing = {.find_last_end = find_last_record_end};

static int measure_with_header(struct blob *blob, struct blob_size *size, struct error *err)
{
    (void)err;
    *size = (struct blob_size){.good = sizeof PLAIN_HEADER + CONTAINER_OF(blob, struct slice, blob)->length};
    return 0;
}

static int read_swapped(const struct slice *records, uint64_t offset, uint8_t *bytes, size_t length, size_t *got,
                        struct error *err)
{
    size_t skipped = offset % HPCTRACE_RECORD_SIZE, padded = roundup(skipped + length, (size_t)HPCTRACE_RECORD_SIZE),
           whole;
    uint8_t *copy = malloc(padded);
    if (copy == nullptr)
        return error_no_memory(err);
    int rc = blob_read(records->whole, records->start + offset - skipped, copy, padded, &whole, err);
    whole -= whole % HPCTRACE_RECORD_SIZE;
    for (uint8_t *record = copy; record < copy + whole; record += HPCTRACE_RECORD_SIZE) {
        store_be64(record, load_le64(record));
        store_be32(record + 8, load_le32(record + 8));
    }
    *got = bytes_within(whole, skipped, length);
    memcpy(bytes, copy + skipped, *got);
    free(copy);
    return rc;
}

static int read_with_header(struct blob *blob, bool swaps, uint64_t offset, uint8_t *bytes, size_t length, size_t *got,
                            struct error *err)
{
    const struct slice *records = CONTAINER_OF(blob, struct slice, blob);
    size_t from_header = bytes_within(sizeof PLAIN_HEADER, offset, length);
    if (from_header > 0)
        memcpy(bytes, PLAIN_HEADER + offset, from_header);
    offset = offset + from_header - sizeof PLAIN_HEADER;
    length = bytes_within(records->length, offset, length - from_header);
    int rc = 0;
    if (length > 0)
        rc = swaps ? read_swapped(records, offset, bytes + from_header, length, got, err)
                   : blob_read(records->whole, records->start + offset, bytes + from_header, length, got, err);
    *got += from_header;
    return rc;
}

static int read_little_endian(struct blob *blob, uint64_t offset, void *bytes, size_t length, size_t *got,
                              struct error *err)
{
    return read_with_header(blob, true, offset, bytes, length, got, err);
}

static int read_big_endian(struct blob *blob, uint64_t offset, void *bytes, size_t length, size_t *got,
                           struct error *err)
{
    return read_with_header(blob, false, offset, bytes, length, got, err);
}

void hpctrace_from_records(struct slice *records, bool little_endian)
{
    static const struct blob_type little = {.measure = measure_with_header, .read = read_little_endian};
    static const struct blob_type big = {.measure = measure_with_header, .read = read_big_endian};
    records->blob.type = little_endian ? &little : &big;
}
