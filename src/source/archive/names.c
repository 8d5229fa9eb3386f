#include "source/archive/names.h"

#include "base/path.h"
#include "source/listing.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

enum {
    TOP = 0,
    DEEPEST = 256,
    MOST_LINKS = 40, /* on the way to one file, as in Linux */
    MOST_WARNINGS = 20
};
static const uint32_t NONE = ID_MISSING, OUTSIDE = ID_MISSING - 1;

struct node {
    const char *name; /* with no end of its own */
    uint32_t parent, first_child, next_sibling;
    uint32_t member; /* NONE for a folder */
    uint8_t name_length;
    bool is_linked; /* a link to this folder has been followed */
};

struct names {
    struct catalog *catalog;
    const char *archive;
    const struct member_table *table;
    struct member_maker maker;
    ARRAY(struct node) nodes;
    struct id_map by_name;
    uint32_t listed; /* the folder whose files are being made */
    size_t warnings;
};

static bool is_parent(struct path_name name)
{
    return name.length == 2 && memcmp(name.start, "..", 2) == 0;
}

int names_check_limits(const char *archive, const char *path, struct error *err)
{
    size_t depth = 0;
    struct path_name name;
    for (const char *rest = path; depth <= DEEPEST + 1 && path_next_name(&rest, &name);)
        depth++;
    if (depth > DEEPEST + 1 || strlen(path) >= PATH_MAX)
        return error_set(err, ENAMETOOLONG, "%s: a path is past the limit of %d bytes or %d folders: %.64s...", archive,
                         PATH_MAX - 1, DEEPEST, path);
    return 0;
}

/* An archive may have a million of a kind. */
static void warn(struct names *names, const char *path, const char *outcome, const char *cause)
{
    if (names->warnings++ < MOST_WARNINGS)
        report_warning(names->catalog->report, "%s: %s, because %s", path, outcome, cause);
}

static const struct member *member_of(const struct names *names, uint32_t node)
{
    uint32_t member = names->nodes.items[node].member;
    return member != NONE ? &names->table->members.items[member] : nullptr;
}

/* Sets *id to the child's, or to the one that it would have. */
static uint32_t find_child(const struct names *names, uint32_t folder, struct path_name name, uint64_t *id)
{
    for (*id = XXH3_64bits_withSeed(name.start, name.length, folder);; ++*id) {
        uint32_t child = id_map_get(&names->by_name, *id);
        const struct node *node = child != NONE ? &names->nodes.items[child] : nullptr;
        if (node == nullptr || (node->parent == folder && node->name_length == name.length &&
                                memcmp(node->name, name.start, name.length) == 0))
            return child;
    }
}

static int add_node(struct names *names, uint32_t folder, struct path_name name, uint32_t *added, struct error *err)
{
    if (names->nodes.count >= FILE_LIMIT)
        return listing_refuse_more_files(err);
    *added = (uint32_t)names->nodes.count;
    struct node *node = array_push(&names->nodes);
    if (node == nullptr)
        return error_no_memory(err);
    *node = (struct node){
        .name = name.start, .name_length = (uint8_t)name.length, .parent = folder, .first_child = NONE, .member = NONE};
    if (*added != TOP) {
        node->next_sibling = names->nodes.items[folder].first_child;
        names->nodes.items[folder].first_child = *added;
    }
    return 0;
}

/* The node of a member's path, or NONE. The top is its own parent, so no path leads out. */
static uint32_t find_path(const struct names *names, const char *path)
{
    uint32_t node = TOP;
    uint64_t id;
    for (struct path_name name; node != NONE && path_next_name(&path, &name);)
        node = is_parent(name) ? names->nodes.items[node].parent : find_child(names, node, name, &id);
    return node;
}

/* The same, but makes what is missing, as folders. NONE if a name is too long. */
static int make_path(struct names *names, const char *path, uint32_t *node, struct error *err)
{
    *node = TOP;
    for (struct path_name name; path_next_name(&path, &name);) {
        uint32_t folder = *node;
        uint64_t id;
        if (is_parent(name)) {
            *node = names->nodes.items[folder].parent;
            continue;
        }
        if (name.length > NAME_MAX) {
            *node = NONE;
            return 0;
        }
        if (member_of(names, folder) != nullptr)
            warn(names, member_of(names, folder)->path, "left out", "a folder has the same name");
        names->nodes.items[folder].member = NONE;
        if ((*node = find_child(names, folder, name, &id)) != NONE)
            continue;
        int rc = add_node(names, folder, name, node, err);
        if (rc != 0 || !id_map_put(&names->by_name, id, *node))
            return rc != 0 ? rc : error_no_memory(err);
    }
    return 0;
}

