/* JSON values that are safe inside an HTML <script> element. */
#pragma once

#include "analysis/rank/trace_filter.h"

/* Escapes `text` as the TSV files do, and truncates it to 1,000 columns. */
void json_append_text(struct buffer *out, const char *text);

/* For a string that text_escape() has already made printable. Empties `escaped`. */
void json_move_escaped_text(struct buffer *out, struct buffer *escaped);

void json_append_rank_label(struct buffer *out, const struct trace_filter *filter, uint64_t label);
void json_append_integer(struct buffer *out, int64_t value);

/* Appends the comma that precedes the array element at `index`. */
static inline void json_append_separator(struct buffer *out, size_t index)
{
    buffer_append(out, ",", index > 0);
}
