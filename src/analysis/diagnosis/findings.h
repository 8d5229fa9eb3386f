/* What the analysis concludes: the diagnosis, the warnings that qualify it, and the run's metrics. */
#pragma once

#include "analysis/run/run_table.h"

/* Diagnoses come first, the main one at the top. A trace always has one. */
struct finding_row {
    const char *level; /* "diagnosis" or "warning" */
    const char *kind;
    const char *ranks;              /* as for --ranks; may be nullptr */
    uint32_t name;                  /* the function, or 0 */
    int64_t step, start, end, time; /* each may be ABSENT */
    const char *text;               /* whole sentences, not escaped */
};

/* A metric that the trace cannot give has no row. */
struct metric_row {
    const char *name;
    int64_t value; /* nanoseconds, or billionths of a share */
};

/* A worker that the main diagnosis names. */
struct suspect_row {
    uint64_t label; /* see make_rank_label() */
};

extern const struct run_table FINDING_TABLE, METRIC_TABLE, SUSPECT_TABLE;
