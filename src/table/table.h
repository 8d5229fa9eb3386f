/* Typed tables. A row is a C struct, and its schema drives how it is encoded, cached and rendered.
 *
 * A block list may hold several tables. Its blocks spell out the names that they use, so any process can read them.
 * Writers and readers keep their first failure and do nothing after it, so a loop needs one check, at its end. */
#pragma once

#include "table/block_store.h"
#include "table/symbols.h"

/* The value of an optional number that is not known. */
constexpr int64_t ABSENT = -1;

enum column_type : uint8_t {
    COLUMN_BOOL,
    COLUMN_UNSIGNED,
    COLUMN_SEQUENCE,    /* unsigned, and close to the previous row's */
    COLUMN_COUNT,       /* unsigned; 0 is an empty field */
    COLUMN_OPTIONAL,    /* ABSENT is an empty field */
    COLUMN_THOUSANDTHS, /* optional */
    COLUMN_SECONDS,     /* signed nanoseconds */
    COLUMN_OPTIONAL_SECONDS,
    COLUMN_INSTANT,  /* signed nanoseconds, close to the previous row's */
    COLUMN_RANK,     /* optional: see rank_label in analysis/run/workers.h */
    COLUMN_THREAD,   /* counted from that file's own; it follows a COLUMN_RANK */
    COLUMN_NAME,     /* a symbol's id, or 0 */
    COLUMN_FUNCTION, /* the same, shown as two fields: the name and the category */
    COLUMN_TEXT,     /* a string, or nullptr. A reader's is valid until it reads the next row */
};

struct column {
    const char *name; /* nullptr if it is not shown */
    uint16_t offset;
    uint8_t size; /* 1, 4 or 8. Signed and optional numbers have 8 */
    enum column_type type;
};

#define COLUMN(row_type, member, type, name) {name, offsetof(row_type, member), sizeof((row_type){}.member), type}

constexpr size_t MAX_COLUMNS = 16;
constexpr size_t MAX_ROW_SIZE = 128;
constexpr size_t MAX_TABLES = 16;

struct schema {
    uint8_t id;                             /* below MAX_TABLES; differs between the tables of one block list */
    struct column columns[MAX_COLUMNS + 1]; /* those after the last have size 0 */
};

#define SCHEMA_EACH(column, schema)                                                                                    \
    for (const struct column *(column) = (schema)->columns; (column)->size > 0; (column)++)

static inline uint64_t column_get_value(const struct column *column, const void *row)
{
    const uint8_t *field = (const uint8_t *)row + column->offset;
    uint64_t wide;
    uint32_t narrow;
    if (column->size == sizeof wide)
        return *(uint64_t *)memcpy(&wide, field, sizeof wide);
    return column->size == sizeof narrow ? *(uint32_t *)memcpy(&narrow, field, sizeof narrow) : *field;
}

static inline const char *column_get_text(const struct column *column, const void *row)
{
    return *(const char *const *)(const void *)((const char *)row + column->offset);
}

/* Where tables and their names are kept. */
struct table_storage {
    struct block_store *store;
    struct symbols *symbols;
};

/* One thread at a time. Apart from the first three, the fields are private and start zeroed. */
struct table_writer {
    struct table_storage storage;
    struct block_list *blocks;
    int rc; /* the first failure */
    struct table_segment *segments[MAX_TABLES];
    struct error error;
};

void table_append(struct table_writer *writer, const struct schema *schema, const void *row);

/* Removes all rows so far. */
void table_writer_discard(struct table_writer *writer);

/* Stores the last rows, unless `rc` is a failure, and releases the writer. Gives `rc`, or else the writer's own first
 * failure; after either, the block list is empty. */
[[nodiscard]] int table_writer_finish(struct table_writer *writer, int rc, struct error *err);

/* One thread at a time. Apart from the first four, the fields are private and start zeroed. */
struct table_reader {
    struct table_storage storage;
    const struct block_list *blocks;
    const struct schema *schema;
    int rc; /* the first failure */
    size_t next_block;
    struct buffer block;
    struct unpacker segment;
    ARRAY(uint32_t) dictionary;
    alignas(uint64_t) uint8_t row[MAX_ROW_SIZE];
    struct error error;
};

/* Rows come in the order in which they were appended, each valid until the next call. nullptr after the last. */
const void *table_read(struct table_reader *reader);

#define TABLE_EACH(row_type, row, reader) for (const row_type *(row); ((row) = table_read(reader)) != nullptr;)

/* Appends all rows, which must hold no text, to an ARRAY, and closes the reader. */
#define table_load_rows(reader, array, err)                                                                            \
    ({                                                                                                                 \
        int load_rc = 0;                                                                                               \
        for (const typeof(*(array)->items) *loaded; load_rc == 0 && (loaded = table_read(reader)) != nullptr;) {       \
            auto slot = array_push(array);                                                                             \
            if (slot != nullptr)                                                                                       \
                *slot = *loaded;                                                                                       \
            else                                                                                                       \
                load_rc = error_no_memory(err);                                                                        \
        }                                                                                                              \
        table_reader_close(reader, load_rc, err);                                                                      \
    })

/* Releases the reader. Gives `rc` if that is a failure, and otherwise the reader's own first failure. */
[[nodiscard]] int table_reader_close(struct table_reader *reader, int rc, struct error *err);
