/* Output that has been made and is kept in memory, in extents as long as a producer's step. The caller locks. */
#pragma once

#include "base/buffer.h"

struct cache;   /* of all streams */
struct extents; /* of one stream. The cache sets the stream's pointer to it, which is nullptr while there are none */

struct extent {
    uint64_t offset;
    size_t length;
    uint8_t *data;
};

/* In order of eviction. */
enum cache_priority : uint8_t {
    CACHE_SPENT,   /* was read, or is not expected to be */
    CACHE_SKIPPED, /* was decoded to reach a later offset; kept while there is free capacity */
    CACHE_AWAITED
};

struct cache *cache_new(void);
void cache_free(struct cache *cache);

/* Takes the bytes. False when out of memory. */
bool cache_add(struct cache *cache, struct extents **extents, uint64_t offset, struct buffer *bytes,
               enum cache_priority priority);

/* The extent that holds `offset`, or nullptr. It stays readable, with no lock, until it is unpinned. */
struct extent *cache_pin(const struct extents *extents, uint64_t offset);

/* An extent is no longer awaited once readers have been `served` all of it. It then stays while there is free
 * capacity if `is_reusable`: no page cache has the bytes that a view has copied. */
void cache_unpin(struct extent *extent, size_t served, bool is_reusable);

/* The first offset from `from` on that is not cached, or one that is at least `to`. */
uint64_t cache_reach(const struct extents *extents, uint64_t from, uint64_t to);

/* What is cached of from..to is awaited from now on. */
void cache_await(struct extents *extents, uint64_t from, uint64_t to);

size_t cache_awaited(const struct extents *extents);
size_t cache_size(const struct cache *cache);

/* Evicts, oldest first, until the spent extents fit in `most_spent`, and all of them in `most`. */
void cache_shrink(struct cache *cache, size_t most_spent, size_t most);
