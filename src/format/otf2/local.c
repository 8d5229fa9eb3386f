#include "format/otf2/local.h"

#include "format/otf2/chunks.h"

#include <math.h>
#include <stdlib.h>

enum local_definition_type : uint8_t {
    MAPPING_TABLE = 5,
    CLOCK_OFFSET = 6
};

static constexpr int OFFSET_LIMIT = 1 << 20;

struct otf2_offset {
    uint64_t time;
    uint64_t offset;
    double slope; /* towards the next one */
};

static int compare_ids(const void *a, const void *b)
{
    return compare_unsigned(*(const uint32_t *)a, *(const uint32_t *)b);
}

static bool is_used(unsigned mapping)
{
    enum {
        UNUSED = 1 << 1 | 1 << 2 | 1 << 4 | 1 << 9 | 1 << 11
    };
    return mapping < OTF2_MAP_LIMIT && !(UNUSED >> mapping & 1);
}

/* False when out of memory. */
static bool read_map(struct otf2_local *local, struct otf2_body *body)
{
    unsigned mapping = otf2_byte(body);
    uint64_t count = otf2_u64(body), mode = otf2_byte(body);
    if (count > otf2_left(body) || mode > 1)
        otf2_fail(body);
    if (body->failed || !is_used(mapping))
        return true;
    size_t ids = count * (mode + 1), size = sizeof(struct otf2_map) + ids * sizeof(uint32_t);
    struct otf2_map *map = malloc(size);
    if (map == nullptr)
        return false;
    map->count = (uint32_t)count;
    map->is_sparse = mode == 1;
    for (size_t i = 0; i < ids; i++)
        map->ids[i] = (uint32_t)otf2_u64(body);
    if (map->is_sparse)
        array_sort_items(map->ids, count, 2 * sizeof(uint32_t), compare_ids);
    free(local->maps[mapping]);
    local->maps[mapping] = map;
    local->footprint += size;
    return true;
}

/* False when out of memory. */
static bool read_offset(struct otf2_local *local, struct otf2_body *body)
{
    struct otf2_offset offset = {.time = otf2_plain(body, 8)};
    offset.offset = otf2_u64(body);
    struct otf2_offset *last = local->offsets.count > 0 ? &local->offsets.items[local->offsets.count - 1] : nullptr;
    if (last != nullptr && offset.time <= last->time)
        otf2_fail(body);
    if (body->failed)
        return true;
    if (last != nullptr)
        last->slope = (double)(int64_t)(offset.offset - last->offset) / (double)(offset.time - last->time);
    struct otf2_offset *place = array_push(&local->offsets);
    if (place != nullptr)
        *place = offset;
    local->footprint += sizeof offset;
    return place != nullptr;
}

int otf2_local_read(struct otf2_local *local, const struct entry *file, const struct otf2_anchor *anchor,
                    struct error *err)
{
    struct otf2_file chunks = {.chunk_size = anchor->definition_chunk_size};
    struct otf2_record record;
    uint64_t offset_count = 0;
    int rc = 0;
    input_init(&chunks.input, file->blob, file->path, 0, 32 * KIB);
    while (rc == 0 && (rc = otf2_read_any(&chunks, &record, err)) == 0 && record.type != OTF2_END_OF_FILE) {
        /* The excess is only counted, for the message. */
        if (record.type == CLOCK_OFFSET && ++offset_count > OFFSET_LIMIT)
            continue;
        if ((record.type == MAPPING_TABLE && !read_map(local, &record.body)) ||
            (record.type == CLOCK_OFFSET && !read_offset(local, &record.body)))
            rc = error_no_memory(err);
        else if (record.body.failed)
            rc = otf2_malformed(&chunks, &record, err);
    }
    input_free(&chunks.input);
    if (rc == 0 && offset_count > OFFSET_LIMIT)
        return error_set(err, EFBIG, "%s: %" PRIu64 " clock offsets exceed the limit of %d for one location",
                         file->path, offset_count, OFFSET_LIMIT);
    return rc;
}

void otf2_local_free(struct otf2_local *local)
{
    for (int mapping = 0; mapping < OTF2_MAP_LIMIT; mapping++)
        free(local->maps[mapping]);
    free(local->offsets.items);
}

uint32_t otf2_search_map(const struct otf2_map *map, uint32_t id)
{
    const uint32_t *pair = bsearch(&id, map->ids, map->count, 2 * sizeof(uint32_t), compare_ids);
    return pair != nullptr ? pair[1] : id;
}

/* Just as OTF2's library computes it, so that every tick agrees. */
uint64_t otf2_global_time(const struct otf2_local *local, uint64_t time)
{
    static const double LARGEST_DRIFT = 0x1p62;
    size_t count = local->offsets.count;
    if (count < 2)
        return time;
    size_t earlier = count == 2 || time == 0 ? 0 : array_count_up_to(&local->offsets, time - 1);
    const struct otf2_offset *from = &local->offsets.items[clamp(earlier, 1, count - 1) - 1];
    double drift = from->slope * (double)(int64_t)(time - from->time);
    return time + from->offset + (fabs(drift) < LARGEST_DRIFT ? (uint64_t)llrint(drift) : 0);
}
