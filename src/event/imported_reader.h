/* Reads the events of an imported rank. The functions are those of a `struct event_source`. */
#pragma once

#include "event/importer.h"

/* `identity` has the trace, the rank and the name. If it sets *reader, close that, even after a failure. */
[[nodiscard]] int imported_reader_open(struct import_store *store, struct event_reader identity, size_t rank_index,
                                       bool with_arguments, struct unpacker *saved, struct event_reader **reader,
                                       struct error *err);
int imported_reader_next(struct event_reader *reader, struct event *event, struct error *err);
int imported_reader_get_arguments(struct event_reader *reader, struct event_arguments *arguments, struct error *err);
int imported_reader_get_operator_inputs(struct event_reader *reader, int64_t handle, struct operator_inputs *inputs,
                                        struct error *err);
void imported_reader_save(const struct event_reader *reader, struct buffer *out);
uint64_t imported_reader_get_consumed(const struct event_reader *reader);
size_t imported_reader_get_footprint(const struct event_reader *reader);
void imported_reader_close(struct event_reader *reader);
void imported_reader_describe_thread(const struct event_reader *reader, uint32_t thread,
                                     struct thread_description *description);
struct communicator_description imported_reader_describe_communicator(const struct event_reader *reader, uint32_t id);
struct job_description imported_reader_describe_job(const struct event_reader *reader);

#define IMPORTED_READER_METHODS                                                                                        \
    .next = imported_reader_next, .get_arguments = imported_reader_get_arguments, .save = imported_reader_save,        \
    .consumed = imported_reader_get_consumed, .footprint = imported_reader_get_footprint,                              \
    .close = imported_reader_close, .describe_thread = imported_reader_describe_thread,                                \
    .describe_job = imported_reader_describe_job, .get_operator_inputs = imported_reader_get_operator_inputs,          \
    .describe_communicator = imported_reader_describe_communicator, .has_signed_clock = true
