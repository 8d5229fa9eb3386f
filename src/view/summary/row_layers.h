/* One row of ranks.svg or of the report: a thread's or a GPU's time in each bin, with waiting apart from communication.
 */
#pragma once

#include "analysis/diagnosis/thread_sample.h"

/* From the bottom of a row to its top. */
enum layer : uint8_t {
    LAYER_COMPUTE,
    LAYER_COMMUNICATION,
    LAYER_WAITING,
    LAYER_IO,
    LAYER_IDLE,
    LAYER_COUNT
};

constexpr size_t MAX_STEP_ENDS = 128; /* in a row; more would hide it */

/* Fields after `step_end_count` are private. */
struct row_layers {
    uint64_t bins[LAYER_COUNT][MAX_BINS]; /* those of a bin add up to its width */
    uint64_t totals[LAYER_COUNT];
    uint64_t step_ends[MAX_STEP_ENDS]; /* from the span's start */
    size_t step_end_count;             /* 0 if there are too many */

    struct rank_stats file;
    uint64_t activities[ACTIVITY_COUNT][MAX_BINS];
    struct id_map wait_indexes; /* from a worker's label */
    uint64_t (*waits)[MAX_BINS];
};

/* Fills zeroed layers with the waiting of the sample's workers. Free them however this ends. */
[[nodiscard]] int row_layers_init(struct row_layers *layers, struct run_tables *tables,
                                  const struct thread_sample *sample, struct error *err);
void row_layers_free(struct row_layers *layers);

/* Replaces the public fields. */
[[nodiscard]] int row_layers_load(struct row_layers *layers, const struct sampled_thread *thread, struct error *err);

/* Appends escaped text such as "rank 3, GPU". */
void append_row_label(struct buffer *out, const struct trace_filter *filter, const struct thread_sample *sample,
                      const struct sampled_thread *thread);
