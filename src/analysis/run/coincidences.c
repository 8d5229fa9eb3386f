#include "analysis/run/coincidences.h"

#include <stdlib.h>

constexpr uint8_t MAX_WORKER_WAITS = 64; /* the bits of a cluster's mask */
constexpr uint64_t MAX_CLUSTER_WIDTH = 100'000;
constexpr unsigned MIN_CLUSTER_SIZE = 3;
constexpr unsigned MIN_ESTIMATE_SIZE = 6; /* among hundreds of workers, smaller clusters arise by chance */

/* The end of a wait minus the time of a peer's action, as recorded. */
struct difference_row {
    uint32_t peer, waiter;
    uint64_t difference; /* a sort key */
    uint64_t wait_index;
};

/* Waits of one worker that end equally long after an action of one peer. */
struct cluster {
    uint64_t cost;
    uint64_t wait_mask;
    int64_t offset;
    uint32_t peer;
};

struct cluster_search {
    ARRAY(struct difference_row) rows; /* of one waiter and peer */
    ARRAY(struct cluster) clusters;    /* of one waiter: the best of each peer */
};

bool coincidences_init(struct coincidences *coincidences, struct clocks *clocks)
{
    const struct workers_list *workers = clocks->workers;
    *coincidences =
        (struct coincidences){clocks, EXTERNAL_SORTER(workers->analysis->storage.store, struct difference_row, 3),
                              calloc(workers->all.count + 1, 1)};
    return coincidences->wait_counts != nullptr;
}

void coincidences_free(struct coincidences *coincidences)
{
    if (coincidences->clocks != nullptr)
        external_sorter_free(&coincidences->differences);
    free(coincidences->wait_counts);
}

bool coincidences_sample_wait(struct coincidences *coincidences, uint32_t worker, int64_t start, int64_t end,
                              struct sampled_wait *wait)
{
    if ((uint64_t)end - (uint64_t)start < MAX_CLOCK_ERROR || !coincidences->clocks->needs_estimates ||
        coincidences->wait_counts[worker] == MAX_WORKER_WAITS)
        return false;
    *wait = (struct sampled_wait){end, worker, coincidences->wait_counts[worker]++};
    return true;
}

void coincidences_exclude_worker(struct coincidences *coincidences, uint32_t worker)
{
    coincidences->wait_counts[worker] = MAX_WORKER_WAITS;
}

int coincidences_add(struct coincidences *coincidences, const struct sampled_wait *wait, struct peer_action action,
                     struct error *err)
{
    const int64_t *offsets = coincidences->clocks->offsets;
    uint64_t difference = (uint64_t)wait->end + (uint64_t)offsets[wait->worker] - (uint64_t)action.time -
                          (uint64_t)offsets[action.worker];
    struct difference_row row = {action.worker, wait->worker, sort_key_from_signed((int64_t)difference), wait->index};
    return action.worker != wait->worker ? external_sorter_add(&coincidences->differences, &row, err) : 0;
}

void coincidence_stream_add_wait(struct coincidence_stream *stream, uint32_t worker, int64_t start, int64_t end)
{
    if (stream->wait_count < MAX_STREAM_WAITS &&
        coincidences_sample_wait(stream->coincidences, worker, start, end, &stream->waits[stream->wait_count]))
        stream->wait_count++;
}

static int add_recent_actions(struct coincidence_stream *stream, const struct sampled_wait *wait, struct error *err)
{
    int rc = 0;
    for (size_t i = 0; rc == 0 && i < MIN(stream->action_count, NEARBY_ACTION_COUNT); i++)
        rc = coincidences_add(stream->coincidences, wait, stream->recent_actions[i], err);
    return rc;
}

int coincidence_stream_add_action(struct coincidence_stream *stream, struct peer_action action, struct error *err)
{
    int rc = 0;
    for (size_t i = stream->first_open_wait; rc == 0 && i < stream->wait_count; i++) {
        const struct sampled_wait *wait = &stream->waits[i];
        if (action.time <= wait->end || stream->later_counts[i] == NEARBY_ACTION_COUNT)
            continue;
        if (stream->later_counts[i]++ > 0 || (rc = add_recent_actions(stream, wait, err)) == 0)
            rc = coincidences_add(stream->coincidences, wait, action, err);
    }
    while (stream->first_open_wait < stream->wait_count &&
           stream->later_counts[stream->first_open_wait] == NEARBY_ACTION_COUNT)
        stream->first_open_wait++;
    stream->recent_actions[stream->action_count++ % NEARBY_ACTION_COUNT] = action;
    return rc;
}

