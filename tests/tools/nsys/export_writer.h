/* Writes an SQLite export. */
#pragma once

#include "events.h"

#include <sqlite3.h>
#include <stdarg.h>

#define GPU_COLUMNS "start, end, deviceId, contextId, streamId, correlationId, globalPid"
#define GPU_VALUES "?1, ?2, ?3, 1, ?4, ?5, ?6"

static const struct {
    const char *name, *columns, *values;
} EVENT_TABLES[EVENT_KIND_COUNT] = {
    {"CUPTI_ACTIVITY_KIND_KERNEL",
     GPU_COLUMNS ", demangledName, shortName, mangledName, launchType, cacheConfig, registersPerThread, gridX, gridY, "
                 "gridZ, blockX, blockY, blockZ, staticSharedMemory, dynamicSharedMemory, localMemoryPerThread, "
                 "localMemoryTotal, gridId",
     GPU_VALUES ", ?8, ?8, ?8, 1, 1, 32, 64, 2, 1, 256, 1, 1, 0, 0, 0, 42467328, ?5"},
    {"CUPTI_ACTIVITY_KIND_MEMCPY", GPU_COLUMNS ", bytes, copyKind", GPU_VALUES ", ?10, ?9"},
    {"CUPTI_ACTIVITY_KIND_MEMSET", GPU_COLUMNS ", value, bytes", GPU_VALUES ", 0, ?10"},
    {"CUPTI_ACTIVITY_KIND_SYNCHRONIZATION", GPU_COLUMNS ", syncType", GPU_VALUES ", 3"},
    {"CUPTI_ACTIVITY_KIND_GRAPH_TRACE", GPU_COLUMNS ", graphId", GPU_VALUES ", 1"},
    {"CUPTI_ACTIVITY_KIND_RUNTIME", "start, end, eventClass, globalTid, correlationId, nameId, returnValue",
     "?1, ?2, ?9, ?7, ?5, ?8, 0"},
    {"OSRT_API", "start, end, eventClass, globalTid, nameId", "?1, ?2, ?9, ?7, ?8"},
    {"NVTX_EVENTS", "start, end, eventType, text, globalTid, textId, domainId, binaryData",
     "?1, ?2, ?9, ?12, ?7, ?8, ?11, ?13"},
    {"MPI_COLLECTIVES_EVENTS", "start, end, globalTid, textId, commHandle, rootRank, size, recvSize, requestHandle",
     "?1, ?2, ?7, ?8, 7010592, NULL, ?10, ?10, NULL"},
    {"MPI_OTHER_EVENTS", "start, end, globalTid, textId", "?1, ?2, ?7, ?8"},
};

struct export_writer {
    const struct session *session;
    sqlite3 *database;
    sqlite3_stmt *inserts[EVENT_KIND_COUNT];
};

static inline void execute_sql(const struct export_writer *writer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *sql = sqlite3_vmprintf(format, arguments);
    va_end(arguments);
    if (sqlite3_exec(writer->database, sql, nullptr, nullptr, nullptr) != SQLITE_OK)
        errx(1, "%s: %s", sql, sqlite3_errmsg(writer->database));
    sqlite3_free(sql);
}

static inline void write_export_processes(const struct export_writer *writer)
{
    const struct session *session = writer->session;
    execute_sql(writer, "CREATE TABLE ThreadNames (nameId, priority, globalTid)");
    if (session->has_mpi)
        execute_sql(writer, "CREATE TABLE MPI_RANKS (globalTid, rank); CREATE TABLE MPI_COMMUNICATORS (rank, timestamp,"
                            "commHandle, parentHandle, localRank, size, groupRoot, groupRootUid, members)");
    for (uint32_t index = 0; index < session->process_count; index++) {
        unsigned long long thread = get_global_tid(session->first_process + index);
        uint32_t rank = session->first_rank + index;
        execute_sql(writer, "INSERT INTO ThreadNames VALUES (%u, 20, %llu)", STRING_THREAD, thread);
        if (session->has_mpi)
            execute_sql(writer,
                        "INSERT INTO MPI_RANKS VALUES (%llu, %u);"
                        "INSERT INTO MPI_COMMUNICATORS VALUES (%u, 0, %lld, 0, %u, %u, NULL, NULL, NULL)",
                        thread, rank, rank, (long long)WORLD_HANDLE, rank, session->world_size);
    }
}

