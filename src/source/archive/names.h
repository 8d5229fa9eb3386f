/* The folders that unpacking an archive would leave, with links followed, and nothing outside them. */
#pragma once

#include "source/archive/table.h"
#include "source/catalog.h"

/* Refuses a path that is too long or too deep. */
[[nodiscard]] int names_check_limits(const char *archive, const char *path, struct error *err);

/* Makes the file for a member that is one. `path` is where it is shown, and outlives it. nullptr when out of memory. */
struct member_maker {
    struct source_file *(*make)(void *context, const struct member *member, const char *path);
    void *context;
};

/* Fills the catalog, as listing_fill() does. */
[[nodiscard]] int names_fill_catalog(struct catalog *catalog, const char *archive, const struct member_table *table,
                                     struct member_maker maker, struct error *err);
