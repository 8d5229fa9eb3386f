#include "analysis/rank/event_iterator.h"

enum {
    EVENTS_PER_YIELD = 1 << 14,
    MAX_OVERLAP = 4096
};
/* How far past the window a rank is looked at, in case its threads' clocks are a little apart. */
static const int64_t MAX_CLOCK_SKEW = SECOND;

enum {
    SAVED_ENDED = 1,
    SAVED_STEPPED_BACK = 2,
    SAVED_MATCHES = 4
};

static int open_reader(struct event_iterator *iterator, struct trace_filter *filter, const struct rank *rank,
                       bool with_arguments, struct unpacker *saved, size_t largest_read, struct error *err)
{
    *iterator = (struct event_iterator){.filter = filter, .format = filter->trace->format->events, .latest = INT64_MIN};
    int rc = trace_filter_load_names(filter, err);
    auto open = with_arguments ? iterator->format->open_with_arguments : iterator->format->open;
    iterator->reads_all = with_arguments;
    return rc != 0 ? rc : open(filter->trace, rank, saved, largest_read, &iterator->reader, err);
}

int event_iterator_open_standalone(struct event_iterator *iterator, struct trace_filter *filter,
                                   const struct rank *rank, size_t largest_read, struct error *err)
{
    return open_reader(iterator, filter, rank, false, nullptr, largest_read, err);
}

static int open_at_checkpoint(struct event_iterator *iterator, struct trace_filter *filter, const struct rank *rank,
                              bool with_arguments, struct unpacker *saved, size_t largest_read, struct error *err)
{
    int rc = open_reader(iterator, filter, rank, with_arguments, saved, largest_read, err);
    iterator->origin = trace_filter_get_origin(filter, rank);
    iterator->has_origin = true;
    if (rc != 0 || saved == nullptr)
        return rc;
    struct symbols *symbols = &filter->trace->symbols;
    uint64_t shift = unpack_number(saved) - iterator->origin, latest = unpack_number(saved),
             flags = unpack_number(saved);
    iterator->reader->ended |= (flags & SAVED_ENDED) != 0;
    iterator->stepped_back = flags & SAVED_STEPPED_BACK;
    iterator->matches = flags & SAVED_MATCHES;
    rc = call_stacks_restore(&iterator->stacks, saved, symbols, shift, err);
    iterator->latest = iterator->stacks.all.count > 0 ? (int64_t)(latest + shift) : INT64_MIN;
    return rc == 0 && iterator->matches ? event_matcher_restore(&iterator->matcher, saved, symbols, err) : rc;
}

int event_iterator_open(struct event_iterator *iterator, struct trace_filter *filter, const struct rank *rank,
                        struct unpacker *saved, size_t largest_read, struct error *err)
{
    return open_at_checkpoint(iterator, filter, rank, false, saved, largest_read, err);
}

int event_iterator_open_with_arguments(struct event_iterator *iterator, struct trace_filter *filter,
                                       const struct rank *rank, struct unpacker *saved, struct error *err)
{
    return open_at_checkpoint(iterator, filter, rank, true, saved, EVENT_READ_SIZE, err);
}

int event_iterator_open_for_records(struct event_iterator *iterator, struct trace_filter *filter,
                                    const struct rank *rank, struct error *err)
{
    bool has_arguments = filter->trace->format->events->open_with_arguments != nullptr;
    int rc = open_at_checkpoint(iterator, filter, rank, has_arguments, nullptr, EVENT_READ_SIZE, err);
    if (rc == 0)
        iterator->reader->skips_viewer_events = true;
    return rc;
}

void event_iterator_set_matching(struct event_iterator *iterator, bool matches)
{
    if (!(iterator->matches = matches))
        event_matcher_free(&iterator->matcher);
}

void event_iterator_save(const struct event_iterator *iterator, struct buffer *out)
{
    unsigned flags = (iterator->reader->ended ? SAVED_ENDED : 0U) | (iterator->stepped_back ? SAVED_STEPPED_BACK : 0U) |
                     (iterator->matches ? SAVED_MATCHES : 0U);
    iterator->format->save(iterator->reader, out);
    buffer_pack_numbers(out, (uint64_t[]){iterator->origin, (uint64_t)iterator->latest, flags}, 3);
    call_stacks_save(&iterator->stacks, out);
    if (iterator->matches)
        event_matcher_save(&iterator->matcher, out);
}

