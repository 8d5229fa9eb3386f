/* A map from a trace's sparse ids to small numbers. A zeroed map is empty. Lookups may run side by side. */
#pragma once

#include "base/basics.h"

constexpr uint32_t ID_MISSING = UINT32_MAX;

struct id_slot {
    uint64_t id;
    uint32_t value;
    bool used;
};

struct id_map {
    struct id_slot *slots;
    size_t count, mask;
};

/* The slot that holds `id`, or the free one where it belongs. */
static inline struct id_slot *id_map_slot(const struct id_map *map, uint64_t id)
{
    size_t at = (size_t)(((id ^ id >> 32) * UINT64_C(0x9e3779b97f4a7c15)) >> 32) & map->mask;
    while (map->slots[at].used && map->slots[at].id != id)
        at = (at + 1) & map->mask;
    return &map->slots[at];
}

static inline uint32_t id_map_get(const struct id_map *map, uint64_t id)
{
    if (map->slots == nullptr)
        return ID_MISSING;
    const struct id_slot *slot = id_map_slot(map, id);
    return slot->used ? slot->value : ID_MISSING;
}

static inline uint64_t id_pair(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

/* Adds or replaces. False when out of memory. */
bool id_map_put(struct id_map *map, uint64_t id, uint32_t value);
void id_map_free(struct id_map *map);
