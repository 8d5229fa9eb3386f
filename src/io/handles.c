#include "io/handles.h"

#include "io/task.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    DEFAULT_LIMIT = 256,
    OTHER_DESCRIPTORS = 16, /* standard streams, FUSE, directories, the index, the spill, syslog */
    STALE_ATTEMPTS = 5,
    INTERRUPTED_ATTEMPTS = 100,
};
static const int64_t SLOW_CALL = MILLISECOND / 2;

struct handle {
    struct list link; /* in `idle` while it has no users */
    struct handle **slot;
    int fd; /* -1 while it is being opened */
    unsigned users;
    bool stale;
};

void handles_init(struct handles *handles, int directory, unsigned limit)
{
    struct rlimit allowed = {.rlim_cur = DEFAULT_LIMIT};
    getrlimit(RLIMIT_NOFILE, &allowed);
    rlim_t spare = allowed.rlim_cur > OTHER_DESCRIPTORS ? allowed.rlim_cur - OTHER_DESCRIPTORS : 1;
    *handles = (struct handles){.directory = directory,
                                .lock = PTHREAD_MUTEX_INITIALIZER,
                                .changed = PTHREAD_COND_INITIALIZER,
                                .limit = (unsigned)MIN(spare, limit > 0 ? limit : DEFAULT_LIMIT)};
    list_init(&handles->idle);
}

void handles_free(struct handles *handles)
{
    for (struct list *link = handles->idle.next; link != &handles->idle;) {
        struct handle *handle = CONTAINER_OF(link, struct handle, link);
        link = link->next;
        close(handle->fd);
        free(handle);
    }
    close(handles->directory);
}

bool handles_should_retry(unsigned *attempts)
{
    int cause = errno;
    ++*attempts;
    if (cause == ESTALE && *attempts < STALE_ATTEMPTS) {
        struct timespec pause = timespec_of(*attempts * MILLISECOND * 5);
        nanosleep(&pause, nullptr);
        return true;
    }
    return cause == EINTR && *attempts < INTERRUPTED_ATTEMPTS;
}

/* Never with O_NOATIME: scratch filesystems delete the files that seem unused. */
static int open_path(struct handles *handles, const char *path)
{
    int fd;
    unsigned attempts = 0;
    /* O_NONBLOCK, since the path may have become a FIFO. Some filesystems would apply it to reads too. */
    do
        fd = openat(handles->directory, path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    while (fd < 0 && handles_should_retry(&attempts));
    if (fd >= 0)
        fcntl(fd, F_SETFL, 0);
    return fd;
}

/* Takes the handle from its file and closes it. It counts as open until then. Drops the lock meanwhile. */
static void close_handle(struct handles *handles, struct handle *handle)
{
    list_remove(&handle->link);
    *handle->slot = nullptr;
    pthread_mutex_unlock(&handles->lock);
    if (handle->fd >= 0)
        close(handle->fd);
    free(handle);
    pthread_mutex_lock(&handles->lock);
    handles->open--;
    pthread_cond_broadcast(&handles->changed);
}

/* Leaves *slot idle or, if the system had no descriptor to give, empty and *limit lower. Drops the lock meanwhile. */
static int open_handle(struct handles *handles, struct handle **slot, const char *path, unsigned *limit,
                       struct error *err)
{
    struct handle *handle = malloc(sizeof *handle);
    if (handle == nullptr)
        return error_no_memory(err);
    *handle = (struct handle){.slot = slot, .fd = -1};
    list_init(&handle->link);
    *slot = handle;
    handles->open++;
    handles->peak = MAX(handles->peak, handles->open);
    pthread_mutex_unlock(&handles->lock);
    int64_t start = monotonic_now();
    int fd = open_path(handles, path);
    int rc = fd < 0 ? error_system(err, "%s: cannot open", path) : 0;
    handles_note_latency(handles, start);
    pthread_mutex_lock(&handles->lock);
    if (rc == 0) {
        handle->fd = fd;
        pthread_cond_broadcast(&handles->changed);
        return 0;
    }
    if ((rc == EMFILE || rc == ENFILE) && handles->open > 1) {
        *limit = MIN(*limit, handles->open - 1);
        rc = 0;
    }
    close_handle(handles, handle);
    return rc;
}

int handles_borrow(struct handles *handles, struct handle **slot, const char *path, int *fd, struct error *err)
{
    int rc = 0;
    unsigned limit = handles->limit; /* a shortage lowers it for this call alone, since it may pass */
    pthread_mutex_lock(&handles->lock);
    while (rc == 0 && (*slot == nullptr || (*slot)->fd < 0 || (*slot)->stale)) {
        if (task_current()->must_not_wait)
            rc = task_may_wait(err);
        else if (*slot == nullptr && handles->open < limit)
            rc = open_handle(handles, slot, path, &limit, err);
        else if (*slot == nullptr && !list_empty(&handles->idle))
            close_handle(handles, CONTAINER_OF(list_victim(&handles->idle, &handles->evictions), struct handle, link));
        else
            rc = task_wait(&handles->changed, &handles->lock, err);
    }
    if (rc == 0) {
        list_remove(&(*slot)->link);
        (*slot)->users++;
        *fd = (*slot)->fd;
    }
    pthread_mutex_unlock(&handles->lock);
    return rc;
}

void handles_return(struct handles *handles, struct handle **slot, bool stale)
{
    pthread_mutex_lock(&handles->lock);
    struct handle *handle = *slot;
    handle->stale |= stale;
    if (--handle->users == 0 && handle->stale) {
        close_handle(handles, handle);
    } else if (handle->users == 0) {
        list_append(&handles->idle, &handle->link);
        pthread_cond_broadcast(&handles->changed);
    }
    pthread_mutex_unlock(&handles->lock);
}

void handles_count(struct handles *handles, unsigned *open, unsigned *peak)
{
    pthread_mutex_lock(&handles->lock);
    *open = handles->open;
    *peak = handles->peak;
    pthread_mutex_unlock(&handles->lock);
}

void handles_note_latency(struct handles *handles, int64_t start)
{
    /* Capped, so that one call that lost its CPU does not make a local disk look remote. */
    int64_t sample = MIN(monotonic_now() - start, 3 * SLOW_CALL);
    handles->latency += (sample - handles->latency) / 8;
}

bool handles_are_slow(const struct handles *handles)
{
    return handles->latency > SLOW_CALL;
}
