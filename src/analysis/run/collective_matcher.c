/* Calls are sorted by group and then by sequence, position or time. Each joins the oldest open operation that it fits.
 */
#include "analysis/run/collective_matcher.h"

#include "table/external_sorter.h"

#include <stdlib.h>

constexpr size_t MAX_OPEN_OPERATIONS = 64;
constexpr int64_t OVERLAP_TOLERANCE = 20'000;

/* The members of one operation end within this time and a hundredth of the call's duration. */
constexpr int64_t END_TOLERANCE = 50'000;

struct sorted_call {
    uint64_t group_index, order;
    uint64_t serial; /* so that equal times sort the same way every time */
    struct member_call call;
    int64_t bytes, received_bytes, step, sequence;
    uint32_t name, root_rank;
};

struct matcher {
    struct collective_groups *groups;
    const struct workers_list *workers;
    operation_visitor *visit;
    void *context;
    struct external_sorter sorter;
    struct external_sorter thread_calls;     /* of a rank with several files, whose positions follow from time */
    ARRAY(struct position_counter) counters; /* by group */
    bool has_several_callers;                /* the current worker */
    uint64_t serial;
    const struct collective_group *current_group;
    uint64_t operation_count;                              /* in that group */
    struct collective_operation open[MAX_OPEN_OPERATIONS]; /* oldest first; those after open_count are for reuse */
    size_t open_count;
};

struct position_counter {
    uint32_t worker;
    uint64_t count;
};

static int add_by_position(struct matcher *matcher, struct sorted_call sorted, struct error *err)
{
    struct position_counter *counter = &matcher->counters.items[sorted.group_index];
    counter->count = counter->worker == sorted.call.worker ? counter->count : 0;
    counter->worker = sorted.call.worker;
    sorted.order = counter->count++;
    return external_sorter_add(&matcher->sorter, &sorted, err);
}

static int add_call(struct matcher *matcher, uint32_t worker, const struct collective_call_row *row, int64_t step,
                    struct error *err)
{
    uint32_t group_index = id_map_get(&matcher->groups->indexes, get_group_key(row));
    int64_t start = clocks_correct(matcher->groups->clocks, worker, row->start),
            end = (int64_t)((uint64_t)start + row->duration);
    struct sorted_call sorted = {group_index,
                                 (uint64_t)row->sequence,
                                 matcher->serial++,
                                 {start, end, worker, row->function, (int64_t)((uint64_t)start + row->overlap)},
                                 row->bytes,
                                 row->received_bytes,
                                 step,
                                 row->sequence,
                                 row->operation,
                                 (uint32_t)row->root};
    enum match_method method = matcher->groups->all.items[group_index].method;
    if (method == MATCH_BY_POSITION)
        return add_by_position(matcher, sorted, err);
    if (method == MATCH_BY_SEQUENCE)
        sorted.order += collective_groups_count_lost_calls(matcher->groups, group_index, worker);
    else
        sorted.order = sort_key_from_signed(method == MATCH_BY_END ? end : start);
    /* Each thread counts its own calls, which is the rank's count only if no other thread has any. */
    if (row->kind == COLLECTIVE_BLOCKING && method == MATCH_BY_SEQUENCE && matcher->has_several_callers) {
        sorted.order = sort_key_from_signed(start);
        return external_sorter_add(&matcher->thread_calls, &sorted, err);
    }
    return external_sorter_add(&matcher->sorter, &sorted, err);
}

static int add_file(struct matcher *matcher, uint32_t worker, size_t file, struct error *err)
{
    const struct analysis *analysis = matcher->workers->analysis;
    struct table_reader reader = analysis_read_table(analysis, file, PART_COMMUNICATION, &COLLECTIVE_CALL_SCHEMA);
    struct table_reader steps = analysis_read_table(analysis, file, PART_STATS, &STEP_SCHEMA);
    const struct step_row *step = table_read(&steps);
    uint64_t number = matcher->workers->all.items[worker].label >> 32;
    int rc = 0;
    for (const struct collective_call_row *row; rc == 0 && (row = table_read(&reader)) != nullptr;) {
        if (row->worker != number)
            continue;
        while (step != nullptr && (step->worker != number || (int64_t)(row->start - step->end) >= 0))
            step = table_read(&steps);
        bool is_in_step = step != nullptr && step->end - row->start <= (uint64_t)step->elapsed;
        rc = add_call(matcher, worker, row, is_in_step ? step->number : ABSENT, err);
    }
    return table_reader_close(&reader, table_reader_close(&steps, rc, err), err);
}

