/* The waiting workers form a forest, whose roots are the causes. A root knows the number of waiting workers in its
 * tree, and is settled only when that changes. */
#include "analysis/run/wait_sweep.h"

#include "analysis/run/wait_forest.h"
#include "base/heap.h"

#include <stdlib.h>

const struct schema WAIT_BIN_SCHEMA = {.id = 1,
                                       .columns = {
                                           COLUMN(struct wait_bin_row, label, COLUMN_RANK, nullptr),
                                           COLUMN(struct wait_bin_row, bin, COLUMN_SEQUENCE, nullptr),
                                           COLUMN(struct wait_bin_row, time, COLUMN_SECONDS, nullptr),
                                       }};

enum item_type : uint8_t {
    ITEM_STEP_END,
    ITEM_STEP_START,
    ITEM_HIDDEN,
    ITEM_WAIT
};

/* The first three words are the key, so that threads and memory change no result. */
struct item {
    uint64_t start;
    uint32_t target; /* or a step's index */
    uint32_t worker : 24, unused : 6, type : 2;
    int64_t end; /* or a step's number */
    uint32_t function;
    enum wait_pattern pattern;
    bool is_continuation, is_continued;
};

struct sweep_node {
    uint32_t parent;
    uint32_t size; /* of a root: the workers that it is charged with */
    int64_t settled_at;
    bool is_waiting, is_counted, has_steps;
    struct item wait; /* the one that ends last */
    int64_t hidden_until, waiting_since;
    uint32_t call_index; /* of the last that was charged, plus 1 */
    uint32_t bin;
    uint64_t bin_time;
    struct episode episode;
    uint64_t wait_before_step, caused_before_step;
    struct worker_waits totals;
};

struct deadline {
    int64_t time;
    uint32_t worker;
};

struct sweeper {
    struct wait_sweep *sweep;
    struct sweep_node *nodes;
    struct forest_node *forest;
    struct table_writer *writer;
    ARRAY(struct deadline) deadlines;
    struct id_map call_indexes;
    uint64_t bin_totals[MAX_BINS];
    bool is_out_of_memory;
};

void wait_sweep_init(struct wait_sweep *sweep, const struct clocks *clocks)
{
    struct block_store *store = clocks->workers->analysis->storage.store;
    *sweep = (struct wait_sweep){clocks,
                                 {EXTERNAL_SORTER(store, struct item, 3), EXTERNAL_SORTER(store, struct item, 3)},
                                 .steps = EXTERNAL_SORTER(store, struct step_wait, 2)};
}

void wait_sweep_free(struct wait_sweep *sweep)
{
    external_sorter_free(&sweep->inputs[0]);
    external_sorter_free(&sweep->inputs[1]);
    external_sorter_free(&sweep->steps);
    free(sweep->nodes);
    free(sweep->calls.items);
}

int wait_sweep_add(struct wait_sweep *sweep, size_t input, struct wait wait, struct error *err)
{
    const struct trace_filter *filter = sweep->clocks->workers->analysis->filter;
    int64_t start = MAX(wait.start, filter->from), end = MIN(wait.end, filter->to);
    if (end <= start || wait.target == wait.worker)
        return 0;
    struct item item = {sort_key_from_signed(start),
                        wait.target,
                        wait.worker & 0xffffff,
                        0,
                        ITEM_WAIT,
                        end,
                        wait.function,
                        wait.pattern,
                        wait.is_continuation,
                        wait.is_continued};
    return external_sorter_add(&sweep->inputs[input], &item, err);
}

const struct worker_waits *wait_sweep_get_totals(const struct wait_sweep *sweep, uint32_t worker)
{
    static const struct worker_waits NONE;
    return sweep->nodes != nullptr ? &sweep->nodes[worker].totals : &NONE;
}

static int add_item(struct wait_sweep *sweep, enum item_type type, uint32_t worker, uint64_t timestamp, int64_t end,
                    uint32_t index, struct error *err)
{
    struct item item = {sort_key_from_signed(clocks_correct(sweep->clocks, worker, timestamp)),
                        index,
                        worker & 0xffffff,
                        0,
                        type & 3U,
                        .end = end};
    return external_sorter_add(&sweep->inputs[0], &item, err);
}

