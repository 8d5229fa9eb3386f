/* Which files are traces, and which of them make up each rank. ranks/ itself is that of any other directory. */
#include "format/chrome/chrome.h"

#include "base/text.h"
#include "format/chrome/excluded_files.h"
#include "format/formats.h"

#include <stdlib.h>
#include <xxhash.h>

struct census {
    struct trace *trace;
    const struct ranks *files; /* those of ranks/ */
    uint8_t *likenesses;
};

bool chrome_may_be_trace(const struct trace *trace, const struct entry *entry)
{
    return entry->blob != nullptr &&
           (entry == trace->only_file || strcasestr(entry->name, ".json") != nullptr ||
            strcasestr(entry->name, ".pfw") != nullptr || text_ends_with(entry->name, ".trace"));
}

bool chrome_is_named_as_trace(const struct entry *entry)
{
    return text_ends_with(entry->name, ".pfw") || text_ends_with(entry->name, ".pt.trace.json");
}

uint64_t chrome_shape_of(const struct entry *entry)
{
    char letters[NAME_MAX];
    size_t length = 0;
    for (const char *at = entry->name; *at != '\0' && length < sizeof letters; at++)
        if (*at < '0' || *at > '9')
            letters[length++] = *at;
    return XXH3_64bits(letters, length);
}

static int probe_if_named_so(struct trace *trace, uint32_t number, enum likeness *likeness, struct error *err)
{
    *likeness = LIKENESS_NONE;
    return chrome_may_be_trace(trace, catalog_entry(&trace->catalog, number))
               ? scanner_probe(trace, number, likeness, err)
               : 0;
}

static int claim_trace(struct trace *trace, uint32_t number, bool *claimed, struct error *err)
{
    enum likeness likeness;
    int rc = probe_if_named_so(trace, number, &likeness, err);
    *claimed = likeness == LIKENESS_TRACE;
    return rc;
}

/* Mounting must be quick, however many files there are. */
static int find_a_trace(struct trace *trace, struct error *err)
{
    struct id_map probes = {0};
    enum likeness likeness = LIKENESS_NONE;
    unsigned total = 0;
    int rc = 0;
    CATALOG_EACH(number, &trace->catalog) {
        const struct entry *entry = catalog_entry(&trace->catalog, number);
        if (!chrome_may_be_trace(trace, entry))
            continue;
        uint32_t made = id_map_get(&probes, chrome_shape_of(entry));
        if (made == PROBES_PER_SHAPE)
            continue;
        rc = scanner_probe(trace, number, &likeness, err);
        if (rc != 0 || likeness == LIKENESS_TRACE || ++total == MOST_PROBES)
            break;
        if (likeness != LIKENESS_UNSURE &&
            !id_map_put(&probes, chrome_shape_of(entry), made == ID_MISSING ? 1 : made + 1)) {
            rc = error_no_memory(err);
            break;
        }
    }
    id_map_free(&probes);
    return rc != 0 || likeness == LIKENESS_TRACE ? rc : FORMAT_DECLINED;
}

static int chrome_open(struct trace *trace, struct error *err)
{
    int rc = find_a_trace(trace, err);
    if (rc != 0)
        return rc;
    struct imported_state *chrome = trace->state = malloc(sizeof *chrome);
    if (chrome == nullptr)
        return error_no_memory(err);
    *chrome = (struct imported_state){
        .generic.claim = claim_trace,
        .imports = {&trace->blocks, &trace->symbols, &trace->report, .parse = chrome_parse_rank}};
    return generic_start(trace, err);
}

static void chrome_close(void *state)
{
    struct imported_state *chrome = state;
    import_store_free(&chrome->imports);
    generic_finish(&chrome->generic);
    free(chrome);
}

static int probe_file(void *context, size_t position, struct error *err)
{
    const struct census *census = context;
    enum likeness likeness;
    int rc = probe_if_named_so(census->trace, census->files->all.items[position].entry, &likeness, err);
    census->likenesses[position] = (uint8_t)likeness;
    return rc;
}

/* A file that shows too little is a trace if its name says so, or others like it are: its damage must be seen. */
static bool settle_unsure(const struct census *census)
{
    struct id_map shapes = {0};
    bool noted = true;
    for (int settling = 0; settling <= 1; settling++) {
        for (size_t i = 0; i < census->files->all.count; i++) {
            const struct entry *file = catalog_entry(&census->trace->catalog, census->files->all.items[i].entry);
            uint8_t *likeness = &census->likenesses[i];
            if (!settling && *likeness == LIKENESS_TRACE)
                noted &= id_map_put(&shapes, chrome_shape_of(file), 0);
            if (!settling || *likeness == LIKENESS_TRACE || *likeness == LIKENESS_NONE)
                continue;
            if (chrome_is_named_as_trace(file) || id_map_get(&shapes, chrome_shape_of(file)) != ID_MISSING)
                *likeness = LIKENESS_TRACE;
            else if (text_ends_with(file->name, ".json"))
                report_caveat(&census->trace->report, TOPIC_EXCLUDED_FILE,
                              "%s: left out of the views: it is empty or cannot be read as JSON", file->path);
        }
    }
    id_map_free(&shapes);
    return noted;
}

