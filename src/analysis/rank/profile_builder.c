#include "analysis/rank/profile_builder.h"

#include "event/host_call_class.h"

#include <stdio.h>
#include <stdlib.h>

/* Past these, the tree and the timeline move to their tables. They do not follow --memory, so that no result does. */
constexpr size_t MAX_NODES = 1 << 15;
constexpr size_t MAX_INTERVALS = 1 << 17;

/* On a GPU stream the work that began last decides the activity, whatever annotations and waits lie around it. */
struct stream_call {
    enum device_work work;
    enum activity activity; /* while it is the innermost */
    uint32_t work_depth;    /* of the innermost work at or around it, which gets the time; or 0 */
};

struct profiled_thread {
    struct thread_row row;
    uint32_t root, node;
    bool works_between_calls, is_stream;
    ARRAY(struct stream_call) stream_calls;
    int64_t cycle_start;
    /* At the end of MPI_Init, and at the start of MPI_Finalize: */
    struct snapshot {
        bool is_taken;
        int64_t time;
        uint64_t compute, communication;
    } init, finalize;
};

/* Functions that give a node give NO_NODE when out of memory, and take it as a node too. */

static struct function_row *get_function(const struct profile_builder *profile, uint32_t node)
{
    return &profile->functions.items[get_series_function(profile->tree.nodes.items[node].series)];
}

static uint32_t assign_series(struct profile_builder *profile, uint32_t node, uint32_t thread_index,
                              enum activity activity)
{
    if (node == NO_NODE)
        return NO_NODE;
    const struct symbol *symbol = profile->tree.nodes.items[node].symbol;
    uint32_t name = symbol != nullptr ? symbol->id : 0;
    uint32_t index = id_map_get(&profile->function_indexes, id_pair(thread_index, name));
    if (index == ID_MISSING) {
        index = (uint32_t)profile->functions.count;
        if (array_push(&profile->functions) == nullptr ||
            !id_map_put(&profile->function_indexes, id_pair(thread_index, name), index))
            return NO_NODE;
        profile->functions.items[index] = (struct function_row){.name = name, .thread_index = thread_index};
    }
    profile->tree.nodes.items[node].series = make_series(index, activity);
    return node;
}

static uint32_t add_child(struct profile_builder *profile, uint32_t thread_index, uint32_t parent,
                          const struct symbol *symbol)
{
    if (parent == NO_NODE)
        return NO_NODE;
    enum activity activity = classify_activity(symbol, get_series_activity(profile->tree.nodes.items[parent].series));
    uint8_t lifecycle = profile->tree.nodes.items[parent].lifecycle;
    uint32_t node = assign_series(profile, call_tree_add_child(&profile->tree, parent, symbol), thread_index, activity);
    if (node != NO_NODE)
        profile->tree.nodes.items[node].lifecycle =
            lifecycle != LIFECYCLE_NONE ? lifecycle : classify_lifecycle(symbol);
    return node;
}

static inline uint32_t find_child(struct profile_builder *profile, uint32_t thread_index, uint32_t parent,
                                  const struct symbol *symbol)
{
    uint32_t node = call_tree_find_child(&profile->tree, parent, symbol);
    return node != NO_NODE ? node : add_child(profile, thread_index, parent, symbol);
}

/* Goes down from `node` along the calls of the stack that lie below it. */
static uint32_t follow_stack(struct profile_builder *profile, uint32_t thread_index, uint32_t node,
                             const struct call_stack *stack)
{
    while (node != NO_NODE && profile->tree.nodes.items[node].depth < stack->calls.count)
        node =
            find_child(profile, thread_index, node, stack->calls.items[profile->tree.nodes.items[node].depth].symbol);
    return node;
}

static uint32_t find_sampled_node(struct profile_builder *profile, uint32_t thread_index, const struct frame *frame)
{
    uint64_t id = id_pair(thread_index, frame->number);
    uint32_t node = id_map_get(&profile->sampled_nodes, id);
    if (node != ID_MISSING)
        return node;
    for (profile->path.count = 0; frame != nullptr; frame = frame->parent) {
        if (array_push(&profile->path) == nullptr)
            return NO_NODE;
        profile->path.items[profile->path.count - 1] = frame->symbol;
    }
    for (node = profile->threads.items[thread_index].root; profile->path.count > 0;)
        node = find_child(profile, thread_index, node, profile->path.items[--profile->path.count]);
    return id_map_put(&profile->sampled_nodes, id, node) ? node : NO_NODE;
}

