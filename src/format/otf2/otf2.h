/* OTF2, as Score-P, EZTrace and APEX write it: an anchor, global definitions, and a folder with a file of events for
 * each location, which is a thread, a GPU stream or a source of measurements. */
#pragma once

#include "format/otf2/definitions.h"
#include "format/trace.h"

enum {
    OTF2_TYPE_LIMIT = 89,      /* of the events that we know */
    OTF2_OPERATION_LIMIT = 23, /* of collectives */
    OTF2_IO_MODE_LIMIT = 3
};

struct otf2 {
    struct otf2_anchor anchor;
    const struct entry *anchor_file;
    char stem[NAME_MAX + 1];
    uint32_t definitions_file, folder;   /* each may be NO_ENTRY */
    struct otf2_definitions definitions; /* once the ranks are found. A rank's `item` is its location's position */
    /* Once the names are loaded: */
    struct clock clock;
    const struct symbol *events[OTF2_TYPE_LIMIT], *operations[OTF2_OPERATION_LIMIT], *io_modes[OTF2_IO_MODE_LIMIT];
    const struct frame *no_activity;
};

/* Gives each location its rank and thread. */
[[nodiscard]] int otf2_number_locations(struct otf2_definitions *definitions, struct error *err);

/* The world rank of a peer or root in a communicator, as one location sees it, or ABSENT. */
struct otf2_viewpoint {
    uint32_t rank;
    const struct otf2_definition *inter_comm, *remote_group; /* the last that was asked about */
};

int64_t otf2_world_rank(const struct otf2_definitions *definitions, struct otf2_viewpoint *viewpoint, uint32_t comm,
                        uint32_t peer);

/* Makes the symbols that records refer to. */
[[nodiscard]] int otf2_load_names(struct trace *trace, struct error *err);

extern const struct event_source otf2_events;
