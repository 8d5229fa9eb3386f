/* The groups of the run's collective calls, and what the ends of their first calls say about clocks. */
#pragma once

#include "analysis/run/clocks.h"

enum match_method : uint8_t {
    MATCH_BY_SEQUENCE,
    MATCH_BY_POSITION, /* every member has the same calls */
    MATCH_BY_OVERLAP,  /* calls were lost: those of one operation agree in name and size, and overlap */
    MATCH_BY_END       /* the members are not known: those of one operation end together */
};

typedef ARRAY(struct sampled_call) call_sample;

/* A name and its members. */
struct collective_group {
    uint32_t name;
    enum collective_kind kind;
    enum match_method method;
    uint64_t size; /* as the trace states it, or 0 */
    uint32_t member_count;
    uint64_t current_count, complete_count; /* of the calls of the member being added, and of one traced in full */
    bool may_be_miscounted;
    bool has_separate_captures; /* its members were recorded at different times */
    bool has_unanchored_member; /* which has lost both its start and its end */
    uint64_t unmatched_count;   /* of calls; the matcher counts them */

    /* Private: */
    bool is_anonymous, lacks_sequences, has_different_calls;
    uint32_t current_worker, reference_worker, complete_worker;
    uint64_t current_hash, reference_hash; /* of a member's calls */
    int64_t last_sequence;
    call_sample current, reference;
};

/* Zeroed but for `clocks`, it is empty. */
struct collective_groups {
    struct clocks *clocks;
    ARRAY(struct collective_group) all; /* in the order of first use, rank by rank */
    struct id_map partial_counts;       /* the calls of a group and a member whose start is lost */
    struct id_map indexes;
};

/* Reads every file's collective calls, and adds estimates to the clocks. Free the groups however this ends. */
[[nodiscard]] int collective_groups_load(struct collective_groups *groups, struct error *err);
void collective_groups_free(struct collective_groups *groups);

static inline uint64_t get_group_key(const struct collective_call_row *call)
{
    return call->members * UINT64_C(0x9e3779b97f4a7c15) + call->group;
}

/* What the calls of one operation have in common. It is the same in every process. */
uint64_t get_call_signature(const struct symbols *symbols, const struct collective_call_row *call);

/* A kernel whose name says nothing is taken for one that all members finish together. */
static inline enum collective_pattern get_operation_pattern(const struct symbols *symbols, uint32_t operation)
{
    enum collective_pattern pattern = classify_collective(symbols_get(symbols, operation));
    return is_collective_pattern(pattern) ? pattern : PATTERN_ALL_WAIT;
}

/* How many calls a member made before its trace starts. */
uint64_t collective_groups_count_lost_calls(const struct collective_groups *groups, uint32_t group_index,
                                            uint32_t worker);
