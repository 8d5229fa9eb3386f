/* Chooses among the forms that a database may hold at once, in upstream's order. */
#include "format/hpctoolkit/hpctoolkit.h"

#include "base/text.h"
#include "format/formats.h"
#include "format/hpctoolkit/dbfile.h"
#include "format/places.h"
#include "source/salvage.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

static void hpctoolkit_close(void *state)
{
    struct hpctoolkit *database = state;
    contexts_free(&database->contexts);
    merger_free(database->merger);
    free(database->lines.items);
    free(database);
}

int hpctoolkit_salvage(const struct hpctoolkit *database, int rc, const struct error *err)
{
    if (rc != ERROR_DAMAGE || !database->trace->options.salvage)
        return rc;
    report_damage(&database->trace->report, err->text);
    return 0;
}

static bool has_companions(const char *file)
{
    return text_ends_with(file, ".mt") || text_ends_with(file, ".db");
}

static bool describes_traces(const char *name, bool is_trace_db)
{
    return strcasecmp(name, "experiment.xml") == 0 ||
           (is_trace_db && (strcasecmp(name, "profile.db") == 0 || strcasecmp(name, "meta.db") == 0));
}

static bool is_companion(const char *file, const char *name)
{
    return describes_traces(name, text_ends_with(file, ".db"));
}

static bool has_description(const struct catalog *catalog, uint32_t folder)
{
    return catalog_file_in(catalog, folder, "profile.db") != nullptr ||
           catalog_file_in(catalog, folder, "experiment.xml") != nullptr;
}

/* Reads the start of a file that may be no trace. One that can never be read gives zeros, and so hides no other. */
static int peek_candidate(const struct entry *entry, uint8_t *start, size_t length, struct error *err)
{
    size_t got;
    int rc = blob_peek(entry->blob, start, length, &got, err);
    return error_is_permanent(rc) ? 0 : rc;
}

/* Other tools use the suffix too, so under another name the content decides. */
static int detect_renamed_megatrace(const struct entry *entry, bool *is_megatrace, struct error *err)
{
    uint8_t start[MEGATRACE_HEADER_SIZE + MEGATRACE_ROW_SIZE];
    bool is_candidate = entry->blob != nullptr && text_ends_with(entry->name, ".mt");
    int rc = is_candidate ? peek_candidate(entry, start, sizeof start, err) : 0;
    *is_megatrace = is_candidate && rc == 0 && megatrace_recognises(start);
    return rc;
}

/* Other tools have a trace.db too, so in a directory the content or a companion decides. */
static int find_trace_db(struct hpctoolkit *database, struct error *err)
{
    const struct trace *trace = database->trace;
    const struct entry *entry =
        trace->only_file != nullptr ? trace->only_file : catalog_home_file(&trace->catalog, "trace.db");
    uint8_t start[DB_MAGIC_SIZE];
    size_t got;
    int rc = entry != nullptr ? blob_peek(entry->blob, start, sizeof start, &got, err) : 0;
    if (entry == nullptr || rc != 0)
        return rc;
    bool by_name = strcasecmp(entry->name, "trace.db") == 0 &&
                   (entry == trace->only_file || has_description(&trace->catalog, entry->parent));
    database->is_trace_db = by_name || db_recognises(&DB_TRACE, start);
    database->container = database->is_trace_db ? entry : nullptr;
    return 0;
}

