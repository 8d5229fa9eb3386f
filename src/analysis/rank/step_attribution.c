/* Instants in this file are sort keys. */
#include "analysis/rank/step_attribution.h"

#include "analysis/rank/gpu_set.h"
#include "analysis/rank/step_detector.h"

#include <stdlib.h>

struct step_item {
    uint64_t index, start, duration;
    int64_t number;
    uint64_t exposed_before; /* the host's exposed communication until its start */
    uint32_t cycle;
    enum step_kind kind;
    bool is_profiler_step;
};

/* Work that was launched in a step. */
struct step_work {
    uint64_t step_index, start, duration, idle_before;
    enum device_work work;
    uint8_t gpu_index;
};

struct step_attribution {
    const struct event_iterator *iterator;
    uint32_t worker;
    struct table_writer *stats, *communication;
    struct step_detector detector;
    struct launch_join join;
    struct device_totals device_totals;
    struct external_sorter steps, step_work;
    uint64_t launch_correlation;  /* of the latest launch */
    struct gpu_usage total, host; /* within the window. Of the host, operators compute and worker threads communicate */
    uint64_t recorded_end;        /* of the derived tracks, or 0 */
    uint64_t active_mask;         /* see gpu_set_get_active_mask() */
    uint64_t gap_remainder;       /* of the division of the gaps by the number of GPUs */
    bool has_zero_launch;         /* a launch has had the correlation 0 */
    struct gpu_set gpus;
};

static bool is_step_selected(const struct trace_filter *filter, const struct step_item *step)
{
    return sort_key_to_signed(step->start) <= filter->to &&
           sort_key_to_signed(get_end(step->start, step->duration)) >= filter->from &&
           (!filter->steps.is_set || (step->number >= filter->steps.first && step->number <= filter->steps.last));
}

static int add_step(void *context, const struct detected_step *step, struct error *err)
{
    struct step_attribution *attribution = context;
    struct step_item item = {step->index,
                             sort_key_from_signed(step->start),
                             (uint64_t)step->end - (uint64_t)step->start,
                             step->number,
                             step->user_data,
                             step->cycle,
                             step->kind,
                             step->is_profiler_step};
    if (is_step_selected(attribution->iterator->filter, &item)) {
        struct device_totals *totals = &attribution->device_totals;
        totals->steps_start = MIN(totals->steps_start, item.start);
        totals->first_step_end = MIN(totals->first_step_end, get_end(item.start, item.duration));
        totals->steps_end = MAX(totals->steps_end, get_end(item.start, item.duration));
    }
    return external_sorter_add(&attribution->steps, &item, err);
}

struct step_attribution *step_attribution_new(const struct event_iterator *iterator, uint32_t worker,
                                              struct table_writer *stats, struct table_writer *communication)
{
    struct block_store *store = stats->storage.store;
    struct step_attribution *attribution = malloc(sizeof *attribution);
    if (attribution == nullptr)
        return nullptr;
    *attribution = (struct step_attribution){.iterator = iterator,
                                             .worker = worker,
                                             .stats = stats,
                                             .communication = communication,
                                             .detector = {iterator, add_step, .context = attribution},
                                             .join = LAUNCH_JOIN(store, struct launch, struct launched_work),
                                             .steps = EXTERNAL_SORTER(store, struct step_item, 1),
                                             .step_work = EXTERNAL_SORTER(store, struct step_work, 2)};
    gpu_set_init(&attribution->gpus, iterator);
    device_totals_init(&attribution->device_totals, iterator, stats);
    attribution->device_totals.worker = worker;
    return attribution;
}

void step_attribution_free(struct step_attribution *attribution)
{
    if (attribution == nullptr)
        return;
    step_detector_free(&attribution->detector);
    gpu_set_free(&attribution->gpus);
    launch_join_free(&attribution->join);
    device_totals_free(&attribution->device_totals);
    external_sorter_free(&attribution->steps);
    external_sorter_free(&attribution->step_work);
    free(attribution);
}

static uint64_t get_timestamp(const struct step_attribution *attribution, uint64_t time)
{
    return attribution->iterator->origin + (uint64_t)sort_key_to_signed(time);
}