static bool add_root(struct profile_builder *profile, uint32_t thread_index)
{
    struct profiled_thread *thread = &profile->threads.items[thread_index];
    thread->root = thread->node =
        assign_series(profile, call_tree_add_root(&profile->tree), thread_index, ACTIVITY_COMPUTE);
    return thread->root != NO_NODE;
}

static bool add_thread(struct profile_builder *profile)
{
    uint32_t index = (uint32_t)profile->threads.count, number = profile->iterator->stacks.all.items[index].thread;
    struct thread_description description = event_iterator_describe_thread(profile->iterator, number);
    struct profiled_thread *thread = array_push(&profile->threads);
    if (thread == nullptr)
        return false;
    thread->row = (struct thread_row){number, description.is_gpu, description.is_track,
                                      .has_only_marks = description.has_only_marks};
    thread->row.worker = description.worker;
    thread->cycle_start = INT64_MIN;
    thread->works_between_calls = description.works_between_calls;
    thread->is_stream = description.is_gpu && description.is_track;
    return add_root(profile, index);
}

/* With an empty tree: finds the node of each thread's open calls. */
static bool restore_open_calls(struct profile_builder *profile)
{
    const struct call_stacks *stacks = &profile->iterator->stacks;
    for (uint32_t index = 0; index < stacks->all.count; index++) {
        if (!(index < profile->threads.count ? add_root(profile, index) : add_thread(profile)))
            return false;
        struct profiled_thread *thread = &profile->threads.items[index];
        if ((thread->node = follow_stack(profile, index, thread->root, &stacks->all.items[index])) == NO_NODE)
            return false;
    }
    profile->max_node_count = MAX_NODES + 2 * profile->tree.nodes.count;
    return true;
}

bool profile_builder_start(struct profile_builder *profile)
{
    profile->from = profile->iterator->filter->from;
    profile->to = profile->iterator->filter->to;
    return restore_open_calls(profile);
}

void profile_builder_free(struct profile_builder *profile)
{
    ARRAY_EACH(thread, &profile->threads)
        free(thread->stream_calls.items);
    free(profile->threads.items);
    free(profile->functions.items);
    id_map_free(&profile->function_indexes);
    call_tree_free(&profile->tree);
    id_map_free(&profile->sampled_nodes);
    free(profile->path.items);
    binned_timeline_free(&profile->timeline);
}

/* A sample counts towards the inclusive time of each function on its stack, and once however deep it recurs. */
static bool add_sampled_inclusive_time(struct profile_builder *profile)
{
    const struct call_node *nodes = profile->tree.nodes.items;
    uint32_t *counted_for = calloc(profile->functions.count, sizeof *counted_for);
    for (uint32_t sampled = 1; counted_for != nullptr && sampled < profile->tree.nodes.count; sampled++) {
        for (uint32_t node = sampled; nodes[sampled].sampled_time > 0 && nodes[node].depth > 0;
             node = nodes[node].parent) {
            uint32_t index = get_series_function(nodes[node].series);
            profile->functions.items[index].inclusive +=
                counted_for[index] != sampled ? nodes[sampled].sampled_time : 0;
            counted_for[index] = sampled;
        }
    }
    bool is_added = counted_for != nullptr;
    free(counted_for);
    return is_added;
}

/* Moves the tree's times to the functions and threads, and its nodes to their table. */
static bool flush_tree(struct profile_builder *profile)
{
    for (uint32_t index = 0; index < profile->tree.nodes.count; index++) {
        const struct call_node *node = &profile->tree.nodes.items[index];
        struct function_row *function = get_function(profile, index);
        struct profiled_thread *thread = &profile->threads.items[function->thread_index];
        function->exclusive += node->time;
        thread->row.time[get_series_activity(node->series)] += thread->is_stream ? 0 : node->time;
        table_append(profile->detail, &CALL_NODE_SCHEMA,
                     &(struct call_node_row){index == 0, node->depth > 0 ? index - node->parent : 0,
                                             get_series_function(node->series), node->time});
    }
    bool is_flushed = profile->sampled_nodes.count == 0 || add_sampled_inclusive_time(profile);
    call_tree_free(&profile->tree);
    id_map_free(&profile->sampled_nodes);
    return is_flushed;
}

