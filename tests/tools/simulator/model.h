/* What the MPI and GPU programs share: slices on tracks, groups, communication, noise and fault injection. */
#pragma once

#include "scenario.h"

/* The values are Kineto's stream numbers. */
enum track {
    HOST = 0,
    COMPUTE_STREAM = 7,
    COLLECTIVE_STREAM = 20,
    SEND_STREAM = 24,
    RECEIVE_STREAM = 28,
    TRACK_LIMIT
};

enum operation {
    COMPUTE,
    SEND,
    RECEIVE,
    SEND_RECEIVE,
    POST_SEND,
    POST_RECEIVE,
    WAIT_ALL,
    ALLREDUCE,
    BARRIER,
    BROADCAST,
    REDUCE
};

enum shared_event_kind {
    SEND_BEGAN,
    RECEIVE_POSTED,
    LAST_ARRIVED,
    ROOT_ARRIVED,
    ALL_INITIALIZING,
    ALL_FINALIZING
};

constexpr uint32_t WORLD = 0;

struct group {
    uint32_t first_rank;
    uint32_t stride;
    uint32_t size;
};

/* All ranks here are world ranks. */
struct communication {
    enum operation operation;
    uint32_t group;
    uint32_t destination;
    uint32_t source;
    uint32_t root;
    uint32_t tag; /* unique for a pair of ranks within an iteration */
    uint32_t bytes;
    uint32_t sequence_number;
};

struct slice {
    const char *name;
    const char *category; /* Kineto's */
    enum track track;
    uint32_t depth;
    uint32_t iteration;
    uint32_t correlation;
    event_id start;
    event_id end;
    struct communication communication;
};

/* The slice waits from its start until `until`, if that is later. */
struct wait {
    uint32_t slice;
    event_id until;
};

struct rank_model {
    VECTOR(struct slice) slices; /* a parent precedes its children, and each track is in order of time */
    VECTOR(struct wait) waits;
    event_id work_start;
    event_id work_end;
};

static struct {
    struct rank_model ranks[MAX_RANKS];
    VECTOR(struct group) groups;
    int64_t fault_delay;       /* in each faulty iteration */
    uint32_t only_faulty_rank; /* NO_INDEX, or the one rank whose fault is injected */
    const char *fault_function;
    const char *fault_caller;   /* of a sleep */
    uint32_t first_fault_slice; /* these two are for ONE_OFF, which has one faulty rank */
    uint32_t last_fault_slice;
} model;

/* The rank whose program is being built. */
static struct builder {
    uint32_t rank;
    struct rank_model *output;
    uint32_t iteration;
    uint32_t depth;
    uint32_t correlation;
    uint32_t message_count;
    uint64_t random;
    event_id cursors[TRACK_LIMIT];             /* each track's latest event */
    uint32_t collective_counts[2 * MAX_RANKS]; /* by group */
} builder;

static inline void begin_rank(uint32_t rank)
{
    builder = (struct builder){.rank = rank, .output = &model.ranks[rank], .random = hash_pair(scenario.seed, rank)};
    builder.output->slices.count = builder.output->waits.count = 0;
    event_id origin = add_event();
    for (size_t track = 0; track < TRACK_LIMIT; track++)
        builder.cursors[track] = origin;
}

static inline uint32_t get_group(uint32_t first_rank, uint32_t stride, uint32_t size)
{
    struct group group = {first_rank, stride, size};
    for (uint32_t i = 0; i < model.groups.count; i++)
        if (memcmp(&model.groups.items[i], &group, sizeof group) == 0)
            return i;
    return APPEND(model.groups, group);
}

/* The ranks form a grid with group_size columns. */
static inline uint32_t get_row_group(void)
{
    return get_group(builder.rank - builder.rank % scenario.group_size, 1, scenario.group_size);
}

static inline uint32_t get_column_group(void)
{
    return get_group(builder.rank % scenario.group_size, scenario.group_size,
                     scenario.rank_count / scenario.group_size);
}

/* Returns NO_INDEX if `rank` is no member. */
static inline uint32_t get_member_index(uint32_t group_index, uint32_t rank)
{
    const struct group *group = &model.groups.items[group_index];
    uint32_t index = (rank - group->first_rank) / group->stride;
    return index < group->size && group->first_rank + index * group->stride == rank ? index : NO_INDEX;
}

static inline int64_t draw_time(int64_t minimum, int64_t maximum)
{
    return minimum + (int64_t)random_below(&builder.random, (uint64_t)(maximum - minimum + 1));
}

/* Uniform noise, and in 1% of the calls an interruption of up to four times its amplitude. */
static inline int64_t add_noise(int64_t duration)
{
    int64_t amplitude = duration * scenario.noise_permille / 1000;
    duration += amplitude * draw_time(-1000, 1000) / 1000;
    return duration + (draw_time(0, 99) == 0 ? amplitude * draw_time(0, 4000) / 1000 : 0);
}

static inline struct slice *get_slice(uint32_t index)
{
    return &builder.output->slices.items[index];
}

