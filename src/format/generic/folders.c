/* How far down the folder of a trace of per-rank files can be, without a loss to ranks/. */
#include "format/generic/generic.h"
#include "format/paths.h"

uint32_t generic_take_in_ranks(const struct catalog *catalog, uint32_t folder)
{
    uint32_t rank, last_parent = NO_ENTRY, common = folder;
    CATALOG_EACH(number, catalog) {
        const struct entry *entry = catalog_entry(catalog, number);
        if (entry->parent != last_parent)
            common = catalog_common_folder(catalog, folder, entry->parent);
        last_parent = entry->parent;
        if (common != folder && entry->blob != nullptr &&
            path_rank(catalog_path_from_home(catalog, entry->path), &rank))
            folder = common;
    }
    return folder;
}

uint32_t generic_keep_telling_names(const struct catalog *catalog, uint32_t folder, uint32_t top)
{
    uint32_t rank;
    for (uint32_t number = folder; number != top; number = catalog_entry(catalog, number)->parent) {
        const struct entry *entry = catalog_entry(catalog, number);
        if (path_rank(entry->name, &rank) || path_output(entry->name) != OUTPUT_NONE)
            folder = entry->parent;
    }
    return folder;
}