static int add_steps_and_hidden_intervals(struct wait_sweep *sweep, size_t file, struct error *err)
{
    const struct workers_list *workers = sweep->clocks->workers;
    struct table_reader reader = analysis_read_table(workers->analysis, file, PART_STATS, &STEP_SCHEMA);
    int rc = 0;
    uint32_t index = 0;
    for (const struct step_row *step; rc == 0 && (step = table_read(&reader)) != nullptr; index++) {
        uint32_t worker = workers_list_find(workers, file, step->worker);
        if (step->number == ABSENT || worker == ID_MISSING || worker_get_file(&workers->all.items[worker]) != file)
            continue;
        sweep->nodes[worker].has_steps = true;
        if (step->elapsed > 0 && (rc = add_item(sweep, ITEM_STEP_START, worker, step->end - (uint64_t)step->elapsed,
                                                step->number, index, err)) == 0)
            rc = add_item(sweep, ITEM_STEP_END, worker, step->end, step->number, index, err);
    }
    rc = table_reader_close(&reader, rc, err);
    reader = analysis_read_table(workers->analysis, file, PART_COMMUNICATION, &HIDDEN_SCHEMA);
    for (const struct hidden_row *hidden; rc == 0 && (hidden = table_read(&reader)) != nullptr;) {
        uint32_t worker = workers_list_find(workers, file, hidden->worker);
        if (worker != ID_MISSING && worker_get_file(&workers->all.items[worker]) == file)
            rc = add_item(sweep, ITEM_HIDDEN, worker, hidden->start, clocks_correct(sweep->clocks, worker, hidden->end),
                          0, err);
    }
    return table_reader_close(&reader, rc, err);
}

static inline void settle(struct sweep_node *node, int64_t now)
{
    uint64_t elapsed = (uint64_t)now - (uint64_t)node->settled_at;
    node->settled_at = now;
    if (node->size > 0) {
        node->totals.caused += node->size * elapsed;
        node->episode.length += elapsed;
    }
}

static inline uint32_t find_root(struct sweeper *sweeper, uint32_t worker)
{
    uint32_t parent = sweeper->nodes[worker].parent;
    return parent == ID_MISSING                          ? worker
           : sweeper->nodes[parent].parent == ID_MISSING ? parent
                                                         : wait_forest_find_root(sweeper->forest, worker);
}

static void end_episode(struct sweep_node *node, int64_t now, int64_t step)
{
    struct episode *episodes = node->totals.episodes, episode = {node->episode.length, node->episode.since, now, step};
    node->episode = (struct episode){.since = now};
    node->totals.episode_count += episode.length > 0 || step != ABSENT;
    if (episode.length <= episodes[MAX_EPISODES - 1].length)
        return;
    size_t index = MAX_EPISODES - 1;
    for (; index > 0 && episode.length > episodes[index - 1].length; index--)
        episodes[index] = episodes[index - 1];
    episodes[index] = episode;
}

static void flush_bin(struct sweeper *sweeper, uint32_t worker)
{
    struct sweep_node *node = &sweeper->nodes[worker];
    if (node->bin_time > 0)
        table_append(sweeper->writer, &WAIT_BIN_SCHEMA,
                     &(struct wait_bin_row){sweeper->sweep->clocks->workers->all.items[worker].label, node->bin,
                                            node->bin_time});
    node->bin_time = 0;
}

static struct call_wait *find_call(struct sweeper *sweeper, uint32_t worker)
{
    struct sweep_node *node = &sweeper->nodes[worker];
    auto calls = &sweeper->sweep->calls;
    struct call_wait *call = node->call_index > 0 ? &calls->items[node->call_index - 1] : nullptr;
    if (call != nullptr && call->function == node->wait.function && call->pattern == node->wait.pattern)
        return call;
    uint64_t key = id_pair(worker * 8 + node->wait.pattern, node->wait.function);
    uint32_t index = id_map_get(&sweeper->call_indexes, key);
    if (index == ID_MISSING) {
        index = (uint32_t)calls->count;
        if (array_push(calls) == nullptr || !id_map_put(&sweeper->call_indexes, key, index))
            return nullptr;
        calls->items[index] = (struct call_wait){worker, node->wait.function, .pattern = node->wait.pattern};
    }
    node->call_index = index + 1;
    return &calls->items[index];
}

