#include "format/otf/otf.h"

#include "format/formats.h"
#include "format/places.h"
#include "source/missing.h"

#include <stdio.h>
#include <stdlib.h>

static void otf_close(void *state)
{
    struct otf *otf = state;
    otf_free_names(otf->names);
    otf_free_splits(otf);
    free(otf->members.items);
    free(otf->processes.items);
    free(otf);
}

bool otf_owns(const struct otf *otf, const struct entry *entry, struct otf_name name)
{
    return entry->blob != nullptr && name.kind != OTF_OTHER && otf_is_companion(otf->master_name, entry->name);
}

static int compare_members(const void *a, const void *b)
{
    const struct otf_member *first = a, *second = b;
    return compare_unsigned(id_pair(first->stream, first->process), id_pair(second->stream, second->process));
}

static void find_events_files(struct otf *otf)
{
    const struct catalog *catalog = &otf->trace->catalog;
    struct otf_member *members = otf->members.items;
    array_sort(&otf->members, compare_members);
    CATALOG_EACH_AT_HOME(number, catalog) {
        struct otf_name name = otf_parse_name(catalog->entries.items[number].name);
        if (name.kind != OTF_EVENTS || !otf_owns(otf, &catalog->entries.items[number], name))
            continue;
        size_t first = 0;
        for (size_t end = otf->members.count; first < end;) {
            size_t middle = first + (end - first) / 2;
            if (members[middle].stream < name.stream)
                first = middle + 1;
            else
                end = middle;
        }
        for (; first < otf->members.count && members[first].stream == name.stream; first++)
            members[first].entry = number;
    }
}

static void note_several_traces(struct otf *otf)
{
    otf->trace->holds_several_runs = true;
    otf->members.count = 0;
}

static int find_master(struct otf *otf, struct error *err)
{
    const struct catalog *catalog = &otf->trace->catalog;
    CATALOG_EACH_AT_HOME(number, catalog) {
        const struct entry *entry = &catalog->entries.items[number];
        if (entry->blob == nullptr || !otf_is_master_name(entry->name))
            continue;
        struct otf other = {.trace = otf->trace};
        int rc = otf_read_master(otf->master == nullptr ? otf : &other, entry, err);
        free(other.members.items);
        if (rc == FORMAT_DECLINED && entry != otf->trace->only_file)
            continue;
        if (otf->master == nullptr && rc != 0)
            return rc == FORMAT_DECLINED ? (err->code = EINVAL) : rc;
        if (otf->master != nullptr) {
            note_several_traces(otf);
            return 0;
        }
        otf->master = entry;
        snprintf(otf->master_name, sizeof otf->master_name, "%s", entry->name);
    }
    return otf->master != nullptr ? 0 : FORMAT_DECLINED;
}

/* Streams that are not the master's are a killed job's. With no master, the first of them names the trace. */
static int find_killed_jobs(struct otf *otf)
{
    const struct catalog *catalog = &otf->trace->catalog;
    CATALOG_EACH_AT_HOME(number, catalog) {
        const struct entry *entry = catalog_entry(catalog, number);
        if (entry->blob == nullptr || otf_parse_name(entry->name).kind != OTF_EVENTS)
            continue;
        if (otf->master_name[0] == '\0') {
            otf_master_name(entry->name, otf->master_name);
        } else if (!otf_is_companion(otf->master_name, entry->name)) {
            note_several_traces(otf);
            break;
        }
    }
    return otf->master_name[0] != '\0' ? 0 : FORMAT_DECLINED;
}

