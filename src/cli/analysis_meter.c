#include "cli/cli.h"

int analysis_meter_weigh(struct analysis_meter *meter, struct error *err)
{
    struct trace *trace = tree_trace(meter->tree);
    struct stamp stamp = {0};
    int rc = views_have_events(tree_views(meter->tree)) ? trace_stamp(trace, &stamp, err) : 0;
    meter->weight = stamp.size / MAX(trace->shard.count, 1);
    return rc;
}

bool analysis_meter_is_moving(const struct analysis_meter *meter)
{
    struct analysis_progress progress = tree_get_analysis_progress(meter->tree);
    return progress.done_count < progress.file_count;
}

/* Until the end, the ranks that --ranks leaves are taken to be like the others. */
struct progress_count analysis_meter_count(void *context)
{
    const struct analysis_meter *meter = context;
    struct analysis_progress progress = tree_get_analysis_progress(meter->tree);
    uint64_t total = meter->weight;
    if (progress.file_count > 0 && progress.done_count == progress.file_count)
        total = 0;
    else if (progress.file_count > 0)
        total = (uint64_t)((double)total * (double)progress.file_count /
                           (double)trace_recorded_ranks(tree_trace(meter->tree))->all.count);
    return (struct progress_count){progress.done_bytes, MAX(total, progress.done_bytes)};
}
