/* Finds the few steps in which most of the waiting lies. */
#pragma once

#include "analysis/diagnosis/comparison.h"

/* Adds them to diagnosis->episodes, and their causes to diagnosis->suspects. */
[[nodiscard]] int find_slow_steps(const struct comparison *comparison, struct diagnosis *diagnosis, struct error *err);
