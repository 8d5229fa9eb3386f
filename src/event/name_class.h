/* What an event's name and category say about it, by the conventions of the tracers. Thread-safe. */
#pragma once

#include "event/event.h"

enum trait : uint16_t {
    TRAIT_KINETO = 1 << 0, /* Kineto writes time 0 for an event that it could not time */
    TRAIT_ON_GPU = 1 << 1,
    TRAIT_ANNOTATION = 1 << 2, /* on the host */
    TRAIT_CAPTURE = 1 << 3,    /* a slice over the whole capture */
    TRAIT_LAUNCH_FLOW = 1 << 4,
    TRAIT_IO = 1 << 5,
    TRAIT_COUNTS_ITEMS = 1 << 6, /* rather than bytes */
    TRAIT_TRANSFER = 1 << 7,     /* a read or a write */
    TRAIT_GLOO = 1 << 8,
    TRAIT_OPERATOR = 1 << 9,
};

struct name_class {
    int64_t step; /* of a ProfilerStep#N on the host, or ABSENT */
    uint32_t symbol_id;
    uint16_t traits;
    enum device_work work;
};

/* Compares many strings, so cache its result. */
struct name_class classify_name(const struct symbol *symbol);
