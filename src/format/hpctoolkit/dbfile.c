#include "format/hpctoolkit/dbfile.h"

const struct db_kind DB_TRACE = {"HPCTOOLKITtrce", "HPCPROF-tracedb_", "trace.db"};
const struct db_kind DB_PROFILE = {"HPCTOOLKITprof", "HPCPROF-profdb__", "_prof.db"};
const struct db_kind DB_META = {"HPCTOOLKITmeta", nullptr, "_meta.db"};

enum {
    FOOTER_SIZE = 8,
    MAIN_SECTION = 16
};
static const size_t STRING_LIMIT = MIB, FIRST_READ = 512;

bool db_recognises(const struct db_kind *kind, const uint8_t start[DB_MAGIC_SIZE])
{
    return memcmp(start, kind->magic, strlen(kind->magic)) == 0 ||
           (kind->interim_magic != nullptr && memcmp(start, kind->interim_magic, DB_MAGIC_SIZE) == 0);
}

int db_read(struct db_file *file, uint64_t offset, size_t length, const char *what, const uint8_t **bytes,
            struct error *err)
{
    if (bytes_within(file->size, offset, length) < length)
        return error_damage(err, file->input.name, MIN(offset, file->size),
                            "%s, at byte %" PRIu64 ", lies outside the file", what, offset);
    uint64_t end_before = file->input.end_offset;
    input_seek(&file->input, offset);
    /* Only reading straight on is worth large reads. The index keeps what opening reads, so the first is small. */
    if (input_available(&file->input) == 0 && (offset != end_before || offset == 0))
        file->input.read_size = FIRST_READ;
    int rc = input_need(&file->input, length, what, err);
    *bytes = file->input.next;
    return rc;
}

int db_read_string(struct db_file *file, uint64_t offset, const char **text, struct error *err)
{
    for (size_t length = 1; length <= STRING_LIMIT; length = input_available(&file->input) + 1) {
        int rc = db_read(file, offset, length, "a string", (const uint8_t **)text, err);
        if (rc != 0 || memchr(*text, '\0', input_available(&file->input)) != nullptr)
            return rc;
    }
    return error_damage(err, file->input.name, offset, "a string is longer than the limit of 1 MiB");
}

int db_open(struct db_file *file, const struct entry *entry, const struct db_kind *kind, struct error *err)
{
    const char *name = entry->path;
    struct blob_size size;
    const uint8_t *header;
    input_init(&file->input, entry->blob, name, 0, 256 * KIB);
    int rc = blob_measure(entry->blob, &size, err);
    if (rc != 0)
        return rc;
    file->size = size.good + size.damaged; /* so that reading meets the damage */
    if ((rc = db_read(file, 0, DB_MAGIC_SIZE + 2, "the header", &header, err)) != 0)
        return rc;
    if (!db_recognises(kind, header))
        return error_set(err, ENOTSUP, "%s: not an HPCToolkit database file of a supported version (4.0 or 1.0)", name);
    file->interim = memcmp(header, kind->magic, strlen(kind->magic)) != 0;
    const uint8_t *version = header + (file->interim ? DB_MAGIC_SIZE : strlen(kind->magic));
    if (version[0] != (file->interim ? 1 : 4))
        return error_set(err, ENOTSUP, "%s: version %d.%d is not supported, only 4.0 and 1.0", name, version[0],
                         version[1]);
    return 0;
}

int db_check_end(struct db_file *file, const struct db_kind *kind, struct error *err)
{
    const uint8_t *footer;
    int rc = db_read(file, file->size - FOOTER_SIZE, FOOTER_SIZE, "the footer", &footer, err);
    if (rc == 0 && !file->interim && memcmp(footer, kind->footer, FOOTER_SIZE) != 0)
        return error_damage(err, file->input.name, file->size - FOOTER_SIZE,
                            "the footer is missing, so the file is cut");
    return rc;
}

int db_section(struct db_file *file, uint64_t pair_offset, uint64_t *start, uint64_t *size, struct error *err)
{
    const uint8_t *pair;
    int rc = db_read(file, pair_offset, 16, "the header", &pair, err);
    *size = rc == 0 ? load_le64(pair) : 0;
    *start = rc == 0 ? load_le64(pair + 8) : 0;
    return rc;
}

int db_main_table(struct db_file *file, size_t least_stride, size_t interim_stride, struct db_table *table,
                  struct error *err)
{
    const uint8_t *bytes;
    uint64_t at = 0, size;
    int rc = file->interim ? 0 : db_section(file, MAIN_SECTION, &at, &size, err);
    if (rc != 0 || (rc = db_read(file, at, file->interim ? 40 : 13, "the table's description", &bytes, err)) != 0)
        return rc;
    *table = file->interim ? (struct db_table){load_be64(bytes + 32), load_be32(bytes + 18), interim_stride}
                           : (struct db_table){load_le64(bytes), load_le32(bytes + 8), bytes[12]};
    if (!file->interim && table->stride < least_stride)
        return error_damage(err, file->input.name, at, "the table's rows are too short, at %zu bytes", table->stride);
    if (table->count > COUNT_LIMIT ||
        bytes_within(file->size, table->start, table->count * table->stride) < table->count * table->stride)
        return error_damage(err, file->input.name, at,
                            "the table claims %" PRIu32 " rows, more than the file or the limit of %" PRIu32 " holds",
                            table->count, COUNT_LIMIT);
    return 0;
}
