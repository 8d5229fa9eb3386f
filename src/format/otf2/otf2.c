/* Finds an OTF2 trace's files, and makes a file of ranks/ of each location. */
#include "format/otf2/otf2.h"

#include "base/text.h"
#include "format/formats.h"
#include "format/otf2/mended.h"
#include "format/places.h"
#include "source/missing.h"

#include <stdio.h>
#include <stdlib.h>

static const char ANCHOR_ENDING[] = ".otf2";

static bool is_anchor_name(const char *name)
{
    return strlen(name) > strlen(ANCHOR_ENDING) && text_ends_with(name, ANCHOR_ENDING);
}

/* What follows the anchor's stem in a name, or nullptr. */
static const char *after_stem(const char *anchor, const char *name)
{
    size_t length = strlen(anchor) - strlen(ANCHOR_ENDING);
    return strncmp(anchor, name, length) == 0 ? name + length : nullptr;
}

static bool is_companion(const char *anchor, const char *name)
{
    const char *rest = after_stem(anchor, name);
    return rest != nullptr && (strcmp(rest, ".def") == 0 || strcmp(rest, ".marker") == 0 ||
                               (rest[0] == '.' && text_ends_with(rest, ".thumb")));
}

static bool is_companion_folder(const char *anchor, const char *name)
{
    const char *rest = after_stem(anchor, name);
    return rest != nullptr && rest[0] == '\0';
}

/* The anchor and the definitions are written last. */
static void warn_of_killed_run(struct trace *trace)
{
    const struct entry *found = nullptr;
    CATALOG_EACH(number, &trace->catalog) {
        const struct entry *entry = catalog_entry(&trace->catalog, number);
        const char *ending = entry->name + strspn(entry->name, "0123456789");
        if (entry->blob != nullptr && is_anchor_name(entry->name))
            return;
        if (found == nullptr && ending > entry->name && (strcmp(ending, ".evt") == 0 || strcmp(ending, ".def") == 0))
            found = entry;
    }
    if (found != nullptr && trace->only_file == nullptr && trace->deferred_warning == nullptr)
        trace->deferred_warning = arena_printf(
            &trace->catalog.names,
            "%s looks like OTF2, but its trace has no anchor (*.otf2), as when a run is killed. Names, ranks "
            "and the clock are written with that, so this is shown as a plain folder",
            found->path);
}

static uint32_t find_file(const struct catalog *catalog, uint32_t folder, const char *name)
{
    uint32_t number = folder != NO_ENTRY ? catalog_find(catalog, folder, name) : NO_ENTRY;
    return number != NO_ENTRY && catalog_entry(catalog, number)->blob != nullptr ? number : NO_ENTRY;
}

static uint32_t find_definitions(const struct catalog *catalog, uint32_t folder, const char *anchor)
{
    char name[NAME_MAX + 1];
    snprintf(name, sizeof name, "%.*s.def", (int)(strlen(anchor) - strlen(ANCHOR_ENDING)), anchor);
    return find_file(catalog, folder, name);
}

/* An anchor that cannot be used still counts as one of several. */
static int find_anchor(struct trace *trace, struct otf2 *otf2, struct error *err)
{
    int result = FORMAT_DECLINED;
    CATALOG_EACH_AT_HOME(number, &trace->catalog) {
        const struct entry *entry = catalog_entry(&trace->catalog, number);
        if (entry->blob == nullptr || !is_anchor_name(entry->name))
            continue;
        struct otf2_anchor anchor = {0};
        struct error failure = {0};
        int rc = otf2_anchor_read(entry, &anchor, &failure);
        if (rc == FORMAT_DECLINED && find_definitions(&trace->catalog, entry->parent, entry->name) != NO_ENTRY)
            rc = error_damage(&failure, entry->path, 0, "it does not start as the anchor of an OTF2 trace does");
        if (rc == FORMAT_DECLINED && entry != trace->only_file) {
            report_warning(&trace->report, "%s", failure.text);
            continue;
        }
        if (otf2->anchor_file != nullptr) {
            trace->holds_several_runs = true;
            return 0;
        }
        otf2->anchor_file = entry;
        otf2->anchor = anchor;
        *err = failure;
        result = rc == FORMAT_DECLINED ? (err->code = EINVAL) : rc;
    }
    return result;
}

