#include "view/internal.h"

#include "analysis/run/waits.h"

#include <stdlib.h>

bool views_are_saved(const struct views *views)
{
    const struct tracemount_options *options = &views->trace->options;
    return views->trace->index != nullptr && options->ranks == nullptr && !trace_filter_has_window(&views->filter) &&
           !options->salvage && !views->trace->aligns_clocks;
}

/* Every pass comes first, since a later one would give summary/ corrected times too. */
static int compute_clock_offsets(void *context, struct error *err)
{
    struct views *views = context;
    int rc = analysis_run(&views->analysis, PART_DETAIL, err);
    return rc != 0 ? rc : align_clocks(summary_files_get_tables(views->summary), err);
}

int views_prepare(struct views *views, struct error *err)
{
    int rc = analysis_prepare(&views->analysis, err);
    return rc != 0 || !views->trace->aligns_clocks
               ? rc
               : result_compute(&views->clocks_aligned, &views->trace->report, compute_clock_offsets, views, err);
}

int views_key(struct views *views, const char *name, struct index_key *key, struct error *err)
{
    /* Any view depends on every rank, if only for time 0. */
    struct stamp stamp = {0};
    int rc = views_are_saved(views) ? trace_stamp(views->trace, &stamp, err) : error_set(err, ENOTSUP, "not saved");
    if (rc == 0)
        *key = (struct index_key){index_name(INDEX_DERIVED, name, UINT64_MAX), stamp.hash,
                                  .allowance = stamp.size / VIEW_INDEX_SHARE};
    return rc;
}

int views_new(struct trace *trace, struct views **made, struct error *err)
{
    struct trace_filter filter;
    int rc = trace_filter_init(&filter, trace, err);
    if (rc != 0)
        return rc;
    struct views *views = *made = malloc(sizeof *views);
    if (views == nullptr)
        return error_no_memory(err);
    *views = (struct views){.trace = trace, .filter = filter, .parquet = {.views = views}};
    merged_init(&views->merged, views);
    analysis_init(&views->analysis, &views->filter);
    views->summary = summary_files_new(&views->analysis, views_have_events(views));
    return views->summary != nullptr ? 0 : error_no_memory(err);
}

void views_free(struct views *views)
{
    if (views == nullptr)
        return;
    parquet_files_free(&views->parquet);
    merged_free(&views->merged);
    summary_files_free(views->summary);
    analysis_free(&views->analysis);
    trace_filter_free(&views->filter);
    free(views);
}

bool views_have_events(const struct views *views)
{
    return views->trace->format->events != nullptr && !views->trace->holds_several_runs;
}

bool views_file(struct views *views, size_t number, struct view_file *file)
{
    const struct view_file merged_files[] = {{"merged", "timeline.tsv", &views->merged.timeline.blob, true},
                                             {"merged", "trace.json", &views->merged.json.blob, true}};
    size_t merged = views_have_events(views) ? COUNT_OF(merged_files) : 0;
    struct summary_file summary;
    if (number < merged)
        *file = merged_files[number];
    else if (summary_files_get(views->summary, number - merged, &summary))
        *file = (struct view_file){"summary", summary.name, summary.blob, summary.needs_events};
    else
        return false;
    return true;
}

bool views_have_saved_summaries(struct views *views)
{
    return summary_files_are_saved(views->summary);
}

int views_write_summaries(struct views *views, struct error *err)
{
    return summary_files_write_all(views->summary, err);
}

int views_get_digest(struct views *views, const struct block_list **digest, struct error *err)
{
    return summary_files_get_digest(views->summary, digest, err);
}

struct parquet_files *views_get_parquet_files(struct views *views)
{
    return &views->parquet;
}

struct analysis *views_get_analysis(struct views *views)
{
    return &views->analysis;
}

struct trace_filter *views_get_filter(struct views *views)
{
    return &views->filter;
}