/* Adds the worker's own waiting up to now. */
static void add_own_wait(struct sweeper *sweeper, uint32_t worker, int64_t now)
{
    struct sweep_node *node = &sweeper->nodes[worker];
    const struct clocks *clocks = sweeper->sweep->clocks;
    const struct analysis *analysis = clocks->workers->analysis;
    uint64_t length = node->is_waiting ? (uint64_t)now - (uint64_t)node->waiting_since : 0;
    uint64_t timestamp = analysis->filter->origin + (uint64_t)node->waiting_since + (uint64_t)clocks->offsets[worker];
    node->waiting_since = now;
    struct call_wait *call = length > 0 ? find_call(sweeper, worker) : nullptr;
    sweeper->is_out_of_memory |= length > 0 && call == nullptr;
    if (call == nullptr)
        return;
    call->count += !node->is_counted;
    call->time += length;
    node->is_counted = true;
    node->totals.wait += length;
    node->totals.collective_wait += node->wait.pattern >= WAIT_LATE_ARRIVAL ? length : 0;
    struct bin_range range = time_bins_spread(&analysis->span.bins, timestamp, length, sweeper->bin_totals);
    for (unsigned bin = range.first; bin < range.end; sweeper->bin_totals[bin++] = 0) {
        if (bin != node->bin)
            flush_bin(sweeper, worker);
        node->bin = bin;
        node->bin_time += sweeper->bin_totals[bin];
    }
}

static void stop_waiting(struct sweeper *sweeper, uint32_t worker, int64_t now)
{
    struct sweep_node *nodes = sweeper->nodes, *node = &nodes[worker];
    if (!node->is_waiting)
        return;
    add_own_wait(sweeper, worker, now);
    settle(node, now);
    if (node->parent != ID_MISSING) {
        struct sweep_node *root = &nodes[find_root(sweeper, node->parent)];
        settle(root, now);
        node->size = wait_forest_cut(sweeper->forest, worker, node->parent, now);
        root->size -= node->size;
        node->totals.relayed = sweeper->forest[worker].relayed;
    }
    if (node->parent != ID_MISSING && now == node->wait.end && !node->wait.is_continued &&
        !nodes[node->parent].has_steps)
        end_episode(&nodes[node->parent], now, ABSENT);
    if (!node->has_steps && node->episode.length == 0)
        node->episode.since = now;
    node->parent = ID_MISSING;
    node->size--;
    node->is_waiting = false;
}

/* Errors in the clocks can make a cycle. The worker that would close it stays a root, and is charged. */
static void resume_waiting(struct sweeper *sweeper, uint32_t worker, int64_t now)
{
    struct sweep_node *nodes = sweeper->nodes, *node = &nodes[worker];
    if (node->is_waiting || node->wait.end <= now || node->hidden_until > now)
        return;
    settle(node, now);
    node->size++;
    node->is_waiting = true;
    node->waiting_since = now;
    uint32_t root = find_root(sweeper, node->wait.target);
    if (root == worker)
        return;
    settle(&nodes[root], now);
    node->parent = node->wait.target;
    nodes[root].size += wait_forest_link(sweeper->forest, worker, node->parent, now);
    node->size = 0;
}

static inline bool deadline_precedes(void *, const struct deadline *a, const struct deadline *b)
{
    return a->time != b->time ? a->time < b->time : a->worker < b->worker;
}

static void add_deadline(struct sweeper *sweeper, int64_t time, uint32_t worker)
{
    if (sweeper->deadlines.count < sweeper->deadlines.capacity)
        sweeper->deadlines.count++;
    else if ((sweeper->is_out_of_memory |= array_push(&sweeper->deadlines) == nullptr))
        return;
    sweeper->deadlines.items[sweeper->deadlines.count - 1] = (struct deadline){time, worker};
    heap_sift_up(&sweeper->deadlines, deadline_precedes, nullptr);
}

static void advance_to(struct sweeper *sweeper, int64_t time)
{
    while (sweeper->deadlines.count > 0 && sweeper->deadlines.items->time <= time) {
        struct deadline deadline = sweeper->deadlines.items[0];
        heap_pop(&sweeper->deadlines, deadline_precedes, nullptr);
        if (sweeper->nodes[deadline.worker].wait.end <= deadline.time)
            stop_waiting(sweeper, deadline.worker, deadline.time);
        else
            resume_waiting(sweeper, deadline.worker, deadline.time);
    }
}

