/* trace.db: a table of lines, each a profile index and a range of bare records. */
#include "format/hpctoolkit/dbfile.h"
#include "format/hpctoolkit/hpctoolkit.h"

enum {
    ROW_SIZE = 24,
    INTERIM_ROW_SIZE = 22
};

static int read_line(struct hpctoolkit *database, struct db_file *file, uint64_t row_at, uint64_t *dropped,
                     struct error *err)
{
    const uint8_t *row;
    int rc = db_read(file, row_at, file->interim ? INTERIM_ROW_SIZE : ROW_SIZE, "the table", &row, err);
    if (rc != 0)
        return rc;
    uint32_t profile = file->interim ? load_be32(row) : load_le32(row);
    uint64_t start = file->interim ? load_be64(row + 6) : load_le64(row + 8);
    uint64_t end = file->interim ? load_be64(row + 14) : load_le64(row + 16);
    /* An empty line may point anywhere. */
    uint64_t stated_length;
    bool is_reversed = ckd_sub(&stated_length, end, start);
    uint64_t length = is_reversed ? 0 : bytes_within(file->size, start, stated_length);
    length -= length % HPCTRACE_RECORD_SIZE;
    if (length != stated_length) {
        rc = error_damage(err, file->input.name, row_at,
                          "line %zu, from byte %" PRIu64 " to %" PRIu64 ", is not whole records within the file",
                          database->lines.count, start, end);
        if (hpctoolkit_salvage(database, rc, err) != 0)
            return rc;
        if (!is_reversed && ckd_add(dropped, *dropped, stated_length - length))
            *dropped = UINT64_MAX;
    }
    struct trace_line *line = array_push(&database->lines);
    if (line == nullptr)
        return error_no_memory(err);
    *line = (struct trace_line){.kind = RANK_LINE, .rank = profile};
    slice_init(&line->bytes, file->input.blob, start, length);
    hpctrace_from_records(&line->bytes, !file->interim);
    return 0;
}

int tracedb_read(struct hpctoolkit *database, struct error *err)
{
    struct db_file file;
    struct db_table table = {0};
    uint64_t dropped = 0;
    int rc = db_open(&file, database->container, &DB_TRACE, err);
    if (rc == 0)
        rc = hpctoolkit_salvage(database, db_check_end(&file, &DB_TRACE, err), err);
    if (rc == 0)
        rc = db_main_table(&file, ROW_SIZE, INTERIM_ROW_SIZE, &table, err);
    for (uint32_t row = 0; rc == 0 && row < table.count; row++)
        rc = read_line(database, &file, table.start + row * table.stride, &dropped, err);
    input_free(&file.input);
    if (rc == 0 && dropped > 0)
        report_warning(&database->trace->report,
                       "%s: salvaged its whole records, and dropped %" PRIu64 " bytes of its lines", file.input.name,
                       dropped);
    return rc != 0 ? rc : hpctoolkit_salvage(database, profiles_name_lines(database, err), err);
}
