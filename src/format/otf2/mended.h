/* --salvage: a file of chunks that is cut ends as its writer would have ended it, after its last whole record.
 * OTF2's library does not notice a cut, and may go on for ever with what is left in its buffer. */
#pragma once

#include "base/arena.h"
#include "base/report.h"
#include "io/blob.h"

/* `name` must last as long as the arena. nullptr when out of memory. */
struct blob *otf2_mended_new(struct arena *arena, struct report *report, struct blob *blob, const char *name,
                             uint64_t chunk_size, bool holds_events);
