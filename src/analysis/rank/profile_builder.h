/* Where one file's time goes: by thread, by function, by call path, and over the run. Each function gives false when
 * out of memory. */
#pragma once

#include "analysis/rank/binned_timeline.h"
#include "analysis/rank/call_tree.h"
#include "analysis/rank/event_iterator.h"

/* Apart from the first two, the fields are private and start zeroed. */
struct profile_builder {
    const struct event_iterator *iterator;
    struct table_writer *detail; /* gets call nodes and intervals */

    int64_t from, to;
    ARRAY(struct profiled_thread) threads; /* as in the iterator's stacks */
    ARRAY(struct function_row) functions;
    struct id_map function_indexes; /* from a thread and a symbol */
    struct call_tree tree;
    size_t max_node_count;
    struct id_map sampled_nodes; /* from a thread and a frame */
    ARRAY(const struct symbol *) path;
    struct binned_timeline timeline;
};

/* Starts where the iterator stands. */
[[nodiscard]] bool profile_builder_start(struct profile_builder *profile);
[[nodiscard]] bool profile_builder_add(struct profile_builder *profile, const struct event *event);

/* Before adding the first event of a profiling cycle: the time since `start` is in no function. */
[[nodiscard]] bool profile_builder_skip_gap(struct profile_builder *profile, int64_t start, const struct event *event);

/* Writes threads and functions to `stats`. `earliest` is the time of the first event. */
[[nodiscard]] bool profile_builder_finish(struct profile_builder *profile, int64_t earliest,
                                          struct table_writer *stats);
void profile_builder_free(struct profile_builder *profile);
