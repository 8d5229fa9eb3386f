/* tracemount SOURCE */
#include "cli/cli.h"

#include <unistd.h>

int prepare_summary(struct invocation *invocation, struct tree *tree, const char *path, uint64_t *node,
                    struct error *err)
{
    struct analysis_meter meter = {.tree = tree};
    struct tree_stat status;
    int rc = tree_resolve(tree, path, node, err);
    if (rc == 0 && views_have_events(tree_views(tree)) && progress_start(invocation, analysis_meter_count, &meter))
        rc = analysis_meter_weigh(&meter, err);
    if (rc == 0)
        rc = tree_stat(tree, *node, &status, err);
    progress_erase();
    invocation->has_met_damage = report_damage_count(&tree_trace(tree)->report) > 0;
    return rc;
}

static int show_overview(struct invocation *invocation, struct tree *tree, struct error *err)
{
    _Atomic uint64_t copied = 0;
    uint64_t node;
    int rc = prepare_summary(invocation, tree, "summary/overview.txt", &node, err);
    return rc != 0 ? rc : copy_file(tree, node, STDOUT_FILENO, "standard output", &copied, err);
}

int mode_overview(struct invocation *invocation)
{
    return run_batch(invocation, (struct trace_purpose){0}, show_overview);
}
