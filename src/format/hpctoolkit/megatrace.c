/* experiment.mt: a table of (process, thread, offset), whole .hpctrace files end to end, and a marker. */
#include "base/bytes.h"
#include "format/hpctoolkit/hpctoolkit.h"
#include "io/input.h"

enum {
    LARGEST_TYPE = 3,
    MOST_LINES_PROBED = 256
};

static const size_t LARGEST_READ = 256 * KIB;

static uint64_t data_start(uint32_t count)
{
    return MEGATRACE_HEADER_SIZE + (uint64_t)count * MEGATRACE_ROW_SIZE;
}

bool megatrace_recognises(const uint8_t start[MEGATRACE_HEADER_SIZE + MEGATRACE_ROW_SIZE])
{
    uint32_t count = load_be32(start + 4);
    return load_be32(start) <= LARGEST_TYPE && count > 0 && load_be64(start + 16) == data_start(count);
}

static int find_data_end(const struct entry *file, uint64_t *end, struct error *err)
{
    struct blob_size size;
    uint8_t marker[MEGATRACE_MARKER_SIZE];
    int rc = blob_measure(file->blob, &size, err);
    if (rc != 0)
        return rc;
    *end = size.good - MIN(size.good, sizeof marker);
    size_t got;
    /* One byte more, to meet any damage that follows. */
    uint8_t tail[sizeof marker + 1] = {0};
    if ((rc = blob_read(file->blob, *end, tail, sizeof tail, &got, err)) != 0)
        return rc;
    /* Some builds did not sign-extend it. */
    if (load_be64(tail) != load_be64(MEGATRACE_MARKER) && load_be64(tail) != UINT64_C(0xdeadf00d))
        return error_damage(err, file->path, *end,
                            "the end marker is missing: the file is cut, or its merge was interrupted");
    return 0;
}

static int read_row(struct hpctoolkit *database, struct input *input, uint32_t count, uint64_t end, struct error *err)
{
    int rc = input_need(input, MEGATRACE_ROW_SIZE, "the megatrace's index", err);
    if (rc != 0)
        return rc;
    size_t number = database->lines.count;
    uint64_t start = load_be64(input->next + 8);
    if (number == 0 ? start != data_start(count) : start < database->lines.items[number - 1].bytes.start || start > end)
        return error_damage(err, input->name, input_offset(input),
                            "index entry %zu has the offset %" PRIu64 ", which is out of order or outside the data",
                            number, start);
    struct trace_line *line = array_push(&database->lines);
    if (line == nullptr)
        return error_no_memory(err);
    line->rank = load_be32(input->next);
    line->thread = load_be32(input->next + 4);
    slice_init(&line->bytes, input->blob, start, end - start);
    if (number > 0)
        line[-1].bytes.length = start - line[-1].bytes.start;
    input->next += MEGATRACE_ROW_SIZE;
    return 0;
}

static int read_table(struct hpctoolkit *database, struct input *input, uint64_t end, struct error *err)
{
    int rc = input_need(input, MEGATRACE_HEADER_SIZE, "the megatrace's header", err);
    if (rc != 0)
        return rc;
    uint32_t type = load_be32(input->next), count = load_be32(input->next + 4);
    if (type > LARGEST_TYPE)
        return error_damage(err, input->name, 0, "%" PRIu32 " is no megatrace type", type);
    if (count == 0 || data_start(count) > end)
        return error_damage(err, input->name, 4, "the index claims %" PRIu32 " entries, which the file cannot hold",
                            count);
    if (count > COUNT_LIMIT)
        return error_set(err, EFBIG, "%s: more than the limit of %" PRIu32 " entries", input->name, COUNT_LIMIT);
    input->next += MEGATRACE_HEADER_SIZE;
    input->read_size = input->largest_read = MIN((size_t)count * MEGATRACE_ROW_SIZE, LARGEST_READ);
    for (uint32_t i = 0; rc == 0 && i < count; i++)
        rc = read_row(database, input, count, end, err);
    return rc;
}

