/* The args column. */
#pragma once

#include "analysis/rank/event_iterator.h"

/* Appends the JSON members of the iterator's latest event, each with a comma before it: those that the trace has for
 * it, and its details. */
[[nodiscard]] int arguments_append_members(struct buffer *out, const struct event_iterator *iterator,
                                           const struct event *event, struct error *err);

/* Appends a leave's details, whose keys get a prefix so that they differ from those of its enter. */
void arguments_append_leave_members(struct buffer *out, const struct event *event);
