#include "format/otf/definitions.h"

#include "base/text.h"
#include "format/otf/syntax.h"

#include <stdlib.h>

static const char *const keywords[OTF_SPACE_COUNT] = {
    [OTF_PROCESS] = "DP DEFPROCESS",
    [OTF_PROCESS_GROUP] = "DPG DEFPROCESSGROUP",
    [OTF_FUNCTION] = "DF DEFFUNCTION",
    [OTF_FUNCTION_GROUP] = "DFG DEFFUNCTIONGROUP",
    [OTF_COLLECTIVE] = "DCO DEFCOLLOP",
    [OTF_COUNTER] = "DCNT DEFCOUNTER",
    [OTF_COUNTER_GROUP] = "DCG DEFCOUNTERGROUP",
    [OTF_FILE] = "DFL DEFFILE",
};

static bool read_fields(struct otf_definitions *definitions, struct line *line, struct otf_definition *definition)
{
    const char *group = definition->space == OTF_PROCESS ? "PT PARENT P" : "G GROUP";
    /* A comma follows each member of the list, which comes before the name. */
    for (const char *at = line->start; definition->space == OTF_PROCESS_GROUP && at < line->end && *at != '"'; at++)
        definition->size += *at == ',';
    for (struct otf_field field; otf_next_field(line, &field);) {
        /* The name is the first string: after an empty list its keyword is joined to the list's. */
        const char **text = definition->name == nullptr ? &definition->name : &definition->unit;
        if (field.has_string &&
            (*text = arena_copy(&definitions->names, field.string.start, field.string.length)) == nullptr)
            return false;
        if (otf_keyword_is(field.keyword, group))
            definition->group = (uint32_t)field.number;
        else if (otf_keyword_is(field.keyword, "P PROPERTIES"))
            definition->properties = (uint32_t)field.number;
    }
    return true;
}

static bool define(struct otf_definitions *definitions, struct otf_definition definition)
{
    struct id_map *ids = &definitions->ids[definition.space];
    uint32_t position = (uint32_t)definitions->all.count;
    struct otf_definition *place = array_push(&definitions->all);
    if (place == nullptr)
        return false;
    *place = definition;
    /* Stream 0's key stands for any stream until stream 0 has its say. */
    return id_map_put(ids, id_pair(definition.stream, definition.id), position) &&
           (definition.stream == 0 || id_map_put(&definitions->streams, definition.stream, 0)) &&
           (id_map_get(ids, definition.id) != ID_MISSING || id_map_put(ids, definition.id, position));
}

int otf_definitions_read(struct otf_definitions *definitions, const struct entry *file, uint32_t stream,
                         bool only_processes, struct error *err)
{
    struct input input;
    input_init(&input, file->blob, file->path, 0, 256 * KIB);
    struct line line;
    int rc;
    while ((rc = input_line(&input, &line, err)) == 0 && line.start != nullptr) {
        struct otf_field field;
        line.start += strspn(line.start, BYTE_ORDER_MARK);
        if (!otf_next_field(&line, &field) || !field.has_number)
            continue;
        if (definitions->resolution == 0 && otf_keyword_is(field.keyword, "DTR DEFTIMERRESOLUTION"))
            definitions->resolution = field.number;
        enum otf_space space = 0, limit = only_processes ? OTF_PROCESS + 1 : OTF_SPACE_COUNT;
        while (space < limit && !otf_keyword_is(field.keyword, keywords[space]))
            space++;
        struct otf_definition definition = {.id = (uint32_t)field.number, .stream = stream, .space = space};
        if (space < limit && !(read_fields(definitions, &line, &definition) && define(definitions, definition))) {
            rc = error_no_memory(err);
            break;
        }
    }
    input_free(&input);
    return rc;
}

static int recall_processes(struct otf_definitions *definitions, struct buffer *note, uint32_t stream,
                            struct error *err)
{
    for (struct unpacker from = {.next = note->data, .left = note->length}; from.left > 0 && !from.failed;) {
        struct otf_definition process = {.id = (uint32_t)unpack_number(&from), .stream = stream, .space = OTF_PROCESS};
        process.group = (uint32_t)unpack_number(&from);
        const char *name = unpack_string(&from);
        if ((process.name = arena_copy(&definitions->names, name, strlen(name))) == nullptr ||
            !define(definitions, process))
            return error_no_memory(err);
    }
    return 0;
}

int otf_definitions_read_processes(struct otf_definitions *definitions, struct trace *trace, uint32_t number,
                                   uint32_t stream, size_t members, struct error *err)
{
    enum {
        NOTE_PER_MEMBER = 40
    }; /* within the index's 100 bytes for each file */
    const struct entry *file = catalog_entry(&trace->catalog, number);
    struct index_key key;
    struct buffer note = {0};
    size_t first = definitions->all.count;
    bool keeps = file->compressed && trace->index != nullptr && !trace->options.salvage &&
                 catalog_key(&trace->catalog, number, INDEX_PROCESSES, &key, err) == 0;
    bool recalled = keeps && result_cache_find_bytes(trace->results, &key, &note);
    int rc = recalled ? recall_processes(definitions, &note, stream, err)
                      : otf_definitions_read(definitions, file, stream, true, err);
    buffer_free(&note);
    for (size_t i = first; rc == 0 && keeps && !recalled && i < definitions->all.count; i++) {
        const struct otf_definition *process = &definitions->all.items[i];
        buffer_pack_number(&note, process->id);
        buffer_pack_number(&note, process->group);
        buffer_printf(&note, "%s%c", process->name != nullptr ? process->name : "", '\0');
    }
    if (rc == 0 && keeps && !recalled && note.length <= members * NOTE_PER_MEMBER + key.allowance / 8)
        result_cache_add_bytes(trace->results, &key, &note);
    buffer_free(&note);
    return rc;
}

void otf_definitions_free(struct otf_definitions *definitions)
{
    for (int space = 0; space < OTF_SPACE_COUNT; space++)
        id_map_free(&definitions->ids[space]);
    id_map_free(&definitions->streams);
    free(definitions->all.items);
    arena_free(&definitions->names);
    *definitions = (struct otf_definitions){0};
}
