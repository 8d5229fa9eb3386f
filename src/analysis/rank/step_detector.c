#include "analysis/rank/step_detector.h"

#include "base/text.h"

#include <stdlib.h>

struct worker_steps {
    ARRAY(struct detected_step) open;
    int64_t next_number;
};

static struct worker_steps *get_worker(const struct step_detector *detector, uint32_t worker)
{
    uint32_t index = id_map_get(&detector->worker_indexes, worker);
    return index != ID_MISSING ? &detector->workers.items[index] : nullptr;
}

/* nullptr when out of memory. */
static struct worker_steps *find_or_add_worker(struct step_detector *detector, uint32_t worker)
{
    struct worker_steps *steps = get_worker(detector, worker);
    if (steps != nullptr)
        return steps;
    steps = array_push(&detector->workers);
    return steps != nullptr && id_map_put(&detector->worker_indexes, worker, (uint32_t)detector->workers.count - 1)
               ? steps
               : nullptr;
}

static int end_innermost_step(struct step_detector *detector, struct worker_steps *steps, struct error *err)
{
    const struct detected_step *step = &steps->open.items[--steps->open.count];
    return detector->on_step_end != nullptr ? detector->on_step_end(detector->context, step, err) : 0;
}

int step_detector_find(struct step_detector *detector, uint32_t worker, int64_t time, struct detected_step **step,
                       struct error *err)
{
    struct worker_steps *steps = get_worker(detector, worker);
    int rc = 0;
    for (; rc == 0 && steps != nullptr && steps->open.count > 0; rc = end_innermost_step(detector, steps, err)) {
        *step = &steps->open.items[steps->open.count - 1];
        if ((*step)->is_open_ended || (*step)->end > time)
            return 0;
    }
    *step = nullptr;
    return rc;
}

/* The number that the pattern's first group captures, or ABSENT. */
static int64_t capture_step_number(const struct symbols *symbols, const char *name)
{
    regmatch_t groups[2];
    uint32_t number;
    return symbols->has_step_pattern && symbols->step_pattern.re_nsub > 0 &&
                   regexec(&symbols->step_pattern, name, COUNT_OF(groups), groups, 0) == 0 && groups[1].rm_so >= 0 &&
                   text_parse_u32(name + groups[1].rm_so, (size_t)(groups[1].rm_eo - groups[1].rm_so), 10, &number)
               ? (int64_t)number
               : ABSENT;
}

/* The outermost frame that the pattern matches, or nullptr. */
static const struct frame *find_step_frame(const struct frame *frame)
{
    const struct frame *outermost = nullptr;
    for (; frame != nullptr; frame = frame->parent)
        outermost = frame->symbol->matches_step_pattern ? frame : outermost;
    return outermost;
}

static int begin_step(struct step_detector *detector, uint32_t worker, const struct symbol *symbol,
                      struct detected_step step, struct detected_step **begun, struct error *err)
{
    struct worker_steps *steps = find_or_add_worker(detector, worker);
    if (steps == nullptr || (*begun = array_push(&steps->open)) == nullptr)
        return error_no_memory(err);
    if (step.number == ABSENT)
        step.number = capture_step_number(&detector->iterator->filter->trace->symbols, symbol->name);
    if (step.number == ABSENT)
        step.number = steps->next_number;
    steps->next_number = step.number + 1;
    step.index = ++detector->step_count;
    **begun = step;
    return 0;
}

/* A range within a step is no step of its own, unless the profiler numbered it; but it may tell the step's kind. */
static int add_enter(struct step_detector *detector, const struct event *event, uint32_t worker,
                     struct detected_step *open, struct detected_step **begun, struct error *err)
{
    bool has_duration = event->call.duration != ABSENT;
    struct detected_step step = {.number = has_duration ? event->call.step : ABSENT,
                                 .start = event->time,
                                 .end = event->time,
                                 .cycle = event->cycle,
                                 .is_open_ended = !has_duration,
                                 .thread = event->thread,
                                 .depth = event->call_stack->calls.count};
    step.is_profiler_step = step.number != ABSENT;
    bool is_inference_step = parse_inference_step(event->symbol->name, &step.kind);
    if (has_duration && ckd_add(&step.end, step.start, event->call.duration))
        step.end = INT64_MAX;
    /* Several processes or threads of one worker may each mark the same step. */
    if (open != nullptr && open->is_profiler_step && open->number == step.number) {
        open->end = MAX(open->end, step.end);
        return 0;
    }
    if (open != nullptr && !step.is_profiler_step) {
        open->kind |= step.kind;
        return 0;
    }
    if (detector->iterator->filter->trace->step_pattern != nullptr ? !event->symbol->matches_step_pattern
                                                                   : !step.is_profiler_step && !is_inference_step)
        return 0;
    return begin_step(detector, worker, event->symbol, step, begun, err);
}

/* Successive samples with the same matching frame are one step. */
static int add_sample(struct step_detector *detector, const struct event *event, uint32_t worker,
                      struct detected_step *open, struct detected_step **begun, struct error *err)
{
    const struct frame *frame = find_step_frame(event->stack);
    if (open != nullptr && (open->frame == nullptr || open->thread != event->thread))
        return 0;
    if (open != nullptr && open->frame == frame) {
        open->end = event->call_stack->now;
        return 0;
    }
    int rc = open != nullptr ? end_innermost_step(detector, get_worker(detector, worker), err) : 0;
    if (rc != 0 || frame == nullptr)
        return rc;
    struct detected_step step = {.number = ABSENT,
                                 .start = event->interval_start,
                                 .end = event->call_stack->now,
                                 .is_open_ended = true,
                                 .thread = event->thread,
                                 .frame = frame};
    return begin_step(detector, worker, frame->symbol, step, begun, err);
}

bool may_delimit_step(const struct event *event)
{
    if (event->kind != TRACEMOUNT_ENTER && event->kind != TRACEMOUNT_LEAVE)
        return event->kind == TRACEMOUNT_SAMPLE;
    return event->symbol != nullptr &&
           (event->symbol->matches_step_pattern || classify_host_call(event->symbol) == HOST_CALL_STEP_MARKER);
}

int step_detector_add_event(struct step_detector *detector, const struct event *event, struct detected_step **begun,
                            struct error *err)
{
    if (!may_delimit_step(event))
        return 0;
    struct thread_description thread = event_iterator_describe_thread(detector->iterator, event->thread);
    struct detected_step *open;
    int rc = step_detector_find(detector, thread.worker, event->time, &open, err);
    if (rc != 0 || thread.is_gpu)
        return rc;
    if (event->kind != TRACEMOUNT_LEAVE)
        return (event->kind == TRACEMOUNT_ENTER ? add_enter : add_sample)(detector, event, thread.worker, open, begun,
                                                                          err);
    if (open == nullptr || !open->is_open_ended || open->thread != event->thread ||
        event->unchanged_depth >= open->depth)
        return 0;
    open->end = event->call_stack->now;
    return end_innermost_step(detector, get_worker(detector, thread.worker), err);
}

int step_detector_finish(struct step_detector *detector, struct error *err)
{
    int rc = 0;
    ARRAY_EACH(steps, &detector->workers)
        while (rc == 0 && steps->open.count > 0)
            rc = end_innermost_step(detector, steps, err);
    return rc;
}

void step_detector_free(struct step_detector *detector)
{
    ARRAY_EACH(steps, &detector->workers)
        free(steps->open.items);
    free(detector->workers.items);
    id_map_free(&detector->worker_indexes);
}
