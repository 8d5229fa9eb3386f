/* Checking a whole trace. */
#pragma once

#include "tree/indexer.h"
#include "view/views.h"

/* Decodes every file and, where the format's records are known, reads them all. Damage goes to the trace's report, and
 * is no failure. *records is how many were read. */
[[nodiscard]] int trace_verify(struct indexer *indexer, struct views *views, _Atomic uint64_t *records,
                               struct error *err);
