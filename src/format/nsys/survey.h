/* Which processes a file holds, as far as the assignment of ranks needs it. The index keeps each survey. */
#pragma once

#include "format/nsys/reader.h"

struct nsys_process {
    uint64_t id;
    uint64_t mpi_domain; /* of its NVTX ranges, or 0 if none is named MPI */
    int64_t mpi_rank;    /* or ABSENT */
    int64_t device_time; /* of the work that gave `device`: its first kernel, or else its first other work */
    uint32_t device;
    uint8_t has_events, has_gpu_work, has_kernels, padding;
};

struct nsys_summary {
    struct nsys_session session;
    int64_t start, end; /* of its events, in UTC; approximate. Unset if there are none */
    uint32_t has_nccl_calls;
    uint32_t has_undecoded_records; /* a report's GPU work of an unknown kind, or its MPI messages */
};

/* A zeroed one is empty. */
struct nsys_survey {
    struct nsys_summary summary;
    ARRAY(struct nsys_process) processes; /* those with events, by id */
    int status;    /* 0, NSYS_OTHER_FORMAT, ERROR_DAMAGE or a permanent error. The rest is what was found before it */
    char *message; /* unless `status` is 0 */
};

/* Fails only with a temporary error. Thread-safe. */
[[nodiscard]] int nsys_survey_file(struct trace *trace, uint32_t entry, struct nsys_survey *survey, struct error *err);

/* nullptr if the file has no event of that process. */
const struct nsys_process *nsys_survey_find_process(const struct nsys_survey *survey, uint32_t id);
void nsys_survey_free(struct nsys_survey *survey);
