/* The most precise estimates form a spanning forest of the clocks. Messages then move any receiver whose receive would
 * end before its send begins. */
#include "analysis/run/clocks.h"

#include <stdlib.h>

constexpr size_t MAX_BOUNDS = 1 << 18;
constexpr unsigned MAX_ROUNDS = 128;
constexpr unsigned MIN_PROMPT_COUNT = 3;
constexpr int64_t MAX_END_JITTER = 100'000;
constexpr int64_t TOLERANCE = 2000;
constexpr int64_t MAX_OFFSET = INT64_C(1) << 61; /* so that sums cannot overflow */

struct message_bound {
    uint32_t receiver, sender;
    int64_t min_delay;
    int64_t min_end_difference, max_end_difference; /* where the sender waited */
    uint32_t prompt_count, rendezvous_count;
};

struct clock_node {
    uint32_t parent;
    int64_t offset; /* from the parent */
};

bool clocks_add_estimate(struct clocks *clocks, struct clock_estimate estimate)
{
    if (array_push(&clocks->estimates) == nullptr)
        return false;
    clocks->estimates.items[clocks->estimates.count - 1] = estimate;
    return true;
}

bool clocks_add_message(struct clocks *clocks, uint32_t sender, uint32_t receiver, struct message_timing timing)
{
    uint32_t index = id_map_get(&clocks->bound_indexes, id_pair(sender, receiver));
    if (index == ID_MISSING) {
        index = (uint32_t)clocks->bounds.count;
        if (index == MAX_BOUNDS || sender == receiver)
            return true;
        if (array_push(&clocks->bounds) == nullptr ||
            !id_map_put(&clocks->bound_indexes, id_pair(sender, receiver), index))
            return false;
        clocks->bounds.items[index] =
            (struct message_bound){receiver, sender, .min_delay = INT64_MAX, .min_end_difference = MAX_OFFSET,
                                   .max_end_difference = -MAX_OFFSET};
    }
    struct message_bound *bound = &clocks->bounds.items[index];
    bound->min_delay = MIN(bound->min_delay, MIN(MAX(timing.delay, -MAX_OFFSET), MAX_OFFSET));
    bound->prompt_count += timing.receiver_waited && bound->prompt_count < MIN_PROMPT_COUNT;
    if (timing.sender_waited) {
        int64_t difference = MIN(MAX(timing.end_difference, -MAX_OFFSET), MAX_OFFSET);
        bound->min_end_difference = MIN(bound->min_end_difference, difference);
        bound->max_end_difference = MAX(bound->max_end_difference, difference);
        bound->rendezvous_count += bound->rendezvous_count < MIN_PROMPT_COUNT;
    }
    return true;
}

static int64_t add_offsets(int64_t a, int64_t b)
{
    return MIN(MAX(a + b, -MAX_OFFSET), MAX_OFFSET);
}

/* Also shortens the path. */
static struct clock_node find_root(struct clock_node *nodes, uint32_t index)
{
    struct clock_node root = {index, 0};
    for (; nodes[root.parent].parent != root.parent; root.parent = nodes[root.parent].parent) {
        struct clock_node *node = &nodes[root.parent];
        *node = (struct clock_node){nodes[node->parent].parent, add_offsets(node->offset, nodes[node->parent].offset)};
        root.offset = add_offsets(root.offset, node->offset);
    }
    return root;
}

static void join_clocks(struct clock_node *nodes, uint32_t worker, uint32_t reference, int64_t offset)
{
    struct clock_node own = find_root(nodes, worker), other = find_root(nodes, reference);
    if (own.parent != other.parent)
        nodes[own.parent] = (struct clock_node){
            other.parent,
            add_offsets(add_offsets(MIN(MAX(offset, -MAX_OFFSET), MAX_OFFSET), other.offset), -own.offset)};
}

/* Containers on different machines may have one host name, which the estimates then contradict. False when out of
 * memory. */
static bool join_hosts(const struct clocks *clocks, struct clock_node *nodes)
{
    const struct worker *workers = clocks->workers->all.items;
    struct id_map first_workers = {}, contradicted_hosts = {};
    bool is_joined = true;
    ARRAY_EACH(estimate, &clocks->estimates)
        if (estimate->is_forced && workers[estimate->worker].host == workers[estimate->reference].host)
            is_joined &= id_map_put(&contradicted_hosts, workers[estimate->worker].host, 0);
    for (uint32_t index = 0; is_joined && index < clocks->workers->all.count; index++) {
        uint64_t host = workers[index].host;
        uint32_t first = MIN(id_map_get(&first_workers, host), index);
        if (host != 0 && id_map_get(&contradicted_hosts, host) == ID_MISSING)
            join_clocks(nodes, index, first, 0);
        is_joined = id_map_put(&first_workers, host, first);
    }
    id_map_free(&first_workers);
    id_map_free(&contradicted_hosts);
    return is_joined;
}

