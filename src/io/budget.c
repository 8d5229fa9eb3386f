#include "io/budget.h"

#include "io/task.h"

/* Small traces need no temporary space, whatever --memory is. This is part of the program's fixed overhead. */
constexpr size_t GUARANTEED_BLOCK_BYTES = 8 * MIB;

/* Of one import, or of one pass over a rank. */
constexpr size_t TYPICAL_RESERVATION = 4 * MIB;

void budget_init(struct budget *budget, size_t size, void (*reclaim)(struct budget *))
{
    *budget = (struct budget){
        .size = size, .reclaim = reclaim, .lock = PTHREAD_MUTEX_INITIALIZER, .released = PTHREAD_COND_INITIALIZER};
}

size_t budget_get_limit(const struct budget *budget, enum budget_class class)
{
    return budget->size / (class == BUDGET_IMPORT ? 2 : 4);
}

/* How much of a class's total counts against the budget. */
static size_t get_charge(enum budget_class class, size_t total)
{
    return class == BUDGET_BLOCKS ? total - MIN(total, GUARANTEED_BLOCK_BYTES) : total;
}

/* budget_reserve() grants the first reservation of a class unconditionally, so other classes leave capacity for it. */
static size_t get_headroom(const struct budget *budget, enum budget_class requester)
{
    size_t idle_class_count = (size_t)(requester != BUDGET_IMPORT && budget->reserved_by[BUDGET_IMPORT] == 0) +
                              (size_t)(requester != BUDGET_ANALYSIS && budget->reserved_by[BUDGET_ANALYSIS] == 0);
    return idle_class_count * MIN(TYPICAL_RESERVATION, budget->size / 4);
}

/* The last 3/16 are for the cache, which must hold some output for its readers, and for heap fragmentation. */
static bool has_capacity(const struct budget *budget, enum budget_class class, size_t bytes)
{
    size_t before = get_charge(class, budget->reserved_by[class]);
    size_t after = get_charge(class, budget->reserved_by[class] + bytes);
    size_t total = budget->reserved + budget->pinned + get_headroom(budget, class) + (after - before);
    return after == 0 || (after <= budget_get_limit(budget, class) && total <= budget->size / 16 * 13);
}

static void set_class_total(struct budget *budget, enum budget_class class, size_t total)
{
    budget->reserved += get_charge(class, total) - get_charge(class, budget->reserved_by[class]);
    budget->reserved_by[class] = total;
}

static void commit_and_unlock(struct budget *budget, enum budget_class class, size_t bytes)
{
    set_class_total(budget, class, budget->reserved_by[class] + bytes);
    pthread_mutex_unlock(&budget->lock);
    if (bytes > 0 && budget->reclaim != nullptr)
        budget->reclaim(budget);
}

bool budget_try_reserve(struct budget *budget, enum budget_class class, size_t bytes)
{
    pthread_mutex_lock(&budget->lock);
    bool is_granted = has_capacity(budget, class, bytes);
    commit_and_unlock(budget, class, is_granted ? bytes : 0);
    return is_granted;
}

int budget_reserve(struct budget *budget, enum budget_class class, size_t bytes, struct error *err)
{
    int rc = 0;
    pthread_mutex_lock(&budget->lock);
    while (rc == 0 && budget->reserved_by[class] > 0 && !has_capacity(budget, class, bytes))
        rc = task_wait_for_holder(&budget->released, &budget->lock, err);
    commit_and_unlock(budget, class, rc == 0 ? bytes : 0);
    if (rc == 0)
        task_resume();
    return rc;
}

void budget_release(struct budget *budget, enum budget_class class, size_t bytes)
{
    pthread_mutex_lock(&budget->lock);
    set_class_total(budget, class, budget->reserved_by[class] - bytes);
    pthread_cond_broadcast(&budget->released);
    pthread_mutex_unlock(&budget->lock);
}
