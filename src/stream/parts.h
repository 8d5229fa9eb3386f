/* A first pass on several threads, where a codec has stateless checkpoints that can be guessed. Each part starts at a
 * guess, and counts only if the part before it really ended there. */
#pragma once

#include "io/budget.h"
#include "io/producer.h"
#include "io/workers.h"

struct part {
    uint64_t offset, length; /* in the output */
    uint64_t input_length;
    bool is_last;
    ARRAY(struct buffer) steps; /* the output, or as much of its start as memory allows; free for the taking */
    ARRAY(struct checkpoint) checkpoints;
};

struct parts_plan {
    const struct producer *whole;
    struct workers *workers;
    struct budget *budget;
    _Atomic uint64_t *decoded;
    /* Gets each sound part, in order and one at a time, on any thread. False if no more are wanted. */
    bool (*take)(void *context, struct part *part);
    void *context;
};

/* Whether enough is left to divide, and the producer is near a place to start from. */
bool parts_would_help(const struct producer *whole);

/* Starts at the producer's stateless checkpoint, and leaves it as it is. Ends quietly at a part that fails: a single
 * producer will meet the cause again, and report it. */
void parts_run(const struct parts_plan *plan);
