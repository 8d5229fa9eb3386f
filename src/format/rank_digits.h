/* A rank number as text, in a path or in a file. */
#pragma once

#include "base/report.h"

struct rank_digits {
    const char *start;
    size_t length;
};

/* False unless `digits` is a decimal number within the limit. A larger one gets a warning that names `path`, unless
 * `report` is nullptr. */
[[nodiscard]] bool rank_digits_parse(struct rank_digits digits, const char *path, struct report *report,
                                     uint32_t *rank);