static int mend_files(struct trace *trace, const struct otf2 *otf2, struct error *err)
{
    struct catalog *catalog = &trace->catalog;
    CATALOG_EACH(number, catalog) {
        struct entry *entry = catalog_entry(catalog, number);
        bool is_local = entry->blob != nullptr && entry->parent == otf2->folder;
        bool holds_events = is_local && text_ends_with(entry->name, ".evt");
        if (!holds_events && number != otf2->definitions_file && !(is_local && text_ends_with(entry->name, ".def")))
            continue;
        uint64_t chunk_size = holds_events ? otf2->anchor.event_chunk_size : otf2->anchor.definition_chunk_size;
        entry->blob =
            otf2_mended_new(&catalog->names, &trace->report, entry->blob, entry->path, chunk_size, holds_events);
        if (entry->blob == nullptr)
            return error_no_memory(err);
    }
    return 0;
}

static int otf2_open(struct trace *trace, struct error *err)
{
    const struct catalog *catalog = &trace->catalog;
    struct otf2 *otf2 = trace->state = calloc(1, sizeof *otf2);
    int rc = otf2 != nullptr ? find_anchor(trace, otf2, err) : error_no_memory(err);
    if (rc == FORMAT_DECLINED)
        warn_of_killed_run(trace);
    if (rc != 0)
        return rc;
    char name[NAME_MAX + sizeof ".def"];
    const char *anchor = otf2->anchor_file->name;
    snprintf(otf2->stem, sizeof otf2->stem, "%.*s", (int)(strlen(anchor) - strlen(ANCHOR_ENDING)), anchor);
    snprintf(name, sizeof name, "%s.def", otf2->stem);
    otf2->definitions_file = find_definitions(catalog, catalog->home, anchor);
    otf2->folder = catalog_find(catalog, catalog->home, otf2->stem);
    if (otf2->folder != NO_ENTRY && catalog_entry(catalog, otf2->folder)->blob != nullptr)
        otf2->folder = NO_ENTRY;
    if (otf2->definitions_file == NO_ENTRY && !trace->holds_several_runs) {
        error_damage(err, name, 0, "the anchor needs this file of definitions, but it is missing");
        report_damage(&trace->report, err->text);
        trace->is_unsalvageable = true;
    }
    return trace->options.salvage && !trace->holds_several_runs ? mend_files(trace, otf2, err) : 0;
}

static void otf2_close(void *state)
{
    struct otf2 *otf2 = state;
    otf2_definitions_free(&otf2->definitions);
    free(otf2);
}

static uint32_t find_own_file(const struct trace *trace, uint64_t location, const char *ending)
{
    char name[32];
    snprintf(name, sizeof name, "%" PRIu64 "%s", location, ending);
    return find_file(&trace->catalog, ((const struct otf2 *)trace->state)->folder, name);
}

static struct blob *missing_events(struct trace *trace, struct ranks *ranks, uint64_t location)
{
    const struct otf2 *otf2 = trace->state;
    const char *name = arena_printf(&ranks->arena, "%s/%" PRIu64 ".evt", otf2->stem, location);
    if (name == nullptr)
        return nullptr;
    struct blob *missing = missing_file_at_home(&ranks->arena, &trace->catalog, name,
                                                "the definitions list this location, but its file is missing");
    return missing != nullptr && trace->options.salvage
               ? otf2_mended_new(&ranks->arena, &trace->report, missing, name, otf2->anchor.event_chunk_size, true)
               : missing;
}

static int add_location(struct trace *trace, struct ranks *ranks, uint32_t position, struct error *err)
{
    const struct otf2 *otf2 = trace->state;
    const struct otf2_definitions *definitions = &otf2->definitions;
    const struct otf2_definition *location = &definitions->tables[OTF2_LOCATION].all.items[position];
    const struct otf2_definition *process = otf2_find(definitions, OTF2_PROCESS, location->link);
    uint32_t events = find_own_file(trace, location->id, ".evt"), own = find_own_file(trace, location->id, ".def");
    struct rank rank = {.name = ".evt",
                        .title = arena_printf(&ranks->arena, "%.1000s: %.1000s",
                                              process != nullptr ? otf2_text(definitions, process->name) : "",
                                              otf2_text(definitions, location->name)),
                        .blob = events != NO_ENTRY ? catalog_entry(&trace->catalog, events)->blob
                                                   : missing_events(trace, ranks, location->id),
                        .entry =
                            events != NO_ENTRY ? events : (uint32_t)(otf2->anchor_file - trace->catalog.entries.items),
                        .more_count = own != NO_ENTRY,
                        .item = position,
                        .rank = location->rank,
                        .thread = location->thread};
    uint32_t *more = arena_alloc(&ranks->arena, sizeof *more);
    if (rank.title == nullptr || rank.blob == nullptr || more == nullptr)
        return error_no_memory(err);
    *more = own;
    rank.more_entries = more;
    return ranks_add(ranks, &rank, err);
}

