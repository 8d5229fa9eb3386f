/* Always the earliest front line of any rank, found by a tournament. Many ranks are merged in groups, which gives the
 * same order: each tournament then stays in the CPU's caches, and the groups are merged on all threads. */
#pragma once

#include "view/timeline/merge_input.h"

struct merge_plan {
    struct views *views;
    size_t first, count; /* of the views' ranks */
    size_t input_size;   /* for one rank */
    bool outermost;      /* it uses all threads, and gives lines without their heads */
};

/* `saved` is nullptr for the start, and does not depend on the feed size. Close what it gives, however this ends. */
[[nodiscard]] int merge_open(const struct merge_plan *plan, struct unpacker *saved, struct line_source **source,
                             struct error *err);
