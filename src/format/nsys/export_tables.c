#include "format/nsys/export_tables.h"

#define TIME_COLUMNS                                                                                                   \
    {"start", EXPORT_START},                                                                                           \
    {                                                                                                                  \
        "end", EXPORT_END                                                                                              \
    }
#define HOST_COLUMNS {"globalTid", EXPORT_GLOBAL_ID}, TIME_COLUMNS
#define GPU_COLUMNS                                                                                                    \
    {"globalPid", EXPORT_GLOBAL_ID}, TIME_COLUMNS, {"deviceId", EXPORT_DEVICE}, {"streamId", EXPORT_STREAM},           \
    {                                                                                                                  \
        "correlationId", EXPORT_CORRELATION                                                                            \
    }
#define MPI_COLUMNS                                                                                                    \
    HOST_COLUMNS,                                                                                                      \
    {                                                                                                                  \
        "textId", EXPORT_NAME_ID                                                                                       \
    }
#define DIMENSION(name, index) {name, EXPORT_FIRST_DIMENSION + (index)}
#define MEMBER(name, member) {name, EXPORT_FIRST_MEMBER + (int)NSYS_MEMBER_##member}

const struct export_table EXPORT_TABLES[] = {
    {"NVTX_EVENTS",
     NSYS_NVTX,
     4,
     {HOST_COLUMNS,
      {"eventType", EXPORT_SUBTYPE},
      {"text", EXPORT_TEXT},
      {"textId", EXPORT_NAME_ID},
      {"domainId", EXPORT_DOMAIN},
      {"binaryData", EXPORT_BINARY_DATA}}},
    {"MPI_RANKS", NSYS_MPI_RANK, 2, {{"globalTid", EXPORT_GLOBAL_ID}, MEMBER("rank", WORLD_RANK)}},
    {"MPI_COMMUNICATORS",
     NSYS_COMMUNICATOR,
     0,
     {MEMBER("rank", WORLD_RANK),
      {"timestamp", EXPORT_START},
      MEMBER("commHandle", COMMUNICATOR),
      MEMBER("parentHandle", PARENT),
      MEMBER("localRank", LOCAL_RANK),
      MEMBER("size", SIZE),
      MEMBER("groupRoot", GROUP_ROOT),
      MEMBER("groupRootUid", GROUP_ROOT_UID),
      MEMBER("commUid", COMMUNICATOR_UID),
      {"members", EXPORT_TEXT}}},
    {"MPI_COLLECTIVES_EVENTS",
     NSYS_MPI_CALL,
     4,
     {MPI_COLUMNS, MEMBER("commHandle", COMMUNICATOR), MEMBER("rootRank", PEER), MEMBER("size", BYTES),
      MEMBER("recvSize", RECEIVED_BYTES), MEMBER("requestHandle", REQUEST)}},
    {"MPI_P2P_EVENTS",
     NSYS_MPI_CALL,
     4,
     {MPI_COLUMNS, MEMBER("commHandle", COMMUNICATOR), MEMBER("remoteRank", PEER), MEMBER("size", BYTES),
      MEMBER("tag", TAG), MEMBER("requestHandle", REQUEST)}},
    {"MPI_START_WAIT_EVENTS", NSYS_MPI_CALL, 4, {MPI_COLUMNS, MEMBER("requestHandle", REQUEST)}},
    {"MPI_OTHER_EVENTS", NSYS_MPI_CALL, 4, {MPI_COLUMNS}},
    {"CUPTI_ACTIVITY_KIND_RUNTIME",
     NSYS_CUDA_CALL,
     4,
     {HOST_COLUMNS,
      {"nameId", EXPORT_NAME_ID},
      {"correlationId", EXPORT_CORRELATION},
      {"eventClass", EXPORT_EVENT_CLASS}}},
    {"OSRT_API", NSYS_LIBC_CALL, 4, {HOST_COLUMNS, {"nameId", EXPORT_NAME_ID}, {"eventClass", EXPORT_EVENT_CLASS}}},
    {"CUPTI_ACTIVITY_KIND_KERNEL",
     NSYS_KERNEL,
     5,
     {GPU_COLUMNS,
      {"demangledName", EXPORT_NAME_ID},
      DIMENSION("gridX", 0),
      DIMENSION("gridY", 1),
      DIMENSION("gridZ", 2),
      DIMENSION("blockX", 3),
      DIMENSION("blockY", 4),
      DIMENSION("blockZ", 5)}},
    {"CUPTI_ACTIVITY_KIND_MEMCPY", NSYS_COPY, 5, {GPU_COLUMNS, {"bytes", EXPORT_BYTES}, {"copyKind", EXPORT_SUBTYPE}}},
    {"CUPTI_ACTIVITY_KIND_MEMSET", NSYS_FILL, 5, {GPU_COLUMNS, {"bytes", EXPORT_BYTES}}},
    {"CUPTI_ACTIVITY_KIND_GRAPH_TRACE", NSYS_GRAPH, 5, {GPU_COLUMNS}},
    {"CUPTI_ACTIVITY_KIND_SYNCHRONIZATION", NSYS_GPU_WAIT, 3, {GPU_COLUMNS}},
    {"ThreadNames", NSYS_THREAD_NAME, 2, {{"globalTid", EXPORT_GLOBAL_ID}, {"nameId", EXPORT_NAME_ID}}},
    {},
};
