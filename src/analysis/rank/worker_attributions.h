/* One step_attribution for each worker of a file, since each has its own steps and its own device. The workers for
 * which there is no memory during the first pass get further passes. */
#pragma once

#include "analysis/rank/step_attribution.h"

/* Apart from the first three, the fields are private and start zeroed. */
struct worker_attributions {
    const struct event_iterator *iterator;
    struct table_writer *stats, *communication;

    ARRAY(struct worker_attribution) workers; /* in the order of their first events */
    ARRAY(uint32_t) thread_workers;           /* by call stack: an index of `workers` */
    struct id_map worker_indexes;
    size_t reserved_bytes;
};

/* As step_attribution_add() and step_attribution_finish(). */
[[nodiscard]] int worker_attributions_add(struct worker_attributions *all, const struct event *event,
                                          struct error *err);
[[nodiscard]] int worker_attributions_finish(struct worker_attributions *all, int64_t earliest, struct span_row *span,
                                             struct error *err);
void worker_attributions_free(struct worker_attributions *all);
