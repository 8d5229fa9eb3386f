/* Reads the SQLite export. Columns are selected by name, since versions insert new ones between the others. */
#include "base/bytes.h"
#include "format/nsys/database.h"
#include "format/nsys/export_tables.h"
#include "format/nsys/payload_schemas.h"
#include "format/nsys/reader.h"

#include <strings.h>

static const char STRING_TABLE[] = "StringIds";
constexpr int SURVEYED_ROW_COUNT = 64; /* at each end of a table */

struct export {
    struct nsys_reader reader;
    struct database database;
    sqlite3_stmt *string_query;
    struct payload_schemas schemas;
    struct query *query; /* that is running */
};

struct query {
    const struct export_table *table;
    const struct nsys_request *request;
    int rc; /* of the request's visitor */
    struct error *err;
    sqlite3_stmt *statement;
    uint8_t fields[MAX_EXPORT_COLUMNS];
    int field_count;
    bool has_members;
};

static struct nsys_text get_value_text(sqlite3_value *value)
{
    const char *text = sqlite3_value_blob(value);
    return text != nullptr ? (struct nsys_text){text, (size_t)sqlite3_value_bytes(value)} : (struct nsys_text){"", 0};
}

static struct nsys_text get_text(sqlite3_stmt *statement, int column)
{
    return get_value_text(sqlite3_column_value(statement, column));
}

/* *statement is nullptr if there is no such table. */
static int select_rows(struct export *self, const char *columns, const char *table, const char *condition,
                       sqlite3_stmt **statement, struct error *err)
{
    bool found;
    *statement = nullptr;
    int rc = database_has_table(&self->database, table, &found, err);
    return rc != 0 || !found
               ? rc
               : database_prepare(&self->database, statement, err, "SELECT %s FROM %s %s", columns, table, condition);
}

static int get_string(struct nsys_reader *reader, uint32_t id, struct nsys_text *text, struct error *err)
{
    struct export *self = (struct export *)reader;
    int rc = 0;
    sqlite3_reset(self->string_query);
    sqlite3_bind_int64(self->string_query, 1, id);
    if (database_read_row(&self->database, self->string_query, &rc, err)) {
        *text = get_text(self->string_query, 0);
        return 0;
    }
    uint64_t offset;
    if (rc != 0 || (rc = database_get_table_offset(&self->database, STRING_TABLE, &offset, err)) != 0)
        return rc;
    return error_damage(err, reader->file->path, offset, "a row refers to string %" PRIu32 ", which table %s lacks", id,
                        STRING_TABLE);
}

/* The header is four 64-bit words: the domain, the schema, and the payload's size and offset. */
static bool decode_binary_data(const struct export *self, struct nsys_text data, struct nsys_payload *payload)
{
    constexpr size_t HEADER_SIZE = 32;
    if (data.length < HEADER_SIZE)
        return false;
    struct nsys_text bytes = {data.start + HEADER_SIZE, MIN(data.length - HEADER_SIZE, load_le64(data.start + 16))};
    return payload_schemas_decode(
        &self->schemas, payload_schemas_get_key(0, load_le64(data.start), load_le64(data.start + 8)), bytes, payload);
}

static inline void set_number(struct nsys_record *record, struct nsys_payload *payload, unsigned field, int64_t value)
{
    switch (field) {
    case EXPORT_START:
        record->start = value;
        break;
    case EXPORT_END:
        record->end = value;
        break;
    case EXPORT_GLOBAL_ID:
        record->global_id = (uint64_t)value;
        break;
    case EXPORT_CORRELATION:
        record->correlation = value;
        break;
    case EXPORT_DEVICE:
        record->device = (uint32_t)value;
        break;
    case EXPORT_STREAM:
        record->stream = (uint32_t)value;
        break;
    case EXPORT_NAME_ID:
        record->name_id = (uint32_t)MIN((uint64_t)value, ID_MISSING - 1);
        break;
    case EXPORT_SUBTYPE:
        record->subtype = (uint32_t)value;
        break;
    case EXPORT_EVENT_CLASS:
        record->kind = nsys_classify_host_call((uint64_t)value);
        break;
    case EXPORT_BYTES:
        record->bytes = value;
        break;
    case EXPORT_DOMAIN:
        record->domain = (uint64_t)value;
        break;
    default:
        if (field >= EXPORT_FIRST_MEMBER)
            payload->values[field - EXPORT_FIRST_MEMBER] = value;
        else
            record->dimensions[field - EXPORT_FIRST_DIMENSION] = (uint32_t)value;
    }
}

