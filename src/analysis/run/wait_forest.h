/* Who waits for whom: a forest in which each operation takes logarithmic time, amortized, however long a chain is. It
 * is an array of nodes, one for each worker. */
#pragma once

#include "base/id_map.h"

/* Over a set of nodes: their count, and the part of its integral over time that is not count * now. Sums may wrap. */
struct forest_sums {
    uint64_t size, base;
};

/* All but `relayed` is private. */
struct forest_node {
    uint64_t relayed; /* the time of its descendants while it had a parent; valid while it has none */
    uint32_t up, children[2];
    struct forest_sums own, total;
};

/* Each node starts as a tree of its own. Returns nullptr when out of memory; free() it. */
struct forest_node *wait_forest_new(size_t node_count);

uint32_t wait_forest_find_root(struct forest_node *nodes, uint32_t index);

/* `child` must be the root of a tree that does not hold `parent`. Both return the size of its subtree. */
uint32_t wait_forest_link(struct forest_node *nodes, uint32_t child, uint32_t parent, int64_t now);
uint32_t wait_forest_cut(struct forest_node *nodes, uint32_t child, uint32_t parent, int64_t now);
