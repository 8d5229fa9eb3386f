#include "format/duplicate_directories.h"

#include "base/id_map.h"
#include "format/paths.h"

void duplicate_directories_clear(struct catalog *catalog)
{
    for (size_t number = 0; catalog->has_directory_links && number < catalog->entries.count; number++)
        catalog->entries.items[number].is_duplicate = false;
}

static bool is_duplicate_link(const struct entry *entry, const struct id_map *originals)
{
    uint32_t rank;
    return entry->blob == nullptr && entry->children.identity.is_link &&
           id_map_get(originals, entry->children.identity.id) != ID_MISSING && !path_rank(entry->name, &rank);
}

int duplicate_directories_mark(struct catalog *catalog, struct error *err)
{
    if (!catalog->has_directory_links)
        return 0;
    duplicate_directories_clear(catalog);
    struct id_map originals = {};
    bool is_allocated = true;
    CATALOG_EACH(number, catalog) {
        const struct entry *entry = catalog_entry(catalog, number);
        if (entry->blob == nullptr && !entry->children.identity.is_link)
            is_allocated &= id_map_put(&originals, entry->children.identity.id, 0);
    }
    CATALOG_EACH(number, catalog) {
        struct entry *entry = catalog_entry(catalog, number);
        entry->is_duplicate =
            catalog_entry(catalog, entry->parent)->is_duplicate || is_duplicate_link(entry, &originals);
    }
    id_map_free(&originals);
    return is_allocated ? 0 : error_no_memory(err);
}