static struct snapshot take_snapshot(const struct profile_builder *profile, uint32_t thread_index, int64_t time)
{
    uint64_t times[ACTIVITY_COUNT];
    memcpy(times, profile->threads.items[thread_index].row.time, sizeof times);
    for (uint32_t index = 0; index < profile->tree.nodes.count; index++)
        if (get_function(profile, index)->thread_index == thread_index)
            times[get_series_activity(profile->tree.nodes.items[index].series)] +=
                profile->tree.nodes.items[index].time;
    return (struct snapshot){true, time, times[ACTIVITY_COMPUTE], times[ACTIVITY_COMMUNICATION]};
}

/* The thread has been within MPI_Init or MPI_Finalize until `time`. Nothing but idle time passes there. */
static void note_lifecycle(struct profile_builder *profile, uint32_t thread_index, uint8_t lifecycle, int64_t time)
{
    struct profiled_thread *thread = &profile->threads.items[thread_index];
    struct snapshot *snapshot = lifecycle == LIFECYCLE_INIT ? &thread->init : &thread->finalize;
    if (!snapshot->is_taken)
        *snapshot = take_snapshot(profile, thread_index, time);
    thread->init.time = lifecycle == LIFECYCLE_INIT ? time : thread->init.time;
}

/* The thread was at that node from..to. */
static inline bool add_time(struct profile_builder *profile, uint32_t node_index, int64_t from, int64_t to,
                            bool is_sample)
{
    from = MAX(from, profile->from);
    to = MIN(to, profile->to);
    if (node_index == NO_NODE || to <= from)
        return node_index != NO_NODE;
    struct call_node *node = &profile->tree.nodes.items[node_index];
    uint64_t length = (uint64_t)to - (uint64_t)from;
    node->time += length;
    node->sampled_time += is_sample ? length : 0;
    return binned_timeline_add(&profile->timeline,
                               (struct interval){profile->iterator->origin + (uint64_t)from, length, node->series});
}

static inline bool add_thread_time(struct profile_builder *profile, const struct profiled_thread *thread, int64_t from,
                                   int64_t to)
{
    return (thread->node == thread->root && !thread->works_between_calls) ||
           add_time(profile, thread->node, thread->node == thread->root ? MAX(from, thread->cycle_start) : from, to,
                    false);
}

static inline bool end_call(struct profile_builder *profile, uint32_t thread_index, const struct event *event)
{
    struct profiled_thread *thread = &profile->threads.items[thread_index];
    const struct call_node *nodes = profile->tree.nodes.items;
    uint32_t ended = thread->node;
    while (nodes[ended].depth > event->unchanged_depth + 1)
        ended = nodes[ended].parent;
    int64_t end = event->call_stack->now, start = (int64_t)((uint64_t)end - (uint64_t)event->duration);
    if (start <= profile->to && end >= profile->from) {
        get_function(profile, ended)->calls++;
        get_function(profile, ended)->inclusive += trace_filter_get_overlap(profile->iterator->filter, start, end);
    }
    if (nodes[ended].lifecycle == LIFECYCLE_INIT)
        note_lifecycle(profile, thread_index, LIFECYCLE_INIT, end);
    /* A call that ends out of order leaves those within it open. */
    thread->node = ended == thread->node ? nodes[ended].parent
                                         : follow_stack(profile, thread_index, nodes[ended].parent, event->call_stack);
    return thread->node != NO_NODE;
}

static bool add_sample(struct profile_builder *profile, uint32_t thread_index, const struct event *event)
{
    struct profiled_thread *thread = &profile->threads.items[thread_index];
    uint32_t node = find_sampled_node(profile, thread_index, event->stack);
    if (node == NO_NODE)
        return false;
    get_function(profile, node)->samples += event->is_shown;
    thread->row.sample_count += event->is_shown;
    int64_t from = event->interval_start, to = event->call_stack->now;
    uint8_t lifecycle = profile->tree.nodes.items[node].lifecycle;
    if (lifecycle != LIFECYCLE_NONE)
        note_lifecycle(profile, thread_index, lifecycle, lifecycle == LIFECYCLE_INIT ? to : from);
    if (thread->row.is_gpu || (uint64_t)to - (uint64_t)from <= (uint64_t)MAX_CPU_SAMPLE)
        return add_time(profile, node, from, to, true);
    const struct symbol *unsampled = symbols_intern(&profile->iterator->filter->trace->symbols, UNSAMPLED_NAME, "");
    return unsampled != nullptr && add_time(profile, node, from, from + MAX_CPU_SAMPLE, true) &&
           add_time(profile, find_child(profile, thread_index, thread->root, unsampled), from + MAX_CPU_SAMPLE, to,
                    true);
}

