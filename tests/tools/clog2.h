/* The layout of MPE's CLOG2, version 02.44. */
#ifndef TESTS_TOOLS_CLOG2_H
#define TESTS_TOOLS_CLOG2_H

#include "tool.h"

enum record_type {
    ENDLOG,
    ENDBLOCK,
    STATEDEF,
    EVENTDEF,
    CONSTDEF,
    BARE,
    CARGO,
    MSG,
    COLL,
    COMM,
    SRCLOC,
    TIMESHIFT,
    RECORD_TYPES
};

enum {
    PREAMBLE = 1024,
    HEADER = 24,
    GID = 32,
    TABLE_ROW = 40,
    OFFSET_UNIT = 1 << 30
};

static const unsigned record_sizes[RECORD_TYPES] = {24, 24, 136, 128, 64, 32, 64, 48, 40, 72, 72, 32};

union time_bits {
    double seconds;
    uint64_t bits;
};

#endif
