/* Finds a file's steps among its events: the ranges that --step-pattern matches, or else ProfilerStep#N and the ranges
 * of vLLM and SGLang. Steps without a number of their own are counted from 0, so the iterator must begin at the start
 * of the file. Each worker process has its own steps. */
#pragma once

#include "analysis/rank/event_iterator.h"
#include "event/host_call_class.h"

struct detected_step {
    uint64_t index; /* in the file, from 1, in the order of their starts */
    int64_t number;
    int64_t start, end; /* of the host's range; the end is final once the step has ended */
    uint32_t cycle;
    enum step_kind kind;
    bool is_profiler_step;
    uint64_t user_data; /* the caller's own */

    /* The rest is private. */
    bool is_open_ended; /* a later event of `thread` ends it: */
    uint32_t thread;
    size_t depth;              /* a leave of the call at this depth; */
    const struct frame *frame; /* or, if this is set, a sample that lacks it */
};

/* A profiler's step that is this short, is the last of its cycle and launched no work, is no step. */
static inline bool step_is_negligible(uint64_t duration, uint64_t previous_duration)
{
    constexpr uint64_t EMPTY_STEP_RATIO = 50;
    return duration < previous_duration / EMPTY_STEP_RATIO;
}

/* Apart from the first three, the fields are private and start zeroed. */
struct step_detector {
    const struct event_iterator *iterator;
    /* Called once for each step, in no particular order. May be nullptr. */
    int (*on_step_end)(void *context, const struct detected_step *step, struct error *err);
    void *context;

    uint64_t step_count;
    ARRAY(struct worker_steps) workers;
    struct id_map worker_indexes; /* by thread_description.worker */
};

bool may_delimit_step(const struct event *event);

[[nodiscard]] int step_detector_add_event(struct step_detector *detector, const struct event *event,
                                          struct detected_step **begun, struct error *err);

/* For every event. Sets *begun to the step that it begins, or to nullptr. */
[[nodiscard]] static inline int step_detector_add(struct step_detector *detector, const struct event *event,
                                                  struct detected_step **begun, struct error *err)
{
    *begun = nullptr;
    bool is_relevant = detector->iterator->filter->trace->step_pattern != nullptr ||
                       (event->call.duration != ABSENT && classify_host_call(event->symbol) == HOST_CALL_STEP_MARKER);
    return is_relevant ? step_detector_add_event(detector, event, begun, err) : 0;
}

/* Sets *step to the innermost step of `worker` that is open at `time`, or to nullptr. `time` is that of the latest
 * event. Steps are valid until the detector is next used. */
[[nodiscard]] int step_detector_find(struct step_detector *detector, uint32_t worker, int64_t time,
                                     struct detected_step **step, struct error *err);

/* Ends the steps that are still open. */
[[nodiscard]] int step_detector_finish(struct step_detector *detector, struct error *err);
void step_detector_free(struct step_detector *detector);
