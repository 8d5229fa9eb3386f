/* The source's files under the names that files/ shows. listing.h fills it; fixed once the trace is open. */
#pragma once

#include "base/arena.h"
#include "source/file.h"
#include "source/framing.h"
#include "stream/stream.h"

/* Of files, and of ranks. */
constexpr uint32_t COUNT_LIMIT = UINT32_C(1) << 24;
constexpr uint32_t NO_ENTRY = UINT32_MAX;

struct directory_identity {
    uint64_t id;  /* the same for every path that leads to the directory */
    bool is_link; /* the last name of this path is a link */
};

struct entry {
    const char *name;
    const char *path;         /* as it is stored, from the root */
    struct blob *blob;        /* as it is shown; nullptr for a folder */
    struct source_file *file; /* nullptr for a folder, and for an addition */
    uint32_t parent;
    bool compressed;
    bool is_clutter;   /* macOS put it there: it is shown as it is stored, and is no part of the trace */
    bool is_outside;   /* see catalog_set_home() */
    bool is_duplicate; /* a second path to something in the home; no part of the trace */
    union {
        struct stream *stream; /* if compressed */
        struct {
            uint32_t first, count; /* entries, sorted by name */
            int failure;           /* why it could not be listed, or 0 */
            struct directory_identity identity;
        } children;
    };
};

enum {
    CATALOG_ROOT = 0
};

struct catalog {
    struct recipe recipe;
    const struct framing *(*framing_of)(const char *name); /* by a file's shown name; never gives nullptr */
    struct report *report;
    uint64_t window_limit;
    struct arena names, files;
    ARRAY(struct entry) entries;
    ARRAY(struct entry) additions; /* files of the home that the source lacks, sorted; numbered after the entries */
    uint32_t home;                 /* the trace's own folder */
    bool has_directory_links;
};

void catalog_free(struct catalog *catalog);

static inline struct entry *catalog_entry(const struct catalog *catalog, uint32_t number)
{
    return number < catalog->entries.count ? &catalog->entries.items[number]
                                           : &catalog->additions.items[number - catalog->entries.count];
}

/* The first entry from `number` on that may be part of the trace, or `end`. */
static inline uint32_t catalog_skip(const struct catalog *catalog, uint32_t number, size_t end)
{
    const struct entry *entries = catalog->entries.items;
    while (number < end && (entries[number].is_clutter || entries[number].is_outside || entries[number].is_duplicate))
        number++;
    return number;
}

static inline uint32_t catalog_end_of_children(const struct catalog *catalog, uint32_t folder)
{
    return catalog->entries.items[folder].children.first + catalog->entries.items[folder].children.count;
}

#define CATALOG_EACH_BETWEEN(number, catalog, first, end)                                                              \
    for (uint32_t number = catalog_skip(catalog, first, end); (number) < (end);                                        \
         (number) = catalog_skip(catalog, (number) + 1, end))

/* Loop over the files and folders that may be part of the trace: all below the home, or those in one folder. */
#define CATALOG_EACH(number, catalog)                                                                                  \
    CATALOG_EACH_BETWEEN(number, catalog, (catalog)->home + 1, (catalog)->entries.count)
#define CATALOG_EACH_IN(number, catalog, folder)                                                                       \
    CATALOG_EACH_BETWEEN(number, catalog, (catalog)->entries.items[folder].children.first,                             \
                         catalog_end_of_children(catalog, folder))
#define CATALOG_EACH_AT_HOME(number, catalog) CATALOG_EACH_IN(number, catalog, (catalog)->home)
#define CATALOG_EACH_IN_ROOT(number, catalog) CATALOG_EACH_IN(number, catalog, CATALOG_ROOT)

/* The stream that is the last to decode a file, or nullptr if it is stored as it is shown. */
static inline struct blob *entry_decoded(struct entry *entry)
{
    return entry->compressed                                        ? &entry->stream->blob
           : entry->file != nullptr && entry->file->type->is_zipped ? source_file_blob(entry->file)
                                                                    : nullptr;
}

bool catalog_has_files(const struct catalog *catalog);

/* Both give NO_ENTRY if there is none. */
uint32_t catalog_find(const struct catalog *catalog, uint32_t folder, const char *name);
uint32_t catalog_child(const struct catalog *catalog, uint32_t folder, uint64_t position);

/* A file of a folder, in any letter case, or nullptr. */
struct entry *catalog_file_in(const struct catalog *catalog, uint32_t folder, const char *name);

static inline struct entry *catalog_home_file(const struct catalog *catalog, const char *name)
{
    return catalog_file_in(catalog, catalog->home, name);
}

/* Leaves all that is not below `folder` outside the trace, and also those of its children that `belongs`, unless
 * nullptr, turns down. They are still shown. Before any file is provided. */
void catalog_set_home(struct catalog *catalog, uint32_t folder, bool (*belongs)(const void *, const struct entry *),
                      const void *context);

/* The end of a path that leads through the home. */
const char *catalog_path_from_home(const struct catalog *catalog, const char *path);

/* The path that a file of the home would have. Lasts as long as `arena` and `name`; nullptr when out of memory. */
const char *catalog_path_at_home(const struct catalog *catalog, struct arena *arena, const char *name);

/* The deepest folder that is, or is above, each of two. The first may be NO_ENTRY, for none. */
uint32_t catalog_common_folder(const struct catalog *catalog, uint32_t first, uint32_t second);

/* Shows `blob` as a file of the home, in place of any of that name. Renumbers the additions. */
[[nodiscard]] int catalog_provide(struct catalog *catalog, const char *name, struct blob *blob, struct error *err);

/* Shows a file decoded, although its name has no suffix that says so. */
[[nodiscard]] int catalog_decompress(struct catalog *catalog, uint32_t number, struct error *err);

/* What the checkpoints of a file that takes up `size` bytes may take in the index. */
uint64_t catalog_allowance(uint64_t size);

/* Whether the framing of a file says so. `path` may have a compression suffix. */
bool catalog_is_private(const struct catalog *catalog, const char *path);

/* The key under which something learned from one source file is saved. */
[[nodiscard]] int catalog_key(struct catalog *catalog, uint32_t number, enum index_kind kind, struct index_key *key,
                              struct error *err);

/* The key of one process's part of a source file. Only its size is saved: its checkpoints lead into the spill. */
[[nodiscard]] int catalog_part_key(struct catalog *catalog, uint32_t number, uint32_t process, struct index_key *key,
                                   struct error *err);
