/* What a diagnosis is made from: each worker's own time and its waiting, and what the trace lacks. */
#pragma once

#include "analysis/run/waits.h"
#include "analysis/run/workers.h"

/* Zeroed but for `tables`, it is empty. */
struct evidence {
    struct run_tables *tables;
    struct workers_list workers;
    ARRAY(struct worker_wait_row) waits; /* for each worker; an empty row has no label */
    int64_t *clock_offsets;              /* for each worker */
    ARRAY(struct episode_row) episodes;  /* longest first */
    struct matching_row matching;
    uint64_t duration;   /* of the longest worker */
    uint64_t step_count; /* of the worker that has most */
    uint64_t world_size, missing_count;
    struct buffer missing_ranks; /* as for --ranks */
    bool is_partial;             /* ranks are missing, even if missing_count is 0 */
    bool is_damaged;
};

/* Within a run table's builder. Free it however this ends. */
[[nodiscard]] int evidence_load(struct evidence *evidence, struct error *err);
void evidence_free(struct evidence *evidence);

/* Appends first..last to a list such as "0-3,8". */
void append_rank_range(struct buffer *list, uint64_t first, uint64_t last);

/* Saturates at 0 and at 2^62, which only absurd timestamps reach. */
static inline uint64_t round_duration(double nanoseconds)
{
    return (uint64_t)MIN(MAX(nanoseconds + 0.5, 0.0), 0x1p62);
}
