/* Makes a file's tables of collective calls and message calls. Blocking collectives count if they lie wholly within the
 * window. Queued calls all count, since their iterator reads the whole file. */
#pragma once

#include "analysis/rank/event_iterator.h"
#include "analysis/rank/tables.h"

/* Apart from the first two, the fields are private and start zeroed. */
struct communication_calls {
    const struct event_iterator *iterator; /* which matches events, and may have resumed */
    struct table_writer *writer;

    ARRAY(struct communicator) communicators;
    struct id_map communicator_indexes;
    struct collective_call_row open_call; /* whose end is yet to come, if it has a group */
    uint64_t open_pair_id;
    ARRAY(struct pending_message) pending; /* whose calls have yet to end */
};

[[nodiscard]] bool communication_calls_add_event(struct communication_calls *calls, const struct event *event);

/* For every event. False when out of memory. */
[[nodiscard]] static inline bool communication_calls_add(struct communication_calls *calls, const struct event *event)
{
    if (event->kind == TRACEMOUNT_LEAVE)
        return event->interval_symbol == nullptr ||
               (calls->pending.count == 0 && classify_collective(event->symbol) != PATTERN_COMPLETION) ||
               communication_calls_add_event(calls, event);
    return (event->kind != TRACEMOUNT_COLLECTIVE && event->channel == 0) || communication_calls_add_event(calls, event);
}

void communication_calls_free(struct communication_calls *calls);
