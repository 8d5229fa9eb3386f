#include "format/otf2/definitions.h"

#include "format/otf2/chunks.h"

#include <stdlib.h>

enum definition_type : uint8_t {
    CLOCK = 5,
    PARADIGM = 6,
    STRING = 10,
    LOCATION_GROUP = 13,
    LOCATION = 14,
    REGION = 15,
    GROUP = 18,
    METRIC_MEMBER = 19,
    METRIC_CLASS = 20,
    METRIC_INSTANCE = 21,
    COMM = 22,
    PARAMETER = 23,
    WINDOW = 24,
    CONTEXT = 34,
    REGULAR_FILE = 38,
    DIRECTORY = 39,
    HANDLE = 40,
    INTER_COMM = 43,
    TYPE_LIMIT
};

/* A letter for each field that is read. The capital ones are kept: Name, Link, Other, Type, Paradigm, Global flag,
 * String, and Members after a count that is a number or a Count that is a byte. The rest are passed over: a byte, or a
 * number. An older record may end at a bar. */
static const struct {
    enum otf2_kind kind;
    const char *fields;
} layouts[TYPE_LIMIT] = {
    [PARADIGM] = {OTF2_PARADIGM, "N"},
    [STRING] = {OTF2_STRING, "S"},
    [LOCATION_GROUP] = {OTF2_PROCESS, "NTn|L"},
    [LOCATION] = {OTF2_LOCATION, "NTnL"},
    [REGION] = {OTF2_REGION, "NnTnnn|nbP"},
    [GROUP] = {OTF2_GROUP, "nTM|TPG"},
    [METRIC_MEMBER] = {OTF2_SERIES, "N"},
    [METRIC_CLASS] = {OTF2_METRIC, "C"},
    [METRIC_INSTANCE] = {OTF2_METRIC, "L"},
    [COMM] = {OTF2_COMM, "NL"},
    [PARAMETER] = {OTF2_PARAMETER, "N"},
    [WINDOW] = {OTF2_WINDOW, "NL"},
    [CONTEXT] = {OTF2_CONTEXT, "LnO"},
    [REGULAR_FILE] = {OTF2_FILE, "N"},
    [DIRECTORY] = {OTF2_FILE, "N"},
    [HANDLE] = {OTF2_HANDLE, "NL"},
    [INTER_COMM] = {OTF2_COMM, "NLO"},
};

/* False when out of memory. */
static bool read_members(struct arena *arena, struct otf2_body *body, uint32_t count,
                         struct otf2_definition *definition)
{
    if (count > otf2_left(body))
        count = (uint32_t)otf2_fail(body);
    uint64_t *members = arena_alloc(arena, (count + 1) * sizeof *members);
    for (uint32_t i = 0; members != nullptr && i < count; i++)
        members[i] = otf2_u64(body);
    definition->members = members;
    definition->member_count = count;
    return members != nullptr;
}

/* False when out of memory. */
static bool read_field(struct arena *arena, struct otf2_body *body, char field, struct otf2_definition *definition)
{
    const char *text;
    switch (field) {
    case 'N':
        definition->name = otf2_u32(body);
        return true;
    case 'L':
        definition->link = otf2_u32(body);
        return true;
    case 'O':
        definition->other = otf2_u32(body);
        return true;
    case 'T':
        definition->type = otf2_byte(body);
        return true;
    case 'P':
        definition->paradigm = otf2_byte(body);
        return true;
    case 'G':
        definition->has_global_members = otf2_u32(body) & 1;
        return true;
    case 'S':
        text = otf2_string(body);
        return (definition->text = arena_copy(arena, text, strlen(text))) != nullptr;
    case 'M':
    case 'C':
        return read_members(arena, body, field == 'M' ? otf2_u32(body) : otf2_byte(body), definition);
    case 'b':
        otf2_byte(body);
        return true;
    case 'n':
        otf2_u64(body);
        return true;
    default:
        return true;
    }
}

