/* Traces that inference servers write beside those of their ranks, and that are no part of the run. */
#pragma once

#include "format/trace.h"

/* What the file is, as in "a merged copy of other traces", or nullptr if its path does not show it to be such a one. */
const char *get_exclusion_reason(const struct catalog *catalog, const struct entry *file);
