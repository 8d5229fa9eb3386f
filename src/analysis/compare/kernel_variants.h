/* A kernel whose template arguments changed would look like one kernel that is gone and another that is new. */
#pragma once

#include "analysis/compare/run_diff.h"

/* Where each run has instances of a template that the other lacks, adds those up in one row, "NAME<...>", and marks the
 * rest absent. The rows must have their `sides`. False when out of memory. */
[[nodiscard]] bool merge_kernel_variants(struct run_diff *diff);
