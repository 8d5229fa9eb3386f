#include "fuse/requests.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

struct requests {
    struct workers *workers;
    struct report *report;
    struct failures *failures;
    pthread_mutex_t lock;
    struct list parked;
};

struct parked {
    struct job job;
    struct requests *owner;
    struct list link;  /* in the owner's list until someone takes on the answer */
    fuse_req_t handle; /* valid while in that list */
    atomic_bool interrupted;
    struct request request;
};

struct requests *requests_new(struct workers *workers, struct report *report, struct failures *failures)
{
    struct requests *requests = malloc(sizeof *requests);
    if (requests != nullptr) {
        *requests = (struct requests){workers, report, failures, .lock = PTHREAD_MUTEX_INITIALIZER};
        list_init(&requests->parked);
    }
    return requests;
}

void requests_free(struct requests *requests)
{
    free(requests);
}

static void note_failure(struct requests *requests, const struct request *request, int rc, const struct error *err)
{
    if (rc == ERROR_DAMAGE)
        report_damage(requests->report, err->text);
    else
        report_warning(requests->report, "%s", err->text);
    if (request->fills_page_cache)
        failures_note_cached_read(requests->failures, rc, request->node, request->offset, request->size);
    else
        failures_note(requests->failures, rc);
}

static void reply(struct requests *requests, struct request *request, fuse_req_t handle, int rc,
                  const struct error *err)
{
    if (rc != 0 && rc != EINTR && rc != ECANCELED)
        note_failure(requests, request, rc, err);
    /* Other codes would mislead: ENOENT and ESTALE make the kernel forget the file, and some tools spin on EPERM. */
    if (rc != 0)
        fuse_reply_err(handle, rc == EINTR || rc == EACCES || rc == ENOMEM ? rc : EIO);
    else
        request->send(request, handle);
}

static void drop_reply(struct request *request)
{
    buffer_free(&request->listing);
    loan_end(&request->loan);
}

static bool take_on_answer(struct parked *parked)
{
    pthread_mutex_lock(&parked->owner->lock);
    bool unanswered = !list_empty(&parked->link);
    list_remove(&parked->link);
    pthread_mutex_unlock(&parked->owner->lock);
    return unanswered;
}

static void release(struct parked *parked)
{
    drop_reply(&parked->request);
    free(parked);
}

static void work_on_parked(struct job *job)
{
    struct parked *parked = CONTAINER_OF(job, struct parked, job);
    struct error err;
    int rc = parked->request.work(&parked->request, &err);
    task_end();
    if (take_on_answer(parked))
        reply(parked->owner, &parked->request, parked->handle, rc == EINTR ? ECANCELED : rc, &err);
    release(parked);
}

/* Programs do not expect EINTR from a regular file, so only a signal that asks the caller to end may cause it. */
static bool is_asked_to_end(pid_t caller)
{
    static const uint64_t ending =
        (1U << SIGHUP | 1U << SIGINT | 1U << SIGQUIT | 1U << SIGABRT | 1U << SIGKILL | 1U << SIGTERM) >> 1;
    char line[128];
    snprintf(line, sizeof line, "/proc/%d/status", (int)caller);
    FILE *status = fopen(line, "re");
    if (status == nullptr)
        return true;
    uint64_t pending = 0, blocked = 0;
    while (fgets(line, sizeof line, status) != nullptr) {
        const size_t key = strlen("SigPnd:");
        if (strncmp(line, "SigPnd:", key) == 0 || strncmp(line, "ShdPnd:", key) == 0)
            pending |= strtoull(line + key, nullptr, 16);
        else if (strncmp(line, "SigBlk:", key) == 0)
            blocked = strtoull(line + key, nullptr, 16);
    }
    fclose(status);
    return (pending & ~blocked & ending) != 0;
}

/* Answers without the worker, which may be stuck in a read that never returns. */
void requests_release_ending_callers(struct requests *requests)
{
    pthread_mutex_lock(&requests->lock);
    for (struct list *link = requests->parked.next; link != &requests->parked;) {
        struct parked *parked = CONTAINER_OF(link, struct parked, link);
        link = link->next;
        if (fuse_req_interrupted(parked->handle) && is_asked_to_end(fuse_req_ctx(parked->handle)->pid)) {
            list_remove(&parked->link);
            parked->interrupted = true;
            fuse_reply_err(parked->handle, EINTR);
        }
    }
    pthread_mutex_unlock(&requests->lock);
}

static int park(struct requests *requests, const struct request *request, fuse_req_t handle, struct error *err)
{
    /* A link in the source can be pointed at the mount after it was checked. */
    if (syscall(SYS_tgkill, getpid(), fuse_req_ctx(handle)->pid, 0) == 0)
        return error_set(err, ELOOP, "a file of the source leads into the mount itself");
    struct parked *parked = malloc(sizeof *parked);
    if (parked == nullptr)
        return error_no_memory(err);
    *parked = (struct parked){.job = {.run = work_on_parked, .cancelled = &parked->interrupted},
                              .owner = requests,
                              .handle = handle,
                              .request = *request};
    pthread_mutex_lock(&requests->lock);
    list_append(&requests->parked, &parked->link);
    pthread_mutex_unlock(&requests->lock);
    if (workers_submit(requests->workers, PRIORITY_DEMAND, &parked->job))
        return 0;
    bool unanswered = take_on_answer(parked);
    release(parked);
    return unanswered ? error_set(err, ENOMEM, "cannot start a thread") : 0;
}

void requests_answer(struct requests *requests, struct request *request, fuse_req_t handle)
{
    struct error err;
    request->context = fuse_req_userdata(handle);
    task_begin((struct task){.must_not_wait = true});
    int rc = request->work(request, &err);
    task_end();
    bool parked = false;
    if (rc == EWOULDBLOCK) {
        drop_reply(request);
        parked = (rc = park(requests, request, handle, &err)) == 0;
    }
    if (!parked)
        reply(requests, request, handle, rc, &err);
    drop_reply(request);
}
