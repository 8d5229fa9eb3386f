#include "io/workers.h"

#include "base/array.h"
#include "base/report.h"

#include <signal.h>
#include <stdlib.h>

enum {
    CALLS_IN_FLIGHT = 48,
    WIDEST = 128
};
static const size_t STACK_SIZE = 256 * KIB;

struct sleeper {
    struct list link;
    pthread_cond_t woken;
};

struct workers {
    struct cpu_gate gate;
    const struct handles *handles;
    unsigned cpus;
    size_t memory;
    pthread_mutex_t lock;
    pthread_cond_t finished;
    struct list queues[PRIORITY_COUNT];
    unsigned running[PRIORITY_COUNT], queued[PRIORITY_COUNT];
    struct list sleepers;
    ARRAY(pthread_t) threads;
    size_t exited;
    bool stopping;
};

struct workers *workers_new(unsigned cpus, size_t memory, const struct handles *handles)
{
    struct workers *workers = malloc(sizeof *workers);
    if (workers == nullptr)
        return nullptr;
    *workers = (struct workers){.handles = handles,
                                .cpus = cpus,
                                .memory = memory,
                                .lock = PTHREAD_MUTEX_INITIALIZER,
                                .finished = PTHREAD_COND_INITIALIZER};
    cpu_gate_init(&workers->gate, cpus);
    for (int priority = 0; priority < PRIORITY_COUNT; priority++)
        list_init(&workers->queues[priority]);
    list_init(&workers->sleepers);
    return workers;
}

unsigned workers_cpus(const struct workers *workers)
{
    return workers->cpus;
}

unsigned workers_width(const struct workers *workers)
{
    return workers->cpus + (handles_are_slow(workers->handles) ? CALLS_IN_FLIGHT : 0);
}

/* A waiting request holds a thread, a decoder and its buffers. */
static unsigned limit_of(const struct workers *workers, enum priority priority)
{
    return priority == PRIORITY_DEMAND ? (unsigned)clamp(32 + workers->memory / (4 * MIB), workers->cpus, 1024)
                                       : workers_width(workers);
}

static bool run_next_job(struct workers *workers)
{
    enum priority priority = 0;
    while (priority < PRIORITY_COUNT &&
           (workers->queued[priority] == 0 || workers->running[priority] >= limit_of(workers, priority)))
        priority++;
    if (priority == PRIORITY_COUNT)
        return false;
    struct job *job = CONTAINER_OF(workers->queues[priority].next, struct job, link);
    list_remove(&job->link);
    workers->queued[priority]--;
    workers->running[priority]++;
    pthread_mutex_unlock(&workers->lock);
    task_begin((struct task){.gate = &workers->gate, .cancelled = job->cancelled});
    job->run(job);
    task_end();
    pthread_mutex_lock(&workers->lock);
    workers->running[priority]--;
    return true;
}

static void *serve(void *argument)
{
    struct workers *workers = argument;
    struct sleeper self = {.woken = PTHREAD_COND_INITIALIZER};
    pthread_mutex_lock(&workers->lock);
    for (;;) {
        if (run_next_job(workers))
            continue;
        if (workers->stopping)
            break;
        list_append(&workers->sleepers, &self.link);
        while (!list_empty(&self.link))
            pthread_cond_wait(&self.woken, &workers->lock);
    }
    workers->exited++;
    pthread_cond_broadcast(&workers->finished);
    pthread_mutex_unlock(&workers->lock);
    return nullptr;
}

/* The one that slept last has the warmest cache. */
static bool wake_sleeper(struct workers *workers)
{
    if (list_empty(&workers->sleepers))
        return false;
    struct sleeper *sleeper = CONTAINER_OF(workers->sleepers.previous, struct sleeper, link);
    list_remove(&sleeper->link);
    pthread_cond_signal(&sleeper->woken);
    return true;
}

