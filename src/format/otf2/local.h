/* One location's own definitions: what its ids stand for, and how its clock is off. A zeroed one changes nothing. */
#pragma once

#include "format/otf2/otf2.h"

enum otf2_mapping : uint8_t {
    OTF2_MAP_STRING = 0,
    OTF2_MAP_REGION = 3,
    OTF2_MAP_METRIC = 5,
    OTF2_MAP_COMM = 6,
    OTF2_MAP_PARAMETER = 7,
    OTF2_MAP_WINDOW = 8,
    OTF2_MAP_CONTEXT = 10,
    OTF2_MAP_FILE = 12,
    OTF2_MAP_HANDLE = 13,
    OTF2_MAP_LIMIT
};

struct otf2_map {
    uint32_t count;
    bool is_sparse; /* then each global id follows its local one, and these rise */
    uint32_t ids[];
};

struct otf2_local {
    struct otf2_map *maps[OTF2_MAP_LIMIT];
    ARRAY(struct otf2_offset) offsets;
    size_t footprint;
};

/* After damage, what came before it is kept. */
[[nodiscard]] int otf2_local_read(struct otf2_local *local, const struct entry *file, const struct otf2_anchor *anchor,
                                  struct error *err);
void otf2_local_free(struct otf2_local *local);

uint32_t otf2_search_map(const struct otf2_map *map, uint32_t id);

static inline uint32_t otf2_global_id(const struct otf2_local *local, enum otf2_mapping mapping, uint32_t id)
{
    const struct otf2_map *map = local->maps[mapping];
    return map == nullptr ? id : map->is_sparse ? otf2_search_map(map, id) : id < map->count ? map->ids[id] : id;
}

/* In ticks. */
uint64_t otf2_global_time(const struct otf2_local *local, uint64_t time);
