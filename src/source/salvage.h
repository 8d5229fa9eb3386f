/* --salvage: a damaged file ends cleanly at its last whole line or record. This lies over the streams, so the index is
 * the same with and without it. */
#pragma once

#include "source/catalog.h"

/* Wraps each file that is compressed or flawed, or whose records are known from its name. */
[[nodiscard]] int salvage_catalog(struct catalog *catalog, struct error *err);

/* For a wrapped file: what to show if its framing finds it blank. Before other threads use it. */
void salvage_set_stand_in(struct blob *wrapped, struct blob *stand_in);

/* Tells the user how much is kept of the bytes that could be read. */
void salvage_tell(struct report *report, const char *name, uint64_t kept, uint64_t readable);

/* Wraps records that lie in the file of this name. nullptr when out of memory. */
struct blob *salvage_wrap(struct arena *arena, struct report *report, struct blob *blob, const char *name,
                          const struct framing *framing);
