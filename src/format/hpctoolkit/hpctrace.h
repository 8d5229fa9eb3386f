/* One thread's trace: a header, then big-endian records of a 64-bit time and a 32-bit call path id. */
#pragma once

#include "io/blob.h"
#include "source/framing.h"

#define HPCTRACE_MAGIC "HPCRUN-trace______"
#define HPCTRACE_SUFFIX ".hpctrace"

enum {
    HPCTRACE_HEADER_SIZE = 32,
    HPCTRACE_RECORD_SIZE = 12
}; /* in version 01.01, with no flags */

struct hpctrace_layout {
    size_t header_size, record_size;
    bool is_gpu;
};

extern const struct framing hpctrace_framing;

[[nodiscard]] int hpctrace_read_layout(struct blob *blob, const char *name, struct hpctrace_layout *layout,
                                       struct error *err);

/* Turns a slice of bare records into an .hpctrace. The slice's own blob then reads as that. */
void hpctrace_from_records(struct slice *records, bool little_endian);