static inline void decode_row(const struct export *self, sqlite3_value **values, struct nsys_record *record,
                              struct nsys_payload *payload)
{
    const struct query *query = self->query;
    if (query->has_members) {
        nsys_clear_payload(payload);
        record->payload = payload;
    }
    for (int column = 0; column < query->field_count; column++) {
        unsigned field = query->fields[column];
        if (field == EXPORT_TEXT) {
            record->text = get_value_text(values[column]);
        } else if (field != EXPORT_BINARY_DATA) {
            int64_t number = sqlite3_value_int64(values[column]);
            if (number != 0 || sqlite3_value_type(values[column]) != SQLITE_NULL)
                set_number(record, payload, field, number);
        } else if (decode_binary_data(self, get_value_text(values[column]), payload)) {
            record->payload = payload;
        }
    }
}

/* The step of an aggregate function, which gets a row in far fewer calls than a caller of sqlite3_step() does. */
static void visit_row(sqlite3_context *context, int, sqlite3_value **values)
{
    const struct export *self = sqlite3_user_data(context);
    struct query *query = self->query;
    struct nsys_record record = nsys_make_record(query->table->kind);
    struct nsys_payload payload;
    decode_row(self, values, &record, &payload);
    if (record.kind != NSYS_IGNORED &&
        (query->rc = query->request->visit(query->request->context, &record, query->err)) != 0)
        sqlite3_result_error_code(context, SQLITE_ABORT);
}

static void finish_rows(sqlite3_context *)
{
}

static bool has_column(sqlite3_stmt *all_columns, const char *name)
{
    for (int column = 0; column < sqlite3_column_count(all_columns); column++) {
        const char *actual_name = sqlite3_column_name(all_columns, column);
        if (actual_name != nullptr && strcasecmp(actual_name, name) == 0)
            return true;
    }
    return false;
}

static bool is_column_needed(const struct export *self, const struct nsys_request *request, unsigned field)
{
    if (field == EXPORT_BINARY_DATA)
        return self->schemas.layouts.count > 0;
    return request->needs_dimensions || field < EXPORT_FIRST_DIMENSION || field >= EXPORT_FIRST_MEMBER;
}

/* A survey leaves out most rows of a table's first process, which is usually the only one. */
static void append_condition(struct buffer *sql, const struct export_table *table, const struct nsys_request *request)
{
    const char *id = table->columns[0].name;
    if (table->kind > NSYS_NVTX)
        return;
    if (request->process_id != ID_MISSING)
        buffer_printf(sql, " WHERE (%s >> 24 & 0xffffff) = %" PRIu32, id, request->process_id);
    if (request->is_survey)
        buffer_printf(sql,
                      " WHERE %s >> 24 IS NOT (SELECT %s >> 24 FROM %s) OR rowid NOT BETWEEN %d AND"
                      " (SELECT max(rowid) - %d FROM %s)",
                      id, id, table->name, SURVEYED_ROW_COUNT, SURVEYED_ROW_COUNT, table->name);
    if (request->is_survey && table->kind == NSYS_NVTX)
        buffer_printf(sql, " OR eventType IN (%d, %d)", NVTX_THREAD_NAME, NVTX_DOMAIN_NAME);
}

