/* About 128 threads and GPUs that stand for all of the run's. One that stands for several is the one of them that the
 * diagnosis names, or else that works longest, since in their mean one slow thread would vanish. */
#pragma once

#include "analysis/run/run_table.h"
#include "analysis/run/workers.h"

constexpr size_t SAMPLE_SIZE = 128;
constexpr size_t MAX_SAMPLED_THREADS = 2 * SAMPLE_SIZE; /* the rest is for suspects that would share a sample */

/* A CPU's thread, or all GPU streams of a worker. */
struct sampled_thread {
    struct thread_stats stats; /* whose name is not valid. For a GPU, of the first stream, with the times of all */
    size_t last_file;
    const struct worker *worker; /* nullptr if it belongs to none */
    bool is_main;                /* it stands for its worker: the GPU, or else the main thread */
    bool is_suspect;             /* it is that of a worker in SUSPECT_TABLE */
};

struct thread_section {
    size_t thread_count;
    size_t count;
    struct sampled_thread sample[MAX_SAMPLED_THREADS];
};

struct thread_sample {
    struct workers_list workers;
    struct thread_section sections[2]; /* by whether they are of GPUs; without helpers */
    size_t helper_count, suspect_count, threads_per_sample;
    bool has_several_threads; /* in some rank */
    bool has_distinct_roles;  /* a rank's threads and GPU each have a job of their own, so each needs its label */
};

/* Others wait for a rank that is slow at I/O just as for one that computes long. */
static inline uint64_t thread_get_work_time(const struct thread_stats *thread)
{
    return thread->row.time[ACTIVITY_COMPUTE] + thread->row.time[ACTIVITY_IO];
}

static inline uint32_t get_thread_number(const struct rank *file, const struct thread_row *row)
{
    return (rank_is_numbered(file) ? file->thread : 0) + row->thread;
}

/* After analysis_run(). Fills a zeroed sample; free it however this ends. */
[[nodiscard]] int thread_sample_compute(struct run_tables *tables, struct thread_sample *sample, struct error *err);
void thread_sample_free(struct thread_sample *sample);
