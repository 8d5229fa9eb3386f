/* Reading a log's records and table. */
#include "format/clog2/log.h"

const uint8_t clog2_record_sizes[CLOG2_TYPE_COUNT] = {24, 24, 136, 128, 64, 32, 64, 48, 40, 72, 72, 32};

/* The widths of the numbers that start each body. Text and payloads follow them. */
static const char *const body_layouts[CLOG2_TYPE_COUNT] = {"",   "",       "4444", "44",     "44", "44",
                                                           "44", "444444", "4444", "444448", "44", "8"};
static const char HEADER_LAYOUT[] = "84444", GID_LAYOUT[] = "48";

static void swap_numbers(uint8_t *at, const char *widths)
{
    for (; *widths != '\0'; at += *widths++ - '0') {
        if (*widths == '8')
            store_be64(at, load_le64(at));
        else
            store_be32(at, load_le32(at));
    }
}

int clog2_read_table(const struct clog2_log *log, struct buffer *table, struct error *err)
{
    uint8_t word[4];
    if (log->table_at == 0)
        return error_damage(err, log->name, 0, "the log was never finished, and has no end record or table");
    if ((log->table_at - PREAMBLE_SIZE) % log->block_size != 0)
        return error_damage(err, log->name, 0, "the table's offset, %" PRIu64 ", is not at the end of a block",
                            log->table_at);
    int rc = blob_read_exactly(log->blob, log->name, log->table_at, word, sizeof word, err);
    if (rc != 0)
        return rc;
    uint32_t count = log->little_endian ? load_le32(word) : load_be32(word);
    if (count > CLOG2_TABLE_LIMIT / TABLE_ROW_SIZE)
        return error_damage(err, log->name, log->table_at,
                            "the table claims %" PRIu32 " communicators, more than the limit of %zu", count,
                            CLOG2_TABLE_LIMIT / TABLE_ROW_SIZE);
    size_t length = sizeof word + (size_t)count * TABLE_ROW_SIZE, got;
    uint8_t *room = buffer_room(table, length);
    if (room == nullptr)
        return error_no_memory(err);
    /* One byte more meets any damage that a codec finds at the end. */
    if ((rc = blob_read_exactly(log->blob, log->name, log->table_at, room, length, err)) != 0 ||
        (rc = blob_read(log->blob, log->table_at + length, word, 1, &got, err)) != 0)
        return rc;
    table->length += length;
    store_be32(room, count);
    for (uint8_t *row = room + sizeof word; log->little_endian && row < room + length; row += TABLE_ROW_SIZE) {
        swap_numbers(row, GID_LAYOUT);
        swap_numbers(row + GID_SIZE, "44");
    }
    return 0;
}

void clog2_walk_from(struct clog2_walk *walk, const struct clog2_log *log, uint64_t offset, size_t largest_read)
{
    walk->log = log;
    walk->block_end = PREAMBLE_SIZE + ((offset - PREAMBLE_SIZE) / log->block_size + 1) * log->block_size;
    input_init(&walk->input, log->blob, log->name, offset, largest_read);
}

/* Under salvage, damage at `offset` ends the log there. */
static int end_at_damage(const struct clog2_log *log, uint64_t offset, int rc, const struct error *err)
{
    if (rc != ERROR_DAMAGE || log->salvage == nullptr)
        return rc;
    uint64_t end = log->table_at != 0 ? MIN(log->table_at, log->size) : log->size;
    report_damage(log->salvage, err->text);
    report_warning(log->salvage, "%s: salvaged %" PRIu64 " bytes, and dropped %" PRIu64 " more", log->name, offset,
                   end - MIN(end, offset));
    return 0;
}

int clog2_reject(struct clog2_log *log, const struct clog2_walk *walk, const uint8_t *record, const char *cause,
                 struct error *err)
{
    log->rejected_at = input_offset(&walk->input) - clog2_record_sizes[load_be32(record + AT_TYPE)];
    return end_at_damage(log, log->rejected_at, error_damage(err, log->name, log->rejected_at, "%s", cause), err);
}

static int read_record(struct clog2_walk *walk, uint32_t *type, struct error *err)
{
    struct input *input = &walk->input;
    const struct clog2_log *log = walk->log;
    int rc = input_want(input, HEADER_SIZE, err);
    if (rc != 0)
        return rc;
    if (input_available(input) < HEADER_SIZE || (log->table_at != 0 && walk->block_end > log->table_at))
        return error_damage(err, log->name, input_offset(input), "the log has no end record");
    *type = log->little_endian ? load_le32(input->next + AT_TYPE) : load_be32(input->next + AT_TYPE);
    if (*type >= CLOG2_TYPE_COUNT)
        return error_damage(err, log->name, input_offset(input), "a record of the unknown type %" PRId32,
                            (int32_t)*type);
    size_t size = clog2_record_sizes[*type];
    if (input_offset(input) + size + (*type > CLOG2_END_BLOCK ? HEADER_SIZE : 0) > walk->block_end)
        return error_damage(err, log->name, input_offset(input), "a block has no closing record");
    return input_available(input) >= size ? 0 : input_need(input, size, "a record", err);
}

int clog2_next(struct clog2_walk *walk, const uint8_t **record, struct error *err)
{
    struct input *input = &walk->input;
    const struct clog2_log *log = walk->log;
    uint32_t type = CLOG2_END_BLOCK;
    *record = nullptr;
    for (;;) {
        uint64_t offset = input_offset(input);
        if (log->salvage != nullptr && log->rejected_at != 0 && offset >= log->rejected_at)
            return 0;
        int rc = log->salvage != nullptr && walk->block_end > log->size
                     ? error_damage(err, log->name, offset, "the log has no end record")
                     : read_record(walk, &type, err);
        if (rc != 0 || type == CLOG2_END_LOG)
            return end_at_damage(log, offset, rc, err);
        if (type != CLOG2_END_BLOCK)
            break;
        /* What follows a closing record is stale, and can look valid. */
        input_seek(input, walk->block_end);
        walk->block_end += log->block_size;
    }
    *record = input->next;
    input->next += clog2_record_sizes[type];
    if (log->little_endian) {
        *record = memcpy(walk->swapped, *record, clog2_record_sizes[type]);
        swap_numbers(walk->swapped, HEADER_LAYOUT);
        swap_numbers(walk->swapped + HEADER_SIZE, body_layouts[type]);
    }
    return 0;
}
