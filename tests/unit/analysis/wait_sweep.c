#include "analysis/run/wait_sweep.h"

#include "../table/fixture.h"

TestSuite(wait_sweep, .init = fixture_setup, .fini = fixture_teardown);

constexpr uint32_t MAX_WORKERS = 24;
constexpr int64_t RUN_DURATION = 400;

/* What a sweep needs of a run. It has no files, and so no steps. */
struct test_run {
    struct trace_filter filter;
    struct analysis analysis;
    struct workers_list workers;
    struct clocks clocks;
    struct wait_sweep sweep;
};

static void init_run(struct test_run *run, uint32_t worker_count)
{
    *run = (struct test_run){.filter = {.from = INT64_MIN, .to = INT64_MAX}};
    run->analysis.filter = &run->filter;
    run->analysis.storage = (struct table_storage){.store = &fixture.store};
    run->workers.analysis = &run->analysis;
    for (uint32_t index = 0; index < worker_count; index++)
        cr_assert_not_null(array_push(&run->workers.all));
    run->clocks = (struct clocks){&run->workers, .offsets = calloc(worker_count, sizeof(int64_t))};
    wait_sweep_init(&run->sweep, &run->clocks);
}

static void add_wait(struct test_run *run, size_t input, struct wait wait)
{
    struct error error;
    cr_assert_eq(wait_sweep_add(&run->sweep, input, wait, &error), 0);
}

static void run_sweep(struct test_run *run)
{
    struct error error;
    struct block_list blocks = {};
    struct table_writer writer = {run->analysis.storage, .blocks = &blocks};
    cr_assert_eq(table_writer_finish(&writer, wait_sweep_run(&run->sweep, &writer, &error), &error), 0);
    block_list_free(&fixture.store, &blocks);
}

static void free_run(struct test_run *run)
{
    wait_sweep_free(&run->sweep);
    clocks_free(&run->clocks);
    workers_list_free(&run->workers);
}

/* One worker's waits do not overlap, and are for a worker of lower index, so there is no cycle. */
static void add_acyclic_waits(struct test_run *run, uint32_t targets[RUN_DURATION][MAX_WORKERS], uint64_t *seed)
{
    memset(targets, 0xff, RUN_DURATION * sizeof *targets);
    for (uint32_t worker = 1; worker < run->workers.all.count; worker++) {
        for (int64_t start = (int64_t)random_below(seed, 20); start < RUN_DURATION;) {
            int64_t end = start + 1 + (int64_t)random_below(seed, 80);
            end = MIN(end, RUN_DURATION);
            uint32_t target = worker - 1 - (uint32_t)random_below(seed, MIN(worker, 3U));
            add_wait(run, random_below(seed, 2), (struct wait){start, end, worker, .target = target});
            for (; start < end; start++)
                targets[start][worker] = target;
            start += (int64_t)random_below(seed, 10);
        }
    }
}

Test(wait_sweep, charges_equal_those_of_following_each_wait_at_each_instant)
{
    static uint32_t targets[RUN_DURATION][MAX_WORKERS];
    for (uint64_t trial = 1; trial <= 100; trial++) {
        uint64_t seed = trial;
        uint32_t worker_count = 2 + (uint32_t)random_below(&seed, MAX_WORKERS - 1);
        struct worker_waits expected[MAX_WORKERS] = {};
        struct test_run run;
        init_run(&run, worker_count);
        add_acyclic_waits(&run, targets, &seed);
        for (int64_t time = 0; time < RUN_DURATION; time++) {
            for (uint32_t worker = 0; worker < worker_count; worker++) {
                uint32_t cause = targets[time][worker];
                if (cause == ID_MISSING)
                    continue;
                for (; targets[time][cause] != ID_MISSING; cause = targets[time][cause])
                    expected[cause].relayed++;
                expected[cause].caused++;
                expected[worker].wait++;
            }
        }
        run_sweep(&run);
        for (uint32_t worker = 0; worker < worker_count; worker++) {
            const struct worker_waits *actual = wait_sweep_get_totals(&run.sweep, worker);
            cr_assert_eq(actual->wait, expected[worker].wait, "trial %" PRIu64, trial);
            cr_assert_eq(actual->caused, expected[worker].caused, "trial %" PRIu64, trial);
            cr_assert_eq(actual->relayed, expected[worker].relayed, "trial %" PRIu64, trial);
        }
        free_run(&run);
    }
}

Test(wait_sweep, overlapping_and_cyclic_waits_count_as_their_union_and_are_all_charged)
{
    for (uint64_t trial = 1; trial <= 200; trial++) {
        uint64_t seed = trial, total_wait = 0, total_caused = 0, total_by_call = 0;
        uint32_t worker_count = 2 + (uint32_t)random_below(&seed, MAX_WORKERS - 1);
        bool is_waiting[MAX_WORKERS][RUN_DURATION] = {};
        struct test_run run;
        init_run(&run, worker_count);
        run.filter.from = (int64_t)random_below(&seed, 50);
        run.filter.to = RUN_DURATION - (int64_t)random_below(&seed, 50);
        for (uint32_t i = 0; i < 10 * worker_count; i++) {
            struct wait wait = {.start = (int64_t)random_below(&seed, RUN_DURATION)};
            wait.end = wait.start + (int64_t)random_below(&seed, 100);
            wait.worker = (uint32_t)random_below(&seed, worker_count);
            wait.target = (wait.worker + 1 + (uint32_t)random_below(&seed, worker_count - 1)) % worker_count;
            wait.pattern = (enum wait_pattern)random_below(&seed, WAIT_PATTERN_COUNT);
            add_wait(&run, i % 2, wait);
            for (int64_t time = MAX(wait.start, run.filter.from); time < MIN(wait.end, run.filter.to); time++)
                is_waiting[wait.worker][time] = true;
        }
        run_sweep(&run);
        for (uint32_t worker = 0; worker < worker_count; worker++) {
            const struct worker_waits *totals = wait_sweep_get_totals(&run.sweep, worker);
            uint64_t expected = 0;
            for (int64_t time = 0; time < RUN_DURATION; time++)
                expected += is_waiting[worker][time];
            cr_assert_eq(totals->wait, expected, "trial %" PRIu64, trial);
            cr_assert_leq(totals->collective_wait, totals->wait);
            total_wait += totals->wait;
            total_caused += totals->caused;
        }
        ARRAY_EACH(call, &run.sweep.calls)
            total_by_call += call->time;
        cr_assert_eq(total_caused, total_wait, "trial %" PRIu64, trial);
        cr_assert_eq(total_by_call, total_wait, "trial %" PRIu64, trial);
        free_run(&run);
    }
}

/* Walking each chain to its root would take 10^10 steps. */
Test(wait_sweep, a_token_ring_of_100000_workers_charges_each_holder)
{
    constexpr uint32_t WORKER_COUNT = 100'000;
    struct test_run run;
    init_run(&run, WORKER_COUNT);
    for (int64_t turn = 1; turn < 2 * WORKER_COUNT; turn++)
        add_wait(&run, 0,
                 (struct wait){MAX(turn + 1 - WORKER_COUNT, 0), turn, (uint32_t)(turn % WORKER_COUNT),
                               .target = (uint32_t)((turn - 1) % WORKER_COUNT)});
    run_sweep(&run);
    /* All others wait during a worker's first turn, and those after it during its second. */
    for (uint32_t worker = 0; worker < WORKER_COUNT; worker += 997)
        cr_assert_eq(wait_sweep_get_totals(&run.sweep, worker)->caused, 2 * (WORKER_COUNT - 1) - worker);
    free_run(&run);
}