static int add_worker(struct matcher *matcher, uint32_t index, struct error *err)
{
    const struct worker *worker = &matcher->workers->all.items[index];
    size_t first = worker_get_file(worker), end = first + worker->file_count, caller_count = 0;
    for (size_t file = first; file < end; file++)
        caller_count += analysis_get_span(matcher->workers->analysis, file)->has_communication;
    matcher->has_several_callers = caller_count > 1;
    int rc = 0;
    for (size_t file = first; rc == 0 && file < end; file++)
        rc = add_file(matcher, index, file, err);
    if (rc == 0)
        rc = external_sorter_finish(&matcher->thread_calls, err);
    for (const struct sorted_call *call; rc == 0 && (call = external_sorter_peek(&matcher->thread_calls)) != nullptr;)
        if ((rc = add_by_position(matcher, *call, err)) == 0)
            rc = external_sorter_pop(&matcher->thread_calls, err);
    external_sorter_free(&matcher->thread_calls);
    return rc;
}

static int compare_calls(const void *a, const void *b)
{
    const struct member_call *first = a, *second = b;
    return first->start != second->start ? (first->start < second->start ? -1 : 1)
                                         : compare_unsigned(first->worker, second->worker);
}

static int close_oldest(struct matcher *matcher, struct error *err)
{
    struct collective_operation operation = matcher->open[0];
    struct collective_group *group = (struct collective_group *)operation.group;
    memmove(matcher->open, matcher->open + 1, --matcher->open_count * sizeof operation);
    id_map_free(&operation.workers);
    matcher->open[matcher->open_count] = operation;
    bool is_complete = group->method == MATCH_BY_END ? operation.calls.count >= MIN(group->member_count, 2U)
                                                     : operation.calls.count == group->member_count;
    if (!is_complete || operation.has_different_names) {
        group->unmatched_count += operation.calls.count;
        return 0;
    }
    if (group->method == MATCH_BY_OVERLAP || group->method == MATCH_BY_END)
        operation.index = matcher->operation_count = MAX(matcher->operation_count, operation.max_sequence);
    matcher->operation_count++;
    array_sort(&operation.calls, compare_calls);
    return matcher->visit(matcher->context, &operation, err);
}

/* Whether neither this call nor any later one can join the operation. */
static bool has_expired(const struct collective_operation *operation, const struct collective_group *group,
                        const struct sorted_call *next)
{
    if (operation->group != group || (group->method != MATCH_BY_END && operation->calls.count == group->member_count))
        return true;
    if (group->method == MATCH_BY_END)
        return (double)next->call.end - (double)operation->min_end >
               END_TOLERANCE + ((double)operation->min_end - (double)operation->calls.items->start) / 100;
    if (group->method == MATCH_BY_OVERLAP)
        return operation->pattern == PATTERN_ALL_WAIT &&
               (double)next->call.start - (double)operation->min_end > OVERLAP_TOLERANCE;
    return operation->index != next->order;
}

static uint64_t get_signature(const struct matcher *matcher, const struct sorted_call *sorted)
{
    return get_call_signature(matcher->workers->analysis->storage.symbols,
                              &(struct collective_call_row){.operation = sorted->name, .bytes = sorted->bytes});
}

/* The calls of a rooted operation need not overlap, so it stays open. A member whose trace starts later has lost it. */
static bool precedes_trace(const struct matcher *matcher, const struct collective_operation *operation,
                           const struct sorted_call *sorted)
{
    return operation->group->kind == COLLECTIVE_BLOCKING && sorted->sequence == 0 &&
           worker_has_lost_start(matcher->workers, sorted->call.worker) && operation->max_end < sorted->call.start;
}

