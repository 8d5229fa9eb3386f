/* Pairs sends with receives, and finds who waited in them. */
#pragma once

#include "analysis/run/coincidences.h"
#include "analysis/run/wait_sweep.h"

struct message_matcher {
    struct clocks *clocks; /* which are solved; it adds each message to them */
    struct wait_sweep *sweep;
    size_t sweep_input;
    struct coincidences *coincidences;
    /* Results: */
    uint64_t *matched_times; /* by worker: of its calls that were matched. The caller zeroes them */
    uint64_t matched_count, unmatched_count;
    uint64_t absent_peer_count; /* of calls whose peer is not selected */
};

[[nodiscard]] int message_matcher_run(struct message_matcher *matcher, struct error *err);
