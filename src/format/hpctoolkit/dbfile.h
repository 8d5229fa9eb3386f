/* Checked reading of the files of a database: trace.db, profile.db and meta.db. */
#pragma once

#include "base/bytes.h"
#include "io/input.h"
#include "source/catalog.h"

enum {
    DB_MAGIC_SIZE = 16
};

struct db_file {
    struct input input;
    uint64_t size;
    bool interim; /* version 1.0, which is big-endian; otherwise 4.0, which is little-endian */
};

struct db_kind {
    const char *magic, *interim_magic, *footer;
};

extern const struct db_kind DB_TRACE, DB_PROFILE, DB_META;

bool db_recognises(const struct db_kind *kind, const uint8_t start[DB_MAGIC_SIZE]);

/* Checks the magic and the version. Close it with input_free() however that ends. */
[[nodiscard]] int db_open(struct db_file *file, const struct entry *entry, const struct db_kind *kind,
                          struct error *err);
[[nodiscard]] int db_check_end(struct db_file *file, const struct db_kind *kind, struct error *err);

/* Gives `length` bytes at `offset`, valid until the next call. Outside the file they are damage to `what`. */
[[nodiscard]] int db_read(struct db_file *file, uint64_t offset, size_t length, const char *what, const uint8_t **bytes,
                          struct error *err);

/* The same for a string. */
[[nodiscard]] int db_read_string(struct db_file *file, uint64_t offset, const char **text, struct error *err);

/* Where a section is, from the pair at this offset in a 4.0 file's header. */
[[nodiscard]] int db_section(struct db_file *file, uint64_t pair_offset, uint64_t *start, uint64_t *size,
                             struct error *err);

/* The main table of trace.db or profile.db. */
struct db_table {
    uint64_t start;
    uint32_t count;
    size_t stride;
};

[[nodiscard]] int db_main_table(struct db_file *file, size_t least_stride, size_t interim_stride,
                                struct db_table *table, struct error *err);
