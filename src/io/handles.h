/* The handle manager: any number of files below one directory, over a fixed budget of descriptors. Thread-safe. */
#pragma once

#include "base/error.h"
#include "base/list.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/types.h>

struct handle;

struct handles {
    int directory;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct list idle;
    unsigned limit, open, peak, evictions;
    _Atomic dev_t own_mount; /* the device that shows this trace, or 0 */
    _Atomic int64_t latency; /* of recent calls to the filesystem, in nanoseconds */
};

/* Takes over `directory`. A limit of 0 means the default; any limit is kept below RLIMIT_NOFILE. */
void handles_init(struct handles *handles, int directory, unsigned limit);
void handles_free(struct handles *handles);

/* Lends a descriptor for `path`, waiting while all are busy. *slot, at first nullptr, is the file's own place to
 * remember its handle. Borrow one at a time. */
[[nodiscard]] int handles_borrow(struct handles *handles, struct handle **slot, const char *path, int *fd,
                                 struct error *err);

/* A stale descriptor is closed, so that the next borrower opens the path again. */
void handles_return(struct handles *handles, struct handle **slot, bool stale);

void handles_count(struct handles *handles, unsigned *open, unsigned *peak);

/* Notes a call that began at `start`. Slow filesystems get more calls in flight. */
void handles_note_latency(struct handles *handles, int64_t start);
bool handles_are_slow(const struct handles *handles);

/* Whether a call that failed with errno is worth another try. Counts *attempts. */
bool handles_should_retry(unsigned *attempts);
