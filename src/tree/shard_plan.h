/* Which ranks and files one task of --shard indexes or extracts. Every task computes the same partition from the files'
 * sizes, with no communication. */
#pragma once

#include "format/trace.h"

/* A zeroed one owns everything. */
struct shard_plan {
    bool *owns_entry; /* by catalog entry */
    bool *owns_rank;  /* by position in trace_recorded_ranks() */
    size_t rank_count;
};

/* Balances stored bytes among the tasks. A rank and its files go to one task, and so do all ranks of a compressed file.
 * With `has_ranks`, the recorded ranks must have been found; without, only files are assigned. */
[[nodiscard]] int shard_plan_build(struct shard_plan *plan, struct trace *trace, struct shard shard, bool has_ranks,
                                   struct error *err);
void shard_plan_free(struct shard_plan *plan);

static inline bool shard_plan_owns_entry(const struct shard_plan *plan, size_t number)
{
    return plan->owns_entry == nullptr || plan->owns_entry[number];
}

static inline bool shard_plan_owns_rank(const struct shard_plan *plan, size_t position)
{
    return plan->owns_rank == nullptr || (position < plan->rank_count && plan->owns_rank[position]);
}
