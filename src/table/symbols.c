#include "table/symbols.h"

#include "base/digits.h"
#include "base/text.h"

#include <stdlib.h>
#include <xxhash.h>

void symbols_init(struct symbols *symbols)
{
    *symbols = (struct symbols){.lock = PTHREAD_MUTEX_INITIALIZER};
}

bool symbols_set_communication_pattern(struct symbols *symbols, const char *pattern)
{
    symbols->has_communication_pattern =
        regcomp(&symbols->communication_pattern, pattern, REG_EXTENDED | REG_ICASE | REG_NOSUB) == 0;
    return symbols->has_communication_pattern;
}

bool symbols_set_step_pattern(struct symbols *symbols, const char *pattern)
{
    symbols->has_step_pattern = regcomp(&symbols->step_pattern, pattern, REG_EXTENDED) == 0;
    return symbols->has_step_pattern;
}

void symbols_free(struct symbols *symbols)
{
    if (symbols->has_step_pattern)
        regfree(&symbols->step_pattern);
    if (symbols->has_communication_pattern)
        regfree(&symbols->communication_pattern);
    arena_free(&symbols->arena);
    for (size_t i = 0; i < COUNT_OF(symbols->by_id); i++)
        free(symbols->by_id[i]);
    free(symbols->frames.items);
    id_map_free(&symbols->by_text);
    id_map_free(&symbols->lone_frames);
}

/* `text` lives as long as the table, and serves if nothing in it is escaped. */
static bool keep_as_json(struct symbols *symbols, const char *text, struct buffer *scratch, struct json_text *json)
{
    scratch->length = 0;
    text_escape_json(scratch, text, strlen(text));
    json->length = scratch->length;
    json->text = json->length == strlen(text) ? text : arena_copy(&symbols->arena, scratch->data, json->length);
    return !scratch->failed && json->text != nullptr;
}

/* `name` lives in the arena already. */
static const struct symbol *add(struct symbols *symbols, uint64_t hash, const char *name, const char *category)
{
    /* The escaped name and the columns are kept in one piece. */
    struct buffer escaped = {0};
    text_escape_string(&escaped, name);
    size_t name_length = escaped.length;
    text_escape_field(&escaped, name);
    buffer_append_string(&escaped, "\t");
    text_escape_field(&escaped, category);
    const char *kept = escaped.failed ? nullptr : arena_copy(&symbols->arena, escaped.data, escaped.length);
    struct symbol *symbol = kept != nullptr ? arena_alloc(&symbols->arena, sizeof *symbol) : nullptr;
    if (symbol != nullptr)
        *symbol = (struct symbol){.name = name,
                                  .category = arena_copy(&symbols->arena, category, strlen(category)),
                                  .escaped_name = kept,
                                  .columns = kept + name_length,
                                  .columns_length = (uint32_t)(escaped.length - name_length),
                                  .name_length = (uint32_t)name_length,
                                  .id = symbols->count + 1};
    bool whole = symbol != nullptr && symbol->category != nullptr &&
                 keep_as_json(symbols, symbol->name, &escaped, &symbol->json_name) &&
                 keep_as_json(symbols, symbol->category, &escaped, &symbol->json_category);
    buffer_free(&escaped);
    if (!whole)
        return nullptr;
    symbol->matches_communication_pattern =
        symbols->has_communication_pattern && regexec(&symbols->communication_pattern, name, 0, nullptr, 0) == 0;
    symbol->matches_step_pattern =
        symbols->has_step_pattern && regexec(&symbols->step_pattern, name, 0, nullptr, 0) == 0;
    int array_index = 31 - __builtin_clz(symbol->id);
    uint32_t first_id = UINT32_C(1) << array_index;
    if (symbols->by_id[array_index] == nullptr)
        symbols->by_id[array_index] = calloc(first_id, sizeof *symbols->by_id[array_index]);
    if (symbols->by_id[array_index] == nullptr || !id_map_put(&symbols->by_text, hash, symbol->id))
        return nullptr;
    symbols->count++;
    return symbols->by_id[array_index][symbol->id - first_id] = symbol;
}

