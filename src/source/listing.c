#include "source/listing.h"

#include "base/bytes.h"
#include "codec/codec.h"

#include <limits.h>
#include <stdlib.h>

struct found {
    uint64_t key; /* the first bytes of `shown` that not all names share, to sort by without touching them */
    const char *shown, *stored; /* the same unless it is shown decoded */
    uint64_t directory_id;
    bool is_folder, is_link, is_clutter;
};

struct listing {
    struct catalog *catalog;
    const struct lister *lister;
    const char *folder; /* being listed */
    bool folder_is_clutter;
    ARRAY(struct found) found;
    struct arena found_names;
    size_t shared_length;
};

const char *listing_shown_name(struct arena *names, const char *name)
{
    size_t length = strlen(name), stem = length - codec_suffix_length(name, nullptr);
    bool stem_is_a_name = stem > 2 || strspn(name, ".") < stem;
    return stem < length && stem_is_a_name ? arena_copy(names, name, stem) : name;
}

/* What macOS adds to a folder that it shows, copies or packs. "._NAME" holds the attributes of NAME. */
static bool is_clutter(const struct listing *listing, const char *name)
{
    if (listing->lister->asked_for != nullptr && strcmp(name, listing->lister->asked_for) == 0)
        return false;
    return listing->folder_is_clutter || strncmp(name, "._", 2) == 0 || strcmp(name, ".DS_Store") == 0 ||
           strcmp(name, "__MACOSX") == 0;
}

int listing_refuse_more_files(struct error *err)
{
    return error_set(err, EFBIG, "more than the limit of %" PRIu32 " files", FILE_LIMIT);
}

int listing_add(struct listing *listing, const char *name, const struct directory_identity *directory,
                struct error *err)
{
    if (listing->catalog->entries.count + listing->found.count >= FILE_LIMIT)
        return listing_refuse_more_files(err);
    struct found *found = array_push(&listing->found);
    if (found == nullptr || (found->stored = arena_copy(&listing->found_names, name, strlen(name))) == nullptr)
        return error_no_memory(err);
    found->is_folder = directory != nullptr;
    found->directory_id = found->is_folder ? directory->id : 0;
    found->is_link = found->is_folder && directory->is_link;
    found->is_clutter = is_clutter(listing, name);
    found->shown = found->is_folder || found->is_clutter ? found->stored
                                                         : listing_shown_name(&listing->found_names, found->stored);
    if (found->shown == nullptr)
        return error_no_memory(err);
    size_t shared = 0;
    while (shared < listing->shared_length && found->shown[shared] != '\0' &&
           found->shown[shared] == listing->found.items[0].shown[shared])
        shared++;
    listing->shared_length = shared;
    return 0;
}

static unsigned claim_to_name(const struct found *found)
{
    unsigned preference = 0;
    return found->shown != found->stored && codec_suffix_length(found->stored, &preference) > 0 ? preference + 1 : 0;
}

static int compare_found(const void *a, const void *b)
{
    const struct found *first = a, *second = b;
    if (first->key != second->key)
        return compare_unsigned(first->key, second->key);
    int order = strcmp(first->shown, second->shown);
    order = order != 0 ? order : compare_unsigned(claim_to_name(first), claim_to_name(second));
    return order != 0 ? order : strcmp(first->stored, second->stored);
}

/* A compressed file whose plain name is taken stays visible as it is, which may take another's name in turn. */
static void settle_names(struct listing *listing)
{
    for (bool changed = true; changed;) {
        ARRAY_EACH(found, &listing->found) {
            char start[sizeof found->key] = {0};
            memcpy(start, found->shown + listing->shared_length,
                   strnlen(found->shown + listing->shared_length, sizeof start));
            found->key = load_be64(start);
        }
        array_sort(&listing->found, compare_found);
        changed = false;
        for (size_t i = listing->found.count; i > 1; i--) {
            struct found *found = &listing->found.items[i - 1];
            if (found->shown != found->stored && found->key == found[-1].key &&
                strcmp(found->shown, found[-1].shown) == 0) {
                found->shown = found->stored;
                changed = true;
            }
        }
    }
}

static int add_entry(struct listing *listing, uint32_t parent, const struct found *found, struct error *err)
{
    struct catalog *catalog = listing->catalog;
    /* Copied in sorted order, so that every later walk over the names goes straight through memory. */
    const char *path = parent == CATALOG_ROOT ? arena_copy(&catalog->names, found->stored, strlen(found->stored))
                                              : arena_printf(&catalog->names, "%s/%s", listing->folder, found->stored);
    if (path == nullptr)
        return error_no_memory(err);
    const char *name = found->shown == found->stored ? basename(path)
                                                     : arena_copy(&catalog->names, found->shown, strlen(found->shown));
    struct entry *entry = name != nullptr ? array_push(&catalog->entries) : nullptr;
    if (entry == nullptr)
        return error_no_memory(err);
    entry->name = name;
    entry->parent = parent;
    entry->is_clutter = found->is_clutter;
    entry->compressed = found->shown != found->stored;
    entry->path = path;
    if (found->is_folder) {
        entry->children.identity = (struct directory_identity){found->directory_id, found->is_link};
        catalog->has_directory_links |= found->is_link;
        return 0;
    }
    if ((entry->file = listing->lister->make_file(listing->lister->context, path)) == nullptr)
        return error_no_memory(err);
    entry->blob = source_file_blob(entry->file);
    return 0;
}

static int list_folder(struct listing *listing, uint32_t folder, struct error *err)
{
    struct catalog *catalog = listing->catalog;
    listing->folder = catalog->entries.items[folder].path;
    listing->folder_is_clutter = catalog->entries.items[folder].is_clutter;
    listing->found.count = 0;
    listing->shared_length = NAME_MAX;
    arena_free(&listing->found_names);
    int rc = listing->lister->list(listing->lister->context, listing->folder, listing, err);
    if (rc == EACCES && folder != CATALOG_ROOT) {
        report_warning(catalog->report, "%s", err->text);
        catalog->entries.items[folder].children.failure = rc;
        return 0;
    }
    if (rc != 0)
        return rc;
    settle_names(listing);
    catalog->entries.items[folder].children.first = (uint32_t)catalog->entries.count;
    catalog->entries.items[folder].children.count = (uint32_t)listing->found.count;
    for (size_t i = 0; rc == 0 && i < listing->found.count; i++) {
        __builtin_prefetch(listing->found.items[MIN(i + 16, listing->found.count - 1)].shown);
        rc = add_entry(listing, folder, &listing->found.items[i], err);
    }
    return rc;
}

int listing_fill(struct catalog *catalog, const struct lister *lister, struct error *err)
{
    static const char ROOT[] = ".";
    struct listing listing = {.catalog = catalog, .lister = lister};
    int rc = add_entry(&listing, CATALOG_ROOT, &(struct found){.shown = ROOT, .stored = ROOT, .is_folder = true}, err);
    for (uint32_t number = 0; rc == 0 && number < catalog->entries.count; number++)
        if (catalog->entries.items[number].file == nullptr)
            rc = list_folder(&listing, number, err);
    for (uint32_t number = 0; rc == 0 && number < catalog->entries.count; number++)
        if (catalog->entries.items[number].compressed)
            rc = catalog_decompress(catalog, number, err);
    free(listing.found.items);
    arena_free(&listing.found_names);
    return rc;
}
