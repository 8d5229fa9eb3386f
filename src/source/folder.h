/* A directory as the source. Only links cost a stat. */
#pragma once

#include "source/catalog.h"
#include "source/posix_file.h"

struct folder_scope {
    struct posix_root root;
    const char *real_path; /* of the root's directory */
    const char *avoid;     /* a real path that is never entered or followed to, or nullptr */
    const char *only_file; /* if set: only this file, and those of the root that it needs */
    bool (*needs)(const char *only_file,
                  const char *name); /* given names without compression suffixes; may be nullptr */
    bool (*needs_folder)(const char *only_file, const char *name); /* with all that is in it; may be nullptr */
};

/* Fills the catalog, as listing_fill() does. */
[[nodiscard]] int folder_scan(struct catalog *catalog, const struct folder_scope *scope, struct error *err);
