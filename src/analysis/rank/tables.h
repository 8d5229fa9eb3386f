/* The tables that one pass makes of one file of ranks/. Durations are nanoseconds within the window; timestamps are on
 * the trace's own clock; names are symbol ids. */
#pragma once

#include "event/activity.h"
#include "event/event.h"

/* The tables are grouped in parts, which the index keeps or drops separately. */
enum rank_part : uint8_t {
    PART_STATS,         /* span, gaps, threads, functions, messages, file I/O, steps, operators and idle causes */
    PART_COMMUNICATION, /* collective calls, message calls and hidden intervals */
    PART_DETAIL,        /* call nodes and intervals */
    PART_TIME_INDEX,    /* no table: see time_index.h */
    PART_COUNT
};

/* Timestamps mean nothing unless the file has events. */
struct rank_span {
    uint64_t event_count;      /* within the window */
    uint64_t first;            /* the file's candidate for time 0 */
    uint64_t earliest, latest; /* of all that was read */
    bool has_events, has_communication, has_device_work, has_tracks;
};

/* The one row of its table. */
struct span_row {
    struct rank_span span;
    const char *damage; /* why the rest could not be read, or nullptr */
    struct job_description job;
    uint64_t host_communication; /* the time in which worker threads ran queued calls */
};

/* A gap between profiling cycles. */
struct time_range_row {
    uint64_t start, end;
};

/* Communication that compute hides. */
struct hidden_row {
    uint64_t start, end;
    uint32_t worker;
};

struct thread_row {
    uint32_t thread; /* counted from the file's own */
    bool is_gpu, is_track, has_only_marks;
    bool has_init, has_finalize; /* of MPI; never set if there is a window */
    uint32_t worker;             /* see struct thread_description */
    const char *name;
    uint64_t sample_count;
    /* Between MPI_Init and MPI_Finalize, if the thread calls either; otherwise all 0. */
    uint64_t active_duration, active_compute, active_communication;
    uint64_t time[ACTIVITY_COUNT]; /* idle time is not stored: it is the rest of the run */
};

/* One function in one thread. Rows are in no order, and some may be all zeros. */
struct function_row {
    uint32_t name; /* 0 for the time between calls */
    uint32_t thread_index;
    bool is_device_work;
    bool is_annotation; /* a step, or what lies on a GPU stream and is no work */
    uint64_t calls, samples, inclusive, exclusive;
};

/* What was sent to one rank. */
struct message_row {
    int64_t receiver; /* may be ABSENT */
    uint64_t count, bytes;
    uint64_t file; /* only in the run's table */
};

/* One kind of operation on one path. */
struct file_io_row {
    uint32_t path, operation;
    uint64_t calls, time;
    int64_t bytes; /* ABSENT if no call has a known size */
    bool is_call;  /* see struct event */
    uint64_t file; /* only in the run's table */
};

static inline void file_io_row_add(struct file_io_row *sum, const struct file_io_row *row)
{
    sum->calls += row->calls;
    sum->time += row->time;
    sum->bytes = row->bytes == ABSENT ? sum->bytes : (int64_t)((uint64_t)MAX(sum->bytes, 0) + (uint64_t)row->bytes);
    sum->is_call |= row->is_call;
}

/* How device work fills the time from its first start to its last end, as a mean over the worker's GPUs. All are
 * ABSENT if there is none. */
struct gpu_time {
    int64_t span, compute, communication, exposed_communication, exposed_memory, idle;
};

/* Each worker with steps or device work has its steps, and then a row for the whole file. */
struct step_row {
    int64_t number; /* ABSENT for the whole file */
    uint64_t start; /* a timestamp; in the run's table, from time 0 */
    uint64_t duration;
    struct gpu_time gpu;
    uint64_t end;                  /* of the host's range and of its last device work */
    int64_t elapsed;               /* since the previous step's end */
    int64_t exposed_communication; /* on the device, or else on the host; or ABSENT */
    uint32_t name;                 /* "prefill", "decode" or "mixed"; or 0 */
    union {
        uint64_t label; /* see make_rank_label() */
        struct {
            uint32_t file; /* only in the run's table */
            uint32_t worker;
        };
    };
    /* Only in the run's table: */
    int64_t wait, caused_wait; /* each may be ABSENT */
};

#define UNATTRIBUTED_NAME "<unattributed>"

