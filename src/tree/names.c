/* From names to nodes. */
#include "tree/internal.h"

#include "base/text.h"

#include <stdio.h>

static const char TEXT_EXTENSION[] = ".tsv";
static const char PARQUET_EXTENSION[] = ".parquet";
static const char RENAMED_PREFIX[] = "renamed-";

static uint64_t node_of_entry(uint32_t number)
{
    return number == NO_ENTRY ? 0 : number == CATALOG_ROOT ? DIRECTORY_FILES : node_of(AREA_FILE, number);
}

/* NO_ENTRY unless the node is in files/. */
static uint32_t entry_of_node(uint64_t node)
{
    return node == DIRECTORY_FILES ? CATALOG_ROOT : area_of(node) == AREA_FILE ? number_of(node) : NO_ENTRY;
}

/* A file that is in files/ too is one node under both names. */
static uint64_t node_of_rank(const struct trace *trace, const struct rank *rank)
{
    return catalog_entry(&trace->catalog, rank->entry)->blob == rank->blob
               ? node_of_entry(rank->entry)
               : node_of(AREA_RANK, (uint64_t)(rank - trace->ranks.all.items));
}

static struct view_file view_of(const struct tree *tree, uint64_t node)
{
    struct view_file file = {0};
    views_file(tree->views, number_of(node), &file);
    return file;
}

struct blob *tree_blob(const struct tree *tree, uint64_t node)
{
    switch (area_of(node)) {
    case AREA_FILE:
        return catalog_entry(&tree->trace->catalog, number_of(node))->blob;
    case AREA_RANK:
        return tree->trace->ranks.all.items[number_of(node)].blob;
    case AREA_TEXT:
        return views_text(tree->views, number_of(node));
    case AREA_PARQUET:
        return parquet_files_get(views_get_parquet_files(tree->views), number_of(node));
    case AREA_VIEW:
        return view_of(tree, node).blob;
    default:
        return nullptr;
    }
}

bool tree_is_folder(const struct tree *tree, uint64_t node)
{
    return tree_blob(tree, node) == nullptr;
}

uint64_t tree_parent(const struct tree *tree, uint64_t folder)
{
    return area_of(folder) == AREA_FILE ? node_of_entry(catalog_entry(&tree->trace->catalog, number_of(folder))->parent)
                                        : TREE_ROOT;
}

static void set_child(struct tree_child *child, uint64_t node, const char *name)
{
    child->node = node;
    *(char *)mempcpy(child->name, name, strnlen(name, NAME_MAX)) = '\0';
}

static int open_files(struct tree *tree, uint64_t node, struct error *err)
{
    tree->orders.in_ranks = false;
    const struct entry *entry = catalog_entry(&tree->trace->catalog, entry_of_node(node));
    errno = entry->children.failure;
    return errno != 0 ? error_system(err, "%s: cannot list", entry->path) : 0;
}

static void get_file(const struct tree *tree, uint64_t node, uint64_t index, struct tree_child *child)
{
    uint32_t number = catalog_child(&tree->trace->catalog, entry_of_node(node), index);
    if (number != NO_ENTRY)
        set_child(child, node_of_entry(number), catalog_entry(&tree->trace->catalog, number)->name);
}

static uint64_t find_file(const struct tree *tree, uint64_t node, const char *name)
{
    return node_of_entry(catalog_find(&tree->trace->catalog, entry_of_node(node), name));
}

static int open_ranks(struct tree *tree, uint64_t, struct error *err)
{
    int rc = orders_place_ranks(tree, err);
    tree->orders.in_ranks = rc == 0;
    return rc;
}

static void get_rank(const struct tree *tree, uint64_t, uint64_t index, struct tree_child *child)
{
    const struct ranks *ranks = &tree->trace->ranks;
    if (index < ranks->all.count)
        set_child(child, node_of_rank(tree->trace, &ranks->all.items[index]), ranks->all.items[index].name);
}

static uint64_t find_rank(const struct tree *tree, uint64_t, const char *name)
{
    const struct rank *rank = ranks_find(&tree->trace->ranks, name);
    return rank != nullptr ? node_of_rank(tree->trace, rank) : 0;
}

static int open_texts(struct tree *tree, uint64_t, struct error *err)
{
    return orders_place_texts(tree, err);
}

