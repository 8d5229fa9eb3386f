/* A tar or a zip as the source. libarchive reads the headers; the members' bytes come through our own streams. */
#pragma once

#include "source/catalog.h"
#include "source/posix_file.h"

struct packed_source;

/* Is told of the pass that lists a compressed archive. A zeroed one is nobody. */
struct listing_watcher {
    void (*begin)(void *context, struct stream_pool *pool, uint64_t size); /* which input_passed will come to */
    void (*end)(void);
    void *context;
};

/* If the file of that name is an archive, fills the catalog from it, as listing_fill() does. Otherwise it leaves
 * *opened nullptr. That may be set after a failure too. `name` must outlive it. */
[[nodiscard]] int packed_source_open(struct catalog *catalog, struct posix_root root, const char *name,
                                     struct listing_watcher watcher, struct packed_source **opened, struct error *err);
void packed_source_free(struct packed_source *archive); /* after the stream pool; takes nullptr */

struct source_file *packed_source_file(const struct packed_source *archive);

/* Whether members may be missing. */
bool packed_source_is_damaged(const struct packed_source *archive);
