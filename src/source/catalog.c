#include "source/catalog.h"

#include "codec/codec.h"

#include <stdlib.h>
#include <strings.h>

/* In thousandths of a file's size. With the views' share, the index stays under 2%. */
static const uint64_t INDEX_SHARE = 17;

uint64_t catalog_allowance(uint64_t size)
{
    return size / 1000 * INDEX_SHARE;
}

bool catalog_is_private(const struct catalog *catalog, const char *path)
{
    char name[NAME_MAX + 1] = "";
    const char *stored = basename(path);
    strncat(name, stored, MIN(strlen(stored) - codec_suffix_length(stored, nullptr), (size_t)NAME_MAX));
    return catalog->framing_of(name)->is_private;
}

int catalog_key(struct catalog *catalog, uint32_t number, enum index_kind kind, struct index_key *key,
                struct error *err)
{
    const struct entry *entry = &catalog->entries.items[number];
    struct source_identity identity;
    int rc = source_file_identify(entry->file, &identity, err);
    if (rc == 0)
        *key = (struct index_key){.name = index_name(kind, entry->path, 0),
                                  .stamp = identity.stamp,
                                  .allowance = catalog_allowance(identity.size)};
    return rc;
}

int catalog_part_key(struct catalog *catalog, uint32_t number, uint32_t process, struct index_key *key,
                     struct error *err)
{
    int rc = catalog_key(catalog, number, INDEX_DERIVED, key, err);
    key->name = index_name(INDEX_DERIVED, catalog->entries.items[number].path, process);
    key->allowance = 0;
    return rc;
}

static int identify_file(struct recipe *recipe, uint32_t number, struct index_key *key, struct error *err)
{
    struct catalog *catalog = CONTAINER_OF(recipe, struct catalog, recipe);
    int rc = catalog_key(catalog, number, INDEX_FILE, key, err);
    key->is_private = catalog->framing_of(catalog->entries.items[number].name)->is_private;
    return rc;
}

static int open_file(struct recipe *recipe, uint32_t number, const struct checkpoint *from, struct producer **producer,
                     struct error *err)
{
    struct catalog *catalog = CONTAINER_OF(recipe, struct catalog, recipe);
    struct entry *entry = &catalog->entries.items[number];
    struct compressed file = {.blob = source_file_blob(entry->file),
                              .name = entry->path,
                              .lines = catalog->framing_of(entry->name)->lines,
                              .window_limit = catalog->window_limit,
                              .report = catalog->report};
    return codec_open(&file, from, producer, err);
}

int catalog_decompress(struct catalog *catalog, uint32_t number, struct error *err)
{
    struct entry *entry = &catalog->entries.items[number];
    if ((entry->stream = arena_alloc(&catalog->names, sizeof *entry->stream)) == nullptr)
        return error_no_memory(err);
    catalog->recipe.open = open_file;
    catalog->recipe.identify = identify_file;
    stream_init(entry->stream, &catalog->recipe, number);
    entry->compressed = true;
    entry->blob = &entry->stream->blob;
    return 0;
}

void catalog_free(struct catalog *catalog)
{
    free(catalog->entries.items);
    free(catalog->additions.items);
    arena_free(&catalog->names);
    arena_free(&catalog->files);
}

bool catalog_has_files(const struct catalog *catalog)
{
    ARRAY_EACH(entry, &catalog->entries)
        if (entry->blob != nullptr)
            return true;
    return false;
}

static int compare_to_name(const void *name, const void *entry)
{
    return strcmp(name, ((const struct entry *)entry)->name);
}

uint32_t catalog_find(const struct catalog *catalog, uint32_t folder, const char *name)
{
    const struct entry *entries = catalog->entries.items, *additions = catalog->additions.items;
    const struct entry *found = bsearch(name, entries + entries[folder].children.first, entries[folder].children.count,
                                        sizeof *found, compare_to_name);
    if (found != nullptr)
        return (uint32_t)(found - entries);
    if (folder == catalog->home && additions != nullptr)
        found = bsearch(name, additions, catalog->additions.count, sizeof *found, compare_to_name);
    return found != nullptr ? (uint32_t)(catalog->entries.count + (size_t)(found - additions)) : NO_ENTRY;
}

uint32_t catalog_child(const struct catalog *catalog, uint32_t folder, uint64_t position)
{
    const struct entry *entry = &catalog->entries.items[folder];
    if (position < entry->children.count)
        return entry->children.first + (uint32_t)position;
    position -= entry->children.count;
    bool is_addition = folder == catalog->home && position < catalog->additions.count;
    return is_addition ? (uint32_t)(catalog->entries.count + position) : NO_ENTRY;
}

struct entry *catalog_file_in(const struct catalog *catalog, uint32_t folder, const char *name)
{
    struct entry *found = nullptr;
    CATALOG_EACH_IN(number, catalog, folder) {
        struct entry *entry = &catalog->entries.items[number];
        if (entry->blob != nullptr && (found == nullptr ? strcasecmp : strcmp)(entry->name, name) == 0)
            found = entry;
    }
    return found;
}

void catalog_set_home(struct catalog *catalog, uint32_t folder, bool (*belongs)(const void *, const struct entry *),
                      const void *context)
{
    struct entry *entries = catalog->entries.items;
    catalog->home = folder;
    for (uint32_t number = 0; number < catalog->entries.count; number++) {
        struct entry *entry = &entries[number];
        if (number <= folder)
            entry->is_outside = number < folder;
        else if (entry->parent == folder)
            entry->is_outside = belongs != nullptr && !belongs(context, entry);
        else
            entry->is_outside = entries[entry->parent].is_outside;
    }
}

const char *catalog_path_from_home(const struct catalog *catalog, const char *path)
{
    return catalog->home == CATALOG_ROOT ? path : path + strlen(catalog_entry(catalog, catalog->home)->path) + 1;
}

const char *catalog_path_at_home(const struct catalog *catalog, struct arena *arena, const char *name)
{
    return catalog->home == CATALOG_ROOT
               ? name
               : arena_printf(arena, "%s/%s", catalog_entry(catalog, catalog->home)->path, name);
}

/* A folder comes before all that is in it. */
uint32_t catalog_common_folder(const struct catalog *catalog, uint32_t first, uint32_t second)
{
    while (first != NO_ENTRY && first != second)
        if (first > second)
            first = catalog_entry(catalog, first)->parent;
        else
            second = catalog_entry(catalog, second)->parent;
    return second;
}

int catalog_provide(struct catalog *catalog, const char *name, struct blob *blob, struct error *err)
{
    uint32_t number = catalog_find(catalog, catalog->home, name);
    struct entry *entry;
    if (number == NO_ENTRY) {
        size_t position = catalog->additions.count;
        while (position > 0 && strcmp(catalog->additions.items[position - 1].name, name) > 0)
            position--;
        const char *copy = arena_copy(&catalog->names, name, strlen(name));
        const char *path = copy != nullptr ? catalog_path_at_home(catalog, &catalog->names, copy) : nullptr;
        if (path == nullptr || (entry = array_insert(&catalog->additions, position)) == nullptr)
            return error_no_memory(err);
        entry->name = copy;
        entry->path = path;
        entry->parent = catalog->home;
    } else if ((entry = catalog_entry(catalog, number))->blob == nullptr) {
        return 0;
    }
    entry->blob = blob;
    return 0;
}
