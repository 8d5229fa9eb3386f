/* meta.db: the tree of calling contexts. It has no index by id, so it is walked once. */
#include "format/hpctoolkit/contexts.h"
#include "format/hpctoolkit/dbfile.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    TREE_SECTION = 64,
    ENTRY_POINT_SIZE = 32,
    CONTEXT_HEAD = 32,
    DRAFT_CONTEXT_HEAD = 24
};
enum context_flag : uint8_t {
    HAS_FUNCTION = 1,
    HAS_SOURCE = 2,
    HAS_POINT = 4
};
enum context_type : uint8_t {
    TYPE_FUNCTION = 0,
    TYPE_INSTRUCTION = 3
};
enum context_relation : uint8_t {
    RELATION_NESTED = 0
};
static const uint64_t SIZE_LIMIT = 2048 * MIB;

/* Contexts that lie end to end, and have yet to be visited. */
struct siblings {
    uint64_t at, left;
    const struct frame *stack;
};

struct walk {
    struct contexts *contexts;
    struct db_file file;
    size_t context_head;
    ARRAY(struct siblings) pending;
    struct id_map visited;
};

/* `bytes` starts with the size and the place of the children. */
static int add_children(struct walk *walk, const uint8_t *bytes, const struct frame *stack, struct error *err)
{
    struct siblings *children = array_push(&walk->pending);
    if (children == nullptr)
        return error_no_memory(err);
    *children = (struct siblings){.at = load_le64(bytes + 8), .left = load_le64(bytes), .stack = stack};
    return 0;
}

static int read_module_path(struct walk *walk, uint64_t module, const char **path, struct error *err)
{
    const uint8_t *bytes;
    int rc = module != 0 ? db_read(&walk->file, module, 16, "a module", &bytes, err) : 0;
    return rc != 0 || module == 0 ? rc : db_read_string(&walk->file, load_le64(bytes + 8), path, err);
}

static int push_function(struct walk *walk, uint64_t function, const struct frame **stack, struct error *err)
{
    const char *name = "<unknown function>", *module = "";
    const uint8_t *bytes = nullptr;
    int rc = function != 0 ? db_read(&walk->file, function, 16, "a function", &bytes, err) : 0;
    if (rc == 0 && function != 0 && load_le64(bytes) != 0)
        rc = db_read_string(&walk->file, load_le64(bytes), &name, err);
    if (rc == 0 && function != 0)
        rc = read_module_path(walk, load_le64(bytes + 8), &module, err);
    return rc != 0 ? rc : contexts_push_frame(walk->contexts, stack, name, module, &walk->file.input, err);
}

/* A call into code with no symbols. */
static int push_address(struct walk *walk, const uint8_t *point, const struct frame **stack, struct error *err)
{
    const char *module = "";
    char name[NAME_MAX + 32];
    int rc = read_module_path(walk, load_le64(point), &module, err);
    snprintf(name, sizeof name, "%.*s@0x%" PRIx64, NAME_MAX, basename(module), load_le64(point + 8));
    return rc != 0 ? rc : contexts_push_frame(walk->contexts, stack, name, module, &walk->file.input, err);
}

static int visit_next(struct walk *walk, struct error *err)
{
    struct siblings *siblings = &walk->pending.items[walk->pending.count - 1];
    const char *name = walk->file.input.name;
    const uint8_t *context;
    uint64_t at = siblings->at;
    int rc = db_read(&walk->file, at, walk->context_head, "a context", &context, err);
    size_t size = rc == 0 ? walk->context_head + 8 * (size_t)context[23] : 0;
    if (rc != 0 || (rc = db_read(&walk->file, at, size, "a context", &context, err)) != 0)
        return rc;
    uint8_t flags = context[20];
    size_t point = walk->context_head + (flags & HAS_FUNCTION ? 8 : 0) + (flags & HAS_SOURCE ? 16 : 0);
    if (size > siblings->left || point + (flags & HAS_POINT ? 16 : 0) > size)
        return error_damage(err, name, at, "a context does not fit its place");
    if (id_map_get(&walk->visited, at) != ID_MISSING)
        return error_damage(err, name, at, "the tree of contexts has a cycle");
    const struct frame *stack = siblings->stack;
    siblings->at += size;
    siblings->left -= size;
    if (context[22] == TYPE_FUNCTION)
        rc = push_function(walk, flags & HAS_FUNCTION ? load_le64(context + walk->context_head) : 0, &stack, err);
    else if (context[22] == TYPE_INSTRUCTION && context[21] != RELATION_NESTED && (flags & HAS_POINT))
        rc = push_address(walk, context + point, &stack, err);
    if (rc != 0 || (rc = contexts_add(walk->contexts, load_le32(context + 16), stack, err)) != 0)
        return rc;
    return id_map_put(&walk->visited, at, 0) ? add_children(walk, context, stack, err) : error_no_memory(err);
}

static int add_entry_points(struct walk *walk, const uint8_t *section, struct error *err)
{
    int rc = 0;
    for (size_t i = 0; rc == 0 && i < load_le16(section + 8); i++) {
        const uint8_t *entry;
        const char *name;
        const struct frame *stack = nullptr;
        if ((rc = db_read(&walk->file, load_le64(section) + i * section[10], ENTRY_POINT_SIZE, "an entry point", &entry,
                          err)) == 0 &&
            (rc = db_read_string(&walk->file, load_le64(entry + 24), &name, err)) == 0 &&
            (rc = contexts_push_frame(walk->contexts, &stack, name, "", &walk->file.input, err)) == 0 &&
            (rc = contexts_add(walk->contexts, load_le32(entry + 16), stack, err)) == 0)
            rc = add_children(walk, entry, stack, err);
    }
    return rc;
}

static int walk_tree(struct walk *walk, struct error *err)
{
    struct db_file *file = &walk->file;
    const uint8_t *bytes;
    uint64_t start, size;
    if (file->size > SIZE_LIMIT)
        return error_set(err, EFBIG, "%s: its size, %" PRIu64 " bytes, is larger than the limit of 2 GiB",
                         file->input.name, file->size);
    /* All of it, since its pointers lead everywhere. What is read from it then stays valid. */
    int rc = db_read(file, 0, file->size, "the file", &bytes, err);
    if (rc != 0 || (rc = db_section(file, TREE_SECTION, &start, &size, err)) != 0 ||
        (rc = db_read(file, start, 16, "the tree of contexts", &bytes, err)) != 0)
        return rc;
    /* Pre-release files say 4.0 too. They have no entry points, and start with a size instead of a pointer. */
    uint64_t offset_in_section;
    bool draft = ckd_sub(&offset_in_section, load_le64(bytes), start) || offset_in_section > size;
    walk->context_head = draft ? DRAFT_CONTEXT_HEAD : CONTEXT_HEAD;
    rc = draft ? add_children(walk, bytes, nullptr, err) : add_entry_points(walk, bytes, err);
    while (rc == 0 && walk->pending.count > 0) {
        if (walk->pending.items[walk->pending.count - 1].left == 0)
            walk->pending.count--;
        else
            rc = visit_next(walk, err);
    }
    return rc != 0 ? rc : db_check_end(file, &DB_META, err);
}

int contexts_read_meta(struct contexts *contexts, const struct entry *file, struct error *err)
{
    struct walk walk = {.contexts = contexts};
    int rc = db_open(&walk.file, file, &DB_META, err);
    if (rc == 0)
        rc = walk_tree(&walk, err);
    input_free(&walk.file.input);
    free(walk.pending.items);
    id_map_free(&walk.visited);
    return rc;
}
