/* Who waits in a matched collective, and its row in the table of collectives. */
#pragma once

#include "analysis/run/coincidences.h"
#include "analysis/run/collective_matcher.h"
#include "analysis/run/wait_sweep.h"

struct collective_counts {
    uint64_t operation_count, last_count; /* of those that it shared with another worker */
    uint64_t matched_time;                /* of its calls in operations with all members selected */
};

struct collective_waits {
    struct wait_sweep *sweep;
    size_t sweep_input;
    struct table_writer *writer;
    struct collective_counts *counts; /* by worker */
    struct coincidences *coincidences;
};

extern const struct schema COLLECTIVE_SCHEMA;

/* The context is a collective_waits. */
operation_visitor collective_waits_add;
