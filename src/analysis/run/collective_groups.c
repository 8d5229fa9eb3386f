#include "analysis/run/collective_groups.h"

#include "analysis/run/collective_anchors.h"

#include <stdlib.h>

constexpr size_t MAX_SAMPLE_COUNT = 96;
constexpr size_t MAX_SAMPLED_GROUPS = 4096;
constexpr size_t MIN_NOISY_PAIR_COUNT = 8;
constexpr uint64_t MIN_CAPTURE_DISTANCE = 30 * SECOND;
constexpr uint64_t MIN_OFFSET = 20'000;

struct sampled_call {
    uint64_t signature;
    int64_t sequence, start, end;
};

struct pairing {
    size_t count;
    int64_t offset;     /* the median difference of the ends */
    uint64_t deviation; /* within which three quarters of them lie */
    bool is_forced;
};

/* Sizes differ between the members of an all-to-all, and between a root and the others. */
uint64_t get_call_signature(const struct symbols *symbols, const struct collective_call_row *call)
{
    const struct symbol *operation = symbols_get(symbols, call->operation);
    bool has_common_size =
        classify_collective(operation) == PATTERN_ALL_WAIT && strcasestr(operation->name, "to") == nullptr;
    return (has_common_size ? (uint64_t)call->bytes * UINT64_C(0x9e3779b97f4a7c15) : 0) + call->operation;
}

static int compare_signed(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

static int64_t subtract(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a - (uint64_t)b);
}

/* Pairs the member's calls with the reference's: by sequence if `shift` is nullptr, or else by position. */
static struct pairing pair_calls(const struct collective_group *group, const ptrdiff_t *shift)
{
    int64_t differences[MAX_SAMPLE_COUNT];
    struct pairing pairing = {0};
    size_t next = 0, forced_count = 0, mismatch_count = 0;
    for (size_t index = 0; index < group->current.count; index++) {
        const struct sampled_call *own = &group->current.items[index];
        while (shift == nullptr && next < group->reference.count &&
               group->reference.items[next].sequence < own->sequence)
            next++;
        next = shift != nullptr ? index + (size_t)*shift : next;
        const struct sampled_call *other = next < group->reference.count ? &group->reference.items[next] : nullptr;
        if (other == nullptr || (shift == nullptr && other->sequence != own->sequence))
            continue;
        if (shift != nullptr && other->signature != own->signature) {
            mismatch_count++;
            continue;
        }
        differences[pairing.count++] = subtract(own->end, other->end);
        forced_count += subtract(own->start, other->end) > (int64_t)MIN_OFFSET ||
                        subtract(other->start, own->end) > (int64_t)MIN_OFFSET;
    }
    if (pairing.count == 0 || mismatch_count > pairing.count / 4)
        return (struct pairing){0};
    array_sort_items(differences, pairing.count, sizeof *differences, compare_signed);
    pairing.offset = differences[(pairing.count - 1) / 2];
    for (size_t index = 0; index < pairing.count; index++)
        differences[index] =
            MAX(subtract(differences[index], pairing.offset), subtract(pairing.offset, differences[index]));
    array_sort_items(differences, pairing.count, sizeof *differences, compare_signed);
    pairing.deviation = (uint64_t)differences[pairing.count * 3 / 4];
    pairing.is_forced = forced_count > pairing.count / 4;
    return pairing;
}

static double get_pairing_cost(const struct pairing *pairing)
{
    return get_offset_cost(pairing->offset, pairing->deviation);
}

/* Either capture may have lost calls at its start. At least half of the shorter sample must pair off. */
static struct pairing find_best_pairing(const struct collective_group *group, ptrdiff_t *best_shift)
{
    struct pairing best = pair_calls(group, best_shift);
    size_t count = MIN(group->current.count, group->reference.count);
    /* As recorded, the calls overlap and end together. */
    if (best.count == count && !best.is_forced && best.deviation < MIN_OFFSET)
        return best;
    for (ptrdiff_t shift = -(ptrdiff_t)group->current.count; shift < (ptrdiff_t)group->reference.count; shift++) {
        struct pairing pairing = pair_calls(group, &shift);
        if (pairing.count > MAX(count / 2, MIN(count - 1, 2U)) &&
            (best.count <= count / 2 || get_pairing_cost(&pairing) < get_pairing_cost(&best) / 2)) {
            best = pairing;
            *best_shift = shift;
        }
    }
    return best;
}

/* A blocking call's sequence is a count, which is too low if the start of the member's trace is lost. */
static bool has_lost_start(const struct collective_groups *groups, const struct collective_group *group)
{
    return group->kind == COLLECTIVE_BLOCKING && worker_has_lost_start(groups->clocks->workers, group->current_worker);
}