/* The device work that an operator launched with the same inputs. */
struct operator_row {
    uint32_t name;
    const char *input_dims, *input_types; /* JSON arrays, or "" */
    uint64_t calls, time;
    uint64_t unclipped_time;  /* of the same calls, also outside the window; only in a file's table */
    uint64_t step_time;       /* of `time`, the part not launched before the first step or after the last; likewise */
    uint64_t first_step_time; /* of `step_time`, the part launched in the first step; likewise */
    /* Only in the run's table: */
    uint64_t share;        /* of all device work, in billionths */
    int64_t gigaflop_rate; /* per second, or ABSENT */
};

/* What kept the next work from starting. */
enum idle_cause : uint8_t {
    IDLE_HOST,
    IDLE_QUEUED,
    IDLE_SYNCHRONIZATION,
    IDLE_DATA_LOADING,
    IDLE_COMMUNICATION,
    IDLE_GARBAGE_COLLECTION,
    IDLE_UNKNOWN,
    IDLE_CAUSE_COUNT
};

/* Gaps in which none of a GPU's streams works. Times are the mean over the worker's GPUs. */
struct gpu_idle_row {
    uint64_t worker;
    int64_t step;  /* in which the next work was launched, or ABSENT */
    uint32_t name; /* of a function of the host, or 0 */
    enum idle_cause cause;
    uint64_t gap_count, time;
    uint64_t step_time; /* as in an operator_row, by the next work */
    /* Only in the run's table: */
    uint64_t file;
    const char *cause_name;
};

/* One member's call of a collective operation. */
struct collective_call_row {
    uint32_t group, operation;
    uint32_t function; /* the call that holds it */
    uint32_t worker;
    enum collective_kind kind;
    uint64_t start, duration;
    uint64_t members;                                          /* see struct event */
    int64_t bytes, received_bytes, group_size, sequence, root; /* each may be ABSENT */
    uint64_t overlap;                                          /* see struct event */
};

enum message_role : uint8_t {
    ROLE_SEND,
    ROLE_RECEIVE,
    ROLE_COMPLETION, /* a wait call in which the trace shows no message */
    ROLE_QUEUED_SEND,
    ROLE_QUEUED_RECEIVE
};

/* The transfer of this many bytes may take a millisecond. */
constexpr int64_t LARGE_MESSAGE_SIZE = 1'000'000;

enum message_flag : uint8_t {
    MESSAGE_IS_FIRST = 1 << 0,  /* of its call */
    MESSAGE_BLOCKS = 1 << 1,    /* the call is a blocking send, or posts the receive itself */
    MESSAGE_IS_PROMPT = 1 << 2, /* the call is too long for its one message, so it ended when its peer arrived */
    MESSAGE_IS_LARGE = 1 << 3
};

/* One end of a message, with the call that holds it. */
struct message_call_row {
    enum message_role role;
    uint8_t flags;
    uint32_t function, worker;
    uint32_t number; /* on its channel, from 1; 0 if that is not known */
    uint64_t channel;
    int64_t peer;
    uint64_t start, duration;
};

/* One node of a call tree. A file may have several trees, whose paths then add up. */
struct call_node_row {
    bool starts_tree;
    uint32_t parent_distance; /* in rows; 0 in a root, which stands for no call */
    uint32_t function_index;
    uint64_t time;
};

/* A series is one function row's time in one activity. */
static inline uint32_t make_series(uint32_t function_index, enum activity activity)
{
    return function_index * ACTIVITY_COUNT + activity;
}

static inline uint32_t get_series_function(uint32_t series)
{
    return series / ACTIVITY_COUNT;
}

static inline enum activity get_series_activity(uint32_t series)
{
    return (enum activity)(series % ACTIVITY_COUNT);
}

/* When a series ran, from the timestamp (bin << shift) + offset. Only an interval that crosses a bin's edge has an
 * offset. */
struct interval_row {
    uint32_t series;
    uint8_t shift;
    uint64_t bin, offset, length;
};

extern const struct schema SPAN_SCHEMA, THREAD_SCHEMA, FUNCTION_SCHEMA, MESSAGE_SCHEMA, FILE_IO_SCHEMA, STEP_SCHEMA,
    GAP_SCHEMA, COLLECTIVE_CALL_SCHEMA, MESSAGE_CALL_SCHEMA, HIDDEN_SCHEMA, CALL_NODE_SCHEMA, INTERVAL_SCHEMA,
    OPERATOR_SCHEMA, GPU_IDLE_SCHEMA;
