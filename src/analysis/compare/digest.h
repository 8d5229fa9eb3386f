/* All that a comparison needs of one run. The index keeps it with the summaries, so an indexed run is compared without
 * its ranks' tables. Names are as append_function_name() writes them. */
#pragma once

#include "analysis/run/run_table.h"

constexpr double WHOLE_STEP = 1e6;

#define NO_FUNCTION_NAME "(in no function)"

/* The one row of its table. */
struct digest_run {
    uint64_t rank_count;
    uint64_t world_size; /* of the job; at least rank_count */
    uint64_t ranks_with_steps;
    uint64_t step_count;    /* of all ranks together */
    uint64_t step_coverage; /* in millionths, the steps that `in_steps` covers, as far as they lie within the window */
    uint64_t lower_quartile, upper_quartile; /* of the steps' elapsed time */
    uint64_t mean_step_time;
    uint64_t duration;
    bool is_partial;  /* the job had other ranks */
    bool lacks_ranks; /* and --ranks does not exclude all of those */
    bool is_damaged;
};

/* What a row's name and detail are. */
enum digest_kind : uint8_t {
    DIGEST_METRIC,    /* a name of METRIC_NAMES */
    DIGEST_STEP,      /* a kind of step, such as "decode" */
    DIGEST_DIAGNOSIS, /* a finding's kind, and its text */
    DIGEST_WARNING,   /* the same */
    DIGEST_FUNCTION,  /* on the host, by exclusive time */
    DIGEST_CALLER,    /* such a function, and one of its callers */
    DIGEST_KERNEL,
    DIGEST_OPERATOR,
    DIGEST_GPU_IDLE,          /* a cause */
    DIGEST_GPU_IDLE_FUNCTION, /* a cause, and a host function behind it */
    DIGEST_KIND_COUNT
};

struct digest_amount {
    uint64_t
        total; /* over the ranks, in nanoseconds; a metric's value; a count of steps; or a finding's position, from 1 */
    uint64_t max;         /* of one rank */
    const char *max_rank; /* its escaped label; nullptr if the ranks are not told apart */
};

/* The kind, the name and the detail identify a row. */
struct digest_row {
    enum digest_kind kind;
    bool is_waiting;           /* see is_waiting_activity() */
    const char *name, *detail; /* never nullptr */
    uint64_t calls;
    struct digest_amount whole;
    struct digest_amount in_steps; /* without what precedes a rank's first step or follows its last */
};

extern const struct schema DIGEST_RUN_SCHEMA, DIGEST_ROW_SCHEMA;

/* Writes both tables, after analysis_run() for PART_DETAIL. */
[[nodiscard]] int digest_write(struct run_tables *tables, struct table_writer *writer, struct error *err);
