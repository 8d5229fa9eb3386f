#include "analysis/rank/call_tree.h"

#include <stdlib.h>

static uint32_t add_node(struct call_tree *tree, uint32_t parent, uint32_t depth, const struct symbol *symbol)
{
    struct call_node *node = array_push(&tree->nodes);
    if (node == nullptr)
        return NO_NODE;
    *node = (struct call_node){.symbol = symbol, .parent = parent, .depth = depth, .series = NO_NODE};
    return (uint32_t)tree->nodes.count - 1;
}

uint32_t call_tree_add_root(struct call_tree *tree)
{
    return add_node(tree, NO_NODE, 0, nullptr);
}

uint32_t call_tree_add_child(struct call_tree *tree, uint32_t parent, const struct symbol *symbol)
{
    uint32_t node = add_node(tree, parent, tree->nodes.items[parent].depth + 1, symbol);
    return node != NO_NODE && id_map_put(&tree->children, id_pair(parent, symbol->id), node) ? node : NO_NODE;
}

void call_tree_free(struct call_tree *tree)
{
    free(tree->nodes.items);
    id_map_free(&tree->children);
    *tree = (struct call_tree){0};
}