static bool start_thread(struct workers *workers)
{
    pthread_t *thread = array_push(&workers->threads);
    if (thread == nullptr)
        return false;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    /* Signals are for the program's own threads. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = pthread_create(thread, &attributes, serve, workers) == 0;
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    pthread_attr_destroy(&attributes);
    workers->threads.count -= !started;
    return started;
}

bool workers_submit(struct workers *workers, enum priority priority, struct job *job)
{
    pthread_mutex_lock(&workers->lock);
    bool must_queue = workers->running[priority] + workers->queued[priority] >= limit_of(workers, priority);
    bool accepted = !workers->stopping &&
                    (must_queue || wake_sleeper(workers) || start_thread(workers) || workers->running[priority] > 0);
    if (accepted) {
        list_append(&workers->queues[priority], &job->link);
        workers->queued[priority]++;
    }
    pthread_mutex_unlock(&workers->lock);
    return accepted;
}

bool workers_are_idle(struct workers *workers)
{
    pthread_mutex_lock(&workers->lock);
    unsigned job_count = 0;
    for (int priority = 0; priority < PRIORITY_COUNT; priority++)
        job_count += workers->running[priority] + workers->queued[priority];
    pthread_mutex_unlock(&workers->lock);
    return job_count == 0;
}

unsigned workers_count_computing(struct workers *workers)
{
    pthread_mutex_lock(&workers->gate.lock);
    unsigned count = workers->cpus - workers->gate.free;
    pthread_mutex_unlock(&workers->gate.lock);
    return count;
}

void workers_cancel(struct workers *workers)
{
    workers->gate.closed = true;
}

void workers_adopt_caller(struct workers *workers)
{
    task_begin((struct task){.gate = &workers->gate});
}

bool workers_stop(struct workers *workers, int64_t patience)
{
    workers_cancel(workers);
    int64_t start = monotonic_now();
    pthread_mutex_lock(&workers->lock);
    /* Whoever outlasted an earlier call is stuck. */
    patience = workers->stopping ? 0 : patience;
    workers->stopping = true;
    while (wake_sleeper(workers))
        continue;
    while (workers->exited < workers->threads.count && monotonic_now() - start < patience)
        condition_wait_for(&workers->finished, &workers->lock, patience / 8);
    bool stopped = workers->exited == workers->threads.count;
    pthread_mutex_unlock(&workers->lock);
    return stopped;
}

void workers_free(struct workers *workers)
{
    if (workers == nullptr)
        return;
    for (size_t i = 0; i < workers->threads.count; i++)
        pthread_join(workers->threads.items[i], nullptr);
    free(workers->threads.items);
    free(workers);
}

struct helper {
    struct job job;
    struct loop *loop;
};

struct loop {
    struct workers *workers;
    int (*work)(void *, size_t, struct error *);
    void *context;
    size_t count;
    unsigned width;
    struct report_recorder *recorder;
    const atomic_bool *cancelled;
    atomic_size_t next;
    unsigned recruited; /* by the caller alone */
    /* Under the workers' lock: */
    unsigned helping;
    size_t failed_item;
    struct error *err;
    struct helper helpers[WIDEST];
};

static void help(struct job *job);

static void count_helper(struct loop *loop, bool joins)
{
    struct workers *workers = loop->workers;
    pthread_mutex_lock(&workers->lock);
    loop->helping = joins ? loop->helping + 1 : loop->helping - 1;
    pthread_cond_broadcast(&workers->finished);
    pthread_mutex_unlock(&workers->lock);
}

static void recruit(struct loop *loop)
{
    size_t width = MIN(loop->width > 0 ? loop->width : workers_width(loop->workers), WIDEST);
    while (task_may_recruit() && loop->recruited + 1 < MIN(width, loop->count) && loop->next < loop->count) {
        struct helper *helper = &loop->helpers[loop->recruited++];
        *helper = (struct helper){.job = {.run = help, .cancelled = loop->cancelled}, .loop = loop};
        list_init(&helper->job.link);
        count_helper(loop, true);
        if (!workers_submit(loop->workers, PRIORITY_DEMAND, &helper->job))
            count_helper(loop, false);
    }
}

static void take_items(struct loop *loop, bool recruits)
{
    struct error err;
    for (size_t item; (item = loop->next++) < loop->count;) {
        if (recruits)
            recruit(loop);
        if (task_may_wait(&err) == 0 && loop->work(loop->context, item, &err) == 0)
            continue;
        loop->next = loop->count;
        pthread_mutex_lock(&loop->workers->lock);
        if (item < loop->failed_item) {
            loop->failed_item = item;
            *loop->err = err;
        }
        pthread_mutex_unlock(&loop->workers->lock);
    }
}

static void help(struct job *job)
{
    struct loop *loop = CONTAINER_OF(job, struct helper, job)->loop;
    report_swap_recorder(loop->recorder);
    take_items(loop, false);
    report_swap_recorder(nullptr);
    task_end(); /* the cancel flag belongs to the caller, which may now return */
    count_helper(loop, false);
}

int workers_for_each(struct workers *workers, size_t count, unsigned width,
                     int (*work)(void *context, size_t item, struct error *err), void *context, struct error *err)
{
    struct loop loop = {.workers = workers,
                        .work = work,
                        .context = context,
                        .count = count,
                        .width = width,
                        .recorder = report_get_recorder(),
                        .cancelled = task_current()->cancelled,
                        .failed_item = SIZE_MAX,
                        .err = err};
    take_items(&loop, true);
    task_pause();
    pthread_mutex_lock(&workers->lock);
    for (unsigned i = 0; i < loop.recruited; i++) {
        if (!list_empty(&loop.helpers[i].job.link)) {
            list_remove(&loop.helpers[i].job.link);
            workers->queued[PRIORITY_DEMAND]--;
            loop.helping--;
        }
    }
    while (loop.helping > 0)
        pthread_cond_wait(&workers->finished, &workers->lock);
    pthread_mutex_unlock(&workers->lock);
    task_resume();
    return loop.failed_item != SIZE_MAX ? error_nonzero(err->code) : 0;
}