static int place_member(struct names *names, uint32_t number, struct error *err)
{
    const struct member *member = &names->table->members.items[number];
    if (member->kind == MEMBER_HARD_LINK) {
        uint32_t target = find_path(names, member->text);
        if (target == NONE || (number = names->nodes.items[target].member) == NONE) {
            warn(names, member->path, "left out", "it links to nothing in the archive");
            return 0;
        }
    }
    uint32_t node;
    int rc = make_path(names, member->path, &node, err);
    if (rc != 0)
        return rc;
    if (node == NONE)
        warn(names, member->path, "left out", "a name in it is longer than 255 bytes");
    else if (member->kind == MEMBER_FOLDER)
        names->nodes.items[node].member = NONE;
    else if (node == TOP || names->nodes.items[node].first_child != NONE)
        warn(names, member->path, "left out", "a folder has the same name");
    else
        names->nodes.items[node].member = number;
    return 0;
}

/* What a node stands for: itself, unless it is a link. May give NONE or OUTSIDE. */
static uint32_t follow(const struct names *names, uint32_t node, unsigned *links) /* NOLINT(misc-no-recursion) */
{
    const struct member *link = node != NONE ? member_of(names, node) : nullptr;
    if (link == nullptr || link->kind != MEMBER_SYMBOLIC_LINK)
        return node;
    const char *path = link->text;
    if (++*links > MOST_LINKS || *path == '\0' || *path == '/')
        return *path == '/' ? OUTSIDE : NONE;
    node = names->nodes.items[node].parent;
    uint64_t id;
    for (struct path_name name; node < OUTSIDE && path_next_name(&path, &name);)
        node = !is_parent(name) ? follow(names, find_child(names, node, name, &id), links)
               : node != TOP    ? names->nodes.items[node].parent
                                : OUTSIDE;
    return node;
}

static uint32_t follow_child(const struct names *names, uint32_t folder, struct path_name name)
{
    uint64_t id;
    return follow(names, find_child(names, folder, name, &id), &(unsigned){0});
}

static bool lies_within(const struct names *names, uint32_t node, uint32_t folder)
{
    while (node != folder && node != TOP)
        node = names->nodes.items[node].parent;
    return node == folder;
}

/* Why a node that stands for `target` is left out, or nullptr. Each folder is reached by one link at most. */
static const char *objection_to(struct names *names, uint32_t node, uint32_t target)
{
    if (target >= OUTSIDE)
        return target == OUTSIDE ? "it links out of the archive" : "it links to nothing in the archive";
    const struct member *member = member_of(names, target);
    if (member != nullptr)
        return member->kind == MEMBER_SPECIAL ? "it is neither a regular file nor a folder" : nullptr;
    if (target == node)
        return nullptr;
    if (names->nodes.items[target].is_linked || lies_within(names, node, target))
        return "it links to a folder that is shown already";
    names->nodes.items[target].is_linked = true;
    return nullptr;
}

static int list_folder(void *context, const char *path, struct listing *listing, struct error *err)
{
    struct names *names = context;
    int rc = names_check_limits(names->archive, path, err);
    names->listed = TOP;
    const char *rest = path;
    for (struct path_name name; path_next_name(&rest, &name);)
        names->listed = follow_child(names, names->listed, name);
    for (uint32_t child = names->nodes.items[names->listed].first_child; rc == 0 && child != NONE;
         child = names->nodes.items[child].next_sibling) {
        const struct node *node = &names->nodes.items[child];
        uint32_t target = follow(names, child, &(unsigned){0});
        const char *objection = objection_to(names, child, target);
        char name[NAME_MAX + 1];
        *(char *)mempcpy(name, node->name, node->name_length) = '\0';
        struct directory_identity identity = {.id = target, .is_link = target != child};
        if (objection != nullptr)
            warn(names, member_of(names, child)->path, "left out", objection);
        else
            rc = listing_add(listing, name, member_of(names, target) == nullptr ? &identity : nullptr, err);
    }
    return rc;
}

static struct source_file *make_file(void *context, const char *path)
{
    struct names *names = context;
    const char *name = basename(path);
    const struct member *member =
        member_of(names, follow_child(names, names->listed, (struct path_name){name, strlen(name)}));
    if (member->kind == MEMBER_REFUSED)
        warn(names, path, "cannot be read", member->text);
    return names->maker.make(names->maker.context, member, path);
}

int names_fill_catalog(struct catalog *catalog, const char *archive, const struct member_table *table,
                       struct member_maker maker, struct error *err)
{
    struct names names = {.catalog = catalog, .archive = archive, .table = table, .maker = maker};
    uint32_t top;
    int rc = add_node(&names, TOP, (struct path_name){"", 0}, &top, err);
    for (uint32_t number = 0; rc == 0 && number < table->members.count; number++)
        rc = place_member(&names, number, err);
    if (rc == 0)
        rc = listing_fill(catalog, &(struct lister){.list = list_folder, .make_file = make_file, .context = &names},
                          err);
    if (names.warnings > MOST_WARNINGS)
        report_warning(catalog->report, "%s: %zu more members are left out or cannot be read", archive,
                       names.warnings - MOST_WARNINGS);
    free(names.nodes.items);
    id_map_free(&names.by_name);
    return rc;
}
