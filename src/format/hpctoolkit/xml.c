/* experiment.xml: tables of procedures and modules, then the tree of calling contexts. */
#include "base/text.h"
#include "format/hpctoolkit/contexts.h"
#include "io/task.h"

#include <expat.h>
#include <stdio.h>
#include <stdlib.h>

enum table {
    TABLE_PROCEDURES,
    TABLE_MODULES
};

struct parse {
    struct contexts *contexts;
    XML_Parser parser;
    struct input input;
    struct arena text;
    ARRAY(const char *) names;
    struct id_map positions;          /* from a table and a key to a position in `names` */
    ARRAY(const struct frame *) open; /* the stack within each open element */
    uint64_t last_event_at;
    int rc;
    struct error *err;
};

static const char *attribute(const char **attributes, const char *name)
{
    for (; *attributes != nullptr; attributes += 2)
        if (strcmp(attributes[0], name) == 0)
            return attributes[1];
    return nullptr;
}

static uint32_t key_in(const char *text)
{
    return (uint32_t)strtoll(text, nullptr, 10);
}

/* hpcprof copies names from binaries in whatever encoding they have. Parsed as Latin-1 no byte is an error, and this
 * gives back the very bytes. */
static const char *original_bytes(struct arena *arena, const char *text)
{
    char *copy = arena_copy(arena, text, strlen(text)), *to = copy;
    for (const uint8_t *from = (const uint8_t *)text; copy != nullptr && *from != '\0'; from++) {
        bool widened = from[0] == 0xc2 || from[0] == 0xc3;
        *to++ = (char)(widened ? from[0] << 6 | (from[1] & 0x3f) : from[0]);
        from += widened;
    }
    if (copy != nullptr)
        *to = '\0';
    return copy;
}

static int add_to_table(struct parse *parse, enum table table, const char **attributes)
{
    const char *key = attribute(attributes, "i"), *name = attribute(attributes, "n");
    if (key == nullptr || name == nullptr)
        return 0;
    const char **place = array_push(&parse->names);
    bool added = place != nullptr && (*place = original_bytes(&parse->text, name)) != nullptr &&
                 id_map_put(&parse->positions, id_pair(table, key_in(key)), (uint32_t)parse->names.count - 1);
    return added ? 0 : error_no_memory(parse->err);
}

static const char *look_up(const struct parse *parse, enum table table, const char *key)
{
    uint32_t position = key != nullptr ? id_map_get(&parse->positions, id_pair(table, key_in(key))) : ID_MISSING;
    return position != ID_MISSING ? parse->names.items[position] : nullptr;
}

static int enter_frame(struct parse *parse, const struct frame **stack, const char **attributes)
{
    const char *key = attribute(attributes, "n"), *name = look_up(parse, TABLE_PROCEDURES, key);
    const char *module = look_up(parse, TABLE_MODULES, attribute(attributes, "lm"));
    char fallback[64];
    if (name != nullptr && name[0] == '\0')
        return 0;
    snprintf(fallback, sizeof fallback, "procedure %" PRId32, key != nullptr ? (int32_t)key_in(key) : 0);
    return contexts_push_frame(parse->contexts, stack, name != nullptr ? name : fallback,
                               module != nullptr ? module : "", &parse->input, parse->err);
}

