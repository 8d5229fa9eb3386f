/* Tables about the whole run. Each is built from the files' tables when it is first read, and is then kept. Builders go
 * through the files in order, so threads change no row. Thread-safe. */
#pragma once

#include "analysis/analysis.h"

/* Tables that one builder makes share a slot. */
enum run_slot : uint8_t {
    SLOT_BALANCE,
    SLOT_CALL_PATHS,
    SLOT_FILE_IO,
    SLOT_FINDINGS,
    SLOT_FUNCTIONS,
    SLOT_GPU_IDLE,
    SLOT_MESSAGES,
    SLOT_OPERATORS,
    SLOT_PREVIEW,
    SLOT_PROFILE,
    SLOT_WAITS,
    SLOT_COUNT
};

/* Zeroed but for `analysis`, it has no tables yet. */
struct run_tables {
    struct analysis *analysis;
    struct {
        struct result result;
        struct block_list blocks;
    } slots[SLOT_COUNT];
};

struct run_table {
    const struct schema *schema;
    enum run_slot slot;
    int (*build)(struct run_tables *tables, struct table_writer *writer, struct error *err);
    enum rank_part part;                /* that the builder reads, beside the files' statistics */
    const struct run_table *dependency; /* the one other run table that the builder reads, or nullptr */
    size_t memory;                      /* that the builder needs, if that is more than a few MiB */
};

void run_tables_free(struct run_tables *tables);

/* A failure to build the table is the reader's first failure. */
struct table_reader run_table_read(struct run_tables *tables, const struct run_table *table);
