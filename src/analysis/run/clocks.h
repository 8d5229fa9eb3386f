/* One constant offset for each worker's clock: corrected time is recorded time minus the offset. */
#pragma once

#include "analysis/run/workers.h"

/* The most reliable first. Those from messages and from coincidences include a latency. */
enum estimate_source : uint8_t {
    FROM_COLLECTIVES,
    FROM_WAITING_RECEIVES,
    FROM_WAITING_SENDS,
    FROM_COINCIDENCES,
    FROM_FEW_COLLECTIVES
};

/* An estimate of how far one worker's clock is ahead of another's. */
struct clock_estimate {
    uint64_t deviation; /* of the observations behind it */
    uint32_t worker, reference;
    int64_t offset;
    bool is_forced; /* without it, an operation would end before a member began */
    enum estimate_source source;
};

/* Zeroed but for `workers`, it is ready for clocks_solve(). */
struct clocks {
    const struct workers_list *workers;
    int64_t *offsets;      /* by worker; the first one's is 0 */
    bool ignores_messages; /* since some may be paired wrongly */
    bool needs_estimates;  /* hosts and collectives alone do not link all clocks */
    bool is_inconsistent;  /* no constant offsets put every receive after its send */
    ARRAY(struct clock_estimate) estimates;
    ARRAY(struct message_bound) bounds;
    struct id_map bound_indexes;
};

/* Messages alone cannot tell a smaller offset from latency. */
constexpr int64_t MAX_CLOCK_ERROR = MILLISECOND;

/* A wrong pairing of periodic calls looks like a clock offset. Of two that fit as well, the smaller is likelier. */
static inline double get_offset_cost(int64_t offset, uint64_t deviation)
{
    return (double)deviation + 0.001 * MAX((double)offset, -(double)offset);
}

/* As recorded. */
struct message_timing {
    int64_t delay;          /* from the send's start to the receive's end */
    int64_t end_difference; /* from the send's end */
    bool receiver_waited, sender_waited;
};

/* Each gives false when out of memory. */
[[nodiscard]] bool clocks_add_estimate(struct clocks *clocks, struct clock_estimate estimate);
[[nodiscard]] bool clocks_add_message(struct clocks *clocks, uint32_t sender, uint32_t receiver,
                                      struct message_timing timing);

/* Sets the offsets from all that was added so far, and *has_changed if any differs from before. */
[[nodiscard]] int clocks_solve(struct clocks *clocks, bool *has_changed, struct error *err);
void clocks_free(struct clocks *clocks);

static inline int64_t clocks_correct(const struct clocks *clocks, uint32_t worker, uint64_t timestamp)
{
    return (int64_t)(timestamp - clocks->workers->analysis->filter->origin - (uint64_t)clocks->offsets[worker]);
}
