/* libsqlite3 on a blob, through a VFS that has no other file and cannot write. One thread at a time. */
#pragma once

#include "io/blob.h"

#include <sqlite3.h>

/* It must not move while it is open. Apart from the first two, the fields are private. */
struct database {
    sqlite3 *connection;
    bool lacks_header; /* with damage from opening: it is empty, or no part of its header is that of a database */
    struct blob *blob;
    const char *name;
    uint64_t page_size;
    uint64_t size;        /* as the header states it */
    uint64_t last_offset; /* of a read */
    uint64_t progress_count;
    struct error failure; /* of a callback, if its code is not 0 */
};

/* Damage if the blob is no database. Call database_close() even after a failure. */
[[nodiscard]] int database_open(struct database *database, struct blob *blob, const char *name, struct error *err);
void database_close(struct database *database);

/* Takes the format of sqlite3_mprintf(). The caller calls sqlite3_finalize(). */
[[nodiscard]] int database_prepare(struct database *database, sqlite3_stmt **statement, struct error *err,
                                   const char *format, ...);

/* Converts the status of a failed call. */
[[nodiscard]] int database_get_error(struct database *database, int status, struct error *err);

/* False after the last row, and after a failure, which sets *rc. Does nothing unless *rc is 0. */
static inline bool database_read_row(struct database *database, sqlite3_stmt *statement, int *rc, struct error *err)
{
    int status = *rc == 0 && statement != nullptr ? sqlite3_step(statement) : SQLITE_DONE;
    if (status != SQLITE_ROW && status != SQLITE_DONE)
        *rc = database_get_error(database, status, err);
    return status == SQLITE_ROW;
}

/* A view or a virtual table is no table. */
[[nodiscard]] int database_has_table(struct database *database, const char *table, bool *found, struct error *err);

/* Of its root page. */
[[nodiscard]] int database_get_table_offset(struct database *database, const char *table, uint64_t *offset,
                                            struct error *err);

/* Damage if the blob is shorter than its header states. */
[[nodiscard]] int database_check_size(struct database *database, struct error *err);
