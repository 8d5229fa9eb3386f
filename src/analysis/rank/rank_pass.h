/* The one pass over a file's events, which makes all of its tables. */
#pragma once

#include "analysis/rank/event_iterator.h"
#include "analysis/rank/tables.h"

/* Where a format promises that times rise, the first event would do for time 0; the rest are for clocks that settle
 * late. */
constexpr size_t ORIGIN_EVENT_COUNT = 256;

struct rank_pass {
    struct event_iterator *iterator;                           /* which matches events */
    uint64_t time_index_allowance;                             /* bytes; 0 for no time index */
    void (*report_progress)(void *context, uint64_t consumed); /* called at intervals; may be nullptr */
    void *context;
    struct block_list parts[PART_COUNT]; /* empty at first; the caller frees them, however the pass ends */
};

/* `open_rc` and *err are from opening the iterator. Damage is no failure: the span names it, and the tables hold what
 * came before it. */
[[nodiscard]] int rank_pass_run(struct rank_pass *pass, int open_rc, struct error *err);
