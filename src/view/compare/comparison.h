/* What --compare prints, from a finished run_diff. */
#pragma once

#include "analysis/compare/run_diff.h"
#include "base/human_format.h"

#include <stdio.h>

/* `names` are the sources as the user gave them. */
void comparison_append_screen(const struct run_diff *diff, const char *const names[SIDE_COUNT], struct buffer *out);

/* Writes line by line. False when out of memory. */
[[nodiscard]] bool comparison_write_tsv(const struct run_diff *diff, FILE *out);

/* For the screen, and for messages. */
struct short_text format_metric(const char *name, double value);       /* "66.8 ms", "16.4%" */
struct short_text format_relative_change(double before, double after); /* "+38.1%"; "from 0" */

/* screen_lists.c: the largest changes, in at most that many lines. */
void comparison_append_lists(const struct run_diff *diff, size_t max_lines, struct buffer *out);

/* screen_format.c */
struct short_text format_time(double nanoseconds);
struct short_text format_time_change(double nanoseconds); /* "+25.5 ms" */
struct short_text format_metric_change(const char *name, double change);
struct short_text format_mean_count(double count); /* "1,024", "0.5" */