int coincidence_stream_finish(struct coincidence_stream *stream, struct error *err)
{
    int rc = 0;
    for (size_t i = stream->first_open_wait; rc == 0 && i < stream->wait_count; i++)
        rc = stream->later_counts[i] == 0 ? add_recent_actions(stream, &stream->waits[i], err) : 0;
    return rc;
}

static unsigned count_waits(uint64_t wait_mask)
{
    return (unsigned)__builtin_popcountll(wait_mask);
}

/* False when out of memory. */
static bool add_best_cluster(struct cluster_search *search)
{
    const struct difference_row *end = search->rows.items + search->rows.count;
    struct cluster best = {.cost = UINT64_MAX};
    ARRAY_EACH(first, &search->rows) {
        uint64_t wait_mask = 0, width = 0;
        for (const struct difference_row *row = first;
             row < end && row->difference - first->difference <= MAX_CLUSTER_WIDTH; row++) {
            uint64_t bit = UINT64_C(1) << row->wait_index;
            width = wait_mask & bit ? width : row->difference - first->difference;
            wait_mask |= bit;
        }
        uint64_t size = count_waits(wait_mask);
        int64_t offset = sort_key_to_signed(first->difference);
        uint64_t cost = (uint64_t)get_offset_cost(offset, width) / (size * size);
        if (size >= MIN_CLUSTER_SIZE && cost < best.cost)
            best = (struct cluster){cost, wait_mask, offset, first->peer};
    }
    search->rows.count = 0;
    if (best.wait_mask == 0)
        return true;
    struct cluster *added = array_push(&search->clusters);
    if (added != nullptr)
        *added = best;
    return added != nullptr;
}

static int compare_clusters(const void *a, const void *b)
{
    const struct cluster *first = a, *second = b;
    int order = compare_unsigned(first->cost, second->cost);
    return order != 0 ? order : compare_unsigned(first->peer, second->peer);
}

/* In lockstep, a peer that is always early gives a cluster too, so each wait counts only for its tightest one. Under a
 * noisy scheduler clusters arise by chance, but then explain few of the waits. False when out of memory. */
static bool add_estimates(struct coincidences *coincidences, struct cluster_search *search, uint32_t waiter)
{
    struct clocks *clocks = coincidences->clocks;
    size_t previous_count = clocks->estimates.count;
    uint64_t explained_mask = 0;
    bool is_added = true;
    array_sort(&search->clusters, compare_clusters);
    ARRAY_EACH(cluster, &search->clusters) {
        if (count_waits(cluster->wait_mask & ~explained_mask) <
            MAX(MIN_CLUSTER_SIZE, count_waits(cluster->wait_mask & explained_mask)))
            continue;
        explained_mask |= cluster->wait_mask;
        if (count_waits(cluster->wait_mask) >= MIN_ESTIMATE_SIZE)
            is_added &=
                clocks_add_estimate(clocks, (struct clock_estimate){cluster->cost, waiter, cluster->peer,
                                                                    cluster->offset, .source = FROM_COINCIDENCES});
    }
    if (count_waits(explained_mask) * 4 < coincidences->wait_counts[waiter] * 3U)
        clocks->estimates.count = previous_count;
    search->clusters.count = 0;
    return is_added;
}

int coincidences_estimate_offsets(struct coincidences *coincidences, struct error *err)
{
    struct external_sorter *sorter = &coincidences->differences;
    struct cluster_search search = {};
    int rc = external_sorter_finish(sorter, err);
    for (const struct difference_row *next = external_sorter_peek(sorter); rc == 0 && next != nullptr;) {
        struct difference_row row = *next, *added = array_push(&search.rows);
        if ((rc = added != nullptr ? external_sorter_pop(sorter, err) : error_no_memory(err)) != 0)
            break;
        *added = row;
        next = external_sorter_peek(sorter);
        bool ends_waiter = next == nullptr || next->waiter != row.waiter;
        if (((ends_waiter || next->peer != row.peer) && !add_best_cluster(&search)) ||
            (ends_waiter && !add_estimates(coincidences, &search, row.waiter)))
            rc = error_no_memory(err);
    }
    free(search.rows.items);
    free(search.clusters.items);
    external_sorter_free(sorter);
    return rc;
}
