/* What mknsys hands to its two writers. */
#pragma once

#include "../tool.h"

enum string_id : uint32_t {
    STRING_NONE,
    STRING_OUTPUT,
    STRING_THREAD,
    STRING_LAUNCH,
    STRING_MEMCPY,
    STRING_SYNCHRONIZE,
    STRING_READ,
    STRING_GEMM,
    STRING_NCCL_KERNEL,
    STRING_NCCL_INIT,
    STRING_NCCL_ALLREDUCE,
    STRING_MPI_INIT,
    STRING_MPI_ALLREDUCE,
    STRING_MPI_FINALIZE,
    STRING_COUNT
};

#define PRIVATE_VALUE "must-not-appear-in-any-view"

static const char *const STRINGS[STRING_COUNT] = {
    "",
    PRIVATE_VALUE, /* as the output of the process */
    "train",
    "cudaLaunchKernel_v7000",
    "cudaMemcpyAsync_v3020",
    "cudaStreamSynchronize_v3020",
    "read",
    "void gemm<float>(float*)",
    "ncclDevKernel_AllReduce_Sum_f32_RING_LL(ncclDevComm*)",
    "ncclCommInitRank",
    "ncclAllReduce",
    "MPI_Init",
    "MPI_Allreduce",
    "MPI_Finalize",
};

enum event_kind : uint8_t {
    EVENT_KERNEL,
    EVENT_COPY,
    EVENT_FILL,
    EVENT_WAIT,
    EVENT_GRAPH,
    EVENT_CUDA_CALL,
    EVENT_LIBC_CALL,
    EVENT_NVTX,
    EVENT_MPI_COLLECTIVE,
    EVENT_MPI_OTHER,
    EVENT_KIND_COUNT
};

enum : uint8_t {
    NVTX_MARK = 34,
    NVTX_THREAD_NAME = 39,
    NVTX_RANGE = 59,
    NVTX_DOMAIN_NAME = 75,
    NCCL_DOMAIN = 1,
    MPI_DOMAIN = 2,
    NCCL_INIT_SCHEMA = 1,
    NCCL_SIZE_SCHEMA = 2,
    MPI_COLLECTIVE_SCHEMA = 3,
    MPI_TEAM_SCHEMA = 4
};

constexpr int64_t WORLD_HANDLE = 7010592;

struct event {
    enum event_kind kind;
    int64_t start, end; /* in the session's time. An end of 0 is none */
    uint32_t process, device, stream, correlation;
    uint32_t type; /* the event class, the NVTX type or the copy kind */
    uint32_t domain, schema;
    enum string_id name;
    const char *text;
    int64_t bytes; /* or the size of an NCCL communicator */
};

struct session {
    int64_t start_time;
    char host[32];
    uint32_t first_process, process_count, first_rank, world_size;
    uint32_t batch_record_count, record_padding, output_line_count;
    bool has_rank_variable, has_mpi, has_blobs;
    bool has_unknown_clock, has_wrong_count, has_unknown_layout;
    const char *compression;
};

static inline uint64_t get_global_pid(uint32_t process)
{
    return UINT64_C(1) << 48 | (uint64_t)process << 24;
}

static inline uint64_t get_global_tid(uint32_t process)
{
    return get_global_pid(process) | process;
}

/* Gives the length. The members are not at the offsets of any real version. */
static inline size_t store_payload(const struct event *event, unsigned char payload[24])
{
    store(payload, event->schema == MPI_COLLECTIVE_SCHEMA ? WORLD_HANDLE : 0, 8, LITTLE);
    store(payload + 8, (uint64_t)event->bytes, 8, LITTLE);
    store(payload + 16, (uint64_t)event->bytes, 8, LITTLE);
    return event->schema == MPI_COLLECTIVE_SCHEMA ? 24 : 16;
}

static const struct {
    uint32_t domain, schema, type, offset;
    const char *name;
} SCHEMA_MEMBERS[] = {
    {NCCL_DOMAIN, NCCL_INIT_SCHEMA, 5, 8, "No. of ranks"},
    {NCCL_DOMAIN, NCCL_SIZE_SCHEMA, 22, 8, "Message size [bytes]"},
    {MPI_DOMAIN, MPI_COLLECTIVE_SCHEMA, 18, 0, "Communicator"},
    {MPI_DOMAIN, MPI_COLLECTIVE_SCHEMA, 18, 8, "Bytes sent"},
    {MPI_DOMAIN, MPI_COLLECTIVE_SCHEMA, 18, 16, "Bytes received"},
    {MPI_DOMAIN, MPI_TEAM_SCHEMA, 18, 0, "NewComm"},
    {MPI_DOMAIN, MPI_TEAM_SCHEMA, 15, 8, "LocalRank"},
    {MPI_DOMAIN, MPI_TEAM_SCHEMA, 15, 12, "Size"},
};

constexpr size_t SCHEMA_MEMBER_COUNT = sizeof SCHEMA_MEMBERS / sizeof *SCHEMA_MEMBERS;
