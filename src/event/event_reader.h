/* What the readers of all formats have in common. */
#pragma once

#include "base/error.h"
#include "event/event.h"

/* Reads one file of ranks/. It is the first member of a format's own, larger struct. One thread at a time. */
struct event_reader {
    struct trace *trace;
    const struct rank *rank;
    const char *name;    /* of the file, for messages */
    int64_t rank_number; /* for an importer; ABSENT if the file has none */
    bool ended;
    bool leaves_by_name;      /* a leave ends the innermost call of its symbol, and of its duration if it has one */
    bool unordered;           /* the format does not promise that times rise */
    bool skips_viewer_events; /* with arguments, it still gives only the events of a reader without */
};

/* Each is the valid members of a JSON object, with a comma before every one. */
struct event_arguments {
    struct json_text values;     /* what the program or the tracer recorded, such as "Input Dims" */
    struct json_text attributes; /* for viewers, under the keys of Chrome's format, such as "cname" or a flow's "id" */
};