static int otf_open(struct trace *trace, struct error *err)
{
    struct otf *otf = trace->state = calloc(1, sizeof *otf);
    if (otf == nullptr)
        return error_no_memory(err);
    otf->trace = trace;
    list_init(&otf->shared_streams);
    int rc = find_master(otf, err);
    if ((rc == 0 || rc == FORMAT_DECLINED) && !trace->holds_several_runs)
        rc = find_killed_jobs(otf);
    if (rc != 0 || (trace->holds_several_runs && otf->master != nullptr))
        return rc;
    if (!trace->options.salvage) {
        if (otf->master == nullptr && trace->only_file == nullptr && !trace->holds_several_runs)
            report_warning(&trace->report,
                           "the OTF trace has no master, as when its job was killed; --salvage supplies one");
        return 0;
    }
    if (otf->master != nullptr)
        find_events_files(otf);
    return otf_salvage(otf, err);
}

static bool knows_every_member(const struct otf *otf, const struct otf_definitions *definitions)
{
    for (size_t i = 0; i < otf->members.count; i++)
        if (otf_definitions_find(definitions, OTF_PROCESS, 0, otf->members.items[i].process) == ID_MISSING)
            return false;
    return true;
}

static int read_definition_files(const struct otf *otf, struct otf_definitions *definitions, bool global,
                                 bool only_processes, struct error *err)
{
    const struct catalog *catalog = &otf->trace->catalog;
    CATALOG_EACH_AT_HOME(number, catalog) {
        const struct entry *entry = &catalog->entries.items[number];
        struct otf_name name = otf_parse_name(entry->name);
        if (name.kind != OTF_DEFINITIONS || (name.stream == 0) != global || !otf_owns(otf, entry, name))
            continue;
        int rc = only_processes ? otf_definitions_read_processes(definitions, otf->trace, number, name.stream,
                                                                 global ? otf->members.count : 1, err)
                                : otf_definitions_read(definitions, entry, name.stream, false, err);
        if (rc == ERROR_DAMAGE)
            report_damage(&otf->trace->report, err->text);
        /* The ranks' own files are still good, so they go by what could be read. */
        if (rc != 0 && !(rc == ERROR_DAMAGE && (only_processes || otf->trace->options.salvage)))
            return rc;
    }
    return 0;
}

int otf_read_definitions(const struct otf *otf, struct otf_definitions *definitions, bool only_processes,
                         struct error *err)
{
    int rc = read_definition_files(otf, definitions, true, only_processes, err);
    if (rc != 0 || (only_processes && knows_every_member(otf, definitions)))
        return rc;
    return read_definition_files(otf, definitions, false, only_processes, err);
}

const char *otf_events_name(const struct otf *otf, uint32_t stream, char name[NAME_MAX + 1])
{
    snprintf(name, NAME_MAX + 1, "%.*s.%" PRIx32 ".events", (int)(strlen(otf->master->name) - strlen(".otf")),
             otf->master->name, stream);
    return name;
}

/* Gives a blob to each of the members that share the first one's stream. */
static int open_stream(struct otf *otf, struct ranks *ranks, struct otf_member *members, uint32_t count,
                       struct error *err)
{
    char name[NAME_MAX + 1];
    if (members->entry != NO_ENTRY && count > 1)
        return otf_split(otf, members, count, err);
    if (members->entry == NO_ENTRY && otf->trace->options.salvage)
        return 0;
    struct blob *blob =
        members->entry != NO_ENTRY
            ? catalog_entry(&otf->trace->catalog, members->entry)->blob
            : missing_file_at_home(&ranks->arena, &otf->trace->catalog, otf_events_name(otf, members->stream, name),
                                   "the master lists this file, but it is missing");
    for (uint32_t i = 0; i < count; i++)
        members[i].blob = blob;
    return blob != nullptr ? 0 : error_no_memory(err);
}

static int open_streams(struct otf *otf, struct ranks *ranks, struct error *err)
{
    struct otf_member *members = otf->members.items;
    int rc = 0;
    otf_free_splits(otf);
    for (uint32_t first = 0, end = 0; rc == 0 && first < otf->members.count; first = end) {
        while (end < otf->members.count && members[end].stream == members[first].stream &&
               members[end].entry == members[first].entry)
            end++;
        rc = open_stream(otf, ranks, &members[first], end - first, err);
    }
    return rc;
}

