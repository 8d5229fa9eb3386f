/* Answering the kernel's requests. Slow ones are parked for a worker: handlers that blocked would hold up all others,
 * and their callers could not even be killed. Thread-safe. */
#pragma once

#include "base/report.h"
#include "fuse/failures.h"
#include "fuse/libfuse.h"
#include "io/loan.h"
#include "io/workers.h"

/* A request, apart from the means to answer it. */
struct request {
    void *context; /* the session's, filled in by requests_answer() */
    /* Does the work and fills a reply. Under a task that must not wait it may fail with EWOULDBLOCK. */
    int (*work)(struct request *request, struct error *err);
    int (*send)(const struct request *request, fuse_req_t handle);
    uint64_t node, offset;
    size_t size;
    bool with_attributes, fills_page_cache;
    char name[NAME_MAX + 1];
    /* The reply: */
    struct fuse_entry_param entry;
    bool direct;
    struct buffer listing;
    struct loan loan;
};

struct requests;

struct requests *requests_new(struct workers *workers, struct report *report, struct failures *failures);
void requests_free(struct requests *requests);

/* Answers exactly once: at once if that takes no waiting, and otherwise from a worker. */
void requests_answer(struct requests *requests, struct request *request, fuse_req_t handle);

/* Answers EINTR to callers that were told to end. Call it often: the kernel reports only a caller's first signal. */
void requests_release_ending_callers(struct requests *requests);
