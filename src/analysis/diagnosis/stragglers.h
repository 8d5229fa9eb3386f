/* Finds the workers that hold the others up through the run. */
#pragma once

#include "analysis/diagnosis/comparison.h"

/* Adds them to diagnosis->suspects if their lead is at least `min_share` of the run. */
[[nodiscard]] int find_stragglers(const struct comparison *comparison, double min_share, struct diagnosis *diagnosis,
                                  struct error *err);