static int apply_step_boundary(struct sweeper *sweeper, const struct item *item, int64_t now, struct error *err)
{
    struct sweep_node *node = &sweeper->nodes[item->worker];
    add_own_wait(sweeper, item->worker, now);
    settle(node, now);
    struct step_wait step = {worker_get_file(&sweeper->sweep->clocks->workers->all.items[item->worker]), item->target,
                             node->totals.wait - node->wait_before_step,
                             node->totals.caused - node->caused_before_step};
    node->wait_before_step = node->totals.wait;
    node->caused_before_step = node->totals.caused;
    if (item->type == ITEM_STEP_START) {
        node->episode = (struct episode){.since = now};
        return 0;
    }
    end_episode(node, now, item->end);
    return external_sorter_add(&sweeper->sweep->steps, &step, err);
}

static int apply_item(struct sweeper *sweeper, const struct item *item, struct error *err)
{
    struct sweep_node *node = &sweeper->nodes[item->worker];
    int64_t now = sort_key_to_signed(item->start);
    advance_to(sweeper, now);
    if (item->type < ITEM_HIDDEN)
        return apply_step_boundary(sweeper, item, now, err);
    if (item->end <= (item->type == ITEM_HIDDEN ? node->hidden_until : node->wait.end))
        return 0;
    stop_waiting(sweeper, item->worker, now);
    if (item->type == ITEM_HIDDEN) {
        node->hidden_until = item->end;
    } else {
        node->is_counted &= item->is_continuation;
        node->wait = *item;
    }
    add_deadline(sweeper, item->end, item->worker);
    resume_waiting(sweeper, item->worker, now);
    return sweeper->is_out_of_memory ? error_no_memory(err) : 0;
}

static int apply_items(struct sweeper *sweeper, struct error *err)
{
    struct external_sorter *inputs = sweeper->sweep->inputs;
    int rc = external_sorter_finish(&inputs[0], err);
    if (rc == 0)
        rc = external_sorter_finish(&inputs[1], err);
    while (rc == 0) {
        const struct item *first = external_sorter_peek(&inputs[0]), *second = external_sorter_peek(&inputs[1]);
        if (first == nullptr && second == nullptr)
            break;
        bool takes_second = first == nullptr || (second != nullptr && compare_sort_keys(second, first, 3) < 0);
        if ((rc = apply_item(sweeper, takes_second ? second : first, err)) == 0)
            rc = external_sorter_pop(&inputs[takes_second], err);
    }
    advance_to(sweeper, INT64_MAX);
    return rc == 0 && sweeper->is_out_of_memory ? error_no_memory(err) : rc;
}

int wait_sweep_run(struct wait_sweep *sweep, struct table_writer *writer, struct error *err)
{
    const struct analysis *analysis = sweep->clocks->workers->analysis;
    size_t count = sweep->clocks->workers->all.count;
    if (external_sorter_is_empty(&sweep->inputs[0]) && external_sorter_is_empty(&sweep->inputs[1]))
        return 0;
    if ((sweep->nodes = calloc(count, sizeof *sweep->nodes)) == nullptr)
        return error_no_memory(err);
    struct sweeper sweeper = {sweep, sweep->nodes, wait_forest_new(count), .writer = writer};
    int rc = sweeper.forest != nullptr ? 0 : error_no_memory(err);
    for (uint32_t worker = 0; worker < count; worker++)
        sweep->nodes[worker] = (struct sweep_node){ID_MISSING, .wait.end = INT64_MIN, .hidden_until = INT64_MIN,
                                                   .episode.since = analysis->span.start};
    for (size_t file = 0; rc == 0 && file < trace_filter_count_files(analysis->filter); file++)
        rc = add_steps_and_hidden_intervals(sweep, file, err);
    if (rc == 0)
        rc = apply_items(&sweeper, err);
    for (uint32_t worker = 0; rc == 0 && worker < count; worker++)
        flush_bin(&sweeper, worker);
    free(sweeper.forest);
    free(sweeper.deadlines.items);
    id_map_free(&sweeper.call_indexes);
    return rc != 0 ? rc : external_sorter_finish(&sweep->steps, err);
}
