/* Sleator and Tarjan's link-cut trees. Each path is a splay tree, ordered by depth, whose root's `up` is the path's
 * parent. A node's `own` sums hold itself and the paths below it; `total` adds its children in the splay tree. */
#include "analysis/run/wait_forest.h"

#include <stdlib.h>

struct forest_node *wait_forest_new(size_t node_count)
{
    struct forest_node *nodes = calloc(node_count + 1, sizeof *nodes);
    for (size_t index = 0; nodes != nullptr && index < node_count; index++)
        nodes[index] = (struct forest_node){0, ID_MISSING, {ID_MISSING, ID_MISSING}, {1, 0}, {1, 0}};
    return nodes;
}

/* `sign` is 1 or -1. */
static inline void add_sums(struct forest_sums *sums, struct forest_sums addend, int sign)
{
    sums->size += addend.size * (uint64_t)sign;
    sums->base += addend.base * (uint64_t)sign;
}

static inline bool is_splay_root(const struct forest_node *nodes, uint32_t index)
{
    uint32_t up = nodes[index].up;
    return up == ID_MISSING || (nodes[up].children[0] != index && nodes[up].children[1] != index);
}

static inline bool is_right_child(const struct forest_node *nodes, uint32_t index)
{
    return nodes[nodes[index].up].children[1] == index;
}

static void rotate_up(struct forest_node *nodes, uint32_t index)
{
    struct forest_node *node = &nodes[index], *upper = &nodes[node->up];
    uint32_t upper_index = node->up;
    bool side = is_right_child(nodes, index);
    uint32_t moved = node->children[!side];
    struct forest_sums total = upper->total;
    if (!is_splay_root(nodes, upper_index))
        nodes[upper->up].children[is_right_child(nodes, upper_index)] = index;
    add_sums(&upper->total, node->total, -1);
    if (moved != ID_MISSING) {
        nodes[moved].up = upper_index;
        add_sums(&upper->total, nodes[moved].total, 1);
    }
    node->total = total;
    node->up = upper->up;
    node->children[!side] = upper_index;
    upper->children[side] = moved;
    upper->up = index;
}

static inline void splay_node(struct forest_node *nodes, uint32_t index)
{
    while (!is_splay_root(nodes, index)) {
        uint32_t up = nodes[index].up;
        if (!is_splay_root(nodes, up))
            rotate_up(nodes, is_right_child(nodes, index) == is_right_child(nodes, up) ? up : index);
        rotate_up(nodes, index);
    }
}

/* Makes one splay tree of the path from the root to the node, with the node at its top. */
static inline void expose_path(struct forest_node *nodes, uint32_t index)
{
    for (uint32_t upper = index, lower = ID_MISSING; upper != ID_MISSING; lower = upper, upper = nodes[upper].up) {
        splay_node(nodes, upper);
        struct forest_node *node = &nodes[upper];
        if (node->children[1] != ID_MISSING)
            add_sums(&node->own, nodes[node->children[1]].total, 1);
        if (lower != ID_MISSING)
            add_sums(&node->own, nodes[lower].total, -1);
        node->children[1] = lower;
    }
    splay_node(nodes, index);
}

uint32_t wait_forest_find_root(struct forest_node *nodes, uint32_t index)
{
    expose_path(nodes, index);
    while (nodes[index].children[0] != ID_MISSING)
        index = nodes[index].children[0];
    splay_node(nodes, index);
    return index;
}

/* The parent's integral is continuous: it changes its slope at `now`. */
static inline uint32_t move_subtree(struct forest_node *nodes, uint32_t child, uint32_t parent, int64_t now, int sign)
{
    expose_path(nodes, parent);
    splay_node(nodes, child);
    struct forest_sums total = nodes[child].total, change = {total.size, -(total.size * (uint64_t)now)};
    add_sums(&nodes[parent].own, change, sign);
    add_sums(&nodes[parent].total, change, sign);
    nodes[child].relayed -= ((total.size - 1) * (uint64_t)now + total.base) * (uint64_t)sign;
    nodes[child].up = sign > 0 ? parent : ID_MISSING;
    return (uint32_t)total.size;
}

uint32_t wait_forest_link(struct forest_node *nodes, uint32_t child, uint32_t parent, int64_t now)
{
    return move_subtree(nodes, child, parent, now, 1);
}

uint32_t wait_forest_cut(struct forest_node *nodes, uint32_t child, uint32_t parent, int64_t now)
{
    return move_subtree(nodes, child, parent, now, -1);
}
