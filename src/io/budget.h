/* Reservations against --memory, for memory outside the streams' cache. Thread-safe; call with no lock held. */
#pragma once

#include "base/basics.h"
#include "base/error.h"

#include <pthread.h>
#include <stdatomic.h>

/* All classes share one total. Each also has a limit of its own, so that it cannot starve the others. */
enum budget_class : uint8_t {
    BUDGET_IMPORT,   /* parsing a file in parts, or splitting a merged log: waits */
    BUDGET_ANALYSIS, /* a pass over a rank, or a join of all ranks: waits */
    BUDGET_SORT,     /* the rows of a sorter: spills */
    BUDGET_BLOCKS,   /* stored blocks: spills */
    BUDGET_DECODE,   /* output that is decoded ahead: is discarded */
    BUDGET_CLASS_COUNT
};

struct budget {
    size_t size;
    _Atomic size_t reserved;                /* by all classes, less the first 8 MiB of blocks */
    _Atomic size_t pinned;                  /* what the streams cannot evict; they keep it up to date */
    void (*reclaim)(struct budget *budget); /* shrinks the cache to what `reserved` leaves; may be nullptr */
    size_t reserved_by[BUDGET_CLASS_COUNT];
    pthread_mutex_t lock;
    pthread_cond_t released;
};

void budget_init(struct budget *budget, size_t size, void (*reclaim)(struct budget *));
size_t budget_get_limit(const struct budget *budget, enum budget_class class);

/* Never waits. False if the bytes do not fit. */
[[nodiscard]] bool budget_try_reserve(struct budget *budget, enum budget_class class, size_t bytes);

/* Waits until the bytes fit, or until the class has no other reservation. To avoid deadlock, the holder of a
 * reservation must not wait for another of the same class, nor for work that needs one; and BUDGET_IMPORT is the inner
 * of the two. */
[[nodiscard]] int budget_reserve(struct budget *budget, enum budget_class class, size_t bytes, struct error *err);

void budget_release(struct budget *budget, enum budget_class class, size_t bytes);
