/* What an OTF trace's .def files say. Fixed once read. */
#pragma once

#include "base/arena.h"
#include "base/array.h"
#include "base/id_map.h"
#include "format/trace.h"

/* A space of groups follows that of their members. */
enum otf_space {
    OTF_PROCESS,
    OTF_PROCESS_GROUP,
    OTF_FUNCTION,
    OTF_FUNCTION_GROUP,
    OTF_COLLECTIVE,
    OTF_COUNTER,
    OTF_COUNTER_GROUP,
    OTF_FILE,
    OTF_SPACE_COUNT,
};

struct otf_definition {
    const char *name; /* nullptr if it has none */
    const char *unit;
    uint32_t id, stream;
    uint32_t group; /* or a process's parent */
    uint32_t properties;
    uint32_t size; /* of a group of processes */
    enum otf_space space;
};

struct otf_definitions {
    uint64_t resolution; /* 0 if none is given */
    ARRAY(struct otf_definition) all;
    struct id_map ids[OTF_SPACE_COUNT]; /* from stream and id to a position in `all` */
    struct id_map streams;              /* those, but for stream 0, that define anything */
    struct arena names;
};

/* Adds the definitions of one stream, or only those of its processes. Add stream 0's first. */
[[nodiscard]] int otf_definitions_read(struct otf_definitions *definitions, const struct entry *file, uint32_t stream,
                                       bool only_processes, struct error *err);

/* Adds only the processes of one of the catalog's files, from the index if it has them, so that listing the ranks of an
 * indexed trace decodes nothing. */
[[nodiscard]] int otf_definitions_read_processes(struct otf_definitions *definitions, struct trace *trace,
                                                 uint32_t number, uint32_t stream, size_t members, struct error *err);
void otf_definitions_free(struct otf_definitions *definitions);

/* Looks in the stream's own definitions, then in stream 0's, then in any other's. Gives a position, or ID_MISSING. */
static inline uint32_t otf_definitions_find(const struct otf_definitions *definitions, enum otf_space space,
                                            uint32_t stream, uint32_t id)
{
    uint32_t own = stream != 0 ? id_map_get(&definitions->ids[space], id_pair(stream, id)) : ID_MISSING;
    return own != ID_MISSING ? own : id_map_get(&definitions->ids[space], id);
}
