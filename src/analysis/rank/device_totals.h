/* Makes a file's tables of operators and of idle causes, from device work and its launches. Both are added up in
 * bounded memory, so a table may have several rows for one key. */
#pragma once

#include "analysis/rank/host_tracker.h"
#include "analysis/rank/launch_join.h"

/* Work that starts later than this after its launch has waited for something on the device, such as another stream. */
constexpr uint64_t MAX_START_LATENCY = 100'000;

struct launch {
    struct correlation_key key;
    uint64_t step_index; /* counted from 1, or 0 outside all steps */
    int64_t step_number; /* or ABSENT */
    uint64_t duration;
    struct operator_call operator;
    struct launch_delay delay;
    uint32_t name;
};

struct launched_work {
    struct correlation_key key;
    uint64_t duration;
    uint64_t idle_before;      /* all of its GPU's idle time until its start */
    uint64_t gap;              /* the idle time that it ends, within the window */
    struct launch_delay delay; /* only if `may_precede_launch`, or if `gpu_index` is not 0 */
    uint32_t step_index;       /* of work whose key matches no launch; or 0 */
    enum device_work work;
    uint8_t gpu_index;
    bool is_unlinked;        /* a launch that its key matches gives only its step */
    bool may_precede_launch; /* as it does if the device's clock is behind the host's */
};

/* The fields from `operator_work` on are private. */
struct device_totals {
    const struct event_iterator *iterator;
    struct table_writer *writer;
    uint32_t worker;
    /* Sort keys of the selected steps' ranges, set before any launch is added: */
    uint64_t steps_start, first_step_end, steps_end;
    uint64_t first_correlation; /* of the first launch, or 0 */

    struct external_sorter operator_work;
    uint64_t unlaunched_count;
    ARRAY(struct operator_total) operators;
    ARRAY(struct gpu_idle_row) gaps;
    struct id_map operator_indexes, gap_indexes;
};

void device_totals_init(struct device_totals *totals, const struct event_iterator *iterator,
                        struct table_writer *writer);

/* In both, `launch` may be nullptr. The gap before `work` counts as `idle_time`. */
[[nodiscard]] int device_totals_add_gap(struct device_totals *totals, const struct launched_work *work,
                                        const struct launch *launch, uint64_t idle_time, struct error *err);
[[nodiscard]] int device_totals_add_work(struct device_totals *totals, const struct launched_work *work,
                                         const struct launch *launch, struct error *err);
[[nodiscard]] int device_totals_finish(struct device_totals *totals, struct error *err);
void device_totals_free(struct device_totals *totals);
