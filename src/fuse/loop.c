/* libfuse's own loop keeps several threads asleep on the device, so every request pays
 * for waking one, which on a small file costs more than all the work. Here one thread at a time listens, and passes the
 * device on only before it copies a large read. */
#include "fuse/loop.h"

#include "base/basics.h"

#include <fcntl.h>
#include <linux/fuse.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    MOST_THREADS = 8,
    CPUS_PER_THREAD = 2,
    TICK_MS = 100,
    OPCODE_STATX = 52 /* not in older headers */
};
static const size_t LARGE_READ = 64 * KIB;
/* Longer than a reader takes between two requests for small files. */
static constexpr int64_t BUSY_POLL_TIME = MILLISECOND / 20;

struct loop {
    struct fuse_session *session;
    struct workers *workers;
    unsigned busy_poll_cpus; /* the device is busy-polled only while fewer tasks than this compute */
    int device;
    int end;                  /* readable once the loop is to end */
    int activity;             /* readable once `has_activity` is set */
    atomic_bool has_activity; /* a request was processed since the last tick began */
    pthread_mutex_t listening;
    atomic_bool ending;
    atomic_int failure;
};

static bool is_large_read(const struct fuse_buf *buffer, size_t length)
{
    struct {
        struct fuse_in_header header;
        struct fuse_read_in read;
    } request;
    if (length < sizeof request)
        return false;
    memcpy(&request, buffer->mem, sizeof request);
    return request.header.opcode == FUSE_READ && request.read.size >= LARGE_READ;
}

/* libfuse 3.18 never answers STATX if it was built without statx, as conda-forge's is. An unknown opcode gets ENOSYS,
 * after which the kernel sends GETATTR. */
static void refuse_statx(struct fuse_in_header *header)
{
    if (header->opcode == OPCODE_STATX)
        header->opcode = 0;
}

/* With a single CPU, no request can arrive while the daemon polls. */
static unsigned count_busy_poll_cpus(const struct workers *workers)
{
    cpu_set_t allowed;
    unsigned cpu_count = workers_cpus(workers);
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return cpu_count;
    return CPU_COUNT(&allowed) > 1 ? MIN(cpu_count, (unsigned)CPU_COUNT(&allowed)) : 0;
}

/* Waking a sleeping thread can cost more than serving a small file, so the next request is first awaited without
 * sleeping, if decoding leaves a CPU free. Gives the request's length, 0 at the end, or a negative errno value. */
static int receive(struct loop *loop, struct fuse_buf *buffer, bool follows_large_read)
{
    /* After a large read the reader needs a CPU for the bytes, and the decoder one for the next. */
    bool may_busy_poll = !follows_large_read && workers_count_computing(loop->workers) < loop->busy_poll_cpus;
    int64_t busy_poll_deadline = may_busy_poll ? monotonic_now() + BUSY_POLL_TIME : 0;
    struct pollfd sources[] = {{.fd = loop->device, .events = POLLIN}, {.fd = loop->end, .events = POLLIN}};
    while (!loop->ending) {
        int length = fuse_session_receive_buf(loop->session, buffer);
        /* A request that was on its way to us when the mount ended. */
        if (length == -ECONNABORTED)
            return 0;
        if (length != -EAGAIN && length != -EINTR)
            return length;
        if (monotonic_now() < busy_poll_deadline)
            sched_yield();
        else
            poll(sources, COUNT_OF(sources), -1);
    }
    return 0;
}

static void *take_requests(void *argument)
{
    struct loop *loop = argument;
    struct fuse_buf buffer = {0};
    int length;
    bool large = false;
    pthread_mutex_lock(&loop->listening);
    while ((length = receive(loop, &buffer, large)) > 0) {
        refuse_statx(buffer.mem);
        large = is_large_read(&buffer, (size_t)length);
        if (large)
            pthread_mutex_unlock(&loop->listening);
        fuse_session_process_buf(loop->session, &buffer);
        if (!atomic_exchange(&loop->has_activity, true))
            eventfd_write(loop->activity, 1);
        if (large)
            pthread_mutex_lock(&loop->listening);
    }
    pthread_mutex_unlock(&loop->listening);
    if (length < 0)
        loop->failure = -length;
    loop->ending = true;
    eventfd_write(loop->end, 1);
    free(buffer.mem);
    return nullptr;
}

/* Returns when the loop is to end, or `stop` is readable. */
static void run_ticks(struct loop *loop, int stop, bool (*tick)(void *context), void *context)
{
    struct pollfd events[] = {
        {.fd = loop->end, .events = POLLIN}, {.fd = stop, .events = POLLIN}, {.fd = loop->activity, .events = POLLIN}};
    while (poll(events, COUNT_OF(events) - 1, TICK_MS) <= 0) {
        eventfd_t ignored;
        eventfd_read(loop->activity, &ignored);
        loop->has_activity = false;
        if (!tick(context))
            poll(events, COUNT_OF(events), -1);
    }
}

int loop_run(struct fuse_session *session, struct workers *workers, int stop, bool (*tick)(void *context),
             void *context, struct error *err)
{
    struct loop loop = {.session = session,
                        .workers = workers,
                        .busy_poll_cpus = count_busy_poll_cpus(workers),
                        .device = fuse_session_fd(session),
                        .end = eventfd(0, EFD_CLOEXEC),
                        .activity = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                        .listening = PTHREAD_MUTEX_INITIALIZER};
    if (loop.end < 0 || loop.activity < 0) {
        int rc = error_system(err, "cannot serve the mount");
        if (loop.end >= 0 || loop.activity >= 0)
            close(MAX(loop.end, loop.activity));
        return rc;
    }
    fcntl(loop.device, F_SETFL, fcntl(loop.device, F_GETFL) | O_NONBLOCK);
    pthread_t threads[MOST_THREADS];
    size_t started = 0;
    while (started < clamp(workers_cpus(workers) / CPUS_PER_THREAD, 1, MOST_THREADS) &&
           (errno = pthread_create(&threads[started], nullptr, take_requests, &loop)) == 0)
        started++;
    loop.failure = started == 0 ? errno : loop.failure;
    if (started > 0)
        run_ticks(&loop, stop, tick, context);
    loop.ending = true;
    eventfd_write(loop.end, 1);
    while (started > 0)
        pthread_join(threads[--started], nullptr);
    close(loop.end);
    close(loop.activity);
    errno = loop.failure;
    return errno != 0 ? error_system(err, "the connection to the kernel failed") : 0;
}