/* Where there is no other trace, they are what was asked for. */
static void exclude_auxiliary_traces(const struct census *census)
{
    const struct catalog *catalog = &census->trace->catalog;
    bool has_other_trace = false;
    for (size_t i = 0; i < census->files->all.count; i++)
        has_other_trace |=
            census->likenesses[i] == LIKENESS_TRACE &&
            get_exclusion_reason(catalog, catalog_entry(catalog, census->files->all.items[i].entry)) == nullptr;
    for (size_t i = 0; has_other_trace && i < census->files->all.count; i++) {
        const struct entry *file = catalog_entry(catalog, census->files->all.items[i].entry);
        const char *reason = census->likenesses[i] == LIKENESS_TRACE ? get_exclusion_reason(catalog, file) : nullptr;
        if (reason == nullptr)
            continue;
        census->likenesses[i] = LIKENESS_NONE;
        report_caveat(&census->trace->report, TOPIC_EXCLUDED_FILE,
                      "%s: left out of the views: it is %s; --trace can choose it", file->path, reason);
    }
}

/* The files of one rank are next to each other among the numbered ones. */
static int join_files(const struct census *census, struct ranks *joined, struct error *err)
{
    const struct ranks *files = census->files;
    uint32_t *entries = arena_alloc(&joined->arena, (files->all.count + 1) * sizeof *entries);
    const char *extension = nullptr;
    int rc = entries != nullptr ? 0 : error_no_memory(err);
    for (int numbered = 1; numbered >= 0; numbered--) {
        for (size_t i = 0; rc == 0 && i < files->all.count; i++) {
            struct rank rank = files->all.items[i];
            if (census->likenesses[i] != LIKENESS_TRACE || rank_is_numbered(&rank) != numbered)
                continue;
            struct rank *last = joined->all.count > 0 ? &joined->all.items[joined->all.count - 1] : nullptr;
            if (numbered && last != nullptr && last->rank == rank.rank) {
                *entries++ = rank.entry;
                last->more_count++;
                continue;
            }
            /* A view's file is found by its label and one extension for all. */
            if (extension == nullptr)
                extension = rank.name[rank.label_length] != '\0' ? rank.name + rank.label_length : ".json";
            rank.name = arena_printf(&joined->arena, "%.*s%s", numbered ? 0 : rank.label_length, rank.name, extension);
            rank.more_entries = entries;
            rank.item = (uint32_t)joined->all.count;
            rank.series = 0;
            rc = rank.name != nullptr ? ranks_add(joined, &rank, err) : error_no_memory(err);
        }
    }
    return rc;
}

static int chrome_join_ranks(struct trace *trace, struct ranks *joined, struct error *err)
{
    struct imported_state *chrome = trace->state;
    struct census census = {trace, &trace->ranks, calloc(trace->ranks.all.count + 1, 1)};
    int rc = census.likenesses != nullptr
                 ? workers_for_each(trace->workers, trace->ranks.all.count, 0, probe_file, &census, err)
                 : error_no_memory(err);
    if (rc == 0 && !settle_unsure(&census))
        rc = error_no_memory(err);
    if (rc == 0) {
        exclude_auxiliary_traces(&census);
        rc = join_files(&census, joined, err);
    }
    free(census.likenesses);
    return rc != 0 ? rc : import_store_set_rank_count(&chrome->imports, joined->all.count, err);
}

static int chrome_study_file(struct trace *trace, uint32_t number, struct error *err)
{
    enum likeness likeness;
    int rc = generic_study_file(trace, number, err);
    return rc != 0 ? rc : probe_if_named_so(trace, number, &likeness, err);
}

static enum file_role chrome_role_of(const struct trace *trace, const struct entry *entry)
{
    return chrome_may_be_trace(trace, entry) ? FILE_OF_RANKS : FILE_UNUSED;
}

const struct format format_chrome = {.name = "json",
                                     .title = "JSON",
                                     .takes_rank_pattern = true,
                                     .find_spread_runs = chrome_find_runs,
                                     .role_of = chrome_role_of,
                                     .open = chrome_open,
                                     .find_ranks = generic_find_ranks,
                                     .join_ranks = chrome_join_ranks,
                                     .study_file = chrome_study_file,
                                     .close = chrome_close,
                                     .events = &IMPORTED_EVENTS};
