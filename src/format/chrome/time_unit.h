/* The unit of `ts` and `dur`: microseconds, unless DFTracer declares another as `time_metric`. */
#pragma once

#include "base/report.h"
#include "io/input.h"

struct scanned;

/* Each value is the power of ten that converts the unit to nanoseconds. */
enum time_unit {
    TIME_UNIT_NS = 0,
    TIME_UNIT_US = 3,
    TIME_UNIT_MS = 6,
    TIME_UNIT_SEC = 9
};

struct time_unit_state {
    enum time_unit unit;
    bool is_resolved; /* `unit` holds until the next declaration */
};

/* Updates `state` for a DFTracer event that was just read from `input`, before its times are converted. The unit may be
 * declared only by the last event, so this may search the rest of the file; `input` does not move. */
[[nodiscard]] int time_unit_update(struct time_unit_state *state, const struct scanned *event,
                                   const struct input *input, struct report *report, struct error *err);
