#include "analysis/run/clocks.h"

#include "../support.h"

constexpr uint32_t WORKER_COUNT = 12;

static struct worker all_workers[WORKER_COUNT];
static struct workers_list workers = {.all = {all_workers, WORKER_COUNT, WORKER_COUNT}};

static void solve_clocks(struct clocks *clocks)
{
    struct error error;
    bool has_changed;
    cr_assert_eq(clocks_solve(clocks, &has_changed, &error), 0);
}

static void draw_offsets(int64_t offsets[WORKER_COUNT], uint64_t *seed)
{
    for (uint32_t index = 0; index < WORKER_COUNT; index++)
        offsets[index] = (int64_t)random_below(seed, 40 * MILLISECOND) - (int64_t)(20 * MILLISECOND);
}

Test(clocks, precise_estimates_outrank_imprecise_ones)
{
    for (uint64_t trial = 1; trial <= 200; trial++) {
        uint64_t seed = trial;
        int64_t expected[WORKER_COUNT];
        struct clocks clocks = {.workers = &workers};
        draw_offsets(expected, &seed);
        for (uint32_t index = 1; index < WORKER_COUNT; index++) {
            uint32_t reference = (uint32_t)random_below(&seed, index);
            struct clock_estimate wrong = {1000, index, 0, .offset = (int64_t)random_below(&seed, SECOND)};
            struct clock_estimate right = {random_below(&seed, 1000), index, reference,
                                           .offset = expected[index] - expected[reference]};
            cr_assert(clocks_add_estimate(&clocks, wrong) && clocks_add_estimate(&clocks, right));
        }
        solve_clocks(&clocks);
        for (uint32_t index = 0; index < WORKER_COUNT; index++)
            cr_assert_eq(clocks.offsets[index], expected[index] - expected[0], "trial %" PRIu64, trial);
        clocks_free(&clocks);
    }
}

Test(clocks, no_corrected_receive_ends_before_its_send)
{
    constexpr size_t MESSAGE_COUNT = 60;
    constexpr int64_t TOLERANCE = 2000;
    for (uint64_t trial = 1; trial <= 200; trial++) {
        uint64_t seed = trial;
        int64_t true_offsets[WORKER_COUNT], delays[MESSAGE_COUNT];
        uint32_t senders[MESSAGE_COUNT], receivers[MESSAGE_COUNT];
        struct clocks clocks = {.workers = &workers};
        draw_offsets(true_offsets, &seed);
        for (size_t i = 0; i < MESSAGE_COUNT; i++) {
            senders[i] = (uint32_t)random_below(&seed, WORKER_COUNT);
            receivers[i] = (uint32_t)random_below(&seed, WORKER_COUNT);
            delays[i] =
                (int64_t)random_below(&seed, MILLISECOND) + true_offsets[receivers[i]] - true_offsets[senders[i]];
            cr_assert(
                clocks_add_message(&clocks, senders[i], receivers[i], (struct message_timing){.delay = delays[i]}));
        }
        solve_clocks(&clocks);
        cr_assert_not(clocks.is_inconsistent, "trial %" PRIu64, trial);
        for (size_t i = 0; i < MESSAGE_COUNT; i++)
            cr_assert_geq(delays[i] - clocks.offsets[receivers[i]] + clocks.offsets[senders[i]], -TOLERANCE);
        clocks_free(&clocks);
    }
}

Test(clocks, a_round_trip_of_negative_time_is_inconsistent)
{
    struct clocks clocks = {.workers = &workers};
    cr_assert(clocks_add_message(&clocks, 0, 1, (struct message_timing){.delay = -50'000}));
    cr_assert(clocks_add_message(&clocks, 1, 0, (struct message_timing){.delay = 10'000}));
    solve_clocks(&clocks);
    cr_assert(clocks.is_inconsistent);
    clocks_free(&clocks);
}
