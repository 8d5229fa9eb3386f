/* Numbers and names as a person reads them. No locale changes them. */
#pragma once

#include "base/buffer.h"

/* Returned by value, so that several can go into one printf. */
struct short_text {
    char text[64];
};

struct short_text format_count(uint64_t count, const char *noun); /* "1 rank", "1,024 ranks"; the noun may be nullptr */
struct short_text format_duration(uint64_t nanoseconds);          /* "7.92 s", "41.8 ms" */
struct short_text format_seconds(int64_t nanoseconds);            /* exact, with no unit: "0.25" */
struct short_text format_percent(double part, double whole);      /* "12.5%" */
struct short_text format_ratio(double part, double whole);        /* "1.25x"; "-" if the whole is 0 */

/* Appends the text, escaped, in at most that many columns of a terminal. One that is cut ends in "...". */
void append_truncated(struct buffer *out, const char *text, size_t columns);

/* Moves a sentence that is already escaped to `out`, in lines of at most 80 columns. */
void append_wrapped(struct buffer *out, const char *indent, struct buffer *sentence);
