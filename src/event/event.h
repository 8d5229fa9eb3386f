/* One model of a trace's events, whatever its format. Analysis reads the typed fields; details are only for display. */
#pragma once

#include "event/collective_pattern.h"
#include "table/table.h"

#include <tracemount/tracemount.h>

/* Of a call stack, whether entered or sampled. */
constexpr uint32_t DEPTH_LIMIT = UINT32_C(1) << 20;

enum field_type : uint8_t {
    FIELD_UNSIGNED,
    FIELD_SIGNED,
    FIELD_FLOAT,
    FIELD_DOUBLE,
    FIELD_TEXT
};

/* One key=value pair of an event's detail. Free text comes last, and a counter's value first. */
struct field {
    const char *key;
    uint32_t key_length, text_length;
    enum field_type type;
    union {
        uint64_t number;
        double real;
        const char *text;
    };
};

constexpr size_t MAX_FIELDS = 6;

/* Some operations have one event for their beginning and one for their end. */
enum event_phase : uint8_t {
    PHASE_NONE,
    PHASE_BEGIN,
    PHASE_END
};

/* What a call on a GPU does. Annotations and waits on a stream are no work. */
enum device_work : uint8_t {
    WORK_NONE,
    WORK_COMPUTE,
    WORK_COMMUNICATION,
    WORK_MEMORY
};

enum collective_kind : uint8_t {
    COLLECTIVE_UNMATCHED,
    COLLECTIVE_BLOCKING, /* the calling thread takes part until it is done, as in MPI_Allreduce */
    COLLECTIVE_QUEUED    /* a kernel or a worker thread runs it for the caller, as in NCCL and gloo */
};

/* The first event of an operation that has two. */
struct open_operation {
    uint64_t pair_id, timestamp;
    const struct symbol *symbol; /* may be nullptr */
    uint32_t thread;
    enum tracemount_kind kind;
};

struct event {
    uint64_t timestamp; /* nanoseconds on the trace's own clock. It may wrap, so only differences mean anything */
    enum tracemount_kind kind;
    uint32_t thread;               /* counted from the file's own, where a rank's threads share one */
    const struct symbol *symbol;   /* may be nullptr, except on entering and in a sample */
    const struct frame *stack;     /* of a sample */
    int64_t duration, peer, bytes; /* each may be ABSENT */
    uint64_t channel; /* the same in a send and its receive, which pair off in order; 0 if there is no peer */
    uint64_t pair_id; /* the same in both phases of an operation */
    enum event_phase phase;
    uint32_t cycle; /* which of the rank's files it is from, but for a leave. Correlations may start again in each */

    /* On entering. All but the first two are set only if the duration is known. */
    struct {
        enum device_work work;
        int64_t duration;    /* or ABSENT */
        int64_t step;        /* the number of the step that this call spans, or ABSENT */
        int64_t correlation; /* the same in a launch and its device work, or ABSENT */
        bool is_operator;    /* a range on the host to which the launches within it are attributed */
        int64_t inputs;      /* of an operator: a handle for get_operator_inputs(), or ABSENT */
    } call;

    /* Set, where the operation's symbol is, unless `kind` is COLLECTIVE_UNMATCHED. */
    struct {
        enum collective_kind kind;
        uint32_t communicator; /* if blocking: for describe_communicator() */
        uint64_t overlap;      /* if blocking: from its start until the caller waits for it, as after MPI_Iallreduce */
        /* If queued. A send or a receive is told by its symbol. Each number may be ABSENT: */
        const struct symbol *group; /* may be nullptr */
        uint64_t members;           /* a hash that tells groups of one name apart, or 0 */
        int64_t group_size, received_bytes;
        int64_t sequence; /* the same on all members */
        int64_t peer;     /* the rank in the job of the root, or of the other side of a send or a receive */
    } collective;

    struct {
        bool is_call;              /* the operation is itself a traced call, rather than a note within one */
        const struct symbol *file; /* may be nullptr */
    } io;

