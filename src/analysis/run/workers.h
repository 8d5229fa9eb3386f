/* The job's processes, which the analysis compares: one for each rank, or several if a file holds several workers.
 * Helper files have none. Durations are nanoseconds within the window. */
#pragma once

#include "analysis/run/rank_stats.h"

/* What a COLUMN_RANK holds: the index of one of the rank's files, and the thread_row.worker that it stands for. */
static inline uint64_t make_rank_label(size_t file, uint32_t worker)
{
    return id_pair(worker, (uint32_t)file);
}

/* The rank of one of a file's several workers, or ABSENT for the label of a whole file. */
static inline int64_t get_worker_rank(uint64_t label)
{
    return label >> 32 != 0 ? (int64_t)(label >> 32) - 1 : ABSENT;
}

/* Appends the rank's number, or the escaped label of a file that has none. */
void append_rank_label(struct buffer *out, const struct trace_filter *filter, uint64_t label);

struct worker {
    uint64_t label;
    int64_t rank; /* ABSENT if its file has none */
    uint32_t file_count;
    uint32_t main_file; /* with its main thread: the one that communicates most, or else is busy longest */
    bool has_device;
    bool has_init, has_finalize; /* see struct thread_row */
    bool is_queued;              /* a device or worker threads communicate for it */
    uint64_t host;               /* see struct job_description */
    uint64_t duration;           /* between MPI_Init and MPI_Finalize, or else of its captures */
    uint64_t compute;            /* on its device, or else on its main thread */
    uint64_t io;                 /* of its thread that has most */
    uint64_t communication;      /* in which it could do nothing else */
    uint64_t all_communication;
    uint64_t mpi_duration;       /* between MPI_Init and MPI_Finalize, or 0 */
    uint64_t host_communication; /* of its host thread that has most */
    uint64_t sample_count;
};

/* Most keys are below the number of files, and there an array takes a tenth of a hash table's memory. */
struct worker_index {
    uint32_t *dense; /* a worker's index plus 1, or 0 */
    size_t dense_count;
    struct id_map sparse;
};

/* The index of the worker with that key, or ID_MISSING. */
static inline uint32_t worker_index_get(const struct worker_index *index, uint64_t key)
{
    return key < index->dense_count ? index->dense[key] - 1 : id_map_get(&index->sparse, key);
}

/* Zeroed but for `analysis`, it is empty. */
struct workers_list {
    const struct analysis *analysis;
    ARRAY(struct worker) all;
    uint64_t world_size; /* the largest that a worker states, or 0 */
    bool has_one_group;  /* each worker is in one process group */
    bool has_lifecycles; /* some worker calls MPI_Init or MPI_Finalize */
    struct worker_index by_label, by_rank;
};

/* After analysis_run(). Free the list however this ends. */
[[nodiscard]] int workers_list_load(struct workers_list *list, struct error *err);
void workers_list_free(struct workers_list *list);

/* The index of the worker of a row of a file's table, or ID_MISSING. */
static inline uint32_t workers_list_find(const struct workers_list *list, size_t file, uint32_t worker)
{
    return worker_index_get(&list->by_label, make_rank_label(file, worker));
}

static inline bool worker_has_lost_start(const struct workers_list *list, uint32_t index)
{
    return list->has_lifecycles && !list->all.items[index].has_init;
}

static inline size_t worker_get_file(const struct worker *worker)
{
    return (uint32_t)worker->label;
}