static int open_parquet_files(struct tree *tree, uint64_t, struct error *err)
{
    return orders_list_parquet_files(tree, err);
}

/* pyarrow and Spark silently skip a file whose name starts with "_" or ".", and polars one whose name is not UTF-8. */
static bool is_label_usable_for_parquet(const struct rank *rank)
{
    return rank->name[0] != '_' && rank->name[0] != '.' &&
           text_count_utf8_prefix(rank->name, rank->label_length) == rank->label_length &&
           strncmp(rank->name, RENAMED_PREFIX, strlen(RENAMED_PREFIX)) != 0;
}

/* This and find_rank_view() are for text/ and parquet/. */
static void get_rank_view(const struct tree *tree, uint64_t node, uint64_t index, struct tree_child *child)
{
    const struct trace_filter *filter = views_get_filter(tree->views);
    if (index >= trace_filter_count_files(filter))
        return;
    const struct rank *rank = trace_filter_get_file(filter, index);
    child->node = node_of(node == DIRECTORY_TEXT ? AREA_TEXT : AREA_PARQUET, index);
    if (node == DIRECTORY_PARQUET && !is_label_usable_for_parquet(rank))
        snprintf(child->name, sizeof child->name, "%s%" PRIu64 "%s", RENAMED_PREFIX, index, PARQUET_EXTENSION);
    else
        snprintf(child->name, sizeof child->name, "%.*s%s", rank->label_length, rank->name,
                 node == DIRECTORY_TEXT ? TEXT_EXTENSION : PARQUET_EXTENSION);
}

static uint64_t find_renamed_parquet_file(const struct tree *tree, const char *name)
{
    const char *digits = name + strlen(RENAMED_PREFIX);
    struct tree_child child = {};
    uint32_t index;
    if (text_parse_u32(digits, strcspn(digits, "."), 10, &index))
        get_rank_view(tree, DIRECTORY_PARQUET, index, &child);
    return strcmp(child.name, name) == 0 ? child.node : 0;
}

static uint64_t find_rank_view(const struct tree *tree, uint64_t node, const char *name)
{
    if (node == DIRECTORY_PARQUET && strncmp(name, RENAMED_PREFIX, strlen(RENAMED_PREFIX)) == 0)
        return find_renamed_parquet_file(tree, name);
    size_t index = views_find(tree->views, name, node == DIRECTORY_TEXT ? TEXT_EXTENSION : PARQUET_EXTENSION);
    return index != SIZE_MAX ? node_of(node == DIRECTORY_TEXT ? AREA_TEXT : AREA_PARQUET, index) : 0;
}

typedef void child_getter(const struct tree *tree, uint64_t node, uint64_t index, struct tree_child *child);
static child_getter get_directory, get_view;

static const struct directory {
    const char *name;
    int (*open)(struct tree *tree, uint64_t node, struct error *err); /* finds its children; may be nullptr */
    child_getter *get_child;                                          /* changes nothing past the last */
    uint64_t (*find_child)(const struct tree *tree, uint64_t node, const char *name); /* nullptr if they are few */
    bool has_views, needs_events;
} DIRECTORIES[DIRECTORY_LIMIT] = {
    [DIRECTORY_ROOT] = {"", .get_child = get_directory, .has_views = true},
    [DIRECTORY_FILES] = {"files", open_files, get_file, .find_child = find_file},
    [DIRECTORY_MERGED] = {"merged", .get_child = get_view, .has_views = true, .needs_events = true},
    [DIRECTORY_PARQUET] = {"parquet", open_parquet_files, get_rank_view, find_rank_view, .has_views = true,
                           .needs_events = true},
    [DIRECTORY_RANKS] = {"ranks", open_ranks, get_rank, .find_child = find_rank},
    [DIRECTORY_SUMMARY] = {"summary", .get_child = get_view, .has_views = true},
    [DIRECTORY_TEXT] = {"text", open_texts, get_rank_view, find_rank_view, .has_views = true, .needs_events = true},
};

static void get_directory(const struct tree *tree, uint64_t, uint64_t index, struct tree_child *child)
{
    for (uint64_t node = DIRECTORY_ROOT + 1; node < DIRECTORY_LIMIT; node++)
        if ((!DIRECTORIES[node].needs_events || views_have_events(tree->views)) && index-- == 0)
            set_child(child, node, DIRECTORIES[node].name);
}

