/* The selected ranks, the window of time, and time 0. Thread-safe.
 * Times are nanoseconds from the earliest event of the run. */
#pragma once

#include "format/trace.h"

struct trace_filter {
    struct trace *trace;
    uint64_t origin;  /* time 0 on the trace's own clock, after analysis_prepare() */
    int64_t from, to; /* the window, with both ends; under --step, after analysis_prepare() */
    struct step_range steps;
    _Atomic(int64_t *) clock_offsets; /* by selected file, once clocks are aligned; or nullptr */
    struct trace_filter *parent;      /* another of the same trace, which loads the names for both; or nullptr */
    atomic_bool will_read_arguments;  /* of the selected files, so finding time 0 imports them that way */
    /* The rest is for the functions below. */
    struct result selected, names_loaded;
    ARRAY(uint64_t) selection; /* ascending indexes of the trace's ranks */
};

/* Takes the ranks and the window from the trace's options, and reads nothing. Holds nothing if it fails. */
[[nodiscard]] int trace_filter_init(struct trace_filter *filter, struct trace *trace, struct error *err);
void trace_filter_free(struct trace_filter *filter);

/* Finds the ranks that --ranks leaves, which the four functions below need. Reads no event. */
[[nodiscard]] int trace_filter_select(struct trace_filter *filter, struct error *err);
size_t trace_filter_count_files(const struct trace_filter *filter);
const struct rank *trace_filter_get_file(const struct trace_filter *filter, size_t index);

/* The index of one of the trace's files among those selected, or SIZE_MAX. */
size_t trace_filter_find_file(const struct trace_filter *filter, const struct rank *rank);

/* Time 0 on one file's clock. */
uint64_t trace_filter_get_origin(const struct trace_filter *filter, const struct rank *rank);

/* Whether this file is another thread of the rank before it. */
bool trace_filter_continues_rank(const struct trace_filter *filter, size_t index);

/* Reads what events refer to, the first time. */
[[nodiscard]] int trace_filter_load_names(struct trace_filter *filter, struct error *err);

/* Whether the trace's events may hold all of `contents`, a set of event_content. */
static inline bool trace_filter_may_contain(const struct trace_filter *filter, unsigned contents)
{
    const struct event_source *events = filter->trace->format->events;
    return events != nullptr && (events->contents & contents) == contents;
}

static inline bool trace_filter_may_have_steps(const struct trace_filter *filter)
{
    return filter->trace->step_pattern != nullptr || trace_filter_may_contain(filter, CONTENT_STEPS);
}

/* Known from the start, also under --step. */
static inline bool trace_filter_has_window(const struct trace_filter *filter)
{
    return filter->steps.is_set || filter->from != INT64_MIN || filter->to != INT64_MAX;
}

/* How much of from..to lies within the window. */
static inline uint64_t trace_filter_get_overlap(const struct trace_filter *filter, int64_t from, int64_t to)
{
    from = MAX(from, filter->from);
    to = MIN(to, filter->to);
    return to > from ? (uint64_t)to - (uint64_t)from : 0;
}

/* Whether a list such as "0-3,8" is well-formed; and if so, whether it has `rank`. */
bool rank_list_parse(const char *list, uint32_t rank, bool *has_rank);
