/* How a format yields the events of a rank. */
#pragma once

#include "event/event_reader.h"

struct event_source {
    /* Optional: reads what events refer to, after the ranks are found and before any reader opens; again if it failed.
     */
    int (*load_names)(struct trace *trace, struct error *err);

    /* Opens at the start if `saved` is nullptr, or else at a checkpoint, taking from `saved` just what `save` wrote.
     * Reads at most about `largest_read` bytes at a time. If it sets *reader, close that, even after a failure. */
    int (*open)(struct trace *trace, const struct rank *rank, struct unpacker *saved, size_t largest_read,
                struct event_reader **reader, struct error *err);

    /* Fills an event, whose text is valid until the next call, or sets `ended`. Not called once that is set. */
    int (*next)(struct event_reader *reader, struct event *event, struct error *err);

    /* Appends a checkpoint: all that it takes to go on with the next event, in this process or another. */
    void (*save)(const struct event_reader *reader, struct buffer *out);

    /* How far into its input it is, in bytes, counting those before the checkpoint that it opened at. */
    uint64_t (*consumed)(const struct event_reader *reader);

    size_t (*footprint)(const struct event_reader *reader); /* bytes of memory */
    void (*close)(struct event_reader *reader);

    /* Optional: corrects what is assumed of a thread of the file. */
    void (*describe_thread)(const struct event_reader *reader, uint32_t thread, struct thread_description *description);

    /* Optional, once the reader is open. */
    struct job_description (*describe_job)(const struct event_reader *reader);

    /* Required if there are blocking collectives. `id` is the communicator of the reader's latest event. */
    struct communicator_description (*describe_communicator)(const struct event_reader *reader, uint32_t id);

    /* Optional, where events hold more than their fields: opens a reader that fills event.original, gives flows and
     * metadata too, and has arguments. It takes only its own kind's checkpoints. */
    int (*open_with_arguments)(struct trace *trace, const struct rank *rank, struct unpacker *saved,
                               size_t largest_read, struct event_reader **reader, struct error *err);

    /* Of such a reader's latest event, which must have an original phase. Valid until the reader is next used. */
    int (*get_arguments)(struct event_reader *reader, struct event_arguments *arguments, struct error *err);

    /* Required if an event's call.inputs can be set. Valid until the reader is next used, which may have ended. */
    int (*get_operator_inputs)(struct event_reader *reader, int64_t handle, struct operator_inputs *inputs,
                               struct error *err);

    bool has_signed_clock; /* its timestamps can be below 0 */

    /* What its events may hold, which must be known before any is read. */
    unsigned contents; /* a set of event_content */
};

enum event_content : uint8_t {
    CONTENT_EVENTS = 0,
    CONTENT_COLLECTIVES = 1 << 0,
    CONTENT_STEPS = 1 << 1, /* and device work. Such events come in the order of time */
};