/* All earlier work has begun, so new work overlaps the other kind from now until the end of that kind's union. */
static void write_hidden_interval(struct step_attribution *attribution, uint64_t work, uint64_t start, uint64_t end)
{
    const struct gpu_usage *usage = &attribution->total;
    start = MAX(start, work == WORK_COMPUTE ? usage->compute.end : usage->communication.end);
    end = MIN(end, work == WORK_COMPUTE ? usage->communication.end : usage->compute.end);
    if (work != WORK_MEMORY && start < end)
        table_append(attribution->communication, &HIDDEN_SCHEMA,
                     &(struct hidden_row){get_timestamp(attribution, start), get_timestamp(attribution, end),
                                          attribution->worker});
}

static void sweep_work(struct step_attribution *attribution, struct launched_work *work)
{
    uint64_t start = work->key.start, end = get_end(start, work->duration);
    if (clip_to_window(attribution->iterator->filter, &start, &end)) {
        write_hidden_interval(attribution, work->work, start, end);
        add_work(&attribution->total, work->work, start, end);
    }
    work->may_precede_launch = work->key.correlation > attribution->launch_correlation;
    gpu_set_add_work(&attribution->gpus, work);
}

/* ROCm gives some kernels the correlation 0, which identifies no launch. Such work takes the step of the work before
 * it, since the host may be steps ahead of a busy GPU; on an idle GPU, it takes the host's current step. */
static int infer_step(struct step_attribution *attribution, struct launched_work *work,
                      const struct correlation_key *previous, struct error *err)
{
    if (previous->correlation != 0 && previous->cycle == work->key.cycle) {
        work->is_unlinked = true;
        work->key.correlation = previous->correlation;
        return 0;
    }
    struct detected_step *step;
    int rc = step_detector_find(&attribution->detector, attribution->worker, sort_key_to_signed(work->key.start), &step,
                                err);
    if (rc == 0 && step != nullptr) {
        work->key.correlation = (uint64_t)ABSENT;
        work->step_index = (uint32_t)step->index;
    }
    return rc;
}

static int add_device_work(struct step_attribution *attribution, const struct event *event, struct error *err)
{
    struct launched_work work = {make_correlation_key(event), (uint64_t)event->call.duration, .work = event->call.work};
    if (!gpu_set_find_or_add(&attribution->gpus, event, &work.gpu_index))
        return error_no_memory(err);
    struct gpu *gpu = &attribution->gpus.all[work.gpu_index];
    if (work.key.start > get_end(gpu->unclipped.all.end, MAX_START_LATENCY))
        gpu->linked_work = (struct correlation_key){};
    sweep_work(attribution, &work);
    if (event->call.correlation > 0)
        gpu->linked_work = work.key;
    int rc = event->call.correlation == 0 && !attribution->has_zero_launch
                 ? infer_step(attribution, &work, &gpu->linked_work, err)
                 : 0;
    return rc != 0 ? rc : external_sorter_add(&attribution->join.work, &work, err);
}

/* An instant at which the first GPU was recorded, which counts as the edge of its work. */
static int add_device_edge(struct step_attribution *attribution, uint64_t cycle, uint64_t time, struct error *err)
{
    struct launched_work work = {.key = {cycle, (uint64_t)ABSENT, time}};
    sweep_work(attribution, &work);
    return external_sorter_add(&attribution->join.work, &work, err);
}

/* A profiler's derived track shows idle time before the first work and after the last. */
static int add_recorded_range(struct step_attribution *attribution, const struct event *mark, struct error *err)
{
    uint64_t start = sort_key_from_signed(mark->time);
    attribution->recorded_end = MAX(attribution->recorded_end, get_end(start, (uint64_t)MAX(mark->duration, 0)));
    return attribution->gpus.all->unclipped.work_count == 0 ? add_device_edge(attribution, mark->cycle, start, err) : 0;
}

static void add_host_work(struct step_attribution *attribution, enum device_work work, uint64_t start, int64_t duration)
{
    uint64_t end = get_end(start, (uint64_t)duration);
    if (clip_to_window(attribution->iterator->filter, &start, &end))
        add_work(&attribution->host, work, start, end);
}