int64_t event_iterator_get_end_time(const struct event_iterator *iterator)
{
    int64_t reach = iterator->latest;
    ARRAY_EACH(stack, &iterator->stacks.all)
        reach = MAX(reach, stack->now);
    return reach;
}

struct thread_description event_iterator_describe_thread(const struct event_iterator *iterator, uint32_t thread)
{
    const struct rank *rank = iterator->reader->rank;
    bool is_gpu = rank->kind == RANK_GPU;
    struct thread_description description = {.name = rank->title != nullptr ? rank->title : "",
                                             .is_gpu = is_gpu,
                                             .works_between_calls = !is_gpu && rank->thread + thread == 0};
    if (iterator->format->describe_thread != nullptr)
        iterator->format->describe_thread(iterator->reader, thread, &description);
    return description;
}

size_t event_iterator_get_footprint(const struct event_iterator *iterator)
{
    if (iterator->reader == nullptr)
        return 0;
    return iterator->format->footprint(iterator->reader) + call_stacks_get_footprint(&iterator->stacks) +
           event_matcher_get_footprint(&iterator->matcher);
}

uint64_t event_iterator_get_consumed(const struct event_iterator *iterator)
{
    return iterator->format->consumed(iterator->reader);
}

void event_iterator_close(struct event_iterator *iterator)
{
    if (iterator->reader != nullptr)
        iterator->format->close(iterator->reader);
    call_stacks_free(&iterator->stacks);
    event_matcher_free(&iterator->matcher);
    iterator->reader = nullptr;
}

/* The innermost call is about to change. */
static inline void end_interval(struct call_stack *stack, struct event *event)
{
    event->interval_symbol = stack->calls.count > 0 ? stack->calls.items[stack->calls.count - 1].symbol : nullptr;
    event->interval_start = stack->running_since;
    stack->running_since = stack->now;
}

static inline bool is_ended_by(const struct call *call, const struct event *event)
{
    return call->symbol == event->symbol &&
           (event->duration == ABSENT || (uint64_t)event->time - (uint64_t)call->since == (uint64_t)event->duration);
}

/* False if it finds no call to end. */
static inline bool end_call(struct call_stack *stack, bool by_name, struct event *event)
{
    size_t depth = stack->calls.count;
    while (by_name && depth > 0 && !is_ended_by(&stack->calls.items[depth - 1], event))
        depth = stack->calls.count - depth < MAX_OVERLAP ? depth - 1 : 0;
    if (depth == 0)
        return false;
    end_interval(stack, event);
    const struct call *call = &stack->calls.items[depth - 1];
    event->symbol = call->symbol;
    event->duration = (int64_t)((uint64_t)stack->now - (uint64_t)call->since);
    event->unchanged_depth = depth - 1;
    if (depth == stack->calls.count)
        stack->calls.count--;
    else
        array_remove(&stack->calls, depth - 1);
    return true;
}

static void close_open_call(struct event_iterator *iterator, struct event *event)
{
    struct call_stacks *stacks = &iterator->stacks;
    while (iterator->closed_threads < stacks->all.count && stacks->all.items[iterator->closed_threads].calls.count == 0)
        iterator->closed_threads++;
    if ((iterator->ended = iterator->closed_threads == stacks->all.count))
        return;
    struct call_stack *stack = &stacks->all.items[iterator->closed_threads];
    event_init(event, TRACEMOUNT_LEAVE, 0);
    event->thread = stack->thread;
    event->time = stack->now = MAX(stack->now, iterator->latest);
    event->is_shown = false;
    event->message_number = 0;
    event->begin = nullptr;
    event->call_stack = stack;
    end_call(stack, false, event);
}

