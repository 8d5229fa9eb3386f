/* The overview's figures: the run's metrics, and its top activities, functions and files. */
#pragma once

#include "analysis/run/activity_totals.h"

size_t count_lines(const struct buffer *text);

/* Leaves out rows to stay within `max_lines`. The metrics are never left out. */
[[nodiscard]] int overview_append_figures(struct run_tables *tables, const struct activity_totals *totals,
                                          bool has_idle_diagnosis, size_t max_lines, struct buffer *out,
                                          struct error *err);
