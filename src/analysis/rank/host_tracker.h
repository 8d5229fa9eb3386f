/* Follows the host's threads, to tell for a launch its operator, and what delayed it if the device is idle. Events must
 * come in the order of time. Each function gives false when out of memory. */
#pragma once

#include "analysis/rank/event_iterator.h"
#include "analysis/rank/tables.h"
#include "event/host_call_class.h"

struct operator_call {
    uint64_t id;    /* unique in the file, and below INT64_MAX */
    int64_t inputs; /* see struct event */
    uint32_t name;  /* 0 for a launch outside all operators, which counts as a call of its own */
};

struct launch_delay {
    uint32_t name; /* may be 0 */
    enum idle_cause cause;
};

/* The time in calls of one class since the device became idle. */
struct class_time {
    int64_t start, end; /* of the latest call */
    uint32_t name;
    /* Of the calls before it, if `idle_since` is still the tracker's: */
    uint32_t longest_name;
    int64_t idle_since;
    uint64_t total, longest;
};

/* Apart from the first two, the fields are private and start zeroed. */
struct host_tracker {
    const struct event_iterator *iterator;
    int64_t idle_since; /* when the device work so far ends; INT64_MAX before any */

    ARRAY(struct host_thread) threads; /* as in the iterator's stacks */
    size_t launching_thread;           /* the index of the one that last launched a kernel */
    uint64_t call_count;
    struct class_time garbage_collection; /* which stops all of Python's threads */
    struct class_time queued_communication;
};

/* For each enter on the host whose duration is known. If it has a correlation, this fills `operator` and `delay`. */
[[nodiscard]] bool host_tracker_enter(struct host_tracker *tracker, const struct event *event,
                                      struct operator_call *operator, struct launch_delay * delay);

/* For each leave after `idle_since`. */
[[nodiscard]] bool host_tracker_leave(struct host_tracker *tracker, const struct event *event);

/* For each queued collective that a thread of the host runs. */
void host_tracker_add_collective(struct host_tracker *tracker, const struct event *event);

/* What has delayed the thread that last launched a kernel, until `time`. */
struct launch_delay host_tracker_get_delay(struct host_tracker *tracker, int64_t time);

/* Starts `copy` in the host's current state, for another device that has had no work. */
[[nodiscard]] bool host_tracker_copy(struct host_tracker *copy, const struct host_tracker *tracker);
void host_tracker_free(struct host_tracker *tracker);