static int prepare_query(struct export *self, const struct export_table *table, const struct nsys_request *request,
                         struct query *query, struct error *err)
{
    sqlite3_stmt *all_columns;
    struct buffer sql = {};
    int rc = select_rows(self, "*", table->name, "", &all_columns, err);
    for (size_t index = 0; rc == 0 && all_columns != nullptr && table->columns[index].name != nullptr; index++) {
        const struct export_column *column = &table->columns[index];
        bool is_present = has_column(all_columns, column->name);
        if (!is_present && index < table->required_count)
            rc = error_set(err, ENOTSUP, "%s: unsupported export: table %s has no column %s", self->reader.file->path,
                           table->name, column->name);
        if (!is_present || !is_column_needed(self, request, column->field))
            continue;
        buffer_printf(&sql, "%s[%s]", query->field_count == 0 ? "SELECT visit_row(" : ", ", column->name);
        query->fields[query->field_count++] = column->field;
        query->has_members |= column->field >= EXPORT_FIRST_MEMBER;
    }
    sqlite3_finalize(all_columns);
    if (rc == 0 && query->field_count > 0) {
        buffer_printf(&sql, ") FROM %s", table->name);
        append_condition(&sql, table, request);
        const char *text = buffer_string(&sql);
        rc = sql.failed ? error_no_memory(err) : database_prepare(&self->database, &query->statement, err, "%s", text);
    }
    buffer_free(&sql);
    return rc;
}

static int read_table(struct export *self, const struct export_table *table, const struct nsys_request *request,
                      struct error *err)
{
    struct query query = {table, request, .err = err};
    int rc = prepare_query(self, table, request, &query, err);
    self->query = &query;
    int status = rc == 0 && query.statement != nullptr ? sqlite3_step(query.statement) : SQLITE_ROW;
    self->query = nullptr;
    if (status != SQLITE_ROW)
        rc = query.rc != 0 ? query.rc : database_get_error(&self->database, status, err);
    sqlite3_finalize(query.statement);
    return rc;
}

static int read_schemas(struct export *self, struct error *err)
{
    sqlite3_stmt *rows;
    int rc =
        select_rows(self, "domainId, schemaId, name, type, [offset]", "NVTX_PAYLOAD_SCHEMA_ENTRIES", "", &rows, err);
    while (database_read_row(&self->database, rows, &rc, err)) {
        uint64_t key = payload_schemas_get_key(0, (uint64_t)sqlite3_column_int64(rows, 0),
                                               (uint64_t)sqlite3_column_int64(rows, 1));
        if (!payload_schemas_add_member(&self->schemas, key, get_text(rows, 2), (uint64_t)sqlite3_column_int64(rows, 3),
                                        (uint64_t)sqlite3_column_int64(rows, 4)))
            rc = error_no_memory(err);
    }
    sqlite3_finalize(rows);
    return rc;
}

/* Damage in one table leaves the others readable, so it is returned last. */
static int defer_damage(int rc, const struct error *err, struct error *damage)
{
    if (rc == ERROR_DAMAGE && damage->code == 0)
        *damage = *err;
    return rc == ERROR_DAMAGE ? 0 : rc;
}

static int read_records(struct nsys_reader *reader, const struct nsys_request *request, struct error *err)
{
    struct export *self = (struct export *)reader;
    struct error damage = {};
    if (sqlite3_create_function(self->database.connection, "visit_row", -1, SQLITE_UTF8, self, nullptr, visit_row,
                                finish_rows) != SQLITE_OK)
        return error_no_memory(err);
    int rc = request->is_survey ? 0 : defer_damage(read_schemas(self, err), err, &damage);
    for (const struct export_table *table = EXPORT_TABLES; rc == 0 && table->name != nullptr; table++)
        rc = defer_damage(read_table(self, table, request, err), err, &damage);
    if (rc != 0 || damage.code == 0)
        return rc != 0 ? rc : database_check_size(&self->database, err);
    *err = damage;
    return ERROR_DAMAGE;
}

