/* Iterates over one rank's events, keeping its call stacks, so that no view has to. One thread at a time. */
#pragma once

#include "analysis/rank/trace_filter.h"
#include "event/call_stacks.h"
#include "event/event_matcher.h"

constexpr size_t EVENT_READ_SIZE = 128 * KIB;

struct event_iterator {
    struct trace_filter *filter;
    struct event_reader *reader;
    const struct event_source *format;
    struct call_stacks stacks;
    int64_t latest;  /* time of any event so far; INT64_MIN at first */
    uint64_t origin; /* its time 0, on the trace's own clock */
    struct event_matcher matcher;
    size_t closed_threads;
    unsigned event_count; /* for calling task_yield() at intervals */
    bool has_origin, matches, stepped_back;
    bool is_orderly; /* it is known that times never step back, which spares looking past the window */
    bool reads_all;  /* it goes on past the window */
    bool ended;
};

/* `saved` is a checkpoint from event_iterator_save(), or nullptr for the start. Close it however this ends. */
[[nodiscard]] int event_iterator_open(struct event_iterator *iterator, struct trace_filter *filter,
                                      const struct rank *rank, struct unpacker *saved, size_t largest_read,
                                      struct error *err);

/* The same, for a format with open_with_arguments(). It goes on past the window. */
[[nodiscard]] int event_iterator_open_with_arguments(struct event_iterator *iterator, struct trace_filter *filter,
                                                     const struct rank *rank, struct unpacker *saved,
                                                     struct error *err);

/* From the start, with the events of event_iterator_open(), and with their arguments if the format has any. */
[[nodiscard]] int event_iterator_open_for_records(struct event_iterator *iterator, struct trace_filter *filter,
                                                  const struct rank *rank, struct error *err);

/* From the start, with its first event as time 0, and so with no need of other ranks. The window must be ignored. */
[[nodiscard]] int event_iterator_open_standalone(struct event_iterator *iterator, struct trace_filter *filter,
                                                 const struct rank *rank, size_t largest_read, struct error *err);

/* Before the first event. An iterator that resumes matches if the saved one did. */
void event_iterator_set_matching(struct event_iterator *iterator, bool matches);

/* Fills the event, or sets `ended`. */
[[nodiscard]] int event_iterator_next(struct event_iterator *iterator, struct event *event, struct error *err);
void event_iterator_save(const struct event_iterator *iterator, struct buffer *out);
size_t event_iterator_get_footprint(const struct event_iterator *iterator);
uint64_t event_iterator_get_consumed(const struct event_iterator *iterator); /* bytes of the reader's input so far */
void event_iterator_close(struct event_iterator *iterator);

/* The time by which every event so far has ended, samples too. */
int64_t event_iterator_get_end_time(const struct event_iterator *iterator);

struct thread_description event_iterator_describe_thread(const struct event_iterator *iterator, uint32_t thread);
