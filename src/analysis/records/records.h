/* A rank's events as records: a call is one record, with an id, a parent and its exclusive time. */
#pragma once

#include "analysis/records/record_links.h"

/* Each number but `start` may be ABSENT. Calls and samples are cut at the window, as in the profile. */
struct record {
    int64_t id, parent_id; /* they count from the start of the file, whatever the window */
    int64_t depth;         /* how many calls enclose it */
    int64_t start, duration, self_time;
    int64_t peer, bytes;
    struct record_link link;
    const struct symbol *symbol; /* may be nullptr */
    const struct event *event;   /* the one that ends it */
    struct unpacker annotation;
    uint32_t thread_index;     /* in the iterator's stacks */
    enum tracemount_kind kind; /* TRACEMOUNT_ENTER for a call */
};

struct record_visitor {
    /* Appends the annotation of the record that `event`, the iterator's latest, begins. */
    int (*annotate)(struct buffer *out, const struct event_iterator *iterator, const struct event *event,
                    struct error *err);
    int (*visit)(void *context, const struct event_iterator *iterator, const struct record *record, struct error *err);
    void *context;
};

/* Visits the records that reach into the window, in the order of their ends. After analysis_prepare(). */
[[nodiscard]] int records_visit(struct trace_filter *filter, const struct rank *rank,
                                const struct record_visitor *visitor, struct error *err);
