/* The pages of --status: the counters, the damaged files, and then the changed ones. Only the last ask the source's
 * filesystem, so the first page is answered even while that hangs. */
#pragma once

#include "tree/tree.h"

/* Fills `page` with the text that starts at *line, which is 0 at first; and moves *line on, to 0 after the last. */
[[nodiscard]] int status_fill_page(struct tree *tree, uint64_t *line, struct buffer *page, struct error *err);