static int add_host_call(struct step_attribution *attribution, const struct event *event, struct error *err)
{
    struct launch launch = {make_correlation_key(event), .step_number = ABSENT,
                            .duration = (uint64_t)event->call.duration, .name = event->symbol->id};
    if (event->call.is_operator && classify_host_call(event->symbol) != HOST_CALL_STEP_MARKER)
        add_host_work(attribution, WORK_COMPUTE, launch.key.start, event->call.duration);
    struct thread_description thread = {};
    /* A wait on a stream has the correlation of the host's call too. */
    if (event->call.correlation != ABSENT &&
        (thread = event_iterator_describe_thread(attribution->iterator, event->thread)).is_gpu)
        return 0;
    if (!gpu_set_enter_call(&attribution->gpus, event, &launch))
        return error_no_memory(err);
    struct detected_step *step;
    int rc = 0;
    if (event->call.correlation == ABSENT ||
        (rc = step_detector_find(&attribution->detector, thread.worker, event->time, &step, err)) != 0)
        return rc;
    if (step != nullptr) {
        launch.step_index = step->index;
        launch.step_number = step->number;
    }
    attribution->launch_correlation = launch.key.correlation;
    attribution->has_zero_launch |= launch.key.correlation == 0;
    if (attribution->device_totals.first_correlation == 0)
        attribution->device_totals.first_correlation = launch.key.correlation;
    return external_sorter_add(&attribution->join.launches, &launch, err);
}

int step_attribution_add(struct step_attribution *attribution, const struct event *event, struct error *err)
{
    struct detected_step *begun;
    int rc = step_detector_add(&attribution->detector, event, &begun, err);
    if (rc != 0)
        return rc;
    if (begun != nullptr)
        begun->user_data = get_exposed_communication(&attribution->host);
    if (event->kind == TRACEMOUNT_MARK && event->call.work != WORK_NONE)
        return add_recorded_range(attribution, event, err);
    if (event->call.duration != ABSENT)
        return event->call.work != WORK_NONE ? add_device_work(attribution, event, err)
                                             : add_host_call(attribution, event, err);
    if (event->kind == TRACEMOUNT_LEAVE)
        return gpu_set_leave_call(&attribution->gpus, event) ? 0 : error_no_memory(err);
    if (event->collective.kind == COLLECTIVE_QUEUED &&
        !event_iterator_describe_thread(attribution->iterator, event->thread).is_gpu) {
        add_host_work(attribution, WORK_COMMUNICATION, sort_key_from_signed(event->time), event->duration);
        gpu_set_add_collective(&attribution->gpus, event);
    }
    return 0;
}

/* A gap's part of the mean over the GPUs. The remainder is carried, so that the parts add up to the mean idle time. */
static uint64_t divide_gap(struct step_attribution *attribution, uint64_t gap)
{
    uint64_t gpu_count = (uint64_t)__builtin_popcountll(attribution->active_mask),
             sum = attribution->gap_remainder + gap;
    attribution->gap_remainder = sum % gpu_count;
    return sum / gpu_count;
}

static int attribute_work(void *context, const void *work_row, const void *launch_row, struct error *err)
{
    struct step_attribution *attribution = context;
    const struct launched_work *work = work_row;
    const struct launch *launch = launch_row;
    bool is_active = (attribution->active_mask >> work->gpu_index & 1) != 0;
    int rc = 0;
    if (is_active && work->gap > 0)
        rc = device_totals_add_gap(&attribution->device_totals, work, work->is_unlinked ? nullptr : launch,
                                   divide_gap(attribution, work->gap), err);
    if (rc == 0)
        rc = device_totals_add_work(&attribution->device_totals, work, work->is_unlinked ? nullptr : launch, err);
    struct step_work item = {launch != nullptr ? launch->step_index : work->step_index,
                             work->key.start,
                             work->duration,
                             work->idle_before,
                             work->work,
                             work->gpu_index};
    return rc != 0 || item.step_index == 0 ? rc : external_sorter_add(&attribution->step_work, &item, err);
}

/* Idle time is when no work of any step runs. It does not grow during work, so the starts alone give it. */
static int sum_step_work(struct step_attribution *attribution, const struct step_item *step, struct gpu_time *time,
                         uint64_t *end, struct error *err)
{
    struct external_sorter *step_work = &attribution->step_work;
    struct gpu_usage usages[MAX_GPUS];
    uint64_t idle_before[MAX_GPUS] = {}, idle_times[MAX_GPUS] = {};
    memset(usages, 0, attribution->gpus.count * sizeof *usages);
    *end = get_end(step->start, step->duration);
    int rc = 0;
    for (const struct step_work *item;
         rc == 0 && (item = external_sorter_peek(step_work)) != nullptr && item->step_index == step->index;
         rc = external_sorter_pop(step_work, err)) {
        struct gpu_usage *usage = &usages[item->gpu_index];
        if (usage->work_count == 0)
            idle_before[item->gpu_index] = item->idle_before;
        idle_times[item->gpu_index] = item->idle_before - idle_before[item->gpu_index];
        add_work(usage, item->work, item->start, get_end(item->start, item->duration));
        *end = MAX(*end, usage->all.end);
    }
    *time = compute_mean_gpu_time(usages, idle_times, attribution->active_mask);
    return rc;
}

