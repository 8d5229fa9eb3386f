/* Directories of per-rank files whose format is not known. */
#pragma once

#include "format/trace.h"

#include <regex.h>

/* Compiles an extended regular expression whose first group is the rank. The caller calls regfree(). */
[[nodiscard]] int rank_pattern_compile(const char *pattern, regex_t *compiled, struct error *err);

/* Tries the file's path as it is shown and as it is stored, from the trace's own folder and from the top. */
bool rank_pattern_match(const regex_t *pattern, const struct catalog *catalog, const struct entry *file,
                        uint32_t *rank);

/* For a format that has the same ranks/: the front of its state, and its hooks. It starts zeroed. */
struct generic {
    regex_t pattern;
    bool compiled;
    /* Optional: whether a plain file belongs in ranks/ though no compressed file has its extension. */
    int (*claim)(struct trace *trace, uint32_t number, bool *claimed, struct error *err);
};

[[nodiscard]] int generic_start(struct trace *trace, struct error *err);
void generic_finish(struct generic *generic);
[[nodiscard]] int generic_find_ranks(struct trace *trace, struct ranks *ranks, struct error *err);
[[nodiscard]] int generic_study_file(struct trace *trace, uint32_t number, struct error *err);

/* Adds the directory that holds all of ranks/ as a run. `is_claimed` tells the files of a known format; it may be
 * nullptr. */
[[nodiscard]] int generic_add_run(struct trace *trace, bool (*is_claimed)(const struct entry *), struct error *err);

/* folders.c. Each gives `folder` or one above it: high enough to hold every file whose path has a rank; and to leave in
 * the paths each name below `top` that gives a rank, stdout or stderr. */
uint32_t generic_take_in_ranks(const struct catalog *catalog, uint32_t folder);
uint32_t generic_keep_telling_names(const struct catalog *catalog, uint32_t folder, uint32_t top);

struct stored_rank {
    bool is_json, found;
    uint32_t rank;
};

/* Looks in the first 4 MiB of one of the catalog's files, or in the index. If `thorough`, also behind the events
 * of a trace that has none before them. */
[[nodiscard]] int stored_rank_find(struct trace *trace, uint32_t number, bool thorough, struct stored_rank *result,
                                   struct error *err);
