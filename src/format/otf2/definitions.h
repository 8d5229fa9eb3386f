/* The global definitions of an OTF2 trace. They come in any order, and may name what is not defined. */
#pragma once

#include "format/clock.h"
#include "format/otf2/anchor.h"
#include "table/symbols.h"

/* Each has ids of its own. The comments say what `link` and `other` are. */
enum otf2_kind {
    OTF2_STRING,
    OTF2_PARADIGM,
    OTF2_PROCESS,  /* the process that made an accelerator */
    OTF2_LOCATION, /* its process */
    OTF2_REGION,
    OTF2_GROUP,
    OTF2_SERIES, /* one value of a metric */
    OTF2_METRIC, /* an instance's class */
    OTF2_COMM,   /* its group; the other one of an inter-communicator */
    OTF2_PARAMETER,
    OTF2_WINDOW,  /* its communicator */
    OTF2_CONTEXT, /* its region; its parent */
    OTF2_FILE,
    OTF2_HANDLE, /* its file */
    OTF2_KIND_COUNT
};

enum : uint8_t {
    OTF2_MPI = 4,         /* a paradigm */
    OTF2_ACCELERATOR = 2, /* a type of process */
    OTF2_GPU_STREAM = 2,  /* types of location */
    OTF2_METRIC_SOURCE = 3,
    OTF2_OF_LOCATIONS = 4, /* types of group */
    OTF2_OF_POSITIONS = 5,
    OTF2_OF_SELF = 6,
};

struct otf2_definition {
    uint64_t id;
    union {
        const char *text;            /* of a string */
        const uint64_t *members;     /* of a group or a metric */
        const struct symbol *symbol; /* of what has a name and no members, once the names are loaded */
        const struct frame *stack;   /* of a context, likewise */
        struct {
            uint32_t rank, thread; /* of a location, once they are numbered */
        };
    };
    uint32_t name, link, other, member_count;
    uint8_t type, paradigm;
    bool has_global_members; /* a peer in the group counts as in the whole paradigm */
};

/* A zeroed one is empty. */
struct otf2_definitions {
    struct otf2_table {
        ARRAY(struct otf2_definition) all;
        struct id_map positions;
    } tables[OTF2_KIND_COUNT];
    struct otf2_definition worlds[UINT8_MAX + 1]; /* each paradigm's group of locations */
    uint64_t resolution;                          /* 0 if it is not given */
    struct arena arena;
};

/* After damage, what came before it is kept. */
[[nodiscard]] int otf2_definitions_read(struct otf2_definitions *definitions, const struct entry *file,
                                        const struct otf2_anchor *anchor, struct error *err);
void otf2_definitions_free(struct otf2_definitions *definitions);

/* nullptr if it is not defined. */
static inline struct otf2_definition *otf2_find(const struct otf2_definitions *definitions, enum otf2_kind kind,
                                                uint64_t id)
{
    uint32_t position = id_map_get(&definitions->tables[kind].positions, id);
    return position != ID_MISSING ? &definitions->tables[kind].all.items[position] : nullptr;
}

/* "" if it is not defined. */
const char *otf2_text(const struct otf2_definitions *definitions, uint32_t string);
