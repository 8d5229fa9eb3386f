#include "analysis/run/collective_anchors.h"

constexpr size_t MAX_LOST_CALLS = 64;
constexpr size_t MIN_PAIRED_CALLS = 3;
constexpr size_t COMPARED_CALL_COUNT = 32;

struct first_calls {
    size_t count;
    uint32_t operations[MAX_LOST_CALLS + COMPARED_CALL_COUNT];
    uint64_t ends[MAX_LOST_CALLS + COMPARED_CALL_COUNT];
};

static int load_first_calls(const struct collective_groups *groups, uint32_t group_index, uint32_t worker,
                            struct first_calls *calls, struct error *err)
{
    const struct workers_list *workers = groups->clocks->workers;
    struct table_reader reader = analysis_read_table(workers->analysis, workers->all.items[worker].main_file,
                                                     PART_COMMUNICATION, &COLLECTIVE_CALL_SCHEMA);
    calls->count = 0;
    for (const struct collective_call_row *call;
         calls->count < COUNT_OF(calls->ends) && (call = table_read(&reader)) != nullptr;) {
        if (id_map_get(&groups->indexes, get_group_key(call)) == group_index) {
            calls->operations[calls->count] = call->operation;
            calls->ends[calls->count++] = call->start + call->duration;
        }
    }
    return table_reader_close(&reader, 0, err);
}

/* The count at which the operations agree and the ends are nearest, or SIZE_MAX. */
static size_t find_lost_count(const struct first_calls *own, const struct first_calls *complete, size_t max_count)
{
    size_t best = SIZE_MAX, count = MIN(own->count, COMPARED_CALL_COUNT);
    double min_distance = 0;
    for (size_t lost = 0; count > 0 && lost <= max_count && lost + count <= complete->count; lost++) {
        if (memcmp(own->operations, complete->operations + lost, count * sizeof *own->operations) != 0)
            continue;
        double distance = 0;
        for (size_t i = 0; i < count; i++)
            distance += (double)MIN(own->ends[i] - complete->ends[lost + i], complete->ends[lost + i] - own->ends[i]);
        if (best == SIZE_MAX || distance < min_distance) {
            best = lost;
            min_distance = distance;
        }
    }
    return best;
}

/* Gives in *is_anchored whether it found the member's count. */
static int anchor_member(struct collective_groups *groups, struct id_slot *member, bool *is_anchored, struct error *err)
{
    uint32_t group_index = (uint32_t)(member->id >> 32);
    const struct collective_group *group = &groups->all.items[group_index];
    struct first_calls own, complete;
    uint64_t max_count = group->complete_count - member->value;
    *is_anchored = false;
    int rc = 0;
    if (max_count > MAX_LOST_CALLS ||
        (rc = load_first_calls(groups, group_index, (uint32_t)member->id, &own, err)) != 0 ||
        (rc = load_first_calls(groups, group_index, group->complete_worker, &complete, err)) != 0)
        return rc;
    size_t lost_count = find_lost_count(&own, &complete, max_count);
    if ((*is_anchored = lost_count != SIZE_MAX))
        member->value = (uint32_t)(group->complete_count - lost_count);
    return 0;
}

int collective_groups_anchor_members(struct collective_groups *groups, struct error *err)
{
    struct id_map *counts = &groups->partial_counts;
    int rc = 0;
    for (size_t i = 0; rc == 0 && counts->slots != nullptr && i <= counts->mask; i++) {
        struct id_slot *member = &counts->slots[i];
        if (!member->used || groups->clocks->workers->all.items[(uint32_t)member->id].has_finalize)
            continue;
        struct collective_group *group = &groups->all.items[member->id >> 32];
        bool is_anchored = false;
        /* Where all wait for all, the calls' times pair them, whatever the clocks. */
        if (group->complete_count > 0 && group->reference.count < MIN_PAIRED_CALLS)
            rc = anchor_member(groups, member, &is_anchored, err);
        group->has_unanchored_member |= !is_anchored;
    }
    return rc;
}
