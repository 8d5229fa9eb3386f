/* Links such as `latest`, which show a directory of the trace's home a second time. */
#pragma once

#include "source/catalog.h"

/* Sets is_duplicate on each such link and everything below it, and clears it elsewhere. A link whose name gives a rank
 * is kept, since the ranks may be known by nothing else. */
[[nodiscard]] int duplicate_directories_mark(struct catalog *catalog, struct error *err);
void duplicate_directories_clear(struct catalog *catalog);
