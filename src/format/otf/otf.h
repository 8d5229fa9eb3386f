/* Open Trace Format 1.x, shared by the files of this folder. */
#pragma once

#include "format/otf/definitions.h"
#include "format/otf/names.h"
#include "format/trace.h"

/* A process, and the stream that holds its events. */
struct otf_member {
    uint32_t process, stream;
    uint32_t entry;    /* the events file, or NO_ENTRY */
    struct blob *blob; /* its own events, once the ranks are known */
};

struct otf_process {
    uint64_t id;
    uint32_t rank, thread;
};

struct otf {
    struct trace *trace;
    const struct entry *master;     /* nullptr for a killed job */
    char master_name[NAME_MAX + 1]; /* even then */
    struct otf_names *names;        /* once the views need them */
    struct list shared_streams;
    ARRAY(struct otf_member) members;    /* a stream's are side by side */
    ARRAY(struct otf_process) processes; /* all that are defined or members, by id; known once the ranks are */
};

/* Whether a file of the home belongs to this trace. */
bool otf_owns(const struct otf *otf, const struct entry *entry, struct otf_name name);

/* The name that a stream of the master would have. Gives `name`. */
const char *otf_events_name(const struct otf *otf, uint32_t stream, char name[NAME_MAX + 1]);

/* Reads the definition files. With only_processes, no more of them than it takes to know every member. */
[[nodiscard]] int otf_read_definitions(const struct otf *otf, struct otf_definitions *definitions, bool only_processes,
                                       struct error *err);

/* master.c: appends the members. FORMAT_DECLINED if the file is no master, such as an OpenType font. */
[[nodiscard]] int otf_read_master(struct otf *otf, const struct entry *master, struct error *err);

/* processes.c */
[[nodiscard]] int otf_number_processes(struct otf *otf, const struct otf_definitions *definitions, struct error *err);
const struct otf_process *otf_process(const struct otf *otf, uint32_t id); /* nullptr if it is unknown */

/* split.c: gives a blob to each of the members that share one stream. */
[[nodiscard]] int otf_split(struct otf *otf, struct otf_member *members, uint32_t count, struct error *err);
void otf_free_splits(struct otf *otf);
void otf_append_stamp(struct buffer *out, uint64_t time, uint32_t process); /* a time line and a process line */

/* killed.c: finds the members with no master, by a pass over every stream. */
[[nodiscard]] int otf_search_streams(struct otf *otf, struct error *err);

/* Supplies each missing master, and stand-ins for streams that are missing or empty. */
[[nodiscard]] int otf_salvage(struct otf *otf, struct error *err);

/* events.c */
extern const struct event_source otf_events;
void otf_free_names(struct otf_names *names);
