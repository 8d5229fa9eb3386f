/* Names the lines of trace.db, by the identifier tuples in profile.db. */
#include "format/hpctoolkit/dbfile.h"
#include "format/hpctoolkit/hpctoolkit.h"

#include <stdlib.h>

enum {
    LEAST_ROW_SIZE = 40,
    INTERIM_ROW_SIZE = 52,
    ID_NAMES_SECTION = 32,
    KIND_COUNT = 256
};

/* Numbered as in every real file. Upstream promises no numbers, so meta.db's names come first. */
enum meaning : uint8_t {
    MEANS_RANK = 2,
    MEANS_THREAD = 3,
    MEANS_GPU_CONTEXT = 5,
    MEANS_GPU_STREAM = 6,
    MEANING_LIMIT
};

struct profile {
    uint64_t tuple_at;
    uint32_t ids[MEANING_LIMIT - MEANS_RANK];
    bool is_gpu;
};

static int read_kind_names(struct db_file *file, uint8_t meanings[KIND_COUNT], struct error *err)
{
    static const char *const names[MEANING_LIMIT] = {[MEANS_RANK] = "RANK",
                                                     [MEANS_THREAD] = "THREAD",
                                                     [MEANS_GPU_CONTEXT] = "GPUCONTEXT",
                                                     [MEANS_GPU_STREAM] = "GPUSTREAM"};
    uint64_t at, size;
    const uint8_t *bytes;
    int rc = db_section(file, ID_NAMES_SECTION, &at, &size, err);
    if (rc != 0 || (rc = db_read(file, at, 9, "the id names", &bytes, err)) != 0)
        return rc;
    at = load_le64(bytes);
    for (size_t kind = 0, count = bytes[8]; kind < count; kind++) {
        const char *name;
        if ((rc = db_read(file, at + 8 * kind, 8, "the id names", &bytes, err)) != 0 ||
            (rc = db_read_string(file, load_le64(bytes), &name, err)) != 0)
            return rc;
        meanings[kind] = 0;
        for (size_t meaning = 0; meaning < MEANING_LIMIT; meaning++)
            if (names[meaning] != nullptr && strcmp(name, names[meaning]) == 0)
                meanings[kind] = (uint8_t)meaning;
    }
    return 0;
}

static int read_meanings(struct hpctoolkit *database, uint8_t meanings[KIND_COUNT], struct error *err)
{
    for (int kind = 0; kind < KIND_COUNT; kind++)
        meanings[kind] = (uint8_t)kind;
    const struct entry *entry = catalog_home_file(&database->trace->catalog, "meta.db");
    if (entry == nullptr)
        return 0;
    struct db_file file;
    int rc = db_open(&file, entry, &DB_META, err);
    if (rc == 0)
        rc = read_kind_names(&file, meanings, err);
    input_free(&file.input);
    return hpctoolkit_salvage(database, rc, err);
}

static int read_tuple(struct db_file *file, const uint8_t meanings[KIND_COUNT], struct profile *profile,
                      struct error *err)
{
    size_t head = file->interim ? 2 : 8, stride = file->interim ? 18 : 16;
    const uint8_t *bytes;
    int rc = db_read(file, profile->tuple_at, head, "an identifier tuple", &bytes, err);
    size_t count = rc != 0 ? 0 : file->interim ? load_be16(bytes) : load_le16(bytes);
    if (count > KIND_COUNT)
        return error_damage(err, file->input.name, profile->tuple_at, "an identifier tuple claims %zu elements", count);
    if (rc != 0 ||
        (rc = db_read(file, profile->tuple_at, head + count * stride, "an identifier tuple", &bytes, err)) != 0)
        return rc;
    for (bytes += head; count > 0; count--, bytes += stride) {
        uint8_t meaning = meanings[bytes[file->interim]];
        if (meaning >= MEANS_RANK && meaning < MEANING_LIMIT)
            profile->ids[meaning - MEANS_RANK] = file->interim ? load_be32(bytes + 14) : load_le32(bytes + 4);
        profile->is_gpu |= meaning == MEANS_GPU_CONTEXT || meaning == MEANS_GPU_STREAM;
    }
    return 0;
}

/* The table first and then the tuples, so that each is read straight through. */
static int read_profiles(struct hpctoolkit *database, struct db_file *file, const struct db_table *table,
                         struct profile *profiles, struct error *err)
{
    uint8_t meanings[KIND_COUNT];
    int rc = read_meanings(database, meanings, err);
    for (uint32_t i = 0; rc == 0 && i < table->count; i++) {
        const uint8_t *row;
        if ((rc = db_read(file, table->start + i * table->stride, LEAST_ROW_SIZE, "the table", &row, err)) == 0)
            profiles[i].tuple_at = file->interim ? load_be64(row) : load_le64(row + 32);
    }
    for (uint32_t i = 0; rc == 0 && i < table->count; i++)
        rc = profiles[i].tuple_at != 0 ? read_tuple(file, meanings, &profiles[i], err) : 0;
    for (size_t i = 0; rc == 0 && i < database->lines.count; i++)
        if (database->lines.items[i].rank >= table->count)
            rc = error_damage(err, file->input.name, table->start,
                              "it has no profile %" PRIu32 ", which line %zu of trace.db names",
                              database->lines.items[i].rank, i);
    return rc;
}

int profiles_name_lines(struct hpctoolkit *database, struct error *err)
{
    const struct entry *entry = catalog_home_file(&database->trace->catalog, "profile.db");
    if (entry == nullptr)
        return 0;
    struct db_file file;
    struct db_table table;
    struct profile *profiles = nullptr;
    int rc = db_open(&file, entry, &DB_PROFILE, err);
    if (rc == 0 && (rc = db_main_table(&file, LEAST_ROW_SIZE, INTERIM_ROW_SIZE, &table, err)) == 0) {
        profiles = calloc(table.count + 1, sizeof *profiles);
        rc = profiles != nullptr ? read_profiles(database, &file, &table, profiles, err) : error_no_memory(err);
    }
    for (size_t i = 0; rc == 0 && i < database->lines.count; i++) {
        struct trace_line *line = &database->lines.items[i];
        const struct profile *profile = &profiles[line->rank];
        line->kind = profile->is_gpu ? RANK_GPU : RANK_THREAD;
        line->rank = profile->ids[0];
        line->thread = profile->ids[(profile->is_gpu ? MEANS_GPU_CONTEXT : MEANS_THREAD) - MEANS_RANK];
        line->gpu_stream = profile->ids[MEANS_GPU_STREAM - MEANS_RANK];
    }
    free(profiles);
    input_free(&file.input);
    return rc;
}