const struct symbol *symbols_intern_text(struct symbols *symbols, const char *name, size_t length, const char *category)
{
    uint64_t hash = XXH3_64bits_withSeed(name, length, XXH3_64bits(category, strlen(category)));
    pthread_mutex_lock(&symbols->lock);
    uint32_t number = id_map_get(&symbols->by_text, hash);
    const char *kept = number == ID_MISSING ? arena_copy(&symbols->arena, name, length) : nullptr;
    const struct symbol *symbol = number != ID_MISSING ? symbols_get(symbols, number)
                                  : kept != nullptr    ? add(symbols, hash, kept, category)
                                                       : nullptr;
    pthread_mutex_unlock(&symbols->lock);
    return symbol;
}

const struct symbol *symbols_intern(struct symbols *symbols, const char *name, const char *category)
{
    return symbols_intern_text(symbols, name, strlen(name), category);
}

void symbol_pack(struct buffer *out, const struct symbol *symbol)
{
    buffer_pack_number(out, symbol != nullptr);
    if (symbol != nullptr) {
        buffer_append(out, symbol->name, strlen(symbol->name) + 1);
        buffer_append(out, symbol->category, strlen(symbol->category) + 1);
    }
}

bool symbols_unpack(struct symbols *symbols, struct unpacker *from, const struct symbol **symbol)
{
    *symbol = nullptr;
    if (unpack_number(from) == 0)
        return true;
    const char *name = unpack_string(from), *category = unpack_string(from);
    return symbols == nullptr || (*symbol = symbols_intern(symbols, name, category)) != nullptr;
}

const struct symbol *symbols_for_id(struct symbols *symbols, const char *kind, int64_t id)
{
    char name[64], *end = stpcpy(name, kind);
    *end++ = ' ';
    *write_signed(end, id) = '\0';
    return symbols_intern(symbols, name, "");
}

static const struct frame *add_frame(struct symbols *symbols, const struct frame *parent, const struct symbol *symbol)
{
    struct frame *frame = symbol != nullptr ? arena_alloc(&symbols->arena, sizeof *frame) : nullptr;
    if (frame != nullptr)
        *frame = (struct frame){.parent = parent,
                                .symbol = symbol,
                                .depth = parent != nullptr ? parent->depth + 1 : 1,
                                .number = symbols->frame_count++,
                                .path_length = (parent != nullptr ? parent->path_length + 1 : 0) + symbol->name_length};
    return frame;
}

const struct frame *symbols_add_frame(struct symbols *symbols, const struct frame *parent, const struct symbol *symbol)
{
    pthread_mutex_lock(&symbols->lock);
    const struct frame *frame = add_frame(symbols, parent, symbol);
    pthread_mutex_unlock(&symbols->lock);
    return frame;
}

const struct frame *symbols_lone_frame(struct symbols *symbols, const struct symbol *symbol)
{
    if (symbol == nullptr)
        return nullptr;
    pthread_mutex_lock(&symbols->lock);
    uint32_t position = id_map_get(&symbols->lone_frames, symbol->id);
    const struct frame *frame =
        position != ID_MISSING ? symbols->frames.items[position] : add_frame(symbols, nullptr, symbol);
    const struct frame **place = position == ID_MISSING && frame != nullptr ? array_push(&symbols->frames) : nullptr;
    if (place != nullptr)
        *place = frame;
    if (position == ID_MISSING &&
        (place == nullptr || !id_map_put(&symbols->lone_frames, symbol->id, (uint32_t)symbols->frames.count - 1)))
        frame = nullptr;
    pthread_mutex_unlock(&symbols->lock);
    return frame;
}

int symbols_compare(const struct symbol *a, const struct symbol *b)
{
    int order = a != b ? strcmp(a->name, b->name) : 0;
    return order != 0 || a == b ? order : strcmp(a->category, b->category);
}

int symbols_compare_ids(const struct symbols *symbols, uint32_t a, uint32_t b)
{
    return a == 0 || b == 0 ? compare_unsigned(a, b)
                            : symbols_compare(symbols_get(symbols, a), symbols_get(symbols, b));
}
