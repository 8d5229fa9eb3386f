/* A trace's clock, whose ticks are turned into nanoseconds with no floating point. */
#pragma once

#include "base/basics.h"

struct clock {
    uint64_t resolution; /* ticks in a second; not 0 */
    uint64_t tick;       /* in nanoseconds, if that is a whole number, or 0 */
};

static inline struct clock clock_of(uint64_t resolution)
{
    return (struct clock){resolution, SECOND % resolution == 0 ? SECOND / resolution : 0};
}

static inline uint64_t clock_nanoseconds(const struct clock *clock, uint64_t ticks)
{
    if (clock->tick != 0)
        return ticks * clock->tick;
    return ticks / clock->resolution * SECOND +
           (uint64_t)((__uint128_t)(ticks % clock->resolution) * SECOND / clock->resolution);
}