static int add_rank(struct otf *otf, const struct otf_definitions *definitions, struct ranks *ranks, uint32_t position,
                    struct error *err)
{
    const struct catalog *catalog = &otf->trace->catalog;
    const struct otf_member *member = &otf->members.items[position];
    const struct otf_process *process = otf_process(otf, member->process);
    uint32_t defined = otf_definitions_find(definitions, OTF_PROCESS, 0, member->process);
    const char *title = defined != ID_MISSING ? definitions->all.items[defined].name : nullptr;
    struct rank rank = {.name = ".events",
                        .title = title != nullptr ? arena_copy(&ranks->arena, title, strlen(title)) : nullptr,
                        .blob = member->blob,
                        .entry = member->entry,
                        .item = position,
                        .rank = process->rank,
                        .thread = process->thread};
    if (member->entry == NO_ENTRY)
        rank.entry = (uint32_t)(otf->master - catalog->entries.items);
    return rank.title != nullptr || title == nullptr ? ranks_add(ranks, &rank, err) : error_no_memory(err);
}

static int otf_find_ranks(struct trace *trace, struct ranks *ranks, struct error *err)
{
    struct otf *otf = trace->state;

    struct otf_definitions definitions = {0};
    int rc = 0;
    if (otf->master != nullptr)
        find_events_files(otf);
    else if (!trace->options.salvage)
        rc = otf_search_streams(otf, err);
    if (rc == 0)
        rc = open_streams(otf, ranks, err);
    if (rc == 0)
        rc = otf_read_definitions(otf, &definitions, true, err);
    if (rc == 0)
        rc = otf_number_processes(otf, &definitions, err);
    for (uint32_t position = 0; rc == 0 && position < otf->members.count; position++)
        rc = add_rank(otf, &definitions, ranks, position, err);
    otf_definitions_free(&definitions);
    return rc;
}

/* A master alone may as well be an OpenType font, so it is the other files that tell. */
static int otf_find_runs(struct trace *trace, uint32_t folder, struct error *err)
{
    int rc = 0;
    CATALOG_EACH_IN(number, &trace->catalog, folder) {
        const struct entry *entry = catalog_entry(&trace->catalog, number);
        enum otf_file_kind kind = otf_parse_name(entry->name).kind;
        if (rc != 0 || entry->blob == nullptr || (kind != OTF_EVENTS && kind != OTF_DEFINITIONS))
            continue;
        char master[NAME_MAX + 1];
        otf_master_name(entry->name, master);
        if (kind == OTF_EVENTS || catalog_find(&trace->catalog, folder, master) != NO_ENTRY)
            rc = places_add(trace->places, folder, master, err);
    }
    return rc;
}

static enum file_role role_of(const struct trace *trace, const struct entry *entry)
{
    const struct otf *otf = trace->state;
    struct otf_name name = otf_parse_name(entry->name);
    if (entry == otf->master)
        return FILE_SHARED;
    if (entry->parent != trace->catalog.home || !otf_owns(otf, entry, name))
        return FILE_UNUSED;
    /* With no master, it takes every stream to number the processes that records refer to. */
    if (name.kind == OTF_EVENTS)
        return otf->master != nullptr ? FILE_OF_RANKS : FILE_SHARED;
    return name.kind == OTF_DEFINITIONS ? FILE_SHARED : FILE_UNUSED;
}

const struct format format_otf = {.name = "otf",
                                  .title = "OTF",
                                  .has_companions = otf_is_master_name,
                                  .is_companion = otf_is_companion,
                                  .holds_events_of = otf_holds_events_of,
                                  .framing_of = otf_framing,
                                  .find_runs = otf_find_runs,
                                  .role_of = role_of,
                                  .open = otf_open,
                                  .find_ranks = otf_find_ranks,
                                  .close = otf_close,
                                  .events = &otf_events};
