/* The calling thread's piece of work: whether it may wait, whether it was cancelled, and its turn on a CPU.
 * A thread that never began a task may wait, is never cancelled and needs no turn. */
#pragma once

#include "base/error.h"
#include "base/list.h"

#include <pthread.h>
#include <stdatomic.h>

/* Lets a fixed number of tasks compute at once, a step each in turn, however many threads are blocked on I/O. */
struct cpu_gate {
    pthread_mutex_t lock;
    unsigned free;
    struct list waiting;
    atomic_bool closed;        /* cancels every task */
    atomic_uint blocked_count; /* tasks in task_wait_for_holder() */
};

struct task {
    struct cpu_gate *gate;
    const atomic_bool *cancelled; /* may be nullptr */
    const atomic_bool *yields;    /* while this is set, task_yield() pauses; may be nullptr */
    bool must_not_wait;           /* work that could block fails with EWOULDBLOCK instead */
    bool works_alone;             /* it asks no other thread for help, unless a task is blocked */
    bool has_turn;
};

void cpu_gate_init(struct cpu_gate *gate, unsigned cpus);

struct task *task_current(void);

/* Replaces the current task. */
void task_begin(struct task task);
void task_end(void);

/* Call with no lock held before each bounded step of computing. Waits for a turn; EINTR when cancelled. */
[[nodiscard]] int task_step(struct error *err);

/* task_step() for long work that cannot be resumed, where it holds no cursor. A background task that readers have
 * preempted pauses here, until they stop or until another task is blocked, possibly by this one. */
[[nodiscard]] int task_yield(struct error *err);

/* Whether the task should ask other threads for help. */
bool task_may_recruit(void);

/* EWOULDBLOCK if the task must not wait; EINTR when cancelled. */
[[nodiscard]] int task_may_wait(struct error *err);

/* Bracket a call that may block, so that another task can have the CPU. No lock may be held on resuming. */
void task_pause(void);
void task_resume(void);

void condition_wait_for(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t nanoseconds);

/* pthread_cond_wait() that pauses the task, may return early, and fails as task_may_wait() does. */
[[nodiscard]] int task_wait(pthread_cond_t *condition, pthread_mutex_t *lock, struct error *err);

/* task_wait() for something that a task in task_yield() may hold. */
[[nodiscard]] int task_wait_for_holder(pthread_cond_t *condition, pthread_mutex_t *lock, struct error *err);

/* Work that is done by whoever first needs it, and again if that failed. A zeroed one is not done. */
struct once {
    atomic_bool done;
    bool running;
};

[[nodiscard]] int once_run(struct once *once, int (*work)(void *context, struct error *err), void *context,
                           struct error *err);