/* False if it does not converge. The direction alternates, so that a chain takes few rounds either way. */
static bool apply_bounds(const struct clocks *clocks, int64_t *offsets)
{
    size_t count = clocks->bounds.count;
    for (unsigned round = 0; round < MAX_ROUNDS; round++) {
        bool has_moved = false;
        for (size_t i = 0; i < count; i++) {
            const struct message_bound *bound = &clocks->bounds.items[round % 2 == 0 ? i : count - 1 - i];
            int64_t limit = add_offsets(offsets[bound->sender], bound->min_delay);
            if (offsets[bound->receiver] > limit + TOLERANCE) {
                offsets[bound->receiver] = limit;
                has_moved = true;
            }
        }
        if (!has_moved)
            return true;
    }
    return false;
}

static int compare_estimates(const void *a, const void *b)
{
    const struct clock_estimate *first = a, *second = b;
    int order = compare_unsigned(first->source, second->source);
    order = order != 0 ? order : compare_unsigned(first->deviation, second->deviation);
    order = order != 0 ? order
                       : compare_unsigned(id_pair(first->worker, first->reference),
                                          id_pair(second->worker, second->reference));
    return order != 0 ? order : compare_unsigned((uint64_t)first->offset, (uint64_t)second->offset);
}

/* False when out of memory. */
static bool add_message_estimates(struct clocks *clocks)
{
    bool is_added = true;
    for (size_t i = 0; !clocks->ignores_messages && i < clocks->bounds.count; i++) {
        const struct message_bound *bound = &clocks->bounds.items[i];
        struct clock_estimate estimate = {0, bound->receiver, bound->sender, bound->min_delay,
                                          .source = FROM_WAITING_RECEIVES};
        /* A receiver whose clock is ahead breaks no bound. It shows where even the promptest message seems slow. */
        if (bound->prompt_count == MIN_PROMPT_COUNT) {
            is_added &= clocks_add_estimate(clocks, estimate);
        } else if (bound->rendezvous_count == MIN_PROMPT_COUNT &&
                   bound->max_end_difference - bound->min_end_difference < MAX_CLOCK_ERROR) {
            /* A send that waits ends with its receive. One that is merely slow shows no constant difference. */
            estimate.offset = bound->min_end_difference;
            estimate.source = FROM_WAITING_SENDS;
            is_added &= clocks_add_estimate(clocks, estimate);
        }
    }
    return is_added;
}

static bool includes_latency(const struct clock_estimate *estimate)
{
    return estimate->source != FROM_COLLECTIVES && estimate->source != FROM_FEW_COLLECTIVES;
}

static bool are_joined(struct clock_node *nodes, uint32_t first, uint32_t second)
{
    return find_root(nodes, first).parent == find_root(nodes, second).parent;
}

/* Latency adds up along a chain of estimates, so those that include it count as 0 if it can explain them all. */
static void join_estimates(struct clocks *clocks, struct clock_node *nodes)
{
    bool has_skew = false;
    array_sort(&clocks->estimates, compare_estimates);
    ARRAY_EACH(estimate, &clocks->estimates) {
        if (estimate->source == FROM_COLLECTIVES)
            join_clocks(nodes, estimate->worker, estimate->reference, estimate->offset);
        else if (includes_latency(estimate) && !are_joined(nodes, estimate->worker, estimate->reference))
            has_skew |= estimate->offset < -MAX_END_JITTER || estimate->offset > MAX_CLOCK_ERROR;
    }
    clocks->needs_estimates = false;
    for (uint32_t index = 1; index < clocks->workers->all.count; index++)
        clocks->needs_estimates |= !are_joined(nodes, index, 0);
    ARRAY_EACH(estimate, &clocks->estimates)
        join_clocks(nodes, estimate->worker, estimate->reference,
                    has_skew || !includes_latency(estimate) ? estimate->offset : 0);
}

int clocks_solve(struct clocks *clocks, bool *has_changed, struct error *err)
{
    size_t count = clocks->workers->all.count;
    struct clock_node *nodes = calloc(count + 1, sizeof *nodes);
    int64_t *offsets = calloc(count + 1, sizeof *offsets);
    for (uint32_t index = 0; nodes != nullptr && index < count; index++)
        nodes[index].parent = index;
    if (nodes == nullptr || offsets == nullptr || !join_hosts(clocks, nodes) || !add_message_estimates(clocks)) {
        free(nodes);
        free(offsets);
        return error_no_memory(err);
    }
    join_estimates(clocks, nodes);
    for (uint32_t index = 0; index < count; index++)
        offsets[index] = find_root(nodes, index).offset;
    clocks->is_inconsistent = !clocks->ignores_messages && !apply_bounds(clocks, offsets);
    for (size_t index = count; index-- > 0;)
        offsets[index] -= offsets[0];
    free(nodes);
    bool keeps_offsets = clocks->offsets != nullptr &&
                         (clocks->is_inconsistent || memcmp(offsets, clocks->offsets, count * sizeof *offsets) == 0);
    *has_changed = !keeps_offsets;
    free(keeps_offsets ? offsets : clocks->offsets);
    clocks->offsets = keeps_offsets ? clocks->offsets : offsets;
    return 0;
}

void clocks_free(struct clocks *clocks)
{
    free(clocks->offsets);
    free(clocks->estimates.items);
    free(clocks->bounds.items);
    id_map_free(&clocks->bound_indexes);
}
