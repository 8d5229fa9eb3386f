/* Threads, started as they are needed. At most `cpus` of them compute at once; see task.h. Thread-safe. */
#pragma once

#include "io/handles.h"
#include "io/task.h"

/* Each has its own limit of running jobs, so that guesses never keep a reader waiting in line. */
enum priority {
    PRIORITY_DEMAND,     /* someone waits for it */
    PRIORITY_READ_AHEAD, /* the file that is being read */
    PRIORITY_LATER,      /* the next files */
    PRIORITY_IDLE,       /* background indexing, which keeps its thread while it is paused */
    PRIORITY_COUNT,
};

struct job {
    struct list link;
    void (*run)(struct job *job); /* runs exactly once, cancelled if the workers are stopping; may free the job */
    const atomic_bool *cancelled; /* may be nullptr */
};

struct workers;

struct workers *workers_new(unsigned cpus, size_t memory, const struct handles *handles);

/* Cancels all work and, the first time, waits up to `patience` nanoseconds for it to end. False if a thread is stuck in
 * a call. */
bool workers_stop(struct workers *workers, int64_t patience);
void workers_free(struct workers *workers); /* after a successful stop */

/* Makes every task of these workers fail with EINTR. Safe in a signal handler. */
void workers_cancel(struct workers *workers);

/* Makes the calling thread's work a task that shares the workers' CPUs, until task_end(). */
void workers_adopt_caller(struct workers *workers);

/* False, and the job never runs, if the workers have stopped or there is no thread for it. */
bool workers_submit(struct workers *workers, enum priority priority, struct job *job);

/* Whether no job is running or queued. */
bool workers_are_idle(struct workers *workers);

/* How many tasks have a turn on a CPU at this moment. */
unsigned workers_count_computing(struct workers *workers);

unsigned workers_cpus(const struct workers *workers);

/* How many files are worth working on at once: the CPUs, and more on a slow filesystem. */
unsigned workers_width(const struct workers *workers);

/* Calls `work` for each item below `count`, starting them in order, on up to `width` threads, the caller's among
 * them. A width of 0 follows workers_width(). Stops at a failure, and gives that of the lowest item. */
[[nodiscard]] int workers_for_each(struct workers *workers, size_t count, unsigned width,
                                   int (*work)(void *context, size_t item, struct error *err), void *context,
                                   struct error *err);
