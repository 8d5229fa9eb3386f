/* What a thread is doing, as told by the names on its stack. */
#pragma once

#include "table/symbols.h"

enum activity {
    ACTIVITY_COMPUTE,
    ACTIVITY_COMMUNICATION,
    ACTIVITY_IO,
    ACTIVITY_IDLE,
    ACTIVITY_COUNT
};

#define UNSAMPLED_NAME "<unsampled>"

/* A CPU that is not sampled for longer was asleep, and not in the function where it was last seen. */
constexpr int64_t MAX_CPU_SAMPLE = 10 * SECOND;

/* Of a call, given that of its caller. The outermost call that is not computing decides, so all that runs below
 * MPI_Wait is communication; but an OpenMP task that runs within a barrier computes, and the program is
 * idle wherever the tracer does its own work. Thread-safe. */
enum activity classify_activity(const struct symbol *symbol, enum activity caller);

/* MPI_Init and MPI_Finalize are idle time, and enclose the time that efficiencies cover. */
enum lifecycle : uint8_t {
    LIFECYCLE_NONE,
    LIFECYCLE_INIT,
    LIFECYCLE_FINALIZE
};

enum lifecycle classify_lifecycle(const struct symbol *symbol);