/* A writer leaves local definitions for every location or for none. */
static void warn_of_lost_definitions(struct trace *trace, const struct ranks *ranks)
{
    const struct rank *lacking = nullptr;
    bool some_have = false;
    ARRAY_EACH(rank, &ranks->all) {
        bool has_events = catalog_entry(&trace->catalog, rank->entry)->parent != trace->catalog.home;
        some_have |= rank->more_count > 0;
        lacking = lacking == nullptr && has_events && rank->more_count == 0 ? rank : lacking;
    }
    if (some_have && lacking != nullptr)
        report_warning(&trace->report,
                       "%s has no .def file beside it, as others do, so its names and times may be wrong",
                       catalog_entry(&trace->catalog, lacking->entry)->path);
}

static int otf2_find_ranks(struct trace *trace, struct ranks *ranks, struct error *err)
{
    struct otf2 *otf2 = trace->state;
    struct otf2_definitions *definitions = &otf2->definitions;
    if (otf2->definitions_file == NO_ENTRY)
        return error_damage(err, otf2->anchor_file->path, 0, "its definitions, %s.def, are missing", otf2->stem);
    const struct entry *file = catalog_entry(&trace->catalog, otf2->definitions_file);
    otf2_definitions_free(definitions);
    int rc = otf2_definitions_read(definitions, file, &otf2->anchor, err);
    if (rc == ERROR_DAMAGE && trace->options.salvage) {
        report_damage(&trace->report, err->text);
        report_warning(&trace->report, "%s: salvaged the definitions that can be read", file->path);
        rc = 0;
    }
    if (rc == 0)
        rc = otf2_number_locations(definitions, err);
    for (uint32_t position = 0; rc == 0 && position < definitions->tables[OTF2_LOCATION].all.count; position++)
        rc = add_location(trace, ranks, position, err);
    if (rc == 0)
        warn_of_lost_definitions(trace, ranks);
    return rc;
}

static int otf2_find_runs(struct trace *trace, uint32_t folder, struct error *err)
{
    const struct catalog *catalog = &trace->catalog;
    int rc = 0;
    CATALOG_EACH_IN(number, catalog, folder) {
        const struct entry *entry = catalog_entry(catalog, number);
        if (rc != 0 || entry->blob == nullptr || !is_anchor_name(entry->name))
            continue;
        char stem[NAME_MAX + 1];
        snprintf(stem, sizeof stem, "%.*s", (int)(strlen(entry->name) - strlen(ANCHOR_ENDING)), entry->name);
        if (find_definitions(catalog, folder, entry->name) != NO_ENTRY ||
            catalog_find(catalog, folder, stem) != NO_ENTRY)
            rc = places_add(trace->places, folder, entry->name, err);
    }
    return rc;
}

static enum file_role role_of(const struct trace *trace, const struct entry *entry)
{
    const struct otf2 *otf2 = trace->state;
    if (entry == otf2->anchor_file || (uint32_t)(entry - trace->catalog.entries.items) == otf2->definitions_file)
        return FILE_SHARED;
    return entry->parent == otf2->folder ? FILE_OF_RANKS : FILE_UNUSED;
}

const struct format format_otf2 = {.name = "otf2",
                                   .title = "OTF2",
                                   .has_companions = is_anchor_name,
                                   .is_companion = is_companion,
                                   .is_companion_folder = is_companion_folder,
                                   .find_runs = otf2_find_runs,
                                   .role_of = role_of,
                                   .open = otf2_open,
                                   .find_ranks = otf2_find_ranks,
                                   .close = otf2_close,
                                   .events = &otf2_events};
