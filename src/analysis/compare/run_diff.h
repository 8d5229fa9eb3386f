/* Two runs' digests as one table. It holds nothing of either trace, so only one need be open at a time. */
#pragma once

#include "analysis/compare/digest.h"
#include "analysis/diagnosis/metrics.h"

enum side : uint8_t {
    BEFORE,
    AFTER,
    SIDE_COUNT
};

/* Times are nanoseconds for the mean rank, and for one step if both runs have steps; so are the calls. Other rows are
 * as in the digest. */
struct diff_value {
    bool is_present;
    double value;
    double calls;         /* 0 if they are not known */
    double max;           /* of one rank */
    const char *max_rank; /* nullptr if `max` is not known */
};

struct diff_row {
    enum digest_kind kind;
    bool is_waiting;
    const char *name, *detail;
    struct diff_value sides[SIDE_COUNT];
};

enum spread_verdict : uint8_t {
    SPREAD_UNKNOWN, /* a run has too few steps */
    SPREAD_CONTAINS_CHANGE,
    SPREAD_IS_EXCEEDED
};

/* A zeroed one is empty. */
struct run_diff {
    struct digest_run runs[SIDE_COUNT];
    /* After run_diff_finish(): metrics and findings; then work; then waiting. The last two have the largest impact
     * first. */
    ARRAY(struct diff_row) rows;

    bool is_per_step;
    double times[SIDE_COUNT];  /* the median step, or else the duration */
    bool has_step_mix_changed; /* so that their median does not compare like with like */
    enum spread_verdict spread;
    bool has_common_work; /* false if the runs look like different programs */
    double efficiency;    /* the larger job's speed-up over its ratio of ranks; 0 if that does not apply */

    /* Private: */
    ARRAY(struct diff_inputs) inputs; /* for each row, until it is finished */
    struct id_map row_indexes;        /* from a key's hash, likewise */
    struct arena text;
};

/* Call each once for both sides, in that order. */
[[nodiscard]] int run_diff_add(struct run_diff *diff, enum side side, struct table_storage storage,
                               const struct block_list *digest, struct error *err);
[[nodiscard]] int run_diff_finish(struct run_diff *diff, struct error *err);
void run_diff_free(struct run_diff *diff);

/* nullptr if neither run has it. */
const struct diff_row *run_diff_find_metric(const struct run_diff *diff, enum metric metric);

/* The part that accounts for most of a row's change, or nullptr. */
const struct diff_row *run_diff_find_main_part(const struct run_diff *diff, const struct diff_row *whole);

/* Whether the row repeats some of the time of another: a function's by caller, or an idle cause's by function. */
static inline bool diff_row_is_part(const struct diff_row *row)
{
    return row->kind == DIGEST_CALLER || row->kind == DIGEST_GPU_IDLE_FUNCTION;
}

/* Whether the row is a time that the ranks spend, rather than a metric, a count of steps or a finding. */
static inline bool diff_row_is_time(const struct diff_row *row)
{
    return row->kind >= DIGEST_FUNCTION;
}

static inline double diff_row_get_change(const struct diff_row *row)
{
    return row->sides[AFTER].value - row->sides[BEFORE].value;
}

static inline double diff_row_get_max_change(const struct diff_row *row)
{
    return row->sides[AFTER].max - row->sides[BEFORE].max;
}

/* The size of the change on the mean rank, or on the slowest if that is larger: one slow rank delays them all. */
double diff_row_get_impact(const struct diff_row *row);

static inline double digest_run_count_steps_per_rank(const struct digest_run *run)
{
    return (double)run->step_count / (double)MAX(run->rank_count, 1U);
}
