#include "format/nsys/database.h"

#include "base/bytes.h"
#include "io/task.h"

#include <stdarg.h>

static const char MAGIC[] = "SQLite format 3", VFS_NAME[] = "tracemount-blob";
constexpr size_t HEADER_SIZE = 100;
constexpr int MAX_VALUE_SIZE = 16 * MIB;
constexpr int INSTRUCTIONS_PER_YIELD = 1 << 16;

/* A corrupt tree whose pages have several parents would take exponential time. */
constexpr uint64_t MAX_INSTRUCTIONS_PER_BYTE = 256;

struct blob_file {
    sqlite3_file base;
    struct database *database;
};

/* sqlite3_open_v2() has no argument that reaches the VFS but the name. */
static thread_local struct database *opening_database;

static int read_exactly(struct database *database, uint64_t offset, void *bytes, size_t length, struct error *err)
{
    size_t read_length;
    int rc = blob_read(database->blob, offset, bytes, length, &read_length, err);
    if (rc != 0 || read_length == length)
        return rc;
    struct blob_size size;
    rc = blob_measure(database->blob, &size, err);
    return rc != 0 ? rc : error_damage(err, database->name, size.good, CUT_PHRASE "the database");
}

static int read_file(sqlite3_file *file, void *bytes, int length, sqlite3_int64 offset)
{
    struct database *database = ((struct blob_file *)file)->database;
    database->last_offset = (uint64_t)offset;
    int rc = (uint64_t)offset + (uint64_t)length > database->size
                 ? error_damage(&database->failure, database->name, database->size, "a page lies beyond the last one")
                 : read_exactly(database, (uint64_t)offset, bytes, (size_t)length, &database->failure);
    database->failure.code = rc;
    return rc == 0 ? SQLITE_OK : SQLITE_IOERR_READ;
}

static int get_file_size(sqlite3_file *file, sqlite3_int64 *size)
{
    *size = (sqlite3_int64)((struct blob_file *)file)->database->size;
    return SQLITE_OK;
}

static int close_file(sqlite3_file *)
{
    return SQLITE_OK;
}

static int ignore_lock(sqlite3_file *, int)
{
    return SQLITE_OK;
}

static int ignore_control(sqlite3_file *, int, void *)
{
    return SQLITE_NOTFOUND;
}

/* So SQLite looks for no journal, and takes no lock. */
static int get_characteristics(sqlite3_file *)
{
    return SQLITE_IOCAP_IMMUTABLE;
}

static int open_file(sqlite3_vfs *, const char *, sqlite3_file *file, int flags, int *granted_flags)
{
    static const sqlite3_io_methods METHODS = {.iVersion = 1,
                                               .xClose = close_file,
                                               .xRead = read_file,
                                               .xFileSize = get_file_size,
                                               .xLock = ignore_lock,
                                               .xUnlock = ignore_lock,
                                               .xFileControl = ignore_control,
                                               .xDeviceCharacteristics = get_characteristics};
    bool is_allowed = (flags & SQLITE_OPEN_MAIN_DB) && opening_database != nullptr;
    *(struct blob_file *)file = (struct blob_file){{is_allowed ? &METHODS : nullptr}, opening_database};
    if (granted_flags != nullptr)
        *granted_flags = SQLITE_OPEN_READONLY;
    return is_allowed ? SQLITE_OK : SQLITE_CANTOPEN;
}

static int check_access(sqlite3_vfs *, const char *, int, int *exists)
{
    *exists = 0;
    return SQLITE_OK;
}

static int get_full_path(sqlite3_vfs *, const char *name, int size, char *path)
{
    sqlite3_snprintf(size, path, "%s", name);
    return SQLITE_OK;
}

static int get_current_time(sqlite3_vfs *, double *)
{
    return SQLITE_ERROR;
}

/* Registering it again changes nothing. */
static int register_vfs(void)
{
    static sqlite3_vfs vfs = {.iVersion = 1,
                              .szOsFile = sizeof(struct blob_file),
                              .mxPathname = 64,
                              .zName = VFS_NAME,
                              .xOpen = open_file,
                              .xAccess = check_access,
                              .xFullPathname = get_full_path,
                              .xCurrentTime = get_current_time};
    return sqlite3_vfs_register(&vfs, false);
}

static int check_progress(void *context)
{
    struct database *database = context;
    if (++database->progress_count > database->size * MAX_INSTRUCTIONS_PER_BYTE / INSTRUCTIONS_PER_YIELD + 1)
        return error_damage(&database->failure, database->name, database->last_offset, "a table repeats its pages");
    return database->failure.code = task_yield(&database->failure);
}

