/* A delay runs from the device's last work to a launch. Its cause is the class of calls that fills at least half of it;
 * or else a synchronization that drained the device; or else the host, in the innermost call that fills half of it. */
#include "analysis/rank/host_tracker.h"

#include <stdlib.h>

/* An asynchronous copy that takes this long has blocked. */
constexpr int64_t MIN_BLOCKING_COPY = 100'000;
/* A blocking copy is two calls, and the second may begin this long after the device became idle. */
constexpr int64_t MAX_SYNCHRONIZATION_LAG = 50'000;
/* The device's clock may be this far ahead of the host's. */
constexpr int64_t MAX_DEVICE_CLOCK_LEAD = 10'000;
/* Without a synchronization, the host's lead would have hidden a delay about as long as it blocked. One that is much
 * longer, and exceeds this, is due to the host, even if no recorded call fills it. */
constexpr uint64_t MIN_STALL = 10'000'000;

struct open_operator {
    struct operator_call call;
    int64_t end;
    uint32_t entry_name; /* what the program called: aten::item rather than aten::_local_scalar_dense within it */
    bool is_aten;
};

struct ended_call {
    uint64_t idle_time; /* of the device, during the call */
    uint32_t name;
};

struct host_thread {
    ARRAY(struct open_operator) operators;
    struct class_time data_loading, communication;
    struct {
        int64_t start, end; /* of the first and of the last */
        uint32_t name;      /* 0 if there was none since the last kernel launch */
    } synchronization;
    /* The calls that have filled half of the time since `idle_since`, innermost first. */
    ARRAY(struct ended_call) ended;
    size_t first_ended; /* those before it no longer do */
    int64_t idle_since;
};

static uint64_t get_length(int64_t start, int64_t end)
{
    return end > start ? (uint64_t)end - (uint64_t)start : 0;
}

static int64_t add_saturated(int64_t time, int64_t duration)
{
    return ckd_add(&time, time, duration) ? INT64_MAX : time;
}

static bool fills_half(uint64_t part, uint64_t whole)
{
    return part > 0 && part >= whole - whole / 2;
}

/* nullptr when out of memory. */
static inline struct host_thread *find_thread(struct host_tracker *tracker, const struct event *event)
{
    size_t index = (size_t)(event->call_stack - tracker->iterator->stacks.all.items);
    while (tracker->threads.count <= index)
        if (array_push(&tracker->threads) == nullptr)
            return nullptr;
    return &tracker->threads.items[index];
}

/* The same with the latest call counted too, up to `time`. */
static struct class_time sum_class_time(struct class_time sum, int64_t idle_since, int64_t time)
{
    if (sum.idle_since != idle_since)
        sum.total = sum.longest = 0;
    uint64_t length = get_length(MAX(sum.start, idle_since), MIN(sum.end, time));
    sum.idle_since = idle_since;
    sum.total += length;
    sum.longest_name = length > sum.longest ? sum.name : sum.longest_name;
    sum.longest = MAX(sum.longest, length);
    return sum;
}

/* A call within the latest one is part of that. */
static void add_class_call(struct class_time *sum, int64_t idle_since, const struct event *event, int64_t end)
{
    if (sum->name != 0 && event->time < sum->end) {
        sum->end = MAX(sum->end, end);
        return;
    }
    *sum = sum_class_time(*sum, idle_since, event->time);
    sum->start = event->time;
    sum->end = end;
    sum->name = event->symbol->id;
}

/* Rounding can put a call that takes no time at its operator's end. */
static const struct open_operator *find_operator(struct host_thread *thread, int64_t start, int64_t end)
{
    for (; thread->operators.count > 0; thread->operators.count--) {
        const struct open_operator *operator = &thread->operators.items[thread->operators.count - 1];
        if (operator->end > start || operator->end == end)
            return operator;
    }
    return nullptr;
}

static bool push_operator(struct host_tracker *tracker, struct host_thread *thread, const struct event *event,
                          int64_t end)
{
    const struct open_operator *outer = find_operator(thread, event->time, end);
    struct open_operator operator = {{++tracker->call_count, event->call.inputs, event->symbol->id},
                                     end,
                                     event->symbol->id,
                                     .is_aten = strncmp(event->symbol->name, "aten::", strlen("aten::")) == 0};
    if (outer != nullptr && outer->is_aten && operator.is_aten)
        operator.entry_name = outer->entry_name;
    if (thread->operators.count < thread->operators.capacity)
        thread->operators.count++;
    else if (array_push(&thread->operators) == nullptr)
        return false;
    thread->operators.items[thread->operators.count - 1] = operator;
    return true;
}

