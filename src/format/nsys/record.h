/* The records of Nsight Systems, as the readers of both file types deliver them. */
#pragma once

#include "base/error.h"
#include "table/table.h"

enum nsys_kind : uint8_t {
    NSYS_KERNEL,
    NSYS_COPY, /* subtype: the copy kind */
    NSYS_FILL,
    NSYS_GRAPH,
    NSYS_UNKNOWN_WORK,
    NSYS_GPU_WAIT, /* its device is not reliable */
    NSYS_CUDA_CALL,
    NSYS_LIBC_CALL,
    NSYS_MPI_CALL,
    NSYS_NVTX,         /* subtype: an nvtx_type */
    NSYS_THREAD_NAME,  /* after all events */
    NSYS_MPI_RANK,     /* of a process */
    NSYS_COMMUNICATOR, /* text: its members. An export identifies its process by NSYS_MEMBER_WORLD_RANK alone */
    NSYS_IGNORED
};

enum nvtx_type : uint8_t {
    NVTX_MARK = 34,
    NVTX_THREAD_NAME = 39,
    NVTX_PUSH_POP_RANGE = 59,
    NVTX_START_END_RANGE = 60,
    NVTX_DOMAIN_NAME = 75
};

/* The arguments of MPI and NCCL calls, and the properties of communicators. */
enum nsys_member : uint8_t {
    NSYS_MEMBER_COMMUNICATOR,
    NSYS_MEMBER_REQUEST,
    NSYS_MEMBER_BYTES,
    NSYS_MEMBER_RECEIVED_BYTES,
    NSYS_MEMBER_PEER, /* or the root, as a rank within the communicator */
    NSYS_MEMBER_TAG,
    NSYS_MEMBER_WORLD_RANK,
    NSYS_MEMBER_LOCAL_RANK,
    NSYS_MEMBER_SIZE,
    NSYS_MEMBER_PARENT,
    NSYS_MEMBER_GROUP_ROOT,
    NSYS_MEMBER_GROUP_ROOT_UID,
    NSYS_MEMBER_COMMUNICATOR_UID,
    NSYS_MEMBER_COUNT
};

struct nsys_payload {
    int64_t values[NSYS_MEMBER_COUNT]; /* each may be ABSENT */
};

struct nsys_text {
    const char *start; /* has no terminator */
    size_t length;
};

constexpr int64_t NSYS_NO_END = INT64_MIN;
constexpr size_t NSYS_DIMENSION_COUNT = 6;

struct nsys_record {
    int64_t start, end;         /* in nanoseconds from the session's base */
    int64_t correlation, bytes; /* each may be ABSENT */
    uint64_t global_id, domain;
    struct nsys_text text; /* the name, if name_id is ID_MISSING */
    uint32_t name_id, subtype, device, stream;
    uint32_t dimensions[NSYS_DIMENSION_COUNT]; /* of a kernel's grid and then its block */
    enum nsys_kind kind;
    bool is_repeated;                   /* it repeats the previous record, with a further payload */
    const struct nsys_payload *payload; /* may be nullptr */
};

static inline struct nsys_record nsys_make_record(enum nsys_kind kind)
{
    return (struct nsys_record){
        .end = NSYS_NO_END, .correlation = ABSENT, .bytes = ABSENT, .name_id = ID_MISSING, .kind = kind};
}

/* A range may have no end, if it was never closed. GPU activity that was not timed starts and ends at 0. */
static inline bool nsys_is_event(const struct nsys_record *record)
{
    if (record->kind == NSYS_NVTX)
        return record->subtype == NVTX_MARK || record->subtype == NVTX_PUSH_POP_RANGE ||
               record->subtype == NVTX_START_END_RANGE;
    return record->kind <= NSYS_GPU_WAIT ? record->end != NSYS_NO_END && (record->start != 0 || record->end != 0)
                                         : record->kind < NSYS_NVTX;
}

static inline void nsys_clear_payload(struct nsys_payload *payload)
{
    for (size_t member = 0; member < NSYS_MEMBER_COUNT; member++)
        payload->values[member] = ABSENT;
}

static inline int64_t nsys_get_member(const struct nsys_record *record, enum nsys_member member)
{
    return record->payload != nullptr ? record->payload->values[member] : ABSENT;
}

/* ABSENT unless the member is from 0 to INT32_MAX. MPI's wildcards and its null rank are negative. */
static inline int32_t nsys_get_int32_member(const struct nsys_record *record, enum nsys_member member)
{
    int64_t value = nsys_get_member(record, member);
    return (int32_t)(value >= 0 && value <= INT32_MAX ? value : ABSENT);
}

static inline uint32_t nsys_get_process_id(uint64_t global_id)
{
    return global_id >> 24 & 0xffffff;
}

static inline uint32_t nsys_get_thread_id(uint64_t global_id)
{
    return global_id & 0xffffff;
}

/* The other classes are the profiler's own marks, and copies of calls that carry a backtrace. */
static inline enum nsys_kind nsys_classify_host_call(uint64_t event_class)
{
    const uint64_t DRIVER_CLASS = 1, LIBC_CLASS = 27;
    return event_class <= DRIVER_CLASS ? NSYS_CUDA_CALL : event_class == LIBC_CLASS ? NSYS_LIBC_CALL : NSYS_IGNORED;
}

static inline bool nsys_text_starts_with(struct nsys_text text, const char *prefix)
{
    return text.length >= strlen(prefix) && memcmp(text.start, prefix, strlen(prefix)) == 0;
}

static inline bool nsys_text_equals(struct nsys_text text, const char *expected)
{
    return text.length == strlen(expected) && nsys_text_starts_with(text, expected);
}