/* False when out of memory. */
static bool note_call_count(struct collective_groups *groups, struct collective_group *group)
{
    const struct worker *worker = &groups->clocks->workers->all.items[group->current_worker];
    if (group->kind == COLLECTIVE_BLOCKING && worker->has_init && worker->has_finalize) {
        group->complete_count = group->current_count;
        group->complete_worker = group->current_worker;
    }
    if (!has_lost_start(groups, group))
        return true;
    group->has_different_calls = true;
    group->has_unanchored_member |= group->current_count >= ID_MISSING;
    return id_map_put(&groups->partial_counts, id_pair((uint32_t)(group - groups->all.items), group->current_worker),
                      (uint32_t)group->current_count);
}

uint64_t collective_groups_count_lost_calls(const struct collective_groups *groups, uint32_t group_index,
                                            uint32_t worker)
{
    uint64_t complete_count = groups->all.items[group_index].complete_count;
    return complete_count - MIN(complete_count, id_map_get(&groups->partial_counts, id_pair(group_index, worker)));
}

/* An offset that is longer than the captures is one of clocks only if the calls end together, on different hosts. */
static bool are_separate_captures(const struct collective_groups *groups, const struct collective_group *group,
                                  const struct pairing *pairing, uint64_t distance)
{
    const struct worker *current = &groups->clocks->workers->all.items[group->current_worker],
                        *reference = &groups->clocks->workers->all.items[group->reference_worker];
    if (group->kind != COLLECTIVE_QUEUED ||
        distance < MAX(MIN_CAPTURE_DISTANCE, MAX(current->duration, reference->duration)))
        return false;
    return pairing->deviation > MAX_CLOCK_ERROR || current->rank == ABSENT ||
           (current->host != 0 && current->host == reference->host);
}

/* A few noisy ends may all lie to one side by chance. */
static bool has_constant_difference(const struct pairing *pairing, uint64_t distance)
{
    return pairing->count >= 3 && distance / 2 > pairing->deviation &&
           (pairing->count >= MIN_NOISY_PAIR_COUNT || pairing->deviation < MAX_CLOCK_ERROR);
}

/* False when out of memory. */
static bool end_member(struct collective_groups *groups, struct collective_group *group)
{
    if (!note_call_count(groups, group))
        return false;
    if (group->member_count++ == 0) {
        group->reference = group->current;
        group->reference_hash = group->current_hash;
        group->reference_worker = group->current_worker;
        group->current = (call_sample){0};
        return true;
    }
    ptrdiff_t shift = 0;
    struct pairing pairing = {0};
    if (!group->is_anonymous && group->current.count > 0 && group->reference.count > 0)
        pairing = group->lacks_sequences ? find_best_pairing(group, &shift) : pair_calls(group, nullptr);
    group->has_different_calls |= group->current_hash != group->reference_hash || shift != 0;
    free(group->current.items);
    group->current = (call_sample){0};
    /* Members leave an operation at slightly different times, which is no offset. */
    uint64_t size = (uint64_t)MAX(pairing.offset, subtract(0, pairing.offset));
    if (are_separate_captures(groups, group, &pairing, size)) {
        group->has_separate_captures = true;
        return true;
    }
    bool is_offset = size > MIN_OFFSET && (pairing.is_forced || has_constant_difference(&pairing, size));
    return pairing.count == 0 ||
           clocks_add_estimate(groups->clocks,
                               (struct clock_estimate){pairing.deviation, group->current_worker,
                                                       group->reference_worker, is_offset ? pairing.offset : 0,
                                                       pairing.is_forced && size / 4 > pairing.deviation,
                                                       pairing.count >= 3 ? FROM_COLLECTIVES : FROM_FEW_COLLECTIVES});
}

/* nullptr when out of memory. */
static struct collective_group *find_group(struct collective_groups *groups, const struct collective_call_row *call,
                                           uint32_t worker)
{
    uint32_t index = id_map_get(&groups->indexes, get_group_key(call));
    if (index != ID_MISSING)
        return &groups->all.items[index];
    struct collective_group *group = array_push(&groups->all);
    if (group == nullptr || !id_map_put(&groups->indexes, get_group_key(call), (uint32_t)groups->all.count - 1))
        return nullptr;
    *group = (struct collective_group){call->group, call->kind, .current_worker = worker};
    group->is_anonymous = call->kind == COLLECTIVE_QUEUED && call->members == 0 && call->group_size == ABSENT &&
                          !groups->clocks->workers->has_one_group;
    return group;
}