/* A range such as "iteration 7" says when the host was late, and not why. */
static bool is_informative(const struct symbol *symbol)
{
    if (symbol->matches_step_pattern && strpbrk(symbol->name, "0123456789") != nullptr)
        return false;
    enum host_call_class class = classify_host_call(symbol);
    return class != HOST_CALL_STEP_MARKER && class != HOST_CALL_BUILT_IN && class != HOST_CALL_KERNEL_LAUNCH;
}

/* The innermost call that fills half of the delay, or 0. */
static uint32_t find_dominant_call(struct host_tracker *tracker, size_t thread_index, int64_t time)
{
    constexpr size_t MAX_SEARCH_DEPTH = 256;
    struct host_thread *thread = &tracker->threads.items[thread_index];
    uint64_t delay = get_length(tracker->idle_since, time);
    for (; thread->idle_since == tracker->idle_since && thread->first_ended < thread->ended.count;
         thread->first_ended++)
        if (fills_half(thread->ended.items[thread->first_ended].idle_time, delay))
            return thread->ended.items[thread->first_ended].name;
    auto calls = &tracker->iterator->stacks.all.items[thread_index].calls;
    for (size_t depth = calls->count; depth > 0 && calls->count - depth < MAX_SEARCH_DEPTH; depth--) {
        const struct call *call = &calls->items[depth - 1];
        if (fills_half(get_length(call->since, time), delay) && is_informative(call->symbol))
            return call->symbol->id;
    }
    return 0;
}

static struct launch_delay find_thread_delay(struct host_tracker *tracker, size_t thread_index, int64_t time)
{
    const struct host_thread *thread = &tracker->threads.items[thread_index];
    uint64_t delay = get_length(tracker->idle_since, time);
    /* A collective that is still running has not blocked this thread. */
    const struct {
        const struct class_time *sum;
        enum idle_cause cause;
    } classes[] = {{&tracker->garbage_collection, IDLE_GARBAGE_COLLECTION},
                   {&thread->data_loading, IDLE_DATA_LOADING},
                   {&thread->communication, IDLE_COMMUNICATION},
                   {&tracker->queued_communication, IDLE_COMMUNICATION}};
    for (size_t i = 0; i < COUNT_OF(classes) - (tracker->queued_communication.end > time); i++) {
        if (classes[i].sum->name == 0 || classes[i].sum->end <= tracker->idle_since)
            continue;
        struct class_time sum = sum_class_time(*classes[i].sum, tracker->idle_since, time);
        if (fills_half(sum.total, delay))
            return (struct launch_delay){sum.longest_name, classes[i].cause};
    }
    uint32_t dominant_call = find_dominant_call(tracker, thread_index, time);
    bool is_stall =
        delay > MIN_STALL && delay / 2 > get_length(thread->synchronization.start, thread->synchronization.end);
    if (thread->synchronization.name != 0 && !is_stall &&
        add_saturated(thread->synchronization.end, MAX_DEVICE_CLOCK_LEAD) >= tracker->idle_since)
        return (struct launch_delay){thread->synchronization.name, IDLE_SYNCHRONIZATION};
    return (struct launch_delay){dominant_call, IDLE_HOST};
}

/* The thread that launched before may have handed over to this one, as the forward pass does to the backward pass. */
static struct launch_delay find_delay(struct host_tracker *tracker, size_t thread_index, int64_t time)
{
    if (time <= tracker->idle_since || thread_index >= tracker->threads.count)
        return (struct launch_delay){.cause = IDLE_HOST};
    struct launch_delay delay = find_thread_delay(tracker, thread_index, time);
    if (delay.cause != IDLE_HOST || tracker->launching_thread == thread_index)
        return delay;
    struct launch_delay earlier = find_thread_delay(tracker, tracker->launching_thread, time);
    return earlier.cause != IDLE_HOST || delay.name == 0 ? earlier : delay;
}

struct launch_delay host_tracker_get_delay(struct host_tracker *tracker, int64_t time)
{
    return find_delay(tracker, tracker->launching_thread, time);
}

/* A range that launches kernels encloses the computation, whatever its name. */
static void note_kernel_launch(struct host_tracker *tracker, struct host_thread *thread, int64_t time)
{
    tracker->launching_thread = (size_t)(thread - tracker->threads.items);
    thread->data_loading.end = MIN(thread->data_loading.end, time);
    thread->communication.end = MIN(thread->communication.end, time);
    thread->synchronization.name = 0;
}

