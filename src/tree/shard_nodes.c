#include "tree/shard_nodes.h"

#include "format/opening.h"
#include "tree/internal.h"

/* The plan is that of --index --shard, so a task decodes the same files for both. */
static int build_plan(struct shard_nodes *nodes, struct error *err)
{
    struct trace *trace = nodes->tree->trace;
    bool has_ranks = views_have_events(nodes->tree->views);
    int rc = has_ranks ? trace_find_recorded_ranks(trace, err) : 0;
    if (rc == 0)
        rc = shard_plan_build(&nodes->plan, trace, nodes->shard, has_ranks, err);
    nodes->has_plan = rc == 0;
    return rc;
}

/* The plan leaves out what --trace excludes, and what a format adds. */
static bool owns_entry(const struct shard_nodes *nodes, uint32_t number)
{
    const struct trace *trace = nodes->tree->trace;
    const struct entry *entry = catalog_entry(&trace->catalog, number);
    return number < trace->catalog.entries.count && entry->blob != nullptr && trace_covers(trace, entry)
               ? shard_plan_owns_entry(&nodes->plan, number)
               : nodes->shard.number == 0;
}

static int check_rank_view(struct shard_nodes *nodes, uint32_t position, bool *is_own, struct error *err)
{
    struct tree *tree = nodes->tree;
    const struct rank *rank = trace_filter_get_file(views_get_filter(tree->views), position);
    *is_own = shard_plan_owns_rank(&nodes->plan, (size_t)(rank - trace_recorded_ranks(tree->trace)->all.items));
    /* Time 0 depends on all ranks. Left to parquet/, finding it would import the other tasks' arguments too. */
    int rc = *is_own && !nodes->has_origin ? analysis_prepare(views_get_analysis(tree->views), err) : 0;
    nodes->has_origin |= *is_own;
    return rc == ERROR_DAMAGE ? 0 : rc;
}

int shard_nodes_check(struct shard_nodes *nodes, uint64_t node, bool *is_own, struct error *err)
{
    const struct trace *trace = nodes->tree->trace;
    if ((*is_own = nodes->shard.count < 2 || tree_is_folder(nodes->tree, node)))
        return 0;
    int rc = nodes->has_plan ? 0 : build_plan(nodes, err);
    if (rc != 0)
        return rc;
    switch (area_of(node)) {
    case AREA_TEXT:
    case AREA_PARQUET:
        return check_rank_view(nodes, number_of(node), is_own, err);
    case AREA_RANK:
        *is_own = owns_entry(nodes, trace->ranks.all.items[number_of(node)].entry);
        return 0;
    case AREA_FILE:
        *is_own = owns_entry(nodes, number_of(node));
        return 0;
    default:
        *is_own = nodes->shard.number == 0;
        return 0;
    }
}

void shard_nodes_free(struct shard_nodes *nodes)
{
    shard_plan_free(&nodes->plan);
}
