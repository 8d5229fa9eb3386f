/* The memory budget, and what gives way when it is spent. */
#include "stream/pool.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const uint64_t CHURN_BETWEEN_TRIMS = 16 * MIB, READ_AHEAD_PER_CPU = 8 * MIB;

/* Of the whole process, or 0 if that cannot be told. */
static uint64_t resident_bytes(void)
{
    char line[128] = "", *second;
    FILE *sizes = fopen("/proc/self/statm", "re");
    if (sizes == nullptr)
        return 0;
    bool has_line = fgets(line, sizeof line, sizes) != nullptr;
    fclose(sizes);
    return has_line && (second = strchr(line, ' ')) != nullptr ? strtoul(second, nullptr, 10) * (uint64_t)getpagesize()
                                                               : 0;
}

/* Checkpoints outlive the output around them, which leaves the heap full of holes, however little is in use. Faulting
 * pages in again is slow, so they go back to the system only once the process has outgrown the budget. */
static void trim_heap(struct stream_pool *pool)
{
    if (pool->churn < MIN(CHURN_BETWEEN_TRIMS, MAX(pool->budget.size / 4, 2 * MIB)))
        return;
    pool->churn = 0;
    pthread_mutex_unlock(&pool->lock);
    uint64_t resident = resident_bytes();
    if (resident == 0 || resident > pool->resident_at_start + pool->budget.size)
        malloc_trim(0);
    pthread_mutex_lock(&pool->lock);
}

static size_t size_outside_cache(const struct stream_pool *pool)
{
    return checkpoint_store_size(pool->checkpoints) + cursor_store_size(pool->cursors) + pool->budget.reserved;
}

/* One sixteenth is left for heap fragmentation, unless the cache would then have less than two. If the others leave it
 * almost nothing, the budget is too small for the work, and the cache keeps two so that readers still make progress. */
static size_t get_cache_capacity(size_t memory, size_t outside_cache)
{
    size_t sixteenth = memory / 16, available = memory - MIN(outside_cache, memory);
    if (available < sixteenth / 4)
        return 2 * sixteenth;
    return MAX(available - MIN(available, sixteenth), MIN(available, 2 * sixteenth));
}

size_t pool_get_cache_capacity(const struct stream_pool *pool)
{
    return get_cache_capacity(pool->budget.size, size_outside_cache(pool));
}

/* Output that was read is evicted early, since the reader's page cache has it. Gives the total memory in use. */
static size_t shrink_cache(struct stream_pool *pool)
{
    size_t outside_cache = size_outside_cache(pool);
    cache_shrink(pool->cache, pool->budget.size / 16, get_cache_capacity(pool->budget.size, outside_cache));
    size_t total = outside_cache + cache_size(pool->cache);
    pool->peak_memory = MAX(pool->peak_memory, total);
    return total;
}

/* Output is cheap to produce again from a checkpoint or a cursor, so those have priority over the cache. */
void pool_make_room(struct stream_pool *pool)
{
    cursor_store_shrink(pool->cursors, checkpoint_store_size(pool->checkpoints), pool->budget.reserved);
    pool->budget.pinned = checkpoint_store_size(pool->checkpoints) + cursor_store_get_pinned_size(pool->cursors);
    shrink_cache(pool);
    trim_heap(pool);
}

static void make_room_for_others(struct budget *budget)
{
    struct stream_pool *pool = CONTAINER_OF(budget, struct stream_pool, budget);
    pthread_mutex_lock(&pool->lock);
    pool_make_room(pool);
    pthread_mutex_unlock(&pool->lock);
}

struct stream_pool *stream_pool_new(const struct stream_pool_options *options)
{
    struct stream_pool *pool = options->workers != nullptr ? malloc(sizeof *pool) : nullptr;
    if (pool == nullptr)
        return nullptr;
    size_t memory = options->memory;
    *pool = (struct stream_pool){.with = *options,
                                 .checkpoints = checkpoint_store_new(memory / 4, options->index),
                                 .copies = copy_store_new(options->spill),
                                 .resident_at_start = resident_bytes(),
                                 .lock = PTHREAD_MUTEX_INITIALIZER,
                                 .cache = cache_new(),
                                 .cursors = cursor_store_new(memory, &pool->lock),
                                 .read_ahead =
                                     read_ahead_new(memory / 2, READ_AHEAD_PER_CPU * workers_cpus(options->workers))};
    spill_queue_init(&pool->spill_queue);
    budget_init(&pool->budget, memory, make_room_for_others);
    if (pool->checkpoints != nullptr && pool->copies != nullptr && pool->cache != nullptr && pool->cursors != nullptr &&
        pool->read_ahead != nullptr)
        return pool;
    stream_pool_free(pool);
    return nullptr;
}

void stream_pool_free(struct stream_pool *pool)
{
    if (pool == nullptr)
        return;
    cursor_store_free(pool->cursors);
    cache_free(pool->cache);
    checkpoint_store_free(pool->checkpoints);
    copy_store_free(pool->copies);
    read_ahead_free(pool->read_ahead);
    free(pool->unsaved.items);
    arena_free(&pool->messages);
    free(pool);
}

struct budget *stream_pool_budget(struct stream_pool *pool)
{
    return &pool->budget;
}

struct stream_counters stream_pool_counters(struct stream_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    /* Checkpoints and reservations grow without the lock, so an eviction may be pending. */
    uint64_t memory = shrink_cache(pool), in_parts = pool->decoded_in_parts;
    uint64_t peak_memory = pool->peak_memory;
    pthread_mutex_unlock(&pool->lock);
    return (struct stream_counters){memory, peak_memory, pool->decoded + in_parts, in_parts, pool->input_passed};
}

void stream_note_damage(struct stream *stream, const char *damage)
{
    struct stream_pool *pool = pool_of(stream);
    report_unrecorded_damage(pool->with.report, damage);
    if (stream->damage == nullptr)
        stream->damage = arena_copy(&pool->messages, damage, strlen(damage));
}

void stream_settle(struct stream *stream, enum stream_state state, uint64_t size, const char *damage)
{
    if (damage != nullptr) {
        stream->damage = nullptr; /* the one at its end is what a read there is told */
        stream_note_damage(stream, damage);
    }
    stream->state = (uint8_t)state;
    stream->size = size;
}

void stream_mark_unsaved(struct stream *stream)
{
    struct stream_pool *pool = pool_of(stream);
    if (stream->unsaved || !stream_is_worth_saving(stream) || pool->with.index == nullptr ||
        stream->recipe->identify == nullptr)
        return;
    struct stream **slot = array_push(&pool->unsaved);
    if (slot != nullptr)
        *slot = stream;
    stream->unsaved = slot != nullptr;
}
