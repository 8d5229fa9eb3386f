/* Fills a catalog from names alone, wherever they come from: settles what each file is shown as, and in what order.
 * Folders are listed breadth first, so that each one's children lie side by side. */
#pragma once

#include "source/catalog.h"

struct listing;

constexpr uint32_t FILE_LIMIT = COUNT_LIMIT / 2;

struct lister {
    /* Calls listing_add() with each name in the folder at `path`, which is "." for the root. EACCES leaves a folder
     * below the root unlisted, with a warning; any other failure ends it all. */
    int (*list)(void *context, const char *path, struct listing *listing, struct error *err);
    /* The file at `path`, which outlives it. nullptr when out of memory. */
    struct source_file *(*make_file)(void *context, const char *path);
    void *context;
    const char *asked_for; /* a name that is never taken for clutter, or nullptr */
};

/* Fills a catalog that is zeroed but for its pool, framing, report and window limit. */
[[nodiscard]] int listing_fill(struct catalog *catalog, const struct lister *lister, struct error *err);

[[nodiscard]] int listing_refuse_more_files(struct error *err);

/* `directory` is nullptr for a file. */
[[nodiscard]] int listing_add(struct listing *listing, const char *name, const struct directory_identity *directory,
                              struct error *err);

/* What a file of this name is shown as, if no other has a better claim: `name`, or a copy. nullptr when out of memory.
 */
const char *listing_shown_name(struct arena *names, const char *name);
