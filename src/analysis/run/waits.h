/* The tables that come from matching the ranks' communication: clocks, collectives, waits and their causes. */
#pragma once

#include "analysis/run/run_table.h"
#include "analysis/run/wait_sweep.h"

/* One for each worker, in their order. */
struct worker_wait_row {
    uint64_t label;
    uint64_t operation_count, last_count;            /* of the collectives that it shared */
    uint64_t collective_wait, wait, caused, relayed; /* see struct worker_waits */
    uint64_t matched_time;                           /* of its calls in which waiting would have been found */
    uint64_t episode_count;
};

struct episode_row {
    uint32_t worker;
    struct episode episode; /* each worker's are longest first */
};

struct clock_row {
    uint64_t label;
    int64_t offset;
};

/* The one row of its table. */
struct matching_row {
    uint64_t matched_count; /* of messages, and of members of collectives */
    uint64_t unmatched_calls, unmatched_messages, absent_peer_count;
    uint64_t incomplete_group_count; /* with a member that has no calls */
    uint64_t max_group_size;
    bool has_inconsistent_clocks, has_separate_captures;
};

/* STRAGGLER_TABLE has the rows of WORKER_WAIT_TABLE that are not all zeros. STEP_TABLE's rows are step_rows. */
extern const struct run_table COLLECTIVE_TABLE, WORKER_WAIT_TABLE, STRAGGLER_TABLE, CALL_WAIT_TABLE, EPISODE_TABLE,
    CLOCK_TABLE, MATCHING_TABLE, WAIT_BIN_TABLE, STEP_TABLE;

/* Makes the filter's iterators give corrected times, none of them below 0. */
[[nodiscard]] int align_clocks(struct run_tables *tables, struct error *err);
