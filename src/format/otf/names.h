/* OTF's file names: STUB.otf, and STUB.STREAM.KIND with the stream in hex. */
#pragma once

#include "source/framing.h"

#include <limits.h>

enum otf_file_kind {
    OTF_OTHER,
    OTF_EVENTS,
    OTF_DEFINITIONS,
    OTF_MARKERS,
    OTF_SNAPSHOTS,
    OTF_STATISTICS
};

struct otf_name {
    enum otf_file_kind kind;
    size_t stub_length;
    uint32_t stream;
};

/* Takes a name without its compression suffix. */
struct otf_name otf_parse_name(const char *name);
const struct framing *otf_framing(const char *name); /* nullptr for other files */

bool otf_is_master_name(const char *name);
bool otf_is_companion(const char *master, const char *name);
bool otf_holds_events_of(const char *master, const char *name);

/* The master that goes with a stream's file, whether or not it exists. Gives `master`. */
const char *otf_master_name(const char *name, char master[NAME_MAX + 1]);
