/* The discrete-event engine: a graph of events, each of which occurs as early as its causes allow. Times are in
 * nanoseconds on one true clock. */
#pragma once

#include "../tool.h"

#include <inttypes.h>

constexpr int64_t MICROSECOND = 1000;
constexpr int64_t MILLISECOND = 1000 * MICROSECOND;

#define VECTOR(type)                                                                                                   \
    struct {                                                                                                           \
        type *items;                                                                                                   \
        uint32_t count;                                                                                                \
        uint32_t capacity;                                                                                             \
    }

/* Returns the new item's index. Invalidates pointers to the items. */
#define APPEND(vector, ...)                                                                                            \
    ((vector).items = reserve_item((vector).items, (vector).count, &(vector).capacity, sizeof *(vector).items),        \
     (vector).items[(vector).count] = (__VA_ARGS__), (vector).count++)

static inline void *reserve_item(void *items, uint32_t count, uint32_t *capacity, size_t item_size)
{
    if (items != nullptr && count < *capacity)
        return items;
    *capacity = 2 * count + 64;
    return resize(items, *capacity * item_size);
}

typedef uint32_t event_id;
constexpr uint32_t NO_INDEX = UINT32_MAX;

struct event {
    int64_t time;
    uint32_t first_edge;
    uint32_t pending_cause_count;
};

struct edge {
    int64_t delay;
    event_id effect;
    uint32_t next_edge;
};

/* Names an event that several ranks refer to, so that their programs can be built one after another. */
struct event_key {
    uint32_t kind;
    uint32_t values[4];
};

struct shared_event {
    struct event_key key;
    event_id event;
    uint32_t next_in_bucket;
};

constexpr uint32_t BUCKET_COUNT = 1U << 16U;

static struct {
    VECTOR(struct event) events;
    VECTOR(struct edge) edges;
    VECTOR(struct shared_event) shared_events;
    uint32_t buckets[BUCKET_COUNT];
} graph;

/* SplitMix64's finalizer. */
static inline uint64_t hash_pair(uint64_t first, uint64_t second)
{
    uint64_t hash = (first + 1) * 0x9e3779b97f4a7c15ULL + second;
    hash = (hash ^ hash >> 30U) * 0xbf58476d1ce4e5b9ULL;
    hash = (hash ^ hash >> 27U) * 0x94d049bb133111ebULL;
    return hash ^ hash >> 31U;
}

static inline int64_t min_time(int64_t first, int64_t second)
{
    return first < second ? first : second;
}

static inline int64_t max_time(int64_t first, int64_t second)
{
    return first > second ? first : second;
}

static inline void reset_graph(void)
{
    graph.events.count = graph.edges.count = graph.shared_events.count = 0;
    memset(graph.buckets, 0xff, sizeof graph.buckets);
}

static inline event_id add_event(void)
{
    return APPEND(graph.events, (struct event){.first_edge = NO_INDEX});
}

/* `effect` occurs at least `delay` after `cause`. */
static inline void add_edge(event_id cause, event_id effect, int64_t delay)
{
    if (delay < 0)
        errx(1, "event %u would precede its cause %u by %" PRId64 " ns", effect, cause, -delay);
    uint32_t edge = APPEND(graph.edges, (struct edge){delay, effect, graph.events.items[cause].first_edge});
    graph.events.items[cause].first_edge = edge;
    graph.events.items[effect].pending_cause_count++;
}

static inline event_id add_event_after(event_id cause, int64_t delay)
{
    event_id effect = add_event();
    add_edge(cause, effect, delay);
    return effect;
}

static inline event_id get_shared_event(struct event_key key)
{
    uint64_t hash = key.kind;
    for (size_t i = 0; i < sizeof key.values / sizeof *key.values; i++)
        hash = hash_pair(hash, key.values[i]);
    uint32_t *bucket = &graph.buckets[hash % BUCKET_COUNT];
    for (uint32_t i = *bucket; i != NO_INDEX; i = graph.shared_events.items[i].next_in_bucket)
        if (memcmp(&graph.shared_events.items[i].key, &key, sizeof key) == 0)
            return graph.shared_events.items[i].event;
    event_id event = add_event();
    *bucket = APPEND(graph.shared_events, (struct shared_event){key, event, *bucket});
    return event;
}

/* Gives each event its time, in topological order. Exits if the programs deadlock or leave an operation unmatched. */
static inline void run_graph(void)
{
    struct event *events = graph.events.items;
    for (uint32_t i = 0; i < graph.shared_events.count; i++) {
        const struct shared_event *shared = &graph.shared_events.items[i];
        if (events[shared->event].pending_cause_count == 0)
            errx(1, "no rank causes shared event %u of kind %u", shared->event, shared->key.kind);
    }
    event_id *queue = resize(nullptr, (graph.events.count + 1) * sizeof *queue);
    uint32_t queued_count = 0;
    for (event_id event = 0; event < graph.events.count; event++)
        if (events[event].pending_cause_count == 0)
            queue[queued_count++] = event;
    for (uint32_t head = 0; head < queued_count; head++) {
        const struct event *cause = &events[queue[head]];
        for (uint32_t i = cause->first_edge; i != NO_INDEX; i = graph.edges.items[i].next_edge) {
            const struct edge *edge = &graph.edges.items[i];
            struct event *effect = &events[edge->effect];
            effect->time = max_time(effect->time, cause->time + edge->delay);
            if (--effect->pending_cause_count == 0)
                queue[queued_count++] = edge->effect;
        }
    }
    free(queue);
    if (queued_count != graph.events.count)
        errx(1, "deadlock: %u of %u events never occur", graph.events.count - queued_count, graph.events.count);
}

static inline int64_t get_time(event_id event)
{
    return graph.events.items[event].time;
}
