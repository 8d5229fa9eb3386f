#include "stream/excerpts.h"

#include "table/result_cache.h"

#include <xxhash.h>

static const uint64_t SHARE_OF_ALLOWANCE = 8;

/* It needs no stamp, since each read's hash covers that of its file. */
static struct index_key key_of(const struct excerpts *excerpts)
{
    return (struct index_key){.name = index_name(INDEX_DERIVED, "excerpts", 0), .allowance = excerpts->allowance};
}

static uint64_t hash_of(const struct excerpt *wanted)
{
    const uint64_t words[] = {wanted->file.name, wanted->file.stamp, wanted->offset, wanted->length};
    return XXH3_64bits(words, sizeof words);
}

void excerpts_begin(struct excerpts *excerpts, struct result_cache *results, uint64_t allowance)
{
    *excerpts = (struct excerpts){.results = results, .allowance = allowance};
    struct index_key key = key_of(excerpts);
    if (results == nullptr || !result_cache_find_bytes(results, &key, &excerpts->saved))
        return;
    for (struct unpacker from = {.next = excerpts->saved.data, .left = excerpts->saved.length}; from.left > 0;) {
        uint64_t hash;
        unpack_bytes(&from, &hash, sizeof hash);
        uint32_t place = (uint32_t)(excerpts->saved.length - from.left);
        unpack_part(&from, unpack_number(&from));
        if (from.failed || !id_map_put(&excerpts->places, hash, place))
            return;
    }
}

void excerpts_end(struct excerpts *excerpts)
{
    struct index_key key = key_of(excerpts);
    if (excerpts->has_news)
        result_cache_add_bytes(excerpts->results, &key, &excerpts->used);
    buffer_free(&excerpts->saved);
    buffer_free(&excerpts->used);
    id_map_free(&excerpts->places);
    id_map_free(&excerpts->files);
}

static void note_use(struct excerpts *excerpts, const struct excerpt *wanted, const void *bytes, size_t got)
{
    uint64_t hash = hash_of(wanted);
    if (excerpts->used.length > MAX_FACT_SIZE)
        return;
    buffer_append(&excerpts->used, &hash, sizeof hash);
    buffer_pack_number(&excerpts->used, got);
    buffer_append(&excerpts->used, bytes, MIN(got, MAX_FACT_SIZE));
    if (id_map_get(&excerpts->files, wanted->file.name) == ID_MISSING &&
        id_map_put(&excerpts->files, wanted->file.name, 0))
        excerpts->allowance += wanted->file.allowance / SHARE_OF_ALLOWANCE;
}

bool excerpts_find(struct excerpts *excerpts, const struct excerpt *wanted, void *bytes, size_t *got)
{
    uint32_t place = id_map_get(&excerpts->places, hash_of(wanted));
    if (place == ID_MISSING)
        return false;
    struct unpacker from = {.next = excerpts->saved.data + place, .left = excerpts->saved.length - place};
    uint64_t length = unpack_number(&from);
    *got = MIN(length, wanted->length);
    unpack_bytes(&from, bytes, *got);
    note_use(excerpts, wanted, bytes, *got);
    return true;
}

void excerpts_add(struct excerpts *excerpts, const struct excerpt *wanted, const void *bytes, size_t got)
{
    note_use(excerpts, wanted, bytes, got);
    excerpts->has_news = true;
}