static int find_megatrace(struct hpctoolkit *database, struct error *err)
{
    struct trace *trace = database->trace;
    if (trace->only_file != nullptr) {
        uint8_t start[MEGATRACE_HEADER_SIZE + MEGATRACE_ROW_SIZE];
        size_t got;
        int rc = blob_peek(trace->only_file->blob, start, sizeof start, &got, err);
        if (rc == 0 && (text_ends_with(trace->only_file->name, ".mt") || megatrace_recognises(start)))
            database->container = trace->only_file;
        return rc;
    }
    if ((database->container = catalog_home_file(&trace->catalog, MEGATRACE_NAME)) != nullptr)
        return 0;
    CATALOG_EACH_AT_HOME(number, &trace->catalog) {
        const struct entry *entry = catalog_entry(&trace->catalog, number);
        bool is_megatrace;
        int rc = detect_renamed_megatrace(entry, &is_megatrace, err);
        if (rc != 0)
            return rc;
        if (!is_megatrace)
            continue;
        if (database->container != nullptr) {
            report_warning(
                &trace->report,
                "the directory holds several megatraces; for their ranks, name one as the source or with --trace");
            database->container = nullptr;
            break;
        }
        database->container = entry;
    }
    return 0;
}

static bool has_loose_traces(const struct catalog *catalog, uint32_t folder)
{
    CATALOG_EACH_IN(number, catalog, folder)
        if (loose_is_trace(catalog_entry(catalog, number)))
            return true;
    return false;
}

/* hpcrun's own output, which hpcprof has yet to turn into a database that a viewer could open. */
static bool is_measurement(const struct catalog *catalog)
{
    CATALOG_EACH_AT_HOME(number, catalog)
        if (text_ends_with(catalog_entry(catalog, number)->name, ".hpcrun"))
            return catalog_home_file(catalog, "experiment.xml") == nullptr;
    return false;
}

static int hpctoolkit_open(struct trace *trace, struct error *err)
{
    struct hpctoolkit *database = trace->state = calloc(1, sizeof *database);
    if (database == nullptr)
        return error_no_memory(err);
    database->trace = trace;
    int rc = find_trace_db(database, err);
    if (rc != 0 || database->is_trace_db)
        return rc != 0 ? rc : tracedb_read(database, err);
    if ((rc = find_megatrace(database, err)) != 0)
        return rc;
    bool has_loose = has_loose_traces(&trace->catalog, trace->catalog.home);
    if (database->container != nullptr) {
        rc = megatrace_read(database, trace->options.salvage && !has_loose, err);
        if (rc != ERROR_DAMAGE || !has_loose)
            return rc;
        report_warning(&trace->report,
                       "%s is unsound, as an interrupted merge leaves it; using the loose traces beside it instead",
                       database->container->path);
        database->container = nullptr;
        database->lines.count = 0;
    }
    if (!has_loose)
        return FORMAT_DECLINED;
    return trace->only_file != nullptr || is_measurement(&trace->catalog) ? 0 : merger_provide(database, err);
}

static int hpctoolkit_find_ranks(struct trace *trace, struct ranks *ranks, struct error *err)
{
    struct hpctoolkit *database = trace->state;
    if (database->container == nullptr)
        return loose_find_ranks(trace, ranks, err);
    if (database->container->compressed)
        database->container->stream->is_container = true;
    int rc = 0;
    for (uint32_t number = 0; rc == 0 && number < database->lines.count; number++) {
        struct trace_line *line = &database->lines.items[number];
        struct rank rank = {.name = HPCTRACE_SUFFIX,
                            .blob = &line->bytes.blob,
                            .entry = (uint32_t)(database->container - trace->catalog.entries.items),
                            .item = number,
                            .rank = line->rank,
                            .thread = line->thread,
                            .gpu_stream = line->gpu_stream,
                            .kind = (uint8_t)line->kind};
        if (trace->options.salvage && !database->is_trace_db)
            rank.blob =
                salvage_wrap(&ranks->arena, &trace->report, rank.blob, database->container->path, &hpctrace_framing);
        rc = rank.blob != nullptr ? ranks_add(ranks, &rank, err) : error_no_memory(err);
    }
    return rc;
}

static uint64_t get_line_size(const struct trace *trace, const struct rank *rank)
{
    const struct hpctoolkit *database = trace->state;
    return database->lines.items[rank->item].bytes.length;
}

