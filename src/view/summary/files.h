/* The files of summary/, as blobs. Each is rendered when it is first read, or loaded from the index. Thread-safe. */
#pragma once

#include "analysis/run/run_table.h"

struct summary_files;

/* With no events, overview.txt and ranks.tsv are the only files. nullptr when out of memory. */
struct summary_files *summary_files_new(struct analysis *analysis, bool has_events);
void summary_files_free(struct summary_files *files);

struct run_tables *summary_files_get_tables(struct summary_files *files);

/* The file that shows `table`, or nullptr if this trace has none. */
const char *summary_get_table_file_name(const struct trace_filter *filter, const struct run_table *table);

struct summary_file {
    const char *name;
    struct blob *blob;
    bool needs_events;
};

/* In order of their names. False past the last. */
bool summary_files_get(struct summary_files *files, size_t index, struct summary_file *file);

/* The tables of analysis/compare/digest.h, which live as long as `files`. The trace must have events. */
[[nodiscard]] int summary_files_get_digest(struct summary_files *files, const struct block_list **digest,
                                           struct error *err);

/* Whether each file that needs events is in the index, or has been rendered. */
bool summary_files_are_saved(struct summary_files *files);

/* Renders every file that needs events. Damage in a rank is no failure. */
[[nodiscard]] int summary_files_write_all(struct summary_files *files, struct error *err);
