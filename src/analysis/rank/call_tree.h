/* Call paths, each kept once, with the time spent at their ends. A zeroed tree is empty. */
#pragma once

#include "table/symbols.h"

constexpr uint32_t NO_NODE = UINT32_MAX;

struct call_node {
    const struct symbol *symbol; /* nullptr in a root */
    uint32_t parent, depth;      /* a root's are NO_NODE and 0. A node comes after its parent */
    uint32_t series;             /* the owner's own; NO_NODE in a new node */
    uint8_t lifecycle;           /* the same; 0 in a new node */
    uint64_t time;               /* exclusive */
    uint64_t sampled_time;       /* the part of that which samples gave */
};

struct call_tree {
    ARRAY(struct call_node) nodes;
    struct id_map children;
};

/* Each gives NO_NODE when out of memory. Nodes may move. */
uint32_t call_tree_add_root(struct call_tree *tree);
uint32_t call_tree_add_child(struct call_tree *tree, uint32_t parent, const struct symbol *symbol);

/* NO_NODE if there is none yet. */
static inline uint32_t call_tree_find_child(const struct call_tree *tree, uint32_t parent, const struct symbol *symbol)
{
    return id_map_get(&tree->children, id_pair(parent, symbol->id));
}

/* Leaves it empty. */
void call_tree_free(struct call_tree *tree);