/* Each value is NAME="VALUE". */
static int read_environment(struct export *self, struct error *err)
{
    sqlite3_stmt *rows;
    int rc =
        select_rows(self, "value", "META_DATA_CAPTURE", "WHERE name = 'PROCESS_0:ENVIRONMENT_VARIABLE'", &rows, err);
    while (database_read_row(&self->database, rows, &rc, err)) {
        struct nsys_text text = get_text(rows, 0);
        const char *separator = memchr(text.start, '=', text.length);
        if (separator == nullptr)
            continue;
        struct nsys_text name = {text.start, (size_t)(separator - text.start)};
        struct nsys_text value = {separator + 1, text.length - name.length - 1};
        if (value.length >= 2 && value.start[0] == '"')
            value = (struct nsys_text){value.start + 1, value.length - 2};
        nsys_session_add_variable(&self->reader.session, name, value);
    }
    sqlite3_finalize(rows);
    return rc;
}

static int read_host(struct export *self, struct error *err)
{
    sqlite3_stmt *rows;
    int rc = select_rows(self, "value", "TARGET_INFO_SYSTEM_ENV", "WHERE name = 'Hostname'", &rows, err);
    if (database_read_row(&self->database, rows, &rc, err))
        nsys_session_set_host(&self->reader.session, get_text(rows, 0));
    sqlite3_finalize(rows);
    return rc;
}

/* Leaves *value as it is if there is no such row. */
static int read_number(struct export *self, const char *column, const char *table, const char *condition,
                       int64_t *value, struct error *err)
{
    sqlite3_stmt *rows;
    int rc = select_rows(self, column, table, condition, &rows, err);
    if (database_read_row(&self->database, rows, &rc, err))
        *value = sqlite3_column_int64(rows, 0);
    sqlite3_finalize(rows);
    return rc;
}

static int read_session(struct export *self, struct error *err)
{
    static const char CLOCK_TABLE[] = "TARGET_INFO_SESSION_START_TIME",
                      IS_SHIFT[] = "WHERE name = 'EXPORT_CONFIG_TIME_SHIFT'";
    struct nsys_session *session = &self->reader.session;
    const char *path = self->reader.file->path;
    bool has_clock;
    int64_t shift = 0;
    int rc = database_has_table(&self->database, CLOCK_TABLE, &has_clock, err);
    if (rc != 0 || (rc = select_rows(self, "value", STRING_TABLE, "WHERE id = ?", &self->string_query, err)) != 0)
        return rc;
    if (!has_clock && self->string_query == nullptr)
        return error_set(err, NSYS_OTHER_FORMAT, "%s: not an export of Nsight Systems", path);
    if (self->string_query == nullptr)
        return error_damage(err, path, 0, "the export has no table %s", STRING_TABLE);
    session->start_time = INT64_MIN;
    if ((rc = read_number(self, "utcEpochNs", CLOCK_TABLE, "", &session->start_time, err)) != 0 ||
        (rc = read_number(self, "value", "META_DATA_EXPORT", IS_SHIFT, &shift, err)) != 0 ||
        (rc = read_number(self, "value", "EXPORT_META_DATA", IS_SHIFT, &shift, err)) != 0)
        return rc;
    if (session->start_time == INT64_MIN)
        return error_set(err, ENOTSUP, "%s: unsupported export: table %s is empty or absent", path, CLOCK_TABLE);
    session->base = (int64_t)((uint64_t)session->start_time - (uint64_t)shift);
    rc = read_host(self, err);
    return rc != 0 ? rc : read_environment(self, err);
}

static void close_export(struct nsys_reader *reader)
{
    struct export *self = (struct export *)reader;
    sqlite3_finalize(self->string_query);
    database_close(&self->database);
    payload_schemas_free(&self->schemas);
    free(self);
}

int nsys_open_export(struct trace *trace, const struct entry *file, struct nsys_reader **reader, struct error *err)
{
    static const struct nsys_reader_type TYPE = {read_records, get_string, close_export};
    struct export *self = malloc(sizeof *self);
    if (self == nullptr)
        return error_no_memory(err);
    *self = (struct export){.reader = {&TYPE, trace, .file = file}};
    *reader = &self->reader;
    int rc = database_open(&self->database, file->blob, file->path, err);
    self->reader.has_only_suffix = self->database.lacks_header;
    return rc != 0 ? rc : read_session(self, err);
}