/* SQLite's own message may quote the file, so only the status is given. */
int database_get_error(struct database *database, int status, struct error *err)
{
    if (database->failure.code != 0) {
        *err = database->failure;
        database->failure.code = 0;
        return error_nonzero(err->code);
    }
    if (status == SQLITE_NOMEM)
        return error_no_memory(err);
    return error_damage(err, database->name, database->last_offset, "%s",
                        status == SQLITE_ERROR ? "a table lacks a required column" : sqlite3_errstr(status));
}

/* The size that the header states spares a pass over a compressed file, and makes the rest of a cut one readable. */
static int read_header(struct database *database, struct error *err)
{
    const size_t PAGE_SIZE_AT = 16, CHANGE_COUNTER_AT = 24, PAGE_COUNT_AT = 28, VALID_FOR_AT = 92;
    const size_t FRACTIONS_AT = 21;
    static const uint8_t FRACTIONS[] = {64, 32, 32}; /* the same in every database */
    uint8_t header[HEADER_SIZE] = {};
    size_t length;
    int rc = blob_read(database->blob, 0, header, sizeof header, &length, err);
    bool has_magic = memcmp(header, MAGIC, MIN(length, sizeof MAGIC)) == 0;
    database->lacks_header =
        has_magic ? rc == 0 && length == 0 : memcmp(header + FRACTIONS_AT, FRACTIONS, sizeof FRACTIONS) != 0;
    if (!has_magic)
        return error_damage(err, database->name, 0, "its header is not that of an SQLite database");
    if (rc != 0 || length < sizeof header)
        return rc != 0 ? rc : error_damage(err, database->name, length, CUT_PHRASE "the database's header");
    uint64_t page_size = load_be16(header + PAGE_SIZE_AT);
    database->page_size = page_size == 1 ? 64 * KIB : page_size;
    database->size = database->page_size * load_be32(header + PAGE_COUNT_AT);
    if (database->size > 0 && load_be32(header + CHANGE_COUNTER_AT) == load_be32(header + VALID_FOR_AT))
        return 0;
    struct blob_size size = {};
    rc = blob_measure(database->blob, &size, err);
    database->size = size.good;
    return rc;
}

int database_open(struct database *database, struct blob *blob, const char *name, struct error *err)
{
    *database = (struct database){.blob = blob, .name = name};
    int rc = read_header(database, err);
    if (rc != 0)
        return rc;
    opening_database = database;
    int status = register_vfs();
    if (status == SQLITE_OK)
        status = sqlite3_open_v2("blob", &database->connection,
                                 SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_PRIVATECACHE, VFS_NAME);
    opening_database = nullptr;
    if (status == SQLITE_OK) {
        sqlite3_limit(database->connection, SQLITE_LIMIT_LENGTH, MAX_VALUE_SIZE);
        sqlite3_progress_handler(database->connection, INSTRUCTIONS_PER_YIELD, check_progress, database);
        status = sqlite3_exec(database->connection,
                              "PRAGMA trusted_schema = OFF; PRAGMA cell_size_check = ON; PRAGMA temp_store = MEMORY;"
                              "PRAGMA cache_size = -512",
                              nullptr, nullptr, nullptr);
    }
    return status == SQLITE_OK ? 0 : database_get_error(database, status, err);
}

void database_close(struct database *database)
{
    sqlite3_close(database->connection);
    database->connection = nullptr;
}

int database_prepare(struct database *database, sqlite3_stmt **statement, struct error *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *sql = sqlite3_vmprintf(format, arguments);
    va_end(arguments);
    *statement = nullptr;
    int status = sql != nullptr ? sqlite3_prepare_v2(database->connection, sql, -1, statement, nullptr) : SQLITE_NOMEM;
    sqlite3_free(sql);
    return status == SQLITE_OK ? 0 : database_get_error(database, status, err);
}

int database_has_table(struct database *database, const char *table, bool *found, struct error *err)
{
    sqlite3_stmt *statement;
    int rc = database_prepare(database, &statement, err,
                              "SELECT 1 FROM sqlite_master WHERE name = %Q AND sql LIKE 'CREATE TABLE%%'", table);
    *found = database_read_row(database, statement, &rc, err);
    sqlite3_finalize(statement);
    return rc;
}

int database_get_table_offset(struct database *database, const char *table, uint64_t *offset, struct error *err)
{
    sqlite3_stmt *statement;
    int rc =
        database_prepare(database, &statement, err, "SELECT rootpage - 1 FROM sqlite_master WHERE name = %Q", table);
    *offset = database_read_row(database, statement, &rc, err)
                  ? (uint64_t)sqlite3_column_int64(statement, 0) * database->page_size
                  : 0;
    sqlite3_finalize(statement);
    return rc;
}

int database_check_size(struct database *database, struct error *err)
{
    uint8_t last_byte;
    return read_exactly(database, database->size - 1, &last_byte, 1, err);
}
