/* The files that are made from a trace rather than found in it, each only when it is asked for. Thread-safe. */
#pragma once

#include "analysis/analysis.h"

struct views;

[[nodiscard]] int views_new(struct trace *trace, struct views **made, struct error *err);
void views_free(struct views *views); /* after the trace's streams are gone */

/* Whether the format's records are understood. If not, there are only overview.txt and ranks.tsv in summary/. */
bool views_have_events(const struct views *views);

/* False if there is no index, or the views are narrowed, salvaged or aligned. */
bool views_are_saved(const struct views *views);

/* A file that is about the whole run. */
struct view_file {
    const char *directory, *name;
    struct blob *blob;
    bool needs_events;
};

/* The files that this trace has, sorted by directory and name. False past the last. */
bool views_file(struct views *views, size_t number, struct view_file *file);

/* Whether the index has all of summary/, or it has been written. */
bool views_have_saved_summaries(struct views *views);

/* Gets all of summary/ ready. Damage in a rank is no failure. */
[[nodiscard]] int views_write_summaries(struct views *views, struct error *err);

/* What --compare needs of a trace that has events. The index keeps it with summary/. */
[[nodiscard]] int views_get_digest(struct views *views, const struct block_list **digest, struct error *err);

struct analysis *views_get_analysis(struct views *views);
struct parquet_files *views_get_parquet_files(struct views *views);

/* The ranks and the window that all of these files are about. */
struct trace_filter *views_get_filter(struct views *views);

/* Selects the scope's ranks and lists their files of text/, which the functions below need. Starts no view. */
[[nodiscard]] int views_select(struct views *views, struct error *err);
struct blob *views_text(struct views *views, size_t position);

/* Of the selected rank whose label, in any padding, `name` starts with before its extension; or SIZE_MAX. */
size_t views_find(const struct views *views, const char *name, const char *extension);
