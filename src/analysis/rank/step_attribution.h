/* Makes one worker's tables of steps, operators and idle causes. Device work belongs to the step and to the operator in
 * which the host launched it. */
#pragma once

#include "analysis/rank/event_iterator.h"
#include "analysis/rank/tables.h"

struct step_attribution;

/* nullptr when out of memory. The iterator must go through the whole file, whatever the window. Communication that
 * compute hides is written to `communication`, and all else to `stats`. */
struct step_attribution *step_attribution_new(const struct event_iterator *iterator, uint32_t worker,
                                              struct table_writer *stats, struct table_writer *communication);

/* For every event of the worker. */
[[nodiscard]] int step_attribution_add(struct step_attribution *attribution, const struct event *event,
                                       struct error *err);

/* Writes the steps that reach into the window, and then the whole file, which starts at the time `earliest`. Adds to
 * the span's has_device_work and host_communication. */
[[nodiscard]] int step_attribution_finish(struct step_attribution *attribution, int64_t earliest, struct span_row *span,
                                          struct error *err);
void step_attribution_free(struct step_attribution *attribution);