/* By time, a member's calls keep their order: each comes after the operation of its previous one. */
static struct collective_operation *find_operation(struct matcher *matcher, const struct collective_group *group,
                                                   const struct sorted_call *sorted)
{
    if (group->method == MATCH_BY_SEQUENCE || group->method == MATCH_BY_POSITION)
        return matcher->open_count > 0 ? matcher->open : nullptr;
    size_t first = matcher->open_count;
    while (first > 0 && id_map_get(&matcher->open[first - 1].workers, sorted->call.worker) == ID_MISSING)
        first--;
    for (size_t index = first; index < matcher->open_count; index++)
        if (matcher->open[index].signature == get_signature(matcher, sorted) &&
            !has_expired(&matcher->open[index], group, sorted) &&
            !precedes_trace(matcher, &matcher->open[index], sorted))
            return &matcher->open[index];
    return nullptr;
}

static int match_call(struct matcher *matcher, const struct sorted_call *sorted, struct error *err)
{
    const struct collective_group *group = &matcher->groups->all.items[sorted->group_index];
    bool is_by_time = group->method == MATCH_BY_OVERLAP || group->method == MATCH_BY_END;
    int rc = 0;
    while (rc == 0 && matcher->open_count > 0 &&
           (matcher->open_count == MAX_OPEN_OPERATIONS || has_expired(matcher->open, group, sorted)))
        rc = close_oldest(matcher, err);
    if (rc != 0)
        return rc;
    if (matcher->current_group != group)
        matcher->operation_count = 0;
    matcher->current_group = group;
    struct collective_operation *operation = find_operation(matcher, group, sorted);
    if (operation == nullptr) {
        operation = &matcher->open[matcher->open_count++];
        *operation = (struct collective_operation){
            group,
            sorted->order,
            sorted->name,
            get_operation_pattern(matcher->workers->analysis->storage.symbols, sorted->name),
            ABSENT,
            ABSENT,
            sorted->step,
            ID_MISSING,
            .calls = operation->calls,
            .signature = is_by_time ? get_signature(matcher, sorted) : 0,
            .min_end = INT64_MAX,
            .max_end = INT64_MIN};
        operation->calls.count = 0;
    }
    if (array_push(&operation->calls) == nullptr ||
        (is_by_time && !id_map_put(&operation->workers, sorted->call.worker, 0)))
        return error_no_memory(err);
    operation->calls.items[operation->calls.count - 1] = sorted->call;
    operation->has_different_names |= sorted->name != operation->name;
    operation->max_sequence = MAX(operation->max_sequence, (uint64_t)MAX(sorted->sequence, 0));
    operation->bytes = MAX(operation->bytes, sorted->bytes);
    operation->received_bytes = MAX(operation->received_bytes, sorted->received_bytes);
    operation->min_end = MIN(operation->min_end, sorted->call.end);
    operation->max_end = MAX(operation->max_end, sorted->call.end);
    if (!operation->has_known_root && (operation->has_known_root = sorted->root_rank != (uint32_t)ABSENT))
        operation->root = worker_index_get(&matcher->workers->by_rank, sorted->root_rank);
    return 0;
}

static int match_calls(struct matcher *matcher, struct error *err)
{
    int rc = 0;
    for (size_t index = 0; index < matcher->groups->all.count; index++)
        if (array_push(&matcher->counters) == nullptr)
            return error_no_memory(err);
    for (uint32_t index = 0; rc == 0 && index < matcher->workers->all.count; index++)
        rc = add_worker(matcher, index, err);
    if (rc == 0)
        rc = external_sorter_finish(&matcher->sorter, err);
    for (const struct sorted_call *call; rc == 0 && (call = external_sorter_peek(&matcher->sorter)) != nullptr;)
        if ((rc = match_call(matcher, call, err)) == 0)
            rc = external_sorter_pop(&matcher->sorter, err);
    while (rc == 0 && matcher->open_count > 0)
        rc = close_oldest(matcher, err);
    return rc;
}

int collective_matcher_run(struct collective_groups *groups, operation_visitor *visit, void *context, struct error *err)
{
    struct matcher matcher = {groups, groups->clocks->workers, visit, .context = context};
    matcher.sorter = matcher.thread_calls =
        EXTERNAL_SORTER(matcher.workers->analysis->storage.store, struct sorted_call, 3);
    int rc = groups->all.count > 0 ? match_calls(&matcher, err) : 0;
    for (size_t index = 0; index < MAX_OPEN_OPERATIONS; index++) {
        free(matcher.open[index].calls.items);
        id_map_free(&matcher.open[index].workers);
    }
    free(matcher.counters.items);
    external_sorter_free(&matcher.sorter);
    return rc;
}