static bool add_call(struct collective_groups *groups, const struct collective_call_row *call, uint32_t worker)
{
    const struct analysis *analysis = groups->clocks->workers->analysis;
    struct collective_group *group = find_group(groups, call, worker);
    if (group == nullptr)
        return false;
    if (group->current_worker != worker) {
        if (!end_member(groups, group))
            return false;
        group->current_worker = worker;
        group->current_hash = group->current_count = 0;
    }
    group->size = MAX(group->size, (uint64_t)MAX(call->group_size, 0));
    /* Several kernels of one operation, or replays of a graph, repeat a number. */
    group->lacks_sequences |=
        call->kind == COLLECTIVE_QUEUED && group->current_count > 0 && call->sequence <= group->last_sequence;
    group->last_sequence = call->sequence;
    group->current_count++;
    group->lacks_sequences |= call->sequence == ABSENT || has_lost_start(groups, group);
    uint64_t signature = call->kind == COLLECTIVE_QUEUED ? get_call_signature(analysis->storage.symbols, call) : 0;
    /* Each thread counts its own calls, and a window hides how many its rank's other threads have made. */
    group->may_be_miscounted |= call->kind == COLLECTIVE_BLOCKING && trace_filter_has_window(analysis->filter) &&
                                groups->clocks->workers->all.items[worker].file_count > 1;
    group->current_hash =
        (group->current_hash + signature + (uint64_t)call->sequence + 2) * UINT64_C(0xff51afd7ed558ccd);
    /* The members of a nonblocking call do not end together. */
    if (call->overlap > 0 || group->current.count == MAX_SAMPLE_COUNT ||
        (size_t)(group - groups->all.items) >= MAX_SAMPLED_GROUPS ||
        get_operation_pattern(analysis->storage.symbols, call->operation) != PATTERN_ALL_WAIT)
        return true;
    struct sampled_call *sample = array_push(&group->current);
    uint64_t start = call->start - analysis->filter->origin;
    if (sample != nullptr)
        *sample = (struct sampled_call){signature, call->sequence, (int64_t)start, (int64_t)(start + call->duration)};
    return sample != nullptr;
}

/* A worker's calls must be adjacent, so a file with several is read for each. */
static int add_worker(struct collective_groups *groups, uint32_t index, struct error *err)
{
    const struct workers_list *workers = groups->clocks->workers;
    const struct worker *worker = &workers->all.items[index];
    int rc = 0;
    for (size_t file = worker_get_file(worker); rc == 0 && file < worker_get_file(worker) + worker->file_count;
         file++) {
        struct table_reader reader =
            analysis_read_table(workers->analysis, file, PART_COMMUNICATION, &COLLECTIVE_CALL_SCHEMA);
        for (const struct collective_call_row *call; rc == 0 && (call = table_read(&reader)) != nullptr;) {
            if (call->group == 0 || call->operation == 0 || call->function == 0)
                rc = error_set(err, EIO, "a saved collective call has no name");
            else if (call->worker == worker->label >> 32 && !add_call(groups, call, index))
                rc = error_no_memory(err);
        }
        rc = table_reader_close(&reader, rc, err);
    }
    return rc;
}

int collective_groups_load(struct collective_groups *groups, struct error *err)
{
    const struct workers_list *workers = groups->clocks->workers;
    int rc = 0;
    for (uint32_t index = 0; rc == 0 && index < workers->all.count; index++)
        rc = add_worker(groups, index, err);
    ARRAY_EACH(group, &groups->all)
        if (rc == 0 && !end_member(groups, group))
            rc = error_no_memory(err);
    if (rc == 0)
        rc = collective_groups_anchor_members(groups, err);
    ARRAY_EACH(group, &groups->all) {
        /* More members than its size means that several groups share a name, and do not list their members. */
        group->method = group->is_anonymous || (group->size > 0 && group->member_count > group->size) ? MATCH_BY_END
                        : group->has_separate_captures || (group->may_be_miscounted && group->has_different_calls)
                            ? MATCH_BY_OVERLAP
                        : !group->lacks_sequences || (group->complete_count > 0 && !group->has_unanchored_member)
                            ? MATCH_BY_SEQUENCE
                        : group->has_different_calls ? MATCH_BY_OVERLAP
                                                     : MATCH_BY_POSITION;
    }
    return rc;
}

void collective_groups_free(struct collective_groups *groups)
{
    ARRAY_EACH(group, &groups->all) {
        free(group->current.items);
        free(group->reference.items);
    }
    free(groups->all.items);
    id_map_free(&groups->indexes);
    id_map_free(&groups->partial_counts);
}
