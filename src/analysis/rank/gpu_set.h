/* The GPUs of one worker. Each is swept separately, from its first work to its last, and the worker's times are the
 * mean over them. Instants are sort keys. */
#pragma once

#include "analysis/rank/device_totals.h"
#include "analysis/rank/gpu_usage.h"

/* Further GPUs are merged into the last. Each event of the host takes time for each GPU. */
constexpr size_t MAX_GPUS = 64;

struct gpu {
    uint32_t process;                   /* of its tracks */
    struct gpu_usage total, unclipped;  /* `total` is within the window */
    uint64_t work_cycle, cycle_gaps;    /* of the last work; and the part of total's span that lies between cycles */
    struct correlation_key linked_work; /* the latest with a correlation; zeroed if the GPU has been idle since */
    struct host_tracker host_tracker;
    struct cached_delay *delays; /* by correlation; nullptr in the first GPU, whose delays are in the launches */
};

/* The first GPU exists before any work, so `count` is at least 1. */
struct gpu_set {
    struct gpu all[MAX_GPUS];
    size_t count;
    bool has_work;
};

void gpu_set_init(struct gpu_set *gpus, const struct event_iterator *iterator);
void gpu_set_free(struct gpu_set *gpus);

/* Sets *index to the GPU that runs the work `event`, which is added if it is new. False when out of memory. */
[[nodiscard]] bool gpu_set_find_or_add(struct gpu_set *gpus, const struct event *event, uint8_t *index);

/* Adds work to the GPU `work->gpu_index`, and sets its `idle_before`, `gap` and `delay`. */
void gpu_set_add_work(struct gpu_set *gpus, struct launched_work *work);

/* As host_tracker_enter(), host_tracker_leave() and host_tracker_add_collective(), for all GPUs. */
[[nodiscard]] bool gpu_set_enter_call(struct gpu_set *gpus, const struct event *event, struct launch *launch);
[[nodiscard]] bool gpu_set_leave_call(struct gpu_set *gpus, const struct event *event);
void gpu_set_add_collective(struct gpu_set *gpus, const struct event *event);

/* After all work: bit N is set if GPU N enters the mean. One that only copies does not, beside one with kernels. */
uint64_t gpu_set_get_active_mask(const struct gpu_set *gpus);

/* The mean of `usages` and `idle_times`, which are indexed by GPU, over the GPUs of `active_mask`. */
struct gpu_time compute_mean_gpu_time(const struct gpu_usage *usages, const uint64_t *idle_times, uint64_t active_mask);

/* The mean within the window, without the time between cycles. */
struct gpu_time gpu_set_get_mean_time(const struct gpu_set *gpus);
