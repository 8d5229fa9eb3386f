#include "view/parquet/dictionary.h"

#include "base/bytes.h"
#include "base/text.h"

#include <xxhash.h>

static struct unpacker get_entry_at(const struct dictionary *dictionary, size_t offset)
{
    const uint8_t *start = dictionary->page.data + offset;
    return (struct unpacker){.next = start + sizeof(uint32_t), .left = load_le32(start)};
}

static int compare_entries(struct unpacker a, struct unpacker b)
{
    int order = memcmp(a.next, b.next, MIN(a.left, b.left));
    return order != 0 ? order : compare_unsigned(a.left, b.left);
}

static uint32_t find_or_add_entry(struct dictionary *dictionary, const char *text)
{
    struct buffer *page = &dictionary->page;
    size_t offset = page->length;
    buffer_append(page, &(uint32_t){0}, sizeof(uint32_t));
    text_repair_utf8(page, text, strlen(text));
    if ((page->failed |= page->length > INT32_MAX / 2))
        return 0;
    store_le32(page->data + offset, (uint32_t)(page->length - offset - sizeof(uint32_t)));
    struct unpacker entry = get_entry_at(dictionary, offset);
    uint64_t hash = XXH3_64bits(entry.next, entry.left);
    uint32_t index = id_map_get(&dictionary->by_hash, hash);
    if (index != ID_MISSING &&
        compare_entries(entry, get_entry_at(dictionary, dictionary->offsets.items[index])) == 0) {
        page->length = offset;
        return index;
    }
    index = (uint32_t)dictionary->offsets.count;
    if ((page->failed = array_push(&dictionary->offsets) == nullptr || !id_map_put(&dictionary->by_hash, hash, index)))
        return 0;
    dictionary->offsets.items[index] = (uint32_t)offset;
    return index;
}

void dictionary_assign_indexes(struct dictionary *dictionary, int64_t *cells, size_t count)
{
    static_assert(COUNT_OF(dictionary->by_address) == 1 << 8);
    for (size_t i = 0; i < count; i++) {
        const char *text = (const char *)(intptr_t)cells[i]; // NOLINT(performance-no-int-to-ptr)
        struct cached_string *cached = &dictionary->by_address[(uint64_t)cells[i] * 0x9e3779b97f4a7c15 >> (64 - 8)];
        if (cached->text != text)
            *cached = (struct cached_string){text, find_or_add_entry(dictionary, text)};
        cells[i] = cached->index;
    }
}

void dictionary_find_bounds(const struct dictionary *dictionary, struct unpacker *minimum, struct unpacker *maximum)
{
    *minimum = *maximum = get_entry_at(dictionary, 0);
    ARRAY_EACH(offset, &dictionary->offsets) {
        struct unpacker entry = get_entry_at(dictionary, *offset);
        *minimum = compare_entries(entry, *minimum) < 0 ? entry : *minimum;
        *maximum = compare_entries(entry, *maximum) > 0 ? entry : *maximum;
    }
}

size_t dictionary_get_size(const struct dictionary *dictionary)
{
    return dictionary->page.length + dictionary->offsets.count * (sizeof(uint32_t) + 2 * sizeof(struct id_slot));
}

void dictionary_free(struct dictionary *dictionary)
{
    buffer_free(&dictionary->page);
    free(dictionary->offsets.items);
    id_map_free(&dictionary->by_hash);
    *dictionary = (struct dictionary){};
}
