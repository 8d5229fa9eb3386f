#include "analysis/rank/gpu_set.h"

#include <stdlib.h>

/* A launch does not name its GPU, so each GPU caches the delays of the recent launches until their work starts. */
constexpr size_t DELAY_CACHE_SIZE = 256;

struct cached_delay {
    uint64_t correlation;
    struct launch_delay delay;
};

void gpu_set_init(struct gpu_set *gpus, const struct event_iterator *iterator)
{
    *gpus = (struct gpu_set){.all = {{.host_tracker = {iterator, .idle_since = INT64_MAX}}}, .count = 1};
}

void gpu_set_free(struct gpu_set *gpus)
{
    for (size_t i = 0; i < gpus->count; i++) {
        host_tracker_free(&gpus->all[i].host_tracker);
        free(gpus->all[i].delays);
    }
}

bool gpu_set_find_or_add(struct gpu_set *gpus, const struct event *event, uint8_t *index)
{
    uint32_t process = event_iterator_describe_thread(gpus->all->host_tracker.iterator, event->thread).process;
    if (!gpus->has_work)
        gpus->all->process = process;
    gpus->has_work = true;
    for (*index = 0; *index < gpus->count; ++*index)
        if (gpus->all[*index].process == process || *index == MAX_GPUS - 1)
            return true;
    struct gpu *gpu = &gpus->all[gpus->count++];
    gpu->process = process;
    gpu->delays = calloc(DELAY_CACHE_SIZE, sizeof *gpu->delays);
    return gpu->delays != nullptr && host_tracker_copy(&gpu->host_tracker, &gpus->all->host_tracker);
}

static struct launch_delay find_work_delay(struct gpu *gpu, const struct launched_work *work)
{
    const struct cached_delay *cached =
        work->may_precede_launch ? nullptr : &gpu->delays[work->key.correlation % DELAY_CACHE_SIZE];
    return cached != nullptr && cached->correlation == work->key.correlation
               ? cached->delay
               : host_tracker_get_delay(&gpu->host_tracker, sort_key_to_signed(work->key.start));
}

void gpu_set_add_work(struct gpu_set *gpus, struct launched_work *work)
{
    struct gpu *gpu = &gpus->all[work->gpu_index];
    uint64_t start = work->key.start, end = get_end(start, work->duration);
    add_work(&gpu->unclipped, work->work, start, end);
    work->idle_before = get_idle_time(&gpu->unclipped);
    if (clip_to_window(gpu->host_tracker.iterator->filter, &start, &end)) {
        uint64_t gap = gpu->total.work_count > 0 ? start - MIN(start, gpu->total.all.end) : 0;
        if (work->key.cycle != gpu->work_cycle)
            gpu->cycle_gaps += gap;
        else
            work->gap = gap;
        gpu->work_cycle = work->key.cycle;
        add_work(&gpu->total, work->work, start, end);
    }
    if (work->gap > 0 && (work->may_precede_launch || work->gpu_index > 0))
        work->delay = find_work_delay(gpu, work);
    gpu->host_tracker.idle_since = sort_key_to_signed(gpu->unclipped.all.end);
}

bool gpu_set_enter_call(struct gpu_set *gpus, const struct event *event, struct launch *launch)
{
    for (size_t i = 1; i < gpus->count; i++) {
        struct gpu *gpu = &gpus->all[i];
        struct cached_delay cached = {.correlation = launch->key.correlation};
        if (!host_tracker_enter(&gpu->host_tracker, event, &launch->operator, &cached.delay))
            return false;
        if (event->call.correlation != ABSENT)
            gpu->delays[cached.correlation % DELAY_CACHE_SIZE] = cached;
    }
    return host_tracker_enter(&gpus->all->host_tracker, event, &launch->operator, &launch->delay);
}

bool gpu_set_leave_call(struct gpu_set *gpus, const struct event *event)
{
    for (size_t i = 0; i < gpus->count; i++) {
        struct host_tracker *tracker = &gpus->all[i].host_tracker;
        if (event->time > tracker->idle_since && !host_tracker_leave(tracker, event))
            return false;
    }
    return true;
}

void gpu_set_add_collective(struct gpu_set *gpus, const struct event *event)
{
    for (size_t i = 0; i < gpus->count; i++)
        host_tracker_add_collective(&gpus->all[i].host_tracker, event);
}

uint64_t gpu_set_get_active_mask(const struct gpu_set *gpus)
{
    uint64_t kernel_mask = 0, full_mask = 0;
    for (size_t i = 0; i < gpus->count; i++) {
        kernel_mask |= (uint64_t)(gpus->all[i].unclipped.kernels.length > 0) << i;
        full_mask |= UINT64_C(1) << i;
    }
    return kernel_mask != 0 ? kernel_mask : full_mask;
}

struct gpu_time compute_mean_gpu_time(const struct gpu_usage *usages, const uint64_t *idle_times, uint64_t active_mask)
{
    uint64_t gpu_count = 0, work_count = 0, span = 0, compute = 0, communication = 0, kernels = 0, all = 0, idle = 0;
    for (size_t i = 0; active_mask != 0; i++, active_mask >>= 1) {
        if ((active_mask & 1) == 0)
            continue;
        gpu_count++;
        work_count += usages[i].work_count;
        span += usages[i].all.end - usages[i].start;
        compute += usages[i].compute.length;
        communication += usages[i].communication.length;
        kernels += usages[i].kernels.length;
        all += usages[i].all.length;
        idle += idle_times[i];
    }
    if (work_count == 0)
        return (struct gpu_time){ABSENT, ABSENT, ABSENT, ABSENT, ABSENT, ABSENT};
    return (struct gpu_time){.span = (int64_t)(span / gpu_count),
                             .compute = (int64_t)(compute / gpu_count),
                             .communication = (int64_t)(communication / gpu_count),
                             .exposed_communication = (int64_t)((kernels - compute) / gpu_count),
                             .exposed_memory = (int64_t)((all - kernels) / gpu_count),
                             .idle = (int64_t)(idle / gpu_count)};
}

struct gpu_time gpu_set_get_mean_time(const struct gpu_set *gpus)
{
    struct gpu_usage usages[MAX_GPUS] = {};
    uint64_t idle_times[MAX_GPUS] = {};
    for (size_t i = 0; i < gpus->count; i++) {
        usages[i] = gpus->all[i].total;
        usages[i].start += gpus->all[i].cycle_gaps;
        idle_times[i] = get_idle_time(&usages[i]);
    }
    return compute_mean_gpu_time(usages, idle_times, gpu_set_get_active_mask(gpus));
}
