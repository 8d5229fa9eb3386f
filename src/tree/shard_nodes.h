/* Which files of the tree one task of --shard extracts. Each belongs to exactly one task. One thread at a time. */
#pragma once

#include "tree/tree.h"

/* Zeroed, but for the first two fields, at first. With fewer than two tasks, it owns everything. */
struct shard_nodes {
    struct tree *tree;
    struct shard shard;
    struct shard_plan plan;
    bool has_plan, has_origin;
};

/* Every task owns the directories, and task 0 the files that are about the whole run. */
[[nodiscard]] int shard_nodes_check(struct shard_nodes *nodes, uint64_t node, bool *is_own, struct error *err);
void shard_nodes_free(struct shard_nodes *nodes);