static inline void open_export(struct export_writer *writer, const char *path, const struct session *session)
{
    *writer = (struct export_writer){.session = session};
    unlink(path);
    if (sqlite3_open(path, &writer->database) != SQLITE_OK)
        errx(1, "%s: %s", path, sqlite3_errmsg(writer->database));
    execute_sql(writer,
                "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN;"
                "CREATE TABLE StringIds (id INTEGER NOT NULL PRIMARY KEY, value TEXT NOT NULL);"
                "CREATE TABLE TARGET_INFO_SESSION_START_TIME (utcEpochNs);"
                "INSERT INTO TARGET_INFO_SESSION_START_TIME VALUES (%lld);"
                "CREATE TABLE TARGET_INFO_SYSTEM_ENV (name, value);"
                "INSERT INTO TARGET_INFO_SYSTEM_ENV VALUES ('Hostname', %Q);"
                "CREATE TABLE NVTX_PAYLOAD_SCHEMA_ENTRIES (domainId, schemaId, type, name, offset);"
                "CREATE TABLE META_DATA_CAPTURE (name, value);"
                "INSERT INTO META_DATA_CAPTURE VALUES ('PROCESS_0:ENVIRONMENT_VARIABLE', 'TOKEN=\"" PRIVATE_VALUE
                "\"')",
                (long long)session->start_time, session->host);
    if (session->has_rank_variable)
        execute_sql(writer,
                    "INSERT INTO META_DATA_CAPTURE SELECT 'PROCESS_0:ENVIRONMENT_VARIABLE', column1 FROM"
                    "(VALUES ('SLURM_PROCID=\"0\"'), ('PMI_RANK=\"%u\"'), ('PMI_SIZE=\"%u\"'))",
                    session->first_rank, session->world_size);
    for (uint32_t id = 0; id < STRING_COUNT; id++)
        execute_sql(writer, "INSERT INTO StringIds VALUES (%u, %Q)", id, STRINGS[id]);
    for (size_t index = 0; index < SCHEMA_MEMBER_COUNT; index++)
        execute_sql(writer, "INSERT INTO NVTX_PAYLOAD_SCHEMA_ENTRIES VALUES (%u, %u, %u, %Q, nullif(%u, 0))",
                    SCHEMA_MEMBERS[index].domain, SCHEMA_MEMBERS[index].schema, SCHEMA_MEMBERS[index].type,
                    SCHEMA_MEMBERS[index].name, SCHEMA_MEMBERS[index].offset);
    write_export_processes(writer);
}

/* A table with no rows is absent. */
static inline sqlite3_stmt *get_insert(struct export_writer *writer, enum event_kind kind)
{
    if (writer->inserts[kind] == nullptr) {
        execute_sql(writer, "CREATE TABLE %s (%s)", EVENT_TABLES[kind].name, EVENT_TABLES[kind].columns);
        char *sql = sqlite3_mprintf("INSERT INTO %s VALUES (%s)", EVENT_TABLES[kind].name, EVENT_TABLES[kind].values);
        if (sqlite3_prepare_v2(writer->database, sql, -1, &writer->inserts[kind], nullptr) != SQLITE_OK)
            errx(1, "%s: %s", sql, sqlite3_errmsg(writer->database));
        sqlite3_free(sql);
    }
    return writer->inserts[kind];
}

static inline void write_export_event(struct export_writer *writer, const struct event *event)
{
    sqlite3_stmt *insert = get_insert(writer, event->kind);
    const int64_t values[] = {event->start,
                              event->end,
                              event->device,
                              event->stream,
                              event->correlation,
                              (int64_t)get_global_pid(event->process),
                              (int64_t)get_global_tid(event->process),
                              event->name,
                              event->type,
                              event->bytes,
                              event->domain};
    unsigned char blob[56] = {};
    sqlite3_clear_bindings(insert);
    /* Of the end and the name, 0 stands for NULL. */
    for (int index = 0; index < (int)(sizeof values / sizeof *values); index++)
        if (values[index] != 0 || (index != 1 && index != 7))
            sqlite3_bind_int64(insert, index + 1, values[index]);
    sqlite3_bind_text(insert, 12, event->text, -1, SQLITE_STATIC);
    if (event->schema != 0 && writer->session->has_blobs) {
        size_t length = store_payload(event, blob + 32);
        store(store(store(blob, event->domain, 8, LITTLE), event->schema, 8, LITTLE), length, 8, LITTLE);
        sqlite3_bind_blob(insert, 13, blob, (int)(32 + length), SQLITE_STATIC);
    }
    if (sqlite3_step(insert) != SQLITE_DONE)
        errx(1, "%s", sqlite3_errmsg(writer->database));
    sqlite3_reset(insert);
}

static inline void close_export(struct export_writer *writer)
{
    for (size_t kind = 0; kind < EVENT_KIND_COUNT; kind++)
        sqlite3_finalize(writer->inserts[kind]);
    execute_sql(writer, "COMMIT");
    sqlite3_close(writer->database);
}