static bool add_stream_time(struct profile_builder *profile, struct profiled_thread *thread, const struct event *event)
{
    size_t depth = thread->stream_calls.count, index = profile->timeline.intervals.count;
    uint32_t node = thread->node, work_depth = depth > 0 ? thread->stream_calls.items[depth - 1].work_depth : 0;
    while (work_depth > 0 && profile->tree.nodes.items[node].depth > work_depth)
        node = profile->tree.nodes.items[node].parent;
    if (depth > 0 && !add_time(profile, node, event->interval_start, event->call_stack->now, false))
        return false;
    if (profile->timeline.intervals.count > index) {
        struct interval *interval = &profile->timeline.intervals.items[index];
        enum activity activity = thread->stream_calls.items[depth - 1].activity;
        interval->series = make_series(get_series_function(interval->series), activity);
        thread->row.time[activity] += interval->length;
    }
    return true;
}

static bool add_stream_event(struct profile_builder *profile, uint32_t thread_index, const struct event *event)
{
    struct profiled_thread *thread = &profile->threads.items[thread_index];
    if (event->kind == TRACEMOUNT_ENTER) {
        if (!add_stream_time(profile, thread, event) ||
            (thread->node = find_child(profile, thread_index, thread->node, event->symbol)) == NO_NODE ||
            array_push(&thread->stream_calls) == nullptr)
            return false;
        thread->stream_calls.items[thread->stream_calls.count - 1].work = event->call.work;
        get_function(profile, thread->node)->is_device_work |= event->call.work != WORK_NONE;
        get_function(profile, thread->node)->is_annotation = event->call.work == WORK_NONE;
    } else if (event->kind == TRACEMOUNT_LEAVE && event->interval_symbol != nullptr) {
        if (!add_stream_time(profile, thread, event) || !end_call(profile, thread_index, event))
            return false;
        array_remove(&thread->stream_calls, event->unchanged_depth);
    }
    struct stream_call *calls = thread->stream_calls.items;
    for (size_t i = event->unchanged_depth; i < thread->stream_calls.count; i++) {
        calls[i].work_depth = calls[i].work != WORK_NONE ? (uint32_t)i + 1 : i > 0 ? calls[i - 1].work_depth : 0;
        if (calls[i].work == WORK_NONE)
            calls[i].activity = i > 0 ? calls[i - 1].activity : ACTIVITY_IDLE;
        else
            calls[i].activity = calls[i].work == WORK_COMMUNICATION ? ACTIVITY_COMMUNICATION : ACTIVITY_COMPUTE;
    }
    return true;
}

static inline bool begin_call(struct profile_builder *profile, uint32_t thread_index, const struct event *event)
{
    struct profiled_thread *thread = &profile->threads.items[thread_index];
    if (!add_thread_time(profile, thread, event->interval_start, event->call_stack->now) ||
        (thread->node = find_child(profile, thread_index, thread->node, event->symbol)) == NO_NODE)
        return false;
    if (event->call.duration != ABSENT && classify_host_call(event->symbol) == HOST_CALL_STEP_MARKER)
        get_function(profile, thread->node)->is_annotation = true;
    if (profile->tree.nodes.items[thread->node].lifecycle == LIFECYCLE_FINALIZE)
        note_lifecycle(profile, thread_index, LIFECYCLE_FINALIZE, event->call_stack->now);
    return true;
}

bool profile_builder_skip_gap(struct profile_builder *profile, int64_t start, const struct event *event)
{
    for (size_t index = 0; index < profile->threads.count; index++) {
        struct profiled_thread *thread = &profile->threads.items[index];
        const struct call_stack *stack = &profile->iterator->stacks.all.items[index];
        bool is_entering = event->kind == TRACEMOUNT_ENTER && event->call_stack == stack;
        int64_t since = is_entering ? event->interval_start : stack->running_since;
        if (thread->node == thread->root && !thread->is_stream && !add_thread_time(profile, thread, since, start))
            return false;
        thread->cycle_start = event->time;
    }
    return true;
}

