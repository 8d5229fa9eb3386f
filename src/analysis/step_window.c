#include "analysis/step_window.h"

#include "analysis/analysis.h"

#include <stdio.h>
#include <stdlib.h>

/* The analysis of the same ranks with no window. */
struct step_window {
    struct trace_filter filter;
    struct analysis analysis;
};

struct step_search {
    int64_t min_number, max_number; /* of all steps */
    int64_t start, end;             /* of the selected ones */
};

struct short_text step_range_format(struct step_range steps)
{
    struct short_text option;
    int length = snprintf(option.text, sizeof option.text, "--step %" PRIu32, steps.first);
    if (steps.last != steps.first)
        snprintf(option.text + length, sizeof option.text - (size_t)length, "-%" PRIu32, steps.last);
    return option;
}

static int search_file(const struct analysis *analysis, size_t file, struct step_range steps,
                       struct step_search *search, struct error *err)
{
    struct table_reader reader = analysis_read_table(analysis, file, PART_STATS, &STEP_SCHEMA);
    TABLE_EACH(struct step_row, step, &reader) {
        if (step->number == ABSENT)
            continue;
        search->min_number = MIN(search->min_number, step->number);
        search->max_number = MAX(search->max_number, step->number);
        if (step->number >= steps.first && step->number <= steps.last) {
            search->start = MIN(search->start, (int64_t)(step->start - analysis->filter->origin));
            search->end = MAX(search->end, (int64_t)(step->end - analysis->filter->origin));
        }
    }
    return table_reader_close(&reader, 0, err);
}

static int narrow_window(struct trace_filter *filter, const struct step_search *search, struct error *err)
{
    struct short_text option = step_range_format(filter->steps);
    if (search->min_number > search->max_number)
        return error_set(err, EINVAL, "%s: %s", option.text,
                         filter->trace->step_pattern != nullptr
                             ? "--step-pattern matches no call or range on the host"
                             : "the trace marks no steps; name them with --step-pattern");
    if (search->start > search->end)
        return error_set(err, EINVAL, "%s: no such step; the first is %" PRId64 " and the last is %" PRId64,
                         option.text, search->min_number, search->max_number);
    if (search->start > filter->to || search->end < filter->from)
        return error_set(err, EINVAL, "%s lies outside the window of --from and --to", option.text);
    filter->from = MAX(filter->from, search->start);
    filter->to = MIN(filter->to, search->end);
    return 0;
}

int step_window_apply(struct step_window **window, struct trace_filter *filter, struct error *err)
{
    if (*window == nullptr) {
        if ((*window = malloc(sizeof **window)) == nullptr)
            return error_no_memory(err);
        (*window)->filter = (struct trace_filter){filter->trace, .from = INT64_MIN, .to = INT64_MAX, .parent = filter};
        analysis_init(&(*window)->analysis, &(*window)->filter);
    }
    struct analysis *analysis = &(*window)->analysis;
    struct step_search search = {INT64_MAX, INT64_MIN, INT64_MAX, INT64_MIN};
    bool may_have_steps = trace_filter_may_have_steps(filter);
    int rc = may_have_steps ? analysis_run(analysis, PART_STATS, err) : 0;
    for (size_t file = 0; rc == 0 && may_have_steps && file < trace_filter_count_files(analysis->filter); file++)
        rc = search_file(analysis, file, filter->steps, &search, err);
    if (rc != 0)
        return rc;
    filter->origin = analysis->filter->origin;
    return narrow_window(filter, &search, err);
}

void step_window_free(struct step_window *window)
{
    if (window == nullptr)
        return;
    analysis_free(&window->analysis);
    trace_filter_free(&window->filter);
    free(window);
}
