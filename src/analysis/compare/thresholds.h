/* The conditions of --fail-if. */
#pragma once

#include "base/basics.h"

constexpr size_t MAX_THRESHOLDS = 64;

struct threshold {
    uint8_t metric; /* an enum metric */
    bool limits_fall;
    double percent; /* of the value before */
};

struct thresholds {
    size_t count;
    struct threshold items[MAX_THRESHOLDS];
};

/* Any rise from 0 exceeds a threshold. */
static inline bool threshold_is_exceeded(const struct threshold *threshold, double before, double after)
{
    return (threshold->limits_fall ? before - after : after - before) * 100 > before * threshold->percent;
}
