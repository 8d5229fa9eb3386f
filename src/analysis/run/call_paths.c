#include "analysis/run/call_paths.h"

#include "analysis/rank/call_tree.h"
#include "analysis/run/rank_stats.h"

#include <stdlib.h>

constexpr size_t MAX_PATHS = 1 << 18;
constexpr size_t MEMORY_PER_PATH = 128;

static const struct schema CALL_PATH_SCHEMA = {.columns = {
                                                   COLUMN(struct call_path_row, name, COLUMN_NAME, nullptr),
                                                   COLUMN(struct call_path_row, depth, COLUMN_UNSIGNED, nullptr),
                                                   COLUMN(struct call_path_row, time, COLUMN_SECONDS, nullptr),
                                               }};

struct child {
    uint64_t parent;
    const struct symbol *symbol;
    uint32_t node;
};

static int compare_children(const void *a, const void *b)
{
    const struct child *first = a, *second = b;
    int order = compare_unsigned(first->parent, second->parent);
    return order != 0 ? order : symbols_compare(first->symbol, second->symbol);
}

static void write_depth_first(const struct call_tree *tree, const struct child *children, struct table_writer *writer)
{
    size_t count = tree->nodes.count - 1;
    struct {
        uint32_t parent, next_child;
    } stack[MAX_PATH_DEPTH + 1] = {};
    for (uint32_t depth = 1; depth > 0;) {
        auto level = &stack[depth - 1];
        if (level->next_child == count || children[level->next_child].parent != level->parent) {
            depth--;
            continue;
        }
        const struct child *child = &children[level->next_child++];
        table_append(writer, &CALL_PATH_SCHEMA,
                     &(struct call_path_row){child->symbol->id, depth, tree->nodes.items[child->node].time});
        stack[depth].parent = child->node;
        stack[depth++].next_child = (uint32_t)array_search(children, count, sizeof *children, child->node - 1);
    }
}

/* Leaves the tree with only its root, which is node 0. False when out of memory. */
static bool flush_tree(struct call_tree *tree, struct table_writer *writer)
{
    struct child *children = calloc(tree->nodes.count, sizeof *children);
    if (children == nullptr)
        return false;
    for (uint32_t node = 1; node < tree->nodes.count; node++)
        children[node - 1] = (struct child){tree->nodes.items[node].parent, tree->nodes.items[node].symbol, node};
    array_sort_items(children, tree->nodes.count - 1, sizeof *children, compare_children);
    write_depth_first(tree, children, writer);
    free(children);
    call_tree_free(tree);
    return call_tree_add_root(tree) != NO_NODE;
}

static uint32_t find_path(struct call_tree *tree, uint32_t parent, const struct symbol *symbol)
{
    parent = tree->nodes.items[parent].depth < MAX_PATH_DEPTH ? parent : tree->nodes.items[parent].parent;
    uint32_t node = call_tree_find_child(tree, parent, symbol);
    return node != NO_NODE ? node : call_tree_add_child(tree, parent, symbol);
}

static int add_file(struct call_tree *tree, const struct rank_stats *stats, struct table_writer *writer,
                    struct error *err)
{
    struct table_reader reader = analysis_read_table(stats->analysis, stats->file, PART_DETAIL, &CALL_NODE_SCHEMA);
    ARRAY(uint32_t) nodes = {0}; /* for each row of the file's current tree */
    bool is_added = true;
    for (const struct call_node_row *row; is_added && (row = table_read(&reader)) != nullptr;) {
        nodes.count = row->starts_tree ? 0 : nodes.count;
        if (row->parent_distance > nodes.count || row->function_index >= stats->functions.count)
            break;
        if (!(is_added = !row->starts_tree || tree->nodes.count <= MAX_PATHS || flush_tree(tree, writer)))
            break;
        const struct symbol *symbol =
            symbols_get(reader.storage.symbols, stats->functions.items[row->function_index].name);
        uint32_t node = row->parent_distance == 0 || symbol == nullptr
                            ? 0
                            : find_path(tree, nodes.items[nodes.count - row->parent_distance], symbol);
        if ((is_added = node != NO_NODE && array_push(&nodes) != nullptr)) {
            nodes.items[nodes.count - 1] = node;
            tree->nodes.items[node].time += row->time;
        }
    }
    free(nodes.items);
    return table_reader_close(&reader, is_added ? 0 : error_no_memory(err), err);
}

static int build_call_paths(struct run_tables *tables, struct table_writer *writer, struct error *err)
{
    struct call_tree tree = {0};
    struct rank_stats stats = {tables->analysis, .loads_functions = true};
    int rc = call_tree_add_root(&tree) != NO_NODE ? 0 : error_no_memory(err);
    RANK_STATS_EACH(&stats, rc, err)
        rc = add_file(&tree, &stats, writer, err);
    if (rc == 0 && !flush_tree(&tree, writer))
        rc = error_no_memory(err);
    rank_stats_free(&stats);
    call_tree_free(&tree);
    return rc;
}

const struct run_table CALL_PATH_TABLE = {&CALL_PATH_SCHEMA, SLOT_CALL_PATHS, build_call_paths, PART_DETAIL,
                                          .memory = MAX_PATHS * MEMORY_PER_PATH};