static int detect_container(const struct catalog *catalog, uint32_t folder, bool *has_container, struct error *err)
{
    const struct entry *trace_db = catalog_file_in(catalog, folder, "trace.db");
    *has_container = catalog_file_in(catalog, folder, MEGATRACE_NAME) != nullptr ||
                     (trace_db != nullptr && has_description(catalog, folder));
    if (*has_container || trace_db == nullptr)
        return 0;
    uint8_t start[DB_MAGIC_SIZE];
    int rc = peek_candidate(trace_db, start, sizeof start, err);
    *has_container = rc == 0 && db_recognises(&DB_TRACE, start);
    return rc;
}

/* hpcprof puts hpctoolkit-X-database beside hpctoolkit-X-measurements: the same run, with its functions named. */
static uint32_t find_database_beside(const struct catalog *catalog, uint32_t folder)
{
    static const char WORD[] = "measurements";
    const struct entry *entry = catalog_entry(catalog, folder);
    const char *word = folder != catalog->home ? strstr(entry->name, WORD) : nullptr;
    if (word == nullptr)
        return NO_ENTRY;
    char name[NAME_MAX + 1];
    snprintf(name, sizeof name, "%.*sdatabase%s", (int)(word - entry->name), entry->name, word + strlen(WORD));
    uint32_t database = catalog_find(catalog, entry->parent, name);
    return database != NO_ENTRY && catalog_entry(catalog, database)->blob == nullptr ? database : NO_ENTRY;
}

static int add_measurements(struct trace *trace, uint32_t folder, struct error *err)
{
    uint32_t database = find_database_beside(&trace->catalog, folder);
    bool has_traces = database != NO_ENTRY && has_loose_traces(&trace->catalog, database);
    int rc = database != NO_ENTRY && !has_traces ? detect_container(&trace->catalog, database, &has_traces, err) : 0;
    return rc != 0 || has_traces ? rc : places_add(trace->places, folder, "", err);
}

static int hpctoolkit_find_runs(struct trace *trace, uint32_t folder, struct error *err)
{
    const struct catalog *catalog = &trace->catalog;
    if (has_loose_traces(catalog, folder))
        return add_measurements(trace, folder, err);
    bool is_found;
    int rc = detect_container(catalog, folder, &is_found, err);
    if (rc != 0 || is_found)
        return rc != 0 ? rc : places_add(trace->places, folder, "", err);
    CATALOG_EACH_IN(number, catalog, folder) {
        const struct entry *entry = catalog_entry(catalog, number);
        if (rc == 0 && (rc = detect_renamed_megatrace(entry, &is_found, err)) == 0 && is_found)
            rc = places_add(trace->places, folder, entry->name, err);
    }
    return rc;
}

static const struct framing *framing_of(const char *name)
{
    return text_ends_with(name, HPCTRACE_SUFFIX) ? &hpctrace_framing : nullptr;
}

static enum file_role role_of(const struct trace *trace, const struct entry *entry)
{
    const struct hpctoolkit *database = trace->state;
    if (entry->parent != trace->catalog.home)
        return FILE_UNUSED;
    if (database->container != nullptr ? entry == database->container : loose_is_trace(entry))
        return FILE_OF_RANKS;
    return describes_traces(entry->name, database->is_trace_db) ? FILE_SHARED : FILE_UNUSED;
}

const struct format format_hpctoolkit = {.name = "hpctoolkit",
                                         .title = "HPCToolkit",
                                         .has_companions = has_companions,
                                         .is_companion = is_companion,
                                         .framing_of = framing_of,
                                         .find_runs = hpctoolkit_find_runs,
                                         .role_of = role_of,
                                         .open = hpctoolkit_open,
                                         .find_ranks = hpctoolkit_find_ranks,
                                         .get_part_size = get_line_size,
                                         .close = hpctoolkit_close,
                                         .events = &hpctoolkit_events};
