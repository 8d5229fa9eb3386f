#include "stream/cache.h"

#include "base/array.h"
#include "base/list.h"

#include <stdlib.h>

/* Extents in order of age. */
struct queue {
    struct list all;
    size_t size;
};

struct cache {
    struct queue awaited, skipped, reusable, spent; /* the last is evicted first */
};

struct cached {
    struct extent extent;
    struct list link;
    struct queue *queue; /* nullptr once evicted */
    struct extents *owner;
    size_t served;
    unsigned pins;
};

struct slot {
    uint64_t offset;
    struct cached *cached;
};

struct extents {
    struct cache *cache;
    struct extents **home;
    ARRAY(struct slot) slots; /* starts and ends both increase */
    size_t awaited;
};

/* Tiny files are mostly bookkeeping. */
static const size_t OVERHEAD = sizeof(struct cached) + sizeof(struct extents) + 192;

struct cache *cache_new(void)
{
    struct cache *cache = calloc(1, sizeof *cache);
    if (cache != nullptr) {
        list_init(&cache->awaited.all);
        list_init(&cache->skipped.all);
        list_init(&cache->reusable.all);
        list_init(&cache->spent.all);
    }
    return cache;
}

void cache_free(struct cache *cache)
{
    if (cache != nullptr)
        cache_shrink(cache, 0, 0);
    free(cache);
}

static uint64_t end_of(const struct cached *cached)
{
    return cached->extent.offset + cached->extent.length;
}

static struct cached *find(const struct extents *extents, uint64_t offset)
{
    size_t before = extents != nullptr ? array_count_up_to(&extents->slots, offset) : 0;
    struct cached *cached = before > 0 ? extents->slots.items[before - 1].cached : nullptr;
    return cached != nullptr && end_of(cached) > offset ? cached : nullptr;
}

/* `queue` may be nullptr. */
static void move_to(struct cached *cached, struct queue *queue)
{
    const struct queue *awaited = &cached->owner->cache->awaited;
    size_t length = cached->extent.length;
    cached->owner->awaited += (queue == awaited ? length : 0) - (cached->queue == awaited ? length : 0);
    if (cached->queue != nullptr) {
        cached->queue->size -= length + OVERHEAD;
        list_remove(&cached->link);
    }
    if ((cached->queue = queue) != nullptr) {
        queue->size += length + OVERHEAD;
        list_append(&queue->all, &cached->link);
    }
}

static void free_if_unused(struct cached *cached)
{
    if (cached->pins == 0 && cached->queue == nullptr) {
        free(cached->extent.data);
        free(cached);
    }
}

static void evict_at(struct extents *extents, size_t position)
{
    struct cached *cached = extents->slots.items[position].cached;
    array_remove(&extents->slots, position);
    move_to(cached, nullptr);
    free_if_unused(cached);
}

static void free_if_empty(struct extents *extents)
{
    if (extents->slots.count == 0) {
        *extents->home = nullptr;
        free(extents->slots.items);
        free(extents);
    }
}

static bool insert(struct extents *extents, uint64_t offset, struct buffer *bytes, struct queue *queue)
{
    size_t position = offset > 0 ? array_count_up_to(&extents->slots, offset - 1) : 0;
    while (position < extents->slots.count && end_of(extents->slots.items[position].cached) <= offset + bytes->length)
        evict_at(extents, position);
    struct cached *cached = malloc(sizeof *cached);
    struct slot *slot = cached != nullptr ? array_insert(&extents->slots, position) : nullptr;
    if (slot == nullptr) {
        free(cached);
        free_if_empty(extents);
        return false;
    }
    uint8_t *fitted =
        bytes->capacity - bytes->length > bytes->length / 32 ? realloc(bytes->data, bytes->length) : nullptr;
    *cached =
        (struct cached){.extent = {offset, bytes->length, fitted != nullptr ? fitted : bytes->data}, .owner = extents};
    *slot = (struct slot){offset, cached};
    *bytes = (struct buffer){0};
    move_to(cached, queue);
    return true;
}

bool cache_add(struct cache *cache, struct extents **extents, uint64_t offset, struct buffer *bytes,
               enum cache_priority priority)
{
    struct queue *queues[] = {
        [CACHE_SPENT] = &cache->spent, [CACHE_SKIPPED] = &cache->skipped, [CACHE_AWAITED] = &cache->awaited};
    const struct cached *present = find(*extents, offset);
    bool is_new = bytes->length > 0 && (present == nullptr || end_of(present) < offset + bytes->length);
    if (is_new && *extents == nullptr && (*extents = malloc(sizeof **extents)) != nullptr)
        **extents = (struct extents){.cache = cache, .home = extents};
    bool kept = !is_new || (*extents != nullptr && insert(*extents, offset, bytes, queues[priority]));
    buffer_free(bytes);
    return kept;
}

struct extent *cache_pin(const struct extents *extents, uint64_t offset)
{
    struct cached *cached = find(extents, offset);
    if (cached == nullptr)
        return nullptr;
    cached->pins++;
    return &cached->extent;
}

void cache_unpin(struct extent *extent, size_t served, bool is_reusable)
{
    struct cached *cached = CONTAINER_OF(extent, struct cached, extent);
    struct cache *cache = cached->queue != nullptr ? cached->owner->cache : nullptr;
    cached->served += served;
    cached->pins--;
    if (cache != nullptr && (cached->served >= extent->length || cached->queue == &cache->spent))
        move_to(cached, is_reusable ? &cache->reusable : &cache->spent);
    free_if_unused(cached);
}

uint64_t cache_reach(const struct extents *extents, uint64_t from, uint64_t to)
{
    for (const struct cached *cached; from < to && (cached = find(extents, from)) != nullptr;)
        from = end_of(cached);
    return from;
}

void cache_await(struct extents *extents, uint64_t from, uint64_t to)
{
    for (struct cached *cached; from < to && (cached = find(extents, from)) != nullptr; from = end_of(cached))
        move_to(cached, &extents->cache->awaited);
}

size_t cache_awaited(const struct extents *extents)
{
    return extents != nullptr ? extents->awaited : 0;
}

size_t cache_size(const struct cache *cache)
{
    return cache->awaited.size + cache->skipped.size + cache->reusable.size + cache->spent.size;
}

void cache_shrink(struct cache *cache, size_t most_spent, size_t most)
{
    while (cache->spent.size > most_spent || cache_size(cache) > most) {
        const struct queue *queue = cache->spent.size > 0      ? &cache->spent
                                    : cache->reusable.size > 0 ? &cache->reusable
                                    : cache->skipped.size > 0  ? &cache->skipped
                                                               : &cache->awaited;
        const struct cached *oldest = CONTAINER_OF(queue->all.next, struct cached, link);
        struct extents *extents = oldest->owner;
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): what was freed has left the list */
        evict_at(extents, array_count_up_to(&extents->slots, oldest->extent.offset) - 1);
        free_if_empty(extents);
    }
}
