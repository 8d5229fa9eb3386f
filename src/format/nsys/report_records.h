/* The layout of a report's records. Thread-safe. */
#pragma once

#include "format/nsys/wire.h"

struct report_record {
    struct nsys_record record; /* with no payload yet */
    struct wire payloads;      /* of an NVTX record: a message with a field for each */
};

/* False if the message is malformed. A record that no view shows gets the kind NSYS_IGNORED. */
[[nodiscard]] bool report_decode_record(struct wire message, bool needs_dimensions, struct report_record *decoded);