static void get_view(const struct tree *tree, uint64_t node, uint64_t index, struct tree_child *child)
{
    struct view_file file;
    for (size_t number = 0; views_file(tree->views, number, &file); number++)
        if (strcmp(file.directory, DIRECTORIES[node].name) == 0 && index-- == 0)
            set_child(child, node_of(AREA_VIEW, number), file.name);
}

bool tree_can_be_narrowed(const struct tree *tree, uint64_t node)
{
    if (area_of(node) == AREA_VIEW)
        return view_of(tree, node).needs_events;
    return area_of(node) == AREA_TEXT || area_of(node) == AREA_PARQUET ||
           (area_of(node) == AREA_DIRECTORY && DIRECTORIES[node].has_views && views_have_events(tree->views));
}

static const struct directory *get_type(uint64_t node)
{
    return &DIRECTORIES[area_of(node) == AREA_DIRECTORY ? node : DIRECTORY_FILES];
}

static int open_directory(struct tree *tree, uint64_t node, struct error *err)
{
    if (!tree_is_folder(tree, node))
        return error_set(err, ENOTDIR, "not a folder");
    return get_type(node)->open != nullptr ? get_type(node)->open(tree, node, err) : 0;
}

int tree_child_at(struct tree *tree, uint64_t folder, uint64_t position, struct tree_child *child, struct error *err)
{
    int rc = open_directory(tree, folder, err);
    child->node = 0;
    if (rc == 0)
        get_type(folder)->get_child(tree, folder, position, child);
    child->is_folder = tree_is_folder(tree, child->node);
    return rc;
}

static int explain_absence(const struct tree *tree, uint64_t folder, const char *name, struct error *err)
{
    const struct trace *trace = tree->trace;
    bool names_view = folder == DIRECTORY_SUMMARY;
    for (size_t node = DIRECTORY_ROOT; folder == DIRECTORY_ROOT && node < DIRECTORY_LIMIT; node++)
        names_view |= DIRECTORIES[node].needs_events && strcmp(name, DIRECTORIES[node].name) == 0;
    if (names_view && trace->holds_several_runs)
        return error_set(err, ENOENT, "a folder of several traces has no such view; choose one with --trace");
    if (names_view && !views_have_events(tree->views))
        return error_set(err, ENOENT,
                         "this format has no such view: only a trace whose records are known has text/, "
                         "merged/, parquet/ and the tables of summary/");
    if ((folder == DIRECTORY_TEXT || folder == DIRECTORY_PARQUET) && trace->options.ranks != nullptr)
        return error_set(err, ENOENT, "no such file in the trace under --ranks %s", trace->options.ranks);
    return error_set(err, ENOENT, "no such file in the trace");
}

int tree_lookup(struct tree *tree, uint64_t folder, const char *name, uint64_t *node, struct error *err)
{
    int rc = open_directory(tree, folder, err);
    if (rc != 0)
        return rc;
    const struct directory *type = get_type(folder);
    *node = type->find_child != nullptr ? type->find_child(tree, folder, name) : 0;
    for (uint64_t index = 0; type->find_child == nullptr && *node == 0; index++) {
        struct tree_child child = {0};
        type->get_child(tree, folder, index, &child);
        if (child.node == 0)
            break;
        *node = strcmp(child.name, name) == 0 ? child.node : 0;
    }
    return *node != 0 ? 0 : explain_absence(tree, folder, name, err);
}

int tree_resolve(struct tree *tree, const char *path, uint64_t *node, struct error *err)
{
    *node = TREE_ROOT;
    for (const char *rest = path; *(rest += strspn(rest, "/")) != '\0';) {
        char name[NAME_MAX + 2];
        size_t length = strcspn(rest, "/");
        snprintf(name, sizeof name, "%.*s", (int)MIN(length, sizeof name), rest);
        rest += length;
        int rc = 0;
        if (strcmp(name, "..") == 0)
            *node = tree_parent(tree, *node);
        else if (strcmp(name, ".") != 0)
            rc = tree_lookup(tree, *node, name, node, err);
        if (rc != 0)
            return rc == ENOENT || rc == ENOTDIR ? error_set(err, rc, "%s: %s", path, err->text) : rc;
    }
    return 0;
}
