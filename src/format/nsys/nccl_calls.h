/* Gives each communication kernel the operation, size and communicator of the NCCL call that launched it. Kernels are
 * joined with their launches by correlation, and those with the calls by thread and time. One thread at a time. */
#pragma once

#include "event/importer.h"
#include "format/nsys/names.h"

/* The fields are private. */
struct nccl_calls {
    struct importer *importer;
    struct external_sorter launches, kernels, timeline;
    struct id_map communicator_sizes; /* by id */
    uint64_t serial, init_count;
    int64_t init_time, first_operation_time;
    int32_t init_size; /* of the communicator that the latest call created, or ABSENT */
};

void nccl_calls_init(struct nccl_calls *calls, struct importer *importer);

/* Each takes a slice that has been added to the importer. */
[[nodiscard]] int nccl_calls_add_launch(struct nccl_calls *calls, const struct event_row *slice, struct error *err);
[[nodiscard]] int nccl_calls_add_kernel(struct nccl_calls *calls, const struct event_row *slice, struct error *err);
[[nodiscard]] int nccl_calls_add_range(struct nccl_calls *calls, const struct nsys_record *record,
                                       const struct nsys_name *name, const struct event_row *slice, struct error *err);

/* Adds a collective for each kernel. The job's world_size must be set, if it is known. */
[[nodiscard]] int nccl_calls_finish(struct nccl_calls *calls, struct error *err);
void nccl_calls_free(struct nccl_calls *calls);
