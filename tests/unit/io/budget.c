#include "io/budget.h"

#include "../support.h"
#include "io/task.h"

TestSuite(budget, .timeout = 60);

constexpr size_t MEMORY = 64 * MIB;

static struct budget budget;
static struct cpu_gate gate;

Test(budget, a_class_is_refused_beyond_its_limit)
{
    budget_init(&budget, MEMORY, nullptr);
    cr_assert(budget_try_reserve(&budget, BUDGET_SORT, MEMORY / 4));
    cr_assert_not(budget_try_reserve(&budget, BUDGET_SORT, 1));
    cr_assert(budget_try_reserve(&budget, BUDGET_DECODE, 1));
    budget_release(&budget, BUDGET_SORT, 1);
    cr_assert(budget_try_reserve(&budget, BUDGET_SORT, 1));
}

Test(budget, other_classes_leave_capacity_for_one_import_and_one_pass)
{
    struct error err;
    budget_init(&budget, 16 * MIB, nullptr);
    for (enum budget_class class = BUDGET_SORT; class < BUDGET_CLASS_COUNT; class++)
        while (budget_try_reserve(&budget, class, MIB))
            continue;
    cr_assert_gt(budget.reserved, 0);
    cr_assert_eq(budget_reserve(&budget, BUDGET_ANALYSIS, 4 * MIB, &err), 0);
    cr_assert_eq(budget_reserve(&budget, BUDGET_IMPORT, 4 * MIB, &err), 0);
    cr_assert_leq(budget.reserved, 13 * MIB);
}

Test(budget, the_first_blocks_are_granted_and_not_charged)
{
    budget_init(&budget, MIB, nullptr);
    budget.pinned = MIB;
    cr_assert(budget_try_reserve(&budget, BUDGET_BLOCKS, 8 * MIB));
    cr_assert_eq(budget.reserved, 0);
    cr_assert_not(budget_try_reserve(&budget, BUDGET_BLOCKS, 1));
}

Test(budget, random_reservations_and_pinned_memory_never_exceed_the_total)
{
    size_t held[BUDGET_CLASS_COUNT] = {}, peak = 0;
    budget_init(&budget, MEMORY, nullptr);
    budget.pinned = MEMORY / 4;
    for (uint64_t step = 0, seed = 1; step < 20'000; step++) {
        enum budget_class class = (enum budget_class)random_below(&seed, BUDGET_CLASS_COUNT);
        size_t bytes = random_below(&seed, 4 * MIB);
        if (random_below(&seed, 3) > 0) {
            held[class] += budget_try_reserve(&budget, class, bytes) ? bytes : 0;
        } else if (bytes <= held[class]) {
            budget_release(&budget, class, bytes);
            held[class] -= bytes;
        }
        peak = MAX(peak, budget.reserved + budget.pinned);
    }
    cr_assert(peak > MEMORY / 16 * 12 && peak <= MEMORY / 16 * 13, "peak %zu", peak);
    for (enum budget_class class = 0; class < BUDGET_CLASS_COUNT; class++)
        budget_release(&budget, class, held[class]);
    cr_assert_eq(budget.reserved, 0);
}

Test(budget, a_task_that_cannot_wait_reserves_nothing)
{
    struct error err;
    atomic_bool is_cancelled = true;
    budget_init(&budget, MEMORY, nullptr);
    /* The first reservation of a class is granted whatever its size. */
    cr_assert_eq(budget_reserve(&budget, BUDGET_ANALYSIS, MEMORY, &err), 0);
    task_begin((struct task){.must_not_wait = true});
    cr_assert_eq(budget_reserve(&budget, BUDGET_ANALYSIS, 1, &err), EWOULDBLOCK);
    task_begin((struct task){.cancelled = &is_cancelled});
    cr_assert_eq(budget_reserve(&budget, BUDGET_ANALYSIS, 1, &err), EINTR);
    task_end();
    cr_assert_eq(budget.reserved, MEMORY);
}

static void *reserve_class_limit(void *result)
{
    struct error err;
    task_begin((struct task){.gate = &gate});
    *(atomic_int *)result = budget_reserve(&budget, BUDGET_ANALYSIS, MEMORY / 4, &err);
    task_end();
    return nullptr;
}

/* With one CPU, this would deadlock if the waiter kept its turn, or the preempted holder stayed paused. */
Test(budget, a_waiter_resumes_a_preempted_holder_and_is_granted_after_the_release)
{
    struct error err;
    atomic_bool is_preempted = true;
    atomic_int waiter_rc = -1;
    pthread_t waiter;
    budget_init(&budget, MEMORY, nullptr);
    cpu_gate_init(&gate, 1);
    task_begin((struct task){.gate = &gate, .yields = &is_preempted});
    cr_assert_eq(budget_reserve(&budget, BUDGET_ANALYSIS, 1, &err), 0);
    cr_assert_eq(pthread_create(&waiter, nullptr, reserve_class_limit, &waiter_rc), 0);
    cr_assert_eq(task_yield(&err), 0);
    cr_assert(waiter_rc == -1 && budget.reserved == 1);
    budget_release(&budget, BUDGET_ANALYSIS, 1);
    task_end();
    pthread_join(waiter, nullptr);
    cr_assert(waiter_rc == 0 && budget.reserved == MEMORY / 4);
}
