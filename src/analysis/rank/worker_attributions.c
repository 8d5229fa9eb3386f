#include "analysis/rank/worker_attributions.h"

#include "analysis/rank/step_detector.h"

#include <stdlib.h>

/* The pass's own reservation covers the first attribution. */
constexpr size_t ATTRIBUTION_MEMORY = 4 * MIB;

struct worker_attribution {
    uint32_t worker;
    bool is_needed;                       /* it has device work or may have steps */
    struct step_attribution *attribution; /* nullptr unless the current pass serves it */
};

static struct budget *get_budget(const struct worker_attributions *all)
{
    return all->stats->storage.store->budget;
}

static bool try_reserve_memory(struct worker_attributions *all)
{
    bool is_reserved = budget_try_reserve(get_budget(all), BUDGET_SORT, ATTRIBUTION_MEMORY);
    all->reserved_bytes += is_reserved ? ATTRIBUTION_MEMORY : 0;
    return is_reserved;
}

/* False when out of memory. */
static bool start_attribution(struct worker_attributions *all, struct worker_attribution *entry,
                              const struct event_iterator *iterator)
{
    entry->attribution = step_attribution_new(iterator, entry->worker, all->stats, all->communication);
    return entry->attribution != nullptr;
}

/* Workers are served in their order, so that memory changes no table. False when out of memory. */
static bool add_thread(struct worker_attributions *all, uint32_t thread)
{
    uint32_t worker = event_iterator_describe_thread(all->iterator, thread).worker;
    uint32_t index = id_map_get(&all->worker_indexes, worker);
    if (index == ID_MISSING) {
        index = (uint32_t)all->workers.count;
        struct worker_attribution *entry = array_push(&all->workers);
        if (entry == nullptr || !id_map_put(&all->worker_indexes, worker, index))
            return false;
        entry->worker = worker;
        if ((index == 0 || (entry[-1].attribution != nullptr && try_reserve_memory(all))) &&
            !start_attribution(all, entry, all->iterator))
            return false;
    }
    uint32_t *added = array_push(&all->thread_workers);
    if (added != nullptr)
        *added = index;
    return added != nullptr;
}

static bool needs_attribution(const struct event *event)
{
    return event->call.work != WORK_NONE || event->collective.kind == COLLECTIVE_QUEUED || may_delimit_step(event);
}

static inline int add_event(struct worker_attributions *all, const struct event_iterator *iterator,
                            const struct event *event, struct error *err)
{
    size_t stack_index = (size_t)(event->call_stack - iterator->stacks.all.items);
    while (all->thread_workers.count <= stack_index)
        if (!add_thread(all, iterator->stacks.all.items[all->thread_workers.count].thread))
            return error_no_memory(err);
    struct worker_attribution *entry = &all->workers.items[all->thread_workers.items[stack_index]];
    if (entry->attribution != nullptr)
        return step_attribution_add(entry->attribution, event, err);
    entry->is_needed = entry->is_needed || needs_attribution(event);
    return 0;
}

int worker_attributions_add(struct worker_attributions *all, const struct event *event, struct error *err)
{
    return add_event(all, all->iterator, event, err);
}

/* Finishes the attributions from *next on, and moves *next to the first worker that needs another pass. */
static int finish_pass(struct worker_attributions *all, size_t *next, int64_t earliest, struct span_row *span,
                       struct error *err)
{
    int rc = 0;
    for (; rc == 0 && *next < all->workers.count; ++*next) {
        struct worker_attribution *entry = &all->workers.items[*next];
        if (entry->attribution == nullptr && entry->is_needed)
            break;
        if (entry->attribution != nullptr)
            rc = step_attribution_finish(entry->attribution, earliest, span, err);
        step_attribution_free(entry->attribution);
        entry->attribution = nullptr;
    }
    return rc;
}

static int run_further_pass(struct worker_attributions *all, size_t *next, int64_t earliest, struct span_row *span,
                            struct error *err)
{
    struct event_iterator iterator;
    struct event event;
    int rc = event_iterator_open(&iterator, all->iterator->filter, all->iterator->reader->rank, nullptr,
                                 EVENT_READ_SIZE, err);
    iterator.origin = all->iterator->origin;
    iterator.reads_all = true;
    size_t free_count = 1 + all->reserved_bytes / ATTRIBUTION_MEMORY;
    for (size_t index = *next; rc == 0 && free_count > 0 && index < all->workers.count; index++) {
        struct worker_attribution *entry = &all->workers.items[index];
        free_count -= entry->is_needed;
        rc = !entry->is_needed || start_attribution(all, entry, &iterator) ? 0 : error_no_memory(err);
    }
    while (rc == 0 && (rc = event_iterator_next(&iterator, &event, err)) == 0 && !iterator.ended)
        rc = add_event(all, &iterator, &event, err);
    /* The first pass has met the same damage. */
    if (rc == 0 || rc == ERROR_DAMAGE)
        rc = finish_pass(all, next, earliest, span, err);
    event_iterator_close(&iterator);
    return rc;
}

int worker_attributions_finish(struct worker_attributions *all, int64_t earliest, struct span_row *span,
                               struct error *err)
{
    size_t next = 0;
    int rc = finish_pass(all, &next, earliest, span, err);
    while (rc == 0 && next < all->workers.count)
        rc = run_further_pass(all, &next, earliest, span, err);
    return rc;
}

void worker_attributions_free(struct worker_attributions *all)
{
    ARRAY_EACH(entry, &all->workers)
        step_attribution_free(entry->attribution);
    if (all->reserved_bytes > 0)
        budget_release(get_budget(all), BUDGET_SORT, all->reserved_bytes);
    free(all->workers.items);
    free(all->thread_workers.items);
    id_map_free(&all->worker_indexes);
}