/* A call that begins on a device that has long been idle does not block. */
static void note_synchronization(const struct host_tracker *tracker, struct host_thread *thread,
                                 const struct event *event, int64_t end)
{
    if (event->time > add_saturated(tracker->idle_since, MAX_SYNCHRONIZATION_LAG))
        return;
    const struct open_operator *operator = find_operator(thread, event->time, end);
    if (thread->synchronization.name == 0)
        thread->synchronization.start = event->time;
    thread->synchronization.end = end;
    thread->synchronization.name = operator != nullptr ? operator->entry_name : event->symbol->id;
}

bool host_tracker_enter(struct host_tracker *tracker, const struct event *event, struct operator_call *operator,
                        struct launch_delay *delay)
{
    struct host_thread *thread = find_thread(tracker, event);
    if (thread == nullptr)
        return false;
    int64_t end = add_saturated(event->time, event->call.duration);
    if (event->call.correlation != ABSENT) {
        const struct open_operator *open = find_operator(thread, event->time, end);
        *operator = open != nullptr ? open->call : (struct operator_call){++tracker->call_count, .inputs = ABSENT};
        *delay = find_delay(tracker, (size_t)(thread - tracker->threads.items), event->time);
    }
    switch (classify_host_call(event->symbol)) {
    case HOST_CALL_DATA_LOADING:
        add_class_call(&thread->data_loading, tracker->idle_since, event, end);
        break;
    case HOST_CALL_COMMUNICATION:
        add_class_call(&thread->communication, tracker->idle_since, event, end);
        break;
    case HOST_CALL_GARBAGE_COLLECTION:
        add_class_call(&tracker->garbage_collection, tracker->idle_since, event, end);
        break;
    case HOST_CALL_ASYNC_COPY:
        if (event->call.duration < MIN_BLOCKING_COPY)
            break;
        [[fallthrough]];
    case HOST_CALL_SYNCHRONIZATION:
        note_synchronization(tracker, thread, event, end);
        break;
    case HOST_CALL_KERNEL_LAUNCH:
    case HOST_CALL_GRAPH_LAUNCH:
        note_kernel_launch(tracker, thread, event->time);
        break;
    case HOST_CALL_STEP_MARKER:
        return true;
    default:
        break;
    }
    return !event->call.is_operator || push_operator(tracker, thread, event, end);
}

bool host_tracker_leave(struct host_tracker *tracker, const struct event *event)
{
    uint64_t delay = get_length(tracker->idle_since, event->time), idle_time = MIN(delay, (uint64_t)event->duration);
    if (event->interval_symbol == nullptr || !fills_half(idle_time, delay) || !is_informative(event->symbol))
        return true;
    struct host_thread *thread = find_thread(tracker, event);
    if (thread == nullptr)
        return false;
    if (thread->idle_since != tracker->idle_since)
        thread->ended.count = thread->first_ended = 0;
    thread->idle_since = tracker->idle_since;
    struct ended_call *ended = array_push(&thread->ended);
    if (ended != nullptr)
        *ended = (struct ended_call){idle_time, event->symbol->id};
    return ended != nullptr;
}

void host_tracker_add_collective(struct host_tracker *tracker, const struct event *event)
{
    add_class_call(&tracker->queued_communication, tracker->idle_since, event,
                   add_saturated(event->time, event->duration));
}

bool host_tracker_copy(struct host_tracker *copy, const struct host_tracker *tracker)
{
    *copy = *tracker;
    copy->idle_since = INT64_MAX;
    copy->threads = (typeof(copy->threads)){};
    ARRAY_EACH(source, &tracker->threads) {
        struct host_thread *thread = array_push(&copy->threads);
        if (thread == nullptr)
            return false;
        thread->data_loading = source->data_loading;
        thread->communication = source->communication;
        thread->synchronization = source->synchronization;
        ARRAY_EACH(source_operator, &source->operators) {
            struct open_operator *added = array_push(&thread->operators);
            if (added == nullptr)
                return false;
            *added = *source_operator;
        }
    }
    return true;
}

void host_tracker_free(struct host_tracker *tracker)
{
    ARRAY_EACH(thread, &tracker->threads) {
        free(thread->operators.items);
        free(thread->ended.items);
    }
    free(tracker->threads.items);
}