static int open_element(struct parse *parse, const char *name, const char **attributes)
{
    if (parse->open.count >= DEPTH_LIMIT)
        return error_damage(parse->err, parse->input.name, parse->last_event_at,
                            "elements are nested deeper than the limit of %" PRIu32, DEPTH_LIMIT);
    const struct frame **stack = array_push(&parse->open);
    if (stack == nullptr)
        return error_no_memory(parse->err);
    *stack = parse->open.count > 1 ? stack[-1] : nullptr;
    const char *value;
    if (strcmp(name, "PF") == 0 || strcmp(name, "Pr") == 0)
        return enter_frame(parse, stack, attributes);
    if ((strcmp(name, "S") == 0 || strcmp(name, "C") == 0) && (value = attribute(attributes, "it")) != nullptr)
        return contexts_add(parse->contexts, key_in(value), *stack, parse->err);
    if (strcmp(name, "Procedure") == 0 || strcmp(name, "LoadModule") == 0)
        return add_to_table(parse, name[0] == 'P' ? TABLE_PROCEDURES : TABLE_MODULES, attributes);
    if (strcmp(name, "TraceDB") == 0 && (value = attribute(attributes, "u")) != nullptr && key_in(value) != 0)
        parse->contexts->tick = (uint64_t)SECOND / key_in(value);
    return 0;
}

static void settle(struct parse *parse, int rc)
{
    parse->last_event_at = (uint64_t)XML_GetCurrentByteIndex(parse->parser);
    parse->rc = rc;
    if (rc != 0)
        XML_StopParser(parse->parser, XML_FALSE);
}

static void on_start(void *context, const char *name, const char **attributes)
{
    settle(context, open_element(context, name, attributes));
}

static void on_end(void *context, const char *name)
{
    (void)name;
    struct parse *parse = context;
    parse->open.count -= parse->open.count > 0;
}

/* hpcprof declares none, and they are how a small file becomes an endless one. */
static void on_entity(void *context, const char *name, int is_parameter, const char *value, int length,
                      const char *base, const char *system, const char *public, const char *notation)
{
    (void)name, (void)is_parameter, (void)value, (void)length, (void)base, (void)system, (void)public, (void)notation;
    struct parse *parse = context;
    settle(parse, error_damage(parse->err, parse->input.name, (uint64_t)XML_GetCurrentByteIndex(parse->parser),
                               "XML entities are not allowed"));
}

static int feed(struct parse *parse, struct error *err)
{
    struct input *input = &parse->input;
    int rc = input_want(input, 3, err);
    if (input_available(input) >= 3 && memcmp(input->next, BYTE_ORDER_MARK, 3) == 0)
        input->next += 3;
    for (bool last = false; rc == 0 && !last && (rc = task_step(err)) == 0 && (rc = input_want(input, 1, err)) == 0;) {
        last = input_available(input) == 0;
        enum XML_Status status = XML_Parse(parse->parser, (const char *)input->next, (int)input_available(input), last);
        input->next = input->end;
        enum XML_Error cause = XML_GetErrorCode(parse->parser);
        if (parse->rc != 0)
            rc = parse->rc;
        else if (cause == XML_ERROR_NO_MEMORY)
            rc = error_no_memory(err);
        else if (status != XML_STATUS_OK)
            rc = error_damage(err, input->name, (uint64_t)MAX(XML_GetCurrentByteIndex(parse->parser), 0),
                              "invalid XML: %s", XML_ErrorString(cause));
        else if (input_offset(input) - parse->last_event_at > LINE_LIMIT)
            rc = error_damage(err, input->name, parse->last_event_at,
                              "an XML element is longer than the limit of 16 MiB");
    }
    return rc;
}

int contexts_read_xml(struct contexts *contexts, const struct entry *file, struct error *err)
{
    struct parse parse = {.contexts = contexts, .parser = XML_ParserCreate("ISO-8859-1"), .err = err};
    if (parse.parser == nullptr)
        return error_no_memory(err);
    XML_SetUserData(parse.parser, &parse);
    XML_SetElementHandler(parse.parser, on_start, on_end);
    XML_SetEntityDeclHandler(parse.parser, on_entity);
    input_init(&parse.input, file->blob, file->path, 0, MIB);
    int rc = feed(&parse, err);
    input_free(&parse.input);
    XML_ParserFree(parse.parser);
    arena_free(&parse.text);
    id_map_free(&parse.positions);
    free(parse.names.items);
    free(parse.open.items);
    return rc;
}
