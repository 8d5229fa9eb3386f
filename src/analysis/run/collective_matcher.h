/* Joins the members' collective calls into operations. Times are corrected, and count from time 0. */
#pragma once

#include "analysis/run/collective_groups.h"

struct member_call {
    int64_t start, end;
    uint32_t worker, function;
    int64_t blocked_since; /* later than `start` if the call is nonblocking */
};

struct collective_operation {
    const struct collective_group *group;
    uint64_t index; /* its sequence number, or else counted within the group */
    uint32_t name;
    enum collective_pattern pattern;
    int64_t bytes, received_bytes; /* the most of any call; each may be ABSENT */
    int64_t step;                  /* in which its first call began, or ABSENT */
    uint32_t root;                 /* a worker; ID_MISSING if the root is unknown or not selected */
    bool has_known_root;
    ARRAY(struct member_call) calls; /* by start, then by worker */

    /* Private: */
    uint64_t signature;
    int64_t min_end, max_end;
    struct id_map workers;
    uint64_t max_sequence;
    bool has_different_names;
};

typedef int operation_visitor(void *context, const struct collective_operation *operation, struct error *err);

/* Visits the operations that have a call of every selected member, group by group, and counts the other calls in their
 * groups. The clocks must be solved. */
[[nodiscard]] int collective_matcher_run(struct collective_groups *groups, operation_visitor *visit, void *context,
                                         struct error *err);