/* False when out of memory. */
static bool write_step(struct table_writer *writer, struct step_row row, enum step_kind kind)
{
    if (kind != STEP_UNNAMED) {
        const struct symbol *name = symbols_intern(writer->storage.symbols, get_step_kind_name(kind), "");
        if (name == nullptr)
            return false;
        row.name = name->id;
    }
    table_append(writer, &STEP_SCHEMA, &row);
    return true;
}

/* Gives how many it wrote in *row_count. */
static int write_steps(struct step_attribution *attribution, size_t *row_count, struct error *err)
{
    struct step_item previous = {.cycle = UINT32_MAX};
    uint64_t previous_end = 0, end;
    for (const struct step_item *next = external_sorter_peek(&attribution->steps); next != nullptr;) {
        struct step_item step = *next;
        struct step_row row = {step.number, get_timestamp(attribution, step.start), .duration = step.duration,
                               .worker = attribution->worker};
        int rc = sum_step_work(attribution, &step, &row.gpu, &end, err);
        if (rc != 0 || (rc = external_sorter_pop(&attribution->steps, err)) != 0)
            return rc;
        next = external_sorter_peek(&attribution->steps);
        /* A loop that ends while it is recorded leaves a last step of microseconds. */
        bool has_previous = previous.cycle == step.cycle, is_last = next == nullptr || next->cycle != step.cycle;
        if (step.is_profiler_step && has_previous && is_last && row.gpu.span == ABSENT &&
            step_is_negligible(step.duration, previous.duration))
            continue;
        uint64_t start = has_previous ? previous_end : step.start;
        uint64_t exposed_after = next != nullptr ? next->exposed_before : get_exposed_communication(&attribution->host);
        end = MAX(end, start);
        row.end = get_timestamp(attribution, end);
        row.elapsed = (int64_t)(end - start);
        row.exposed_communication =
            row.gpu.span != ABSENT && attribution->total.communication.length > 0 ? row.gpu.exposed_communication
            : attribution->host.communication.length > 0 ? MAX((int64_t)(exposed_after - step.exposed_before), 0)
                                                         : ABSENT;
        previous = step;
        previous_end = end;
        if (!is_step_selected(attribution->iterator->filter, &step))
            continue;
        if (!write_step(attribution->stats, row, step.kind))
            return error_no_memory(err);
        ++*row_count;
    }
    return 0;
}

int step_attribution_finish(struct step_attribution *attribution, int64_t earliest, struct span_row *span,
                            struct error *err)
{
    const struct event_iterator *iterator = attribution->iterator;
    const struct gpu *first_gpu = attribution->gpus.all;
    attribution->active_mask = gpu_set_get_active_mask(&attribution->gpus);
    size_t row_count = 0;
    int64_t latest = MAX(iterator->latest, sort_key_to_signed(attribution->recorded_end));
    int rc = step_detector_finish(&attribution->detector, err);
    if (rc == 0 && attribution->recorded_end > first_gpu->unclipped.all.end) {
        rc = add_device_edge(attribution, first_gpu->work_cycle, attribution->recorded_end, err);
        if (latest > (int64_t)(span->span.latest - iterator->origin))
            span->span.latest = iterator->origin + (uint64_t)latest;
    }
    if (rc == 0 && (rc = launch_join_run(&attribution->join, attribute_work, attribution, err)) == 0 &&
        (rc = device_totals_finish(&attribution->device_totals, err)) == 0 &&
        (rc = external_sorter_finish(&attribution->step_work, err)) == 0 &&
        (rc = external_sorter_finish(&attribution->steps, err)) == 0)
        rc = write_steps(attribution, &row_count, err);
    struct step_row whole = {ABSENT,
                             iterator->origin + (uint64_t)MAX(earliest, iterator->filter->from),
                             trace_filter_get_overlap(iterator->filter, earliest, latest),
                             gpu_set_get_mean_time(&attribution->gpus),
                             .elapsed = ABSENT,
                             .exposed_communication = ABSENT,
                             .worker = attribution->worker};
    whole.end = whole.start + whole.duration;
    if (row_count > 0 || attribution->total.work_count > 0)
        table_append(attribution->stats, &STEP_SCHEMA, &whole);
    span->span.has_device_work |= first_gpu->unclipped.work_count > 0;
    span->host_communication = MAX(span->host_communication, attribution->host.communication.length);
    return rc;
}
