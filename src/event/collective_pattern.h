/* Who waits for whom in a communication call, as told by its name. */
#pragma once

#include "table/symbols.h"

enum collective_pattern : uint8_t {
    PATTERN_UNKNOWN,
    PATTERN_ALL_WAIT,  /* barrier, all-reduce, all-gather, reduce-scatter, all-to-all */
    PATTERN_FROM_ROOT, /* broadcast, scatter */
    PATTERN_TO_ROOT,   /* reduce, gather */
    PATTERN_SEND,
    PATTERN_RECEIVE,
    PATTERN_SEND_OR_RECEIVE, /* a SendRecv kernel, which may also be part of a collective */
    PATTERN_COMPLETION,      /* MPI_Wait and its like */
    PATTERN_NONBLOCKING      /* it only starts an operation, as MPI_Isend and MPI_Iallreduce do */
};

enum collective_pattern find_collective_pattern(const char *name);

/* The same, cached in the symbol. Thread-safe. */
static inline enum collective_pattern classify_collective(const struct symbol *symbol)
{
    _Atomic uint8_t *cached = &((struct symbol *)symbol)->pattern;
    if (*cached == 0)
        *cached = (uint8_t)(find_collective_pattern(symbol->name) + 1);
    return (enum collective_pattern)(*cached - 1);
}

static inline bool is_collective_pattern(enum collective_pattern pattern)
{
    return pattern == PATTERN_ALL_WAIT || pattern == PATTERN_FROM_ROOT || pattern == PATTERN_TO_ROOT;
}
