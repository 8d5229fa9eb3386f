/* The symbols of a file's records, and what the names of CUDA, MPI and NCCL calls imply. One thread at a time. */
#pragma once

#include "event/name_class.h"
#include "format/nsys/reader.h"

enum call_role : uint8_t {
    CALL_OTHER,
    CALL_LAUNCH,   /* of a kernel or a graph */
    CALL_TRANSFER, /* it starts a copy or a fill */
    CALL_MPI_COLLECTIVE,
    CALL_MPI_SEND,
    CALL_MPI_RECEIVE,
    CALL_MPI_EXCHANGE, /* it sends and receives */
    CALL_MPI_START,    /* of persistent requests */
    CALL_MPI_WAIT,     /* it completes all of its requests */
    CALL_MPI_TEST,     /* it may complete them */
    CALL_NCCL_INIT,
    CALL_NCCL_GROUP_START,
    CALL_NCCL_GROUP_END,
    CALL_NCCL_OPERATION,
    CALL_TORCH_OPERATION /* the range that PyTorch puts around its calls of NCCL */
};

enum name_category : uint8_t {
    CATEGORY_KERNEL,
    CATEGORY_COPY,
    CATEGORY_FILL,
    CATEGORY_GPU_WAIT,
    CATEGORY_CUDA_CALL,
    CATEGORY_LIBC_CALL,
    CATEGORY_MPI_CALL,
    CATEGORY_RANGE,
    CATEGORY_LIBRARY_RANGE, /* outside NVTX's default domain */
    CATEGORY_FLOW
};

struct nsys_name {
    struct name_class class;
    uint32_t operation_id; /* the symbol of a collective, a send or a receive, such as "allreduce" */
    enum call_role role;
    bool is_nonblocking, is_persistent; /* of MPI */
};

/* Apart from the first two, the fields start zeroed. */
struct nsys_names {
    struct symbols *symbols;
    struct nsys_reader *reader;
    ARRAY(struct nsys_name) cached;
    struct id_map indexes;
};

[[nodiscard]] int nsys_names_find(struct nsys_names *names, const struct nsys_record *record,
                                  enum name_category category, struct nsys_name *name, struct error *err);
[[nodiscard]] int nsys_names_find_text(struct nsys_names *names, const char *text, enum name_category category,
                                       struct nsys_name *name, struct error *err);
void nsys_names_free(struct nsys_names *names);
