/* Measures the model in true time, and prints what a correct analysis may say about it. */
#pragma once

#include "capture.h"
#include "gpu_program.h"

struct measurement {
    int64_t duration; /* without MPI_Init and MPI_Finalize */
    int64_t mean_wait;
    int64_t waits[MAX_RANKS];
};

struct boundary {
    int64_t time;
    int wait_change;
    int compute_change;
};

static inline int compare_boundaries(const void *first, const void *second)
{
    int64_t difference = ((const struct boundary *)first)->time - ((const struct boundary *)second)->time;
    return (difference > 0) - (difference < 0);
}

/* The union of the rank's waits, less the time in which its GPU computes. */
static inline int64_t measure_waiting(const struct rank_model *rank)
{
    static VECTOR(struct boundary) boundaries;
    boundaries.count = 0;
    for (uint32_t i = 0; i < rank->waits.count; i++) {
        const struct slice *slice = &rank->slices.items[rank->waits.items[i].slice];
        int64_t until = get_time(rank->waits.items[i].until);
        if (get_time(slice->end) <= until)
            errx(1, "%s ends at %" PRId64 " ns, but its peer arrives at %" PRId64 " ns", slice->name,
                 get_time(slice->end), until);
        (void)APPEND(boundaries, (struct boundary){get_time(slice->start), 1, 0});
        (void)APPEND(boundaries, (struct boundary){max_time(get_time(slice->start), until), -1, 0});
    }
    for (uint32_t i = 0; i < rank->slices.count; i++) {
        const struct slice *slice = &rank->slices.items[i];
        if (slice->track != HOST && slice->communication.operation == COMPUTE) {
            (void)APPEND(boundaries, (struct boundary){get_time(slice->start), 0, 1});
            (void)APPEND(boundaries, (struct boundary){get_time(slice->end), 0, -1});
        }
    }
    if (boundaries.count == 0)
        return 0;
    qsort(boundaries.items, boundaries.count, sizeof *boundaries.items, compare_boundaries);
    int64_t total = 0;
    int wait_count = 0;
    int compute_count = 0;
    for (uint32_t i = 0; i + 1 < boundaries.count; i++) {
        wait_count += boundaries.items[i].wait_change;
        compute_count += boundaries.items[i].compute_change;
        if (wait_count > 0 && compute_count == 0)
            total += boundaries.items[i + 1].time - boundaries.items[i].time;
    }
    return total;
}

static inline struct measurement measure_run(void)
{
    struct measurement result = {};
    struct interval span = {INT64_MAX, 0};
    for (uint32_t rank = 0; rank < scenario.rank_count; rank++) {
        span.start = min_time(span.start, get_time(model.ranks[rank].work_start));
        span.end = max_time(span.end, get_time(model.ranks[rank].work_end));
        result.waits[rank] = measure_waiting(&model.ranks[rank]);
        result.mean_wait += result.waits[rank] / scenario.rank_count;
    }
    result.duration = span.end - span.start;
    return result;
}

static inline const char *get_expected_kinds(const struct measurement *run)
{
    bool is_complete = scenario.missing == NONE_MISSING;
    if (scenario.fault == NO_FAULT && run->mean_wait * 100 > run->duration * 8)
        return is_complete ? "balanced moving_straggler" : "undetermined moving_straggler";
    if (scenario.fault == NO_FAULT)
        return is_complete ? "balanced" : "undetermined";
    if (scenario.fault == MOVING)
        return is_complete ? "moving_straggler" : "moving_straggler undetermined";
    if (scenario.missing == FAULTY_MISSING)
        return "undetermined moving_straggler slow_step straggler";
    return scenario.fault == ONE_OFF ? "slow_step" : "straggler";
}

/* True if all clocks agree, or if all-reduces that name their groups connect all of them in each iteration. */
static inline bool are_clocks_determined(void)
{
    return scenario.clocks == ONE_CLOCK || scenario.has_allreduce || scenario.pattern == GPU_DATA ||
           (scenario.pattern == GPU_TENSOR && scenario.clocks == CLOCK_PER_HOST &&
            scenario.ranks_per_host % scenario.group_size == 0);
}

static inline double to_seconds(int64_t time)
{
    return (double)time / 1e9;
}

static inline void print_fault(void)
{
    printf("function\t%s\n", model.fault_function);
    if (scenario.cause == SLEEP)
        printf("caller\t%s\n", model.fault_caller);
    if (scenario.fault != ONE_OFF)
        return;
    if (is_gpu_run())
        printf("step\t%u\n", FIRST_STEP + scenario.fault_iteration);
    uint32_t rank = scenario.rank_order[0];
    const struct slice *slices = model.ranks[rank].slices.items;
    int64_t shift = scenario.ranks[rank].clock_offset - get_recorded_span().start;
    printf("fault_start_s\t%.9f\n", to_seconds(get_time(slices[model.first_fault_slice].start) + shift));
    printf("fault_end_s\t%.9f\n", to_seconds(get_time(slices[model.last_fault_slice].end) + shift));
}

static inline void print_truth(const struct measurement *run, const struct measurement *baseline)
{
    print_choices();
    printf("expected_kinds\t%s\n", get_expected_kinds(run));
    if (scenario.fault != NO_FAULT)
        print_fault();
    printf("duration_s\t%.9f\n", to_seconds(run->duration));
    printf("cost\t%.3f\n", to_seconds(run->duration - baseline->duration) / to_seconds(baseline->duration));
    printf("wait_share\t%.3f\n", to_seconds(run->mean_wait) / to_seconds(run->duration));
    printf("clocks_determined\t%s\n", boolean_names[are_clocks_determined()]);
    printf("faulty_ranks\t");
    for (uint32_t rank = 0; rank < scenario.rank_count; rank++)
        if (scenario.ranks[rank].is_faulty)
            printf("%u ", rank);
    printf("\nmissing_ranks\t");
    for (uint32_t rank = 0; rank < scenario.rank_count; rank++)
        if (scenario.ranks[rank].is_missing)
            printf("%u ", rank);
    printf("\nclock_offsets_s\t");
    for (uint32_t rank = 0; rank < scenario.rank_count; rank++)
        printf("%.6f ", to_seconds(scenario.ranks[rank].clock_offset));
    printf("\nwaits_s\t");
    for (uint32_t rank = 0; rank < scenario.rank_count; rank++)
        printf("%.6f ", to_seconds(run->waits[rank]));
    printf("\n");
}
