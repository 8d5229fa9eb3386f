#include "base/id_map.h"

#include <stdlib.h>

static bool grow(struct id_map *map)
{
    size_t size = map->slots != nullptr ? map->mask + 1 : 0;
    struct id_map larger = {.count = map->count, .mask = MAX(size * 2, 8) - 1};
    larger.slots = calloc(larger.mask + 1, sizeof *larger.slots);
    if (larger.slots == nullptr)
        return false;
    for (size_t i = 0; i < size; i++)
        if (map->slots[i].used)
            *id_map_slot(&larger, map->slots[i].id) = map->slots[i];
    free(map->slots);
    *map = larger;
    return true;
}

bool id_map_put(struct id_map *map, uint64_t id, uint32_t value)
{
    if ((map->slots == nullptr || map->count * 2 > map->mask) && !grow(map))
        return false;
    struct id_slot *slot = id_map_slot(map, id);
    map->count += !slot->used;
    *slot = (struct id_slot){.id = id, .value = value, .used = true};
    return true;
}

void id_map_free(struct id_map *map)
{
    free(map->slots);
    *map = (struct id_map){0};
}