/* Offsets that were shifted, as upstream's merger leaves them when it skips a name, miss every header. So a sample of
 * the lines tells, and mounting takes no longer for a million. */
static int probe_lines(const struct hpctoolkit *database, struct error *err)
{
    size_t count = database->lines.count, probes = MIN(count, MOST_LINES_PROBED);
    for (size_t probe = 0; probe < probes; probe++) {
        size_t number = probes > 1 ? probe * (count - 1) / (probes - 1) : 0, got;
        struct slice *line = &database->lines.items[number].bytes;
        char magic[sizeof HPCTRACE_MAGIC - 1];
        int rc = blob_read(&line->blob, 0, magic, sizeof magic, &got, err);
        if (rc != 0)
            return rc;
        if (memcmp(magic, HPCTRACE_MAGIC, got) != 0)
            return error_damage(err, database->container->path, line->start,
                                "index entry %zu does not point at an .hpctrace header", number);
    }
    return 0;
}

/* With no marker, nothing says where the last entry ends: it is whole if its records are. */
static int end_last_line(struct hpctoolkit *database, struct error *err)
{
    struct slice *line = &database->lines.items[database->lines.count - 1].bytes;
    struct hpctrace_layout layout;
    char rest[2 * MEGATRACE_MARKER_SIZE];
    int rc = hpctrace_read_layout(&line->blob, database->container->path, &layout, err);
    size_t excess = rc == 0 ? (line->length - layout.header_size) % layout.record_size : 0;
    if (rc == 0)
        rc = blob_read_exactly(&line->blob, database->container->path, line->length - excess, rest, excess, err);
    line->length -= excess;
    if (rc == ERROR_DAMAGE ||
        (rc == 0 && (excess >= MEGATRACE_MARKER_SIZE || memcmp(rest, MEGATRACE_MARKER, excess) != 0)))
        database->lines.count--;
    return rc == ERROR_DAMAGE ? 0 : rc;
}

/* `rc` is how reading the table ended. The line before a row that failed has no known end. */
static int keep_whole_lines(struct hpctoolkit *database, int rc, uint64_t size, struct error *err)
{
    if (rc == 0)
        rc = end_last_line(database, err);
    else if (rc == ERROR_DAMAGE && database->lines.count > 0) {
        database->lines.count--;
        rc = 0;
    }
    if (rc != 0)
        return rc;
    const struct slice *last =
        database->lines.count > 0 ? &database->lines.items[database->lines.count - 1].bytes : nullptr;
    report_warning(&database->trace->report, "%s: salvaged %zu whole entries, and dropped the last %" PRIu64 " bytes",
                   database->container->path, database->lines.count,
                   size - (last != nullptr ? last->start + last->length : 0));
    return 0;
}

int megatrace_read(struct hpctoolkit *database, bool salvage, struct error *err)
{
    const struct entry *file = database->container;
    uint64_t end;
    int rc = find_data_end(file, &end, err);
    bool unfinished = rc == ERROR_DAMAGE && salvage;
    struct blob_size size = {0};
    if (unfinished) {
        report_damage(&database->trace->report, err->text);
        rc = blob_measure(file->blob, &size, err);
        end = size.good;
    }
    if (rc != 0)
        return rc;
    struct input input;
    /* No more is read than the table, since the index keeps it. */
    input_init(&input, file->blob, file->path, 0, MEGATRACE_HEADER_SIZE);
    rc = read_table(database, &input, end, err);
    input_free(&input);
    if (salvage && rc == ERROR_DAMAGE)
        report_damage(&database->trace->report, err->text);
    if (unfinished || (salvage && rc == ERROR_DAMAGE))
        rc = keep_whole_lines(database, rc, end, err);
    return rc != 0 ? rc : probe_lines(database, err);
}