/* Before paradigms, a region's or a group's type told whether it was MPI's. */
static void modernise(enum otf2_kind kind, struct otf2_definition *definition)
{
    enum : uint8_t {
        FIRST_MPI_REGION = 22,
        LAST_MPI_REGION = 26,
        MPI_GROUP = 4,
        MPI_SELF = 5,
        MPI_LOCATIONS = 6
    };
    uint8_t old = definition->type;
    if (kind == OTF2_REGION && old >= FIRST_MPI_REGION && old <= LAST_MPI_REGION)
        definition->paradigm = OTF2_MPI;
    if (kind == OTF2_GROUP && old >= MPI_GROUP && old <= MPI_LOCATIONS) {
        definition->paradigm = OTF2_MPI;
        definition->type = old == MPI_GROUP ? OTF2_OF_POSITIONS : old == MPI_SELF ? OTF2_OF_SELF : OTF2_OF_LOCATIONS;
    }
}

/* The last of an id holds, but EZTrace gives the id of its group of locations to a group of ranks too. */
static bool define(struct otf2_definitions *definitions, enum otf2_kind kind, const struct otf2_definition *definition)
{
    struct otf2_table *table = &definitions->tables[kind];
    struct otf2_definition *place = otf2_find(definitions, kind, definition->id);
    if (kind == OTF2_GROUP && definition->type == OTF2_OF_LOCATIONS) {
        definitions->worlds[definition->paradigm] = *definition;
        if (place != nullptr)
            return true;
    }
    if (place == nullptr && ((place = array_push(&table->all)) == nullptr ||
                             !id_map_put(&table->positions, definition->id, (uint32_t)table->all.count - 1)))
        return false;
    *place = *definition;
    return true;
}

static int read_definition(struct otf2_definitions *definitions, const struct otf2_file *file,
                           struct otf2_record *record, struct error *err)
{
    struct otf2_body *body = &record->body;
    enum otf2_kind kind = layouts[record->type].kind;
    struct otf2_definition definition = {.name = OTF2_UNDEFINED, .link = OTF2_UNDEFINED, .other = OTF2_UNDEFINED};
    definition.id = kind == OTF2_PARADIGM ? otf2_byte(body) : kind == OTF2_LOCATION ? otf2_u64(body) : otf2_u32(body);
    for (const char *field = layouts[record->type].fields; *field != '\0'; field++) {
        if (*field == '|' && otf2_left(body) == 0) {
            modernise(kind, &definition);
            break;
        }
        if (!read_field(&definitions->arena, body, *field, &definition))
            return error_no_memory(err);
    }
    if (body->failed)
        return otf2_malformed(file, record, err);
    if (definitions->tables[kind].all.count >= COUNT_LIMIT)
        return error_set(err, EFBIG, "%s: more than the limit of %" PRIu32 " definitions of one kind", file->input.name,
                         COUNT_LIMIT);
    return define(definitions, kind, &definition) ? 0 : error_no_memory(err);
}

int otf2_definitions_read(struct otf2_definitions *definitions, const struct entry *file,
                          const struct otf2_anchor *anchor, struct error *err)
{
    struct otf2_file chunks = {.chunk_size = anchor->definition_chunk_size};
    struct otf2_record record;
    int rc = 0;
    input_init(&chunks.input, file->blob, file->path, 0, 256 * KIB);
    while (rc == 0 && (rc = otf2_read_any(&chunks, &record, err)) == 0 && record.type != OTF2_END_OF_FILE) {
        bool is_trial = record.type == CONTEXT && anchor->major_version < 2;
        if (record.type == CLOCK) {
            definitions->resolution = otf2_u64(&record.body);
            rc = record.body.failed ? otf2_malformed(&chunks, &record, err) : 0;
        } else if (record.type < TYPE_LIMIT && layouts[record.type].fields != nullptr && !is_trial) {
            rc = read_definition(definitions, &chunks, &record, err);
        }
    }
    input_free(&chunks.input);
    return rc;
}

void otf2_definitions_free(struct otf2_definitions *definitions)
{
    for (int kind = 0; kind < OTF2_KIND_COUNT; kind++) {
        free(definitions->tables[kind].all.items);
        id_map_free(&definitions->tables[kind].positions);
    }
    arena_free(&definitions->arena);
    memset(definitions, 0, sizeof *definitions);
}

const char *otf2_text(const struct otf2_definitions *definitions, uint32_t string)
{
    const struct otf2_definition *found = otf2_find(definitions, OTF2_STRING, string);
    return found != nullptr ? found->text : "";
}
