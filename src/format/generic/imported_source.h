/* For a format whose ranks/ is that of any other directory, and whose events go through the importer. */
#pragma once

#include "event/importer.h"
#include "format/generic/generic.h"

/* The start of such a format's state. */
struct imported_state {
    struct generic generic;      /* which finds the files of ranks/ */
    struct import_store imports; /* by the `item` of each of the trace's recorded ranks */
};

extern const struct event_source IMPORTED_EVENTS;
