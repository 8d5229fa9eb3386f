/* Time 0: the earliest event of the whole run, whatever the filter selects. */
#pragma once

#include "analysis/rank/tables.h"
#include "analysis/rank/trace_filter.h"

/* Fills the span of a file that need not be read for it, or clears *found. From any thread. */
typedef int span_finder(void *context, const struct rank *rank, struct rank_span *span, bool *found, struct error *err);

/* Sets filter->origin. */
[[nodiscard]] int origin_find(struct trace_filter *filter, span_finder *find_span, void *context, struct error *err);
