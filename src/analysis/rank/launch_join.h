/* Joins device work to the host's call that launched it, in bounded memory. Work may come before its launch, long after
 * it, or with none. So both are sorted by correlation. */
#pragma once

#include "event/event.h"
#include "table/external_sorter.h"

/* The first member of a launch's row and of a work's. */
struct correlation_key {
    uint64_t cycle, correlation;
    uint64_t start; /* a sort key */
};

static inline struct correlation_key make_correlation_key(const struct event *enter)
{
    return (struct correlation_key){enter->cycle, (uint64_t)enter->call.correlation, sort_key_from_signed(enter->time)};
}

/* Add rows to the two sorters, which LAUNCH_JOIN() sets up. */
struct launch_join {
    struct external_sorter launches, work;
};

/* A launch's fourth word orders those with equal keys. Its row has at most MAX_ROW_SIZE bytes. */
#define LAUNCH_JOIN(store, launch_type, work_type)                                                                     \
    ((struct launch_join){EXTERNAL_SORTER(store, launch_type, 4), EXTERNAL_SORTER(store, work_type, 3)})

/* `launch` is nullptr if the trace has none. */
typedef int launched_work_visitor(void *context, const void *work, const void *launch, struct error *err);

/* Visits all work, in the order of its keys, and leaves the join empty. Of several launches with one correlation, work
 * has the last before it, or else the first. */
[[nodiscard]] int launch_join_run(struct launch_join *join, launched_work_visitor *visit, void *context,
                                  struct error *err);
void launch_join_free(struct launch_join *join);
