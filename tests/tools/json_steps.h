/*
 * What the generators of JSON traces share. A trace is a row of steps, each made from a seed of its own, so they can
 * be written in any order with only one of them in memory.
 */
#ifndef TESTS_TOOLS_JSON_STEPS_H
#define TESTS_TOOLS_JSON_STEPS_H

#include <getopt.h>
#include <inttypes.h>
#include <stdarg.h>

#include "tool.h"

enum order {
    NATURAL,
    REVERSE,
    SHUFFLED
};

struct event {
    uint64_t time;
    size_t offset; /* in the batch's text */
    size_t size;
};

/* Events that wait to be written. */
struct batch {
    char *text;
    size_t used;
    size_t text_capacity;
    struct event *events;
    size_t count;
    size_t capacity;
};

static inline enum order order_argument(const char *text)
{
    static const char *const names[] = {"natural", "reverse", "shuffled"};
    for (enum order order = NATURAL; order <= SHUFFLED; order++)
        if (strcmp(text, names[order]) == 0)
            return order;
    errx(2, "'%s' is not natural, reverse or shuffled", text);
}

/* A state for random_below. */
static inline uint64_t seed_of(uint64_t seed, uint64_t rank, uint64_t step)
{
    uint64_t state = seed;
    state = random_below(&state, 1U << 31U) << 32U | rank;
    return random_below(&state, 1U << 31U) << 32U | step;
}

/* Which of `count` steps to write in the given turn. */
static inline uint32_t step_in_turn(enum order order, uint32_t turn, uint32_t count)
{
    const uint64_t prime = 2654435761U; /* above any count, so its multiples reach every step */
    if (order == SHUFFLED)
        return (uint32_t)((turn + 1) * prime % count);
    return order == REVERSE ? count - 1 - turn : turn;
}

[[gnu::format(printf, 3, 4)]] static inline void batch_add(struct batch *batch, uint64_t time, const char *format, ...)
{
    enum {
        LONGEST_EVENT = 4096
    };
    if (batch->used + LONGEST_EVENT > batch->text_capacity) {
        batch->text_capacity = 2 * batch->text_capacity + LONGEST_EVENT;
        batch->text = resize(batch->text, batch->text_capacity);
    }
    if (batch->count == batch->capacity) {
        batch->capacity = 2 * batch->capacity + 1;
        batch->events = resize(batch->events, batch->capacity * sizeof *batch->events);
    }
    va_list arguments;
    va_start(arguments, format);
    int size = vsnprintf(batch->text + batch->used, LONGEST_EVENT, format, arguments);
    va_end(arguments);
    if (size < 0 || size >= LONGEST_EVENT)
        errx(1, "an event is too long");
    batch->events[batch->count++] = (struct event){time, batch->used, (size_t)size};
    batch->used += (size_t)size;
}

static inline int latest_first(const void *left, const void *right)
{
    const struct event *a = left;
    const struct event *b = right;
    if (a->time != b->time)
        return a->time < b->time ? 1 : -1;
    return (a->offset < b->offset) - (a->offset > b->offset);
}

/* Hands each event to `put`, and empties the batch. */
static inline void batch_write(struct batch *batch, enum order order, void (*put)(const void *, size_t))
{
    if (order == REVERSE && batch->count > 1)
        qsort(batch->events, batch->count, sizeof *batch->events, latest_first);
    uint64_t random = batch->used;
    for (size_t i = 0; i < batch->count; i++) {
        size_t pick = order == SHUFFLED ? i + random_below(&random, batch->count - i) : i;
        put(batch->text + batch->events[pick].offset, batch->events[pick].size);
        batch->events[pick] = batch->events[i];
    }
    batch->count = 0;
    batch->used = 0;
}

static inline void batch_free(struct batch *batch)
{
    free(batch->text);
    free(batch->events);
}

#endif
