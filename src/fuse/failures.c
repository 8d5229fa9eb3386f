#include "fuse/failures.h"

#include "base/error.h"
#include "base/id_map.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

struct failures {
    atomic_bool has_met_damage, has_failed;
    pthread_mutex_t lock;
    struct id_map failed_pages; /* for each node, the page at which its furthest failed read ended */
};

struct failures *failures_new(void)
{
    struct failures *failures = malloc(sizeof *failures);
    if (failures != nullptr)
        *failures = (struct failures){.lock = PTHREAD_MUTEX_INITIALIZER};
    return failures;
}

void failures_free(struct failures *failures)
{
    if (failures != nullptr)
        id_map_free(&failures->failed_pages);
    free(failures);
}

void failures_note(struct failures *failures, int code)
{
    if (code == ERROR_DAMAGE)
        failures->has_met_damage = true;
    else
        failures->has_failed = true;
}

/* The kernel keeps a failed read-ahead to itself, and asks again for each of its pages that a reader really needs. So
 * only such a second try counts. */
void failures_note_cached_read(struct failures *failures, int code, uint64_t node, uint64_t offset, size_t length)
{
    uint64_t page = (uint64_t)getpagesize();
    uint32_t first = (uint32_t)MIN(offset / page, ID_MISSING - 2);
    uint32_t end = (uint32_t)MIN(howmany(offset + length, page), ID_MISSING - 1);
    pthread_mutex_lock(&failures->lock);
    uint32_t furthest = id_map_get(&failures->failed_pages, node);
    furthest = furthest == ID_MISSING ? 0 : furthest;
    bool remembered = id_map_put(&failures->failed_pages, node, MAX(furthest, end));
    pthread_mutex_unlock(&failures->lock);
    if (first < furthest || !remembered)
        failures_note(failures, code);
}

int failures_worst(const struct failures *failures)
{
    return failures->has_met_damage ? ERROR_DAMAGE : failures->has_failed ? EIO : 0;
}
