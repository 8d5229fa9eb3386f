#include "io/task.h"

static const int64_t CANCEL_POLL = 20 * MILLISECOND;

static thread_local struct task current;

struct waiter {
    struct list link;
    pthread_cond_t admitted;
};

void cpu_gate_init(struct cpu_gate *gate, unsigned cpus)
{
    *gate = (struct cpu_gate){.lock = PTHREAD_MUTEX_INITIALIZER, .free = cpus};
    list_init(&gate->waiting);
}

struct task *task_current(void)
{
    return &current;
}

void task_begin(struct task task)
{
    task_pause();
    current = task;
    current.has_turn = false;
}

void task_end(void)
{
    task_begin((struct task){0});
}

/* Gives up any turn that the task has, and hands free turns to those who wait. Called with the gate's lock. */
static void pass_turn_on(struct cpu_gate *gate)
{
    gate->free += current.has_turn;
    current.has_turn = false;
    for (; gate->free > 0 && !list_empty(&gate->waiting); gate->free--) {
        struct waiter *next = CONTAINER_OF(gate->waiting.next, struct waiter, link);
        list_remove(&next->link);
        pthread_cond_signal(&next->admitted);
    }
}

void task_pause(void)
{
    if (!current.has_turn)
        return;
    pthread_mutex_lock(&current.gate->lock);
    pass_turn_on(current.gate);
    pthread_mutex_unlock(&current.gate->lock);
}

static void take_turn(void)
{
    struct cpu_gate *gate = current.gate;
    if (gate == nullptr)
        return;
    struct waiter self = {.admitted = PTHREAD_COND_INITIALIZER};
    pthread_mutex_lock(&gate->lock);
    list_append(&gate->waiting, &self.link);
    pass_turn_on(gate);
    while (!list_empty(&self.link))
        pthread_cond_wait(&self.admitted, &gate->lock);
    pthread_mutex_unlock(&gate->lock);
    pthread_cond_destroy(&self.admitted);
    current.has_turn = true;
}

void task_resume(void)
{
    if (!current.has_turn)
        take_turn();
}

int task_may_wait(struct error *err)
{
    if (current.must_not_wait)
        return error_set(err, EWOULDBLOCK, "would have to wait");
    if ((current.cancelled != nullptr && *current.cancelled) || (current.gate != nullptr && current.gate->closed))
        return error_set(err, EINTR, "interrupted");
    return 0;
}

int task_step(struct error *err)
{
    take_turn();
    return task_may_wait(err);
}

int task_yield(struct error *err)
{
    while (current.yields != nullptr && *current.yields && current.gate->blocked_count == 0 &&
           task_may_wait(err) == 0) {
        struct timespec interval = timespec_of(CANCEL_POLL);
        task_pause();
        nanosleep(&interval, nullptr);
    }
    return task_step(err);
}

bool task_may_recruit(void)
{
    return !current.works_alone || current.gate->blocked_count > 0;
}

void condition_wait_for(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t nanoseconds)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    struct timespec deadline = timespec_of(nanoseconds_of(now) + nanoseconds);
    pthread_cond_timedwait(condition, lock, &deadline);
}

int task_wait(pthread_cond_t *condition, pthread_mutex_t *lock, struct error *err)
{
    int rc = task_may_wait(err);
    if (rc != 0)
        return rc;
    task_pause();
    condition_wait_for(condition, lock, CANCEL_POLL);
    return 0;
}

int task_wait_for_holder(pthread_cond_t *condition, pthread_mutex_t *lock, struct error *err)
{
    if (current.gate != nullptr)
        current.gate->blocked_count++;
    int rc = task_wait(condition, lock, err);
    if (current.gate != nullptr)
        current.gate->blocked_count--;
    return rc;
}

int once_run(struct once *once, int (*work)(void *context, struct error *err), void *context, struct error *err)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t finished = PTHREAD_COND_INITIALIZER;
    if (once->done)
        return 0;
    int rc = task_may_wait(err);
    pthread_mutex_lock(&lock);
    while (rc == 0 && once->running)
        rc = task_wait_for_holder(&finished, &lock, err);
    if (rc == 0 && !once->done) {
        once->running = true;
        pthread_mutex_unlock(&lock);
        rc = work(context, err);
        pthread_mutex_lock(&lock);
        once->running = false;
        once->done = rc == 0;
        pthread_cond_broadcast(&finished);
    }
    pthread_mutex_unlock(&lock);
    return rc;
}