static inline bool add_event(struct profile_builder *profile, const struct event *event)
{
    uint32_t index = (uint32_t)(event->call_stack - profile->iterator->stacks.all.items);
    if (index == profile->threads.count && !add_thread(profile))
        return false;
    struct profiled_thread *thread = &profile->threads.items[index];
    if (thread->is_stream)
        return add_stream_event(profile, index, event);
    switch (event->kind) {
    case TRACEMOUNT_ENTER:
        return begin_call(profile, index, event);
    case TRACEMOUNT_LEAVE:
        return event->interval_symbol == nullptr ||
               (add_time(profile, thread->node, event->interval_start, event->call_stack->now, false) &&
                end_call(profile, index, event));
    case TRACEMOUNT_SAMPLE:
        return add_sample(profile, index, event);
    default:
        return true;
    }
}

bool profile_builder_add(struct profile_builder *profile, const struct event *event)
{
    return add_event(profile, event) &&
           (profile->timeline.intervals.count < MAX_INTERVALS ||
            binned_timeline_compact(&profile->timeline, MAX_INTERVALS / 2, profile->detail)) &&
           (profile->tree.nodes.count <= profile->max_node_count ||
            (flush_tree(profile) && restore_open_calls(profile)));
}

static void write_thread(const struct event_iterator *iterator, struct thread_row row, struct table_writer *stats)
{
    const struct rank *rank = iterator->reader->rank;
    char stream_name[64] = "GPU stream";
    if (rank->kind == RANK_GPU)
        snprintf(stream_name, sizeof stream_name, "GPU context %" PRIu32 " stream %" PRIu32, rank->thread,
                 rank->gpu_stream);
    struct thread_description description = event_iterator_describe_thread(iterator, row.thread);
    row.is_gpu = description.is_gpu;
    row.name = description.is_gpu && description.name[0] == '\0' ? stream_name : description.name;
    table_append(stats, &THREAD_SCHEMA, &row);
}

static void set_active_times(struct profiled_thread *thread, const struct event_iterator *iterator, int64_t earliest)
{
    if (!thread->init.is_taken && !thread->finalize.is_taken)
        return;
    struct snapshot start = thread->init, end = thread->finalize;
    if (!end.is_taken)
        end = (struct snapshot){true, event_iterator_get_end_time(iterator), thread->row.time[ACTIVITY_COMPUTE],
                                thread->row.time[ACTIVITY_COMMUNICATION]};
    thread->row.active_duration =
        trace_filter_get_overlap(iterator->filter, start.is_taken ? start.time : earliest, end.time);
    thread->row.has_init = thread->init.is_taken && !trace_filter_has_window(iterator->filter);
    thread->row.has_finalize = thread->finalize.is_taken && !trace_filter_has_window(iterator->filter);
    thread->row.active_compute = end.compute - MIN(end.compute, start.compute);
    thread->row.active_communication = end.communication - MIN(end.communication, start.communication);
}

bool profile_builder_finish(struct profile_builder *profile, int64_t earliest, struct table_writer *stats)
{
    const struct event_iterator *iterator = profile->iterator;
    for (size_t index = 0; index < profile->threads.count; index++) {
        const struct call_stack *stack = &iterator->stacks.all.items[index];
        /* As an open call does, it goes on to the file's last event: a window may end before the thread's next. */
        if (!add_thread_time(profile, &profile->threads.items[index], stack->running_since,
                             MAX(stack->now, iterator->latest)))
            return false;
    }
    if (!flush_tree(profile) || !binned_timeline_compact(&profile->timeline, 0, profile->detail))
        return false;
    ARRAY_EACH(thread, &profile->threads) {
        set_active_times(thread, iterator, earliest);
        write_thread(iterator, thread->row, stats);
    }
    /* A file with no events still stands for a thread. */
    if (profile->threads.count == 0)
        write_thread(iterator, (struct thread_row){0}, stats);
    ARRAY_EACH(function, &profile->functions)
        table_append(stats, &FUNCTION_SCHEMA, function);
    return true;
}