static inline uint32_t begin_slice(enum track track, const char *category, const char *name, int64_t gap)
{
    event_id start = builder.cursors[track] = add_event_after(builder.cursors[track], gap);
    uint32_t depth = track == HOST ? builder.depth++ : 0;
    return APPEND(builder.output->slices, (struct slice){.name = name,
                                                         .category = category,
                                                         .track = track,
                                                         .depth = depth,
                                                         .iteration = builder.iteration,
                                                         .start = start});
}

/* Ends the slice at least `duration` after its track's latest event. */
static inline void end_slice(uint32_t index, int64_t duration)
{
    struct slice *slice = get_slice(index);
    slice->end = builder.cursors[slice->track] = add_event_after(builder.cursors[slice->track], duration);
    builder.depth -= slice->track == HOST;
}

static inline uint32_t begin_call(const char *category, const char *name)
{
    return begin_slice(HOST, category, name, MICROSECOND);
}

static inline uint32_t add_call(const char *category, const char *name, int64_t duration)
{
    uint32_t slice = begin_call(category, name);
    end_slice(slice, duration);
    return slice;
}

/* The delay that `cause` adds to this rank's current iteration. A fault draws no random numbers, so that a run has
 * the same noise with it and without. */
static inline int64_t get_fault_delay(enum cause cause)
{
    bool is_active = scenario.ranks[builder.rank].is_faulty;
    if (scenario.fault == MOVING)
        is_active = scenario.rank_order[builder.iteration % scenario.rank_count] == builder.rank;
    if (scenario.fault == ONE_OFF)
        is_active &= builder.iteration == scenario.fault_iteration;
    if (model.only_faulty_rank != NO_INDEX)
        is_active &= builder.rank == model.only_faulty_rank;
    return is_active && cause == scenario.cause ? model.fault_delay : 0;
}

static inline void record_fault(uint32_t slice, int64_t delay)
{
    if (delay == 0)
        return;
    model.fault_function = get_slice(slice)->name;
    if (model.first_fault_slice == NO_INDEX)
        model.first_fault_slice = slice;
    model.last_fault_slice = slice;
}

static inline void inject_call(enum cause cause, const char *category, const char *name)
{
    int64_t delay = get_fault_delay(cause);
    if (delay > 0)
        record_fault(add_call(category, name, delay), delay);
}

static inline void add_wait(uint32_t slice, event_id until, int64_t transfer_time)
{
    add_edge(until, get_slice(slice)->end, transfer_time);
    (void)APPEND(builder.output->waits, (struct wait){slice, until});
}

static inline event_id get_message_event(enum shared_event_kind kind, uint32_t source, uint32_t destination,
                                         uint32_t tag)
{
    return get_shared_event((struct event_key){kind, {source, destination, tag, builder.iteration}});
}

/* A latency of 3 us and a bandwidth of 10 GB/s. */
static inline int64_t draw_transfer_time(uint32_t bytes)
{
    return 3 * MICROSECOND + bytes / 10 + draw_time(0, 2 * MICROSECOND);
}

/* The connect_ functions tie a slice that has ended to its peers. */
static inline void connect_send(uint32_t slice, struct communication message, bool is_rendezvous)
{
    get_slice(slice)->communication = message;
    add_edge(get_slice(slice)->start, get_message_event(SEND_BEGAN, builder.rank, message.destination, message.tag), 0);
    if (is_rendezvous) {
        int64_t transfer_time = draw_transfer_time(message.bytes);
        add_edge(get_slice(slice)->start, get_slice(slice)->end, transfer_time);
        add_wait(slice, get_message_event(RECEIVE_POSTED, builder.rank, message.destination, message.tag),
                 transfer_time);
    }
}

static inline void connect_receive(uint32_t slice, struct communication message, bool is_rendezvous)
{
    get_slice(slice)->communication = message;
    int64_t transfer_time = draw_transfer_time(message.bytes);
    add_wait(slice, get_message_event(SEND_BEGAN, message.source, builder.rank, message.tag), transfer_time);
    if (is_rendezvous) {
        add_edge(get_slice(slice)->start, get_slice(slice)->end, transfer_time);
        add_edge(get_slice(slice)->start, get_message_event(RECEIVE_POSTED, message.source, builder.rank, message.tag),
                 0);
    }
}

static inline void connect_collective(uint32_t slice, struct communication collective, int64_t transfer_time)
{
    collective.sequence_number = ++builder.collective_counts[collective.group];
    get_slice(slice)->communication = collective;
    bool is_broadcast = collective.operation == BROADCAST;
    bool is_root = collective.root == builder.rank;
    event_id arrival = get_shared_event(
        (struct event_key){is_broadcast ? ROOT_ARRIVED : LAST_ARRIVED, {collective.group, collective.sequence_number}});
    if (!is_broadcast || is_root)
        add_edge(get_slice(slice)->start, arrival, 0);
    if (collective.operation != REDUCE || is_root)
        add_wait(slice, arrival, transfer_time + draw_time(0, 8 * MICROSECOND));
}
