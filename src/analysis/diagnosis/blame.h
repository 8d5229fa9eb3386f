/* Finds the function in which the slow workers spend most time beyond their peers. */
#pragma once

#include "analysis/diagnosis/diagnosis.h"

struct blame {
    uint32_t name;   /* 0 if no function explains enough of the loss */
    uint32_t caller; /* the user's frame above it, or 0 */
    uint64_t excess; /* over the peers' median */
};

/* Needs PART_DETAIL. */
[[nodiscard]] int find_blame(const struct evidence *evidence, const struct diagnosis *diagnosis, struct blame *blame,
                             struct error *err);
