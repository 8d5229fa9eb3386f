#include "format/places.h"

#include "base/text.h"
#include "format/duplicate_directories.h"
#include "format/formats.h"
#include "format/trace.h"

#include <stdlib.h>
#include <xxhash.h>

enum {
    MOST_NAMED = 20,
    LONGEST_LIST = 1000 /* it must fit in a message */
};

void places_free(struct places *places)
{
    if (places == nullptr)
        return;
    free(places->all.items);
    free(places->is_taken);
    id_map_free(&places->seen);
    arena_free(&places->names);
    free(places);
}

int places_add(struct places *places, uint32_t folder, const char *run, struct error *err)
{
    uint64_t id = XXH3_64bits_withSeed(run, strlen(run), folder);
    if (id_map_get(&places->seen, id) != ID_MISSING)
        return 0;
    const char *copy = arena_copy(&places->names, run, strlen(run));
    struct place *place = copy != nullptr && id_map_put(&places->seen, id, 0) ? array_push(&places->all) : nullptr;
    if (place == nullptr)
        return error_no_memory(err);
    *place = (struct place){.folder = folder, .run = copy};
    return 0;
}

int places_add_spread(struct places *places, uint32_t folder, struct error *err)
{
    size_t before = places->all.count;
    int rc = places_add(places, folder, "", err);
    if (places->all.count > before)
        places->all.items[before].is_spread = true;
    return rc;
}

void places_prefer(struct places *places, uint32_t folder)
{
    size_t kept = 0;
    ARRAY_EACH(place, &places->all)
        if (place->folder == folder)
            places->all.items[kept++] = *place;
    places->all.count = kept > 0 ? kept : places->all.count;
}

/* As in opening, the first format that knows a folder has it. */
static int search_folder(struct trace *trace, uint32_t folder, struct error *err)
{
    struct places *places = trace->places;
    bool *is_taken = &places->is_taken[folder];
    size_t before = places->all.count;
    int rc = 0;
    *is_taken = places->is_taken[catalog_entry(&trace->catalog, folder)->parent];
    for (size_t i = 0; rc == 0 && !*is_taken && formats[i] != nullptr; i++) {
        rc = formats[i]->find_runs != nullptr ? formats[i]->find_runs(trace, folder, err) : 0;
        *is_taken = places->all.count > before;
    }
    return rc;
}

static void drop_hidden(const struct catalog *catalog, struct places *places)
{
    ARRAY_EACH(place, &places->all)
        places->is_taken[place->folder] |= !place->is_spread;
    CATALOG_EACH(number, catalog)
        places->is_taken[number] |= places->is_taken[catalog_entry(catalog, number)->parent];
    size_t kept = 0;
    ARRAY_EACH(place, &places->all)
        if (place->folder == catalog->home || !places->is_taken[catalog_entry(catalog, place->folder)->parent])
            places->all.items[kept++] = *place;
    places->all.count = kept;
}

static int compare_paths(const void *a, const void *b)
{
    const struct place *first = a, *second = b;
    int order = text_compare_natural(first->path, second->path);
    return order != 0 ? order : strcmp(first->path, second->path);
}

/* The runs of one folder are still side by side. */
static int give_paths(const struct catalog *catalog, struct places *places, struct error *err)
{
    for (size_t i = 0; i < places->all.count; i++) {
        struct place *place = &places->all.items[i];
        const char *folder = catalog_entry(catalog, place->folder)->path;
        bool shares = (i > 0 && place[-1].folder == place->folder) ||
                      (i + 1 < places->all.count && place[1].folder == place->folder);
        place->path = !shares                         ? folder
                      : place->folder == CATALOG_ROOT ? place->run
                                                      : arena_printf(&places->names, "%s/%s", folder, place->run);
        if (place->path == nullptr)
            return error_no_memory(err);
    }
    array_sort(&places->all, compare_paths);
    return 0;
}

int places_find(struct trace *trace, struct error *err)
{
    const struct catalog *catalog = &trace->catalog;
    places_free(trace->places);
    struct places *places = trace->places = calloc(1, sizeof *places);
    if (places == nullptr || (places->is_taken = calloc(catalog->entries.count, sizeof *places->is_taken)) == nullptr)
        return error_no_memory(err);
    int rc = duplicate_directories_mark(&trace->catalog, err);
    if (rc == 0)
        rc = search_folder(trace, catalog->home, err);
    CATALOG_EACH(number, catalog)
        if (rc == 0 && catalog_entry(catalog, number)->blob == nullptr)
            rc = search_folder(trace, number, err);
    for (size_t i = 0; rc == 0 && formats[i] != nullptr; i++)
        rc = formats[i]->find_spread_runs != nullptr ? formats[i]->find_spread_runs(trace, err) : 0;
    if (rc != 0)
        return rc;
    drop_hidden(catalog, places);
    return give_paths(catalog, places, err);
}

void places_append(const struct places *places, struct buffer *out)
{
    size_t named = 0, start = out->length;
    for (; named < MIN(places->all.count, MOST_NAMED) && out->length - start < LONGEST_LIST; named++)
        buffer_printf(out, "%s%s", named > 0 ? ", " : "", places->all.items[named].path);
    if (named < places->all.count)
        buffer_printf(out, " and %zu more", places->all.count - named);
}