/* Looks ahead with a reader of its own, so that the events are the same whether or not this has to be done. */
static int check_order_ahead(struct event_iterator *iterator, struct error *err)
{
    const struct event_reader *own = iterator->reader;
    struct event_reader *ahead = nullptr;
    struct buffer checkpoint = {0};
    struct event event;
    iterator->format->save(own, &checkpoint);
    struct unpacker saved = unpacker_of(&checkpoint);
    int rc = checkpoint.failed
                 ? error_no_memory(err)
                 : iterator->format->open(own->trace, own->rank, &saved, EVENT_READ_SIZE / 8, &ahead, err);
    for (int64_t latest = iterator->latest;
         rc == 0 && !iterator->stepped_back && !ahead->ended &&
         (uint64_t)latest - (uint64_t)iterator->filter->to <= (uint64_t)MAX_CLOCK_SKEW &&
         (++iterator->event_count % EVENTS_PER_YIELD != 0 || (rc = task_yield(err)) == 0) &&
         (rc = iterator->format->next(ahead, &event, err)) == 0 && !ahead->ended;) {
        int64_t time = (int64_t)(event.timestamp - iterator->origin);
        iterator->stepped_back = time < latest;
        latest = time;
    }
    if (ahead != nullptr)
        iterator->format->close(ahead);
    buffer_free(&checkpoint);
    return rc == ERROR_DAMAGE ? 0 : rc;
}

/* A rank whose times only rise ends with its first event past the window. */
static int end_if_orderly(struct event_iterator *iterator, struct error *err)
{
    struct event_reader *reader = iterator->reader;
    int rc = iterator->is_orderly ? 0 : check_order_ahead(iterator, err);
    reader->ended = !iterator->stepped_back;
    return rc;
}

static inline int match_event(struct event_iterator *iterator, struct event *event, struct error *err)
{
    if (event->channel != 0)
        return event_matcher_count_message(&iterator->matcher, event, &event->message_number, err);
    int rc = event->collective.kind == COLLECTIVE_BLOCKING
                 ? event_matcher_count_collective(&iterator->matcher, event, err)
                 : 0;
    return rc == 0 && event->phase != PHASE_NONE ? event_matcher_pair(&iterator->matcher, event, &event->begin, err)
                                                 : rc;
}

int event_iterator_next(struct event_iterator *iterator, struct event *event, struct error *err)
{
    const struct trace_filter *filter = iterator->filter;
    struct event_reader *reader = iterator->reader;
    int rc = ++iterator->event_count % EVENTS_PER_YIELD == 0 ? task_yield(err) : 0;
    if (rc == 0 && iterator->latest > filter->to && !iterator->reads_all && !iterator->stepped_back &&
        !reader->unordered && !reader->ended)
        rc = end_if_orderly(iterator, err);
    if (rc != 0 || (!reader->ended && (rc = iterator->format->next(reader, event, err)) != 0))
        return rc;
    if (reader->ended) {
        close_open_call(iterator, event);
        return 0;
    }
    struct call_stack *stack;
    if ((rc = call_stacks_find(&iterator->stacks, event->thread, reader->name, &stack, err)) != 0)
        return rc;
    if (stack->now == INT64_MIN) {
        iterator->origin = iterator->has_origin ? iterator->origin : event->timestamp;
        iterator->has_origin = true;
        stack->running_since = (int64_t)(event->timestamp - iterator->origin);
    }
    int64_t time = event->time = (int64_t)(event->timestamp - iterator->origin);
    event->is_shown = time >= filter->from && time <= filter->to;
    event->call_stack = stack;
    event->unchanged_depth = stack->calls.count;
    event->interval_symbol = nullptr;
    event->message_number = 0;
    event->begin = nullptr;
    iterator->stepped_back |= time < iterator->latest;
    iterator->latest = MAX(iterator->latest, time);
    stack->now = MAX(stack->now, time);
    switch (event->kind) {
    case TRACEMOUNT_ENTER:
        end_interval(stack, event);
        return call_stack_push(stack, (struct call){event->symbol, stack->now}, reader->name, err);
    case TRACEMOUNT_LEAVE:
        if (end_call(stack, reader->leaves_by_name, event) || !reader->leaves_by_name || event->duration == ABSENT)
            return 0;
        return error_set(err, EFBIG, "%s: more than the limit of %d calls of one thread overlap without nesting",
                         reader->name, MAX_OVERLAP);
    case TRACEMOUNT_SAMPLE:
        event->interval_symbol = event->symbol;
        event->interval_start = stack->now;
        stack->now = MAX(stack->now, (int64_t)((uint64_t)time + (uint64_t)MAX(event->duration, 0)));
        stack->running_since = stack->now;
        return 0;
    default:
        return iterator->matches ? match_event(iterator, event, err) : 0;
    }
}