    /* From a reader with arguments: the event as the trace has it, in Chrome's terms. */
    struct {
        char phase;       /* 0 if this is derived from an earlier event, as a leave is */
        int64_t duration; /* of the slice or asynchronous operation that it begins or ends; otherwise 0 */
    } original;

    unsigned field_count;
    struct field fields[MAX_FIELDS];

    /* The rest is set by an event_iterator, which also gives a leave the symbol and the duration of its call. */
    int64_t time;                  /* from time 0 */
    bool is_shown;                 /* it is in the trace, and within the window */
    struct call_stack *call_stack; /* of its thread, after it */
    size_t unchanged_depth;        /* how many outer calls of that stack are as they were */

    /* What ran from interval_start until call_stack->now, if this event ends such an interval; otherwise nullptr. */
    const struct symbol *interval_symbol;
    int64_t interval_start; /* also set on entering from no call */

    /* Only if the iterator matches events: */
    uint32_t message_number;            /* at its end of its channel, or 0 */
    const struct open_operation *begin; /* what it ends, or nullptr */
};

static inline void event_init(struct event *event, enum tracemount_kind kind, uint64_t timestamp)
{
    event->timestamp = timestamp;
    event->kind = kind;
    event->thread = event->cycle = event->field_count = 0;
    event->symbol = event->io.file = nullptr;
    event->stack = nullptr;
    event->duration = event->peer = event->bytes = event->call.duration = ABSENT;
    event->channel = 0;
    event->phase = PHASE_NONE;
    event->call.work = WORK_NONE;
    event->collective.kind = COLLECTIVE_UNMATCHED;
    event->collective.overlap = 0;
    event->io.is_call = false;
    event->original.phase = 0;
}

static inline struct field *event_add_field(struct event *event, const char *key, enum field_type type, uint64_t number)
{
    struct field *field = &event->fields[event->field_count++];
    *field = (struct field){.key = key, .key_length = (uint32_t)strlen(key), .type = type, .number = number};
    return field;
}

static inline void event_add_text(struct event *event, const char *key, const char *text, size_t length)
{
    struct field *field = event_add_field(event, key, FIELD_TEXT, 0);
    field->text = text;
    field->text_length = (uint32_t)length;
}

/* `pair_id` is nullptr where only one such operation can be open at a time. */
static inline void event_set_phase(struct event *event, enum event_phase phase, const uint64_t *pair_id)
{
    const char *name = phase == PHASE_BEGIN ? "begin" : "end";
    event->phase = phase;
    event->pair_id = pair_id != nullptr ? *pair_id : UINT64_MAX;
    event_add_text(event, "phase", name, strlen(name));
    if (pair_id != nullptr)
        event_add_field(event, "match", FIELD_UNSIGNED, *pair_id);
}

/* An operator's arguments: two JSON arrays, as the trace has them. Either may be empty. */
struct operator_inputs {
    struct json_text dims, types;
};

struct thread_description {
    const char *name; /* never nullptr; valid until the reader is next used */
    bool is_gpu;
    bool works_between_calls; /* rather than idles, as where only library calls are traced */
    bool has_only_marks;      /* so it is no thread of the program */
    /* It is one track of a timeline whose tracks have different roles. A GPU's tells its work in call.work. */
    bool is_track;
    uint32_t process;         /* of a track: the same in all of one process */
    const char *process_name; /* of a track */
    uint32_t worker; /* where the file has several worker processes: one more than the rank of this thread's; else 0 */
};

struct communicator_description {
    const char *name; /* never nullptr */
    uint32_t size;    /* 0 if it is not known */
    bool is_inter;    /* it joins two groups, each of which waits only for the other */
};

/* What a rank's files say about the job. A zeroed one says nothing. */
struct job_description {
    uint64_t world_size;
    uint64_t group_count; /* of the process groups with different members that this rank is in */
    uint64_t host;        /* a hash: ranks with the same share a clock */
};
