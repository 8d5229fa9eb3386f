#include "stream/chain.h"

#include "io/loan.h"
#include "stream/pool.h"

#include <stdlib.h>

static const uint64_t DISORDER = 512 * KIB; /* the kernel's reads can arrive out of order */

struct sizing {
    struct stream *streams;
    _Atomic uint64_t total;
};

static int measure_one(void *context, size_t item, struct error *err)
{
    struct sizing *sizing = context;
    struct blob_size size = {0};
    int rc = stream_find_size(&sizing->streams[item], 0, &size, err);
    sizing->total += size.good;
    return rc == 0 && size.damaged ? error_set(err, ERROR_DAMAGE, "damaged data") : rc;
}

int streams_measure(struct stream *streams, size_t count, uint64_t *total, struct error *err)
{
    struct sizing sizing = {.streams = streams};
    int rc = count > 0 ? workers_for_each(pool_of(streams)->with.workers, count, 0, measure_one, &sizing, err) : 0;
    *total = sizing.total;
    return rc;
}

static int list_links(void *context, struct error *err)
{
    struct chain *chain = context;
    return chain->list(chain, &chain->links, &chain->count, err);
}

/* The link that holds an offset, as far as can be told. */
struct place {
    size_t link;
    uint64_t start;
    bool is_measured, is_last;
};

static struct place place_of(struct chain *chain, uint64_t offset)
{
    pthread_mutex_lock(&chain->lock);
    size_t last = chain->damaged ? chain->ends.count - 1 : chain->count - 1;
    size_t link = MIN(array_count_up_to(&chain->ends, offset), last);
    struct place place = {link, link > 0 ? chain->ends.items[link - 1] : 0, link < chain->ends.count, link == last};
    pthread_mutex_unlock(&chain->lock);
    return place;
}

/* Those before it have been noted. */
static int note_end(struct chain *chain, struct place place, struct error *err)
{
    struct blob_size size;
    int rc = blob_measure(&chain->links[place.link].blob, &size, err);
    pthread_mutex_lock(&chain->lock);
    if (rc == 0 && chain->ends.count == place.link) {
        uint64_t *end = array_push(&chain->ends);
        if (end != nullptr)
            *end = place.start + size.good;
        chain->damaged = end != nullptr && size.damaged;
        rc = end != nullptr ? 0 : error_no_memory(err);
    }
    pthread_mutex_unlock(&chain->lock);
    return rc;
}

static int chain_measure(struct blob *blob, struct blob_size *size, struct error *err)
{
    struct chain *chain = CONTAINER_OF(blob, struct chain, blob);
    uint64_t unused;
    int rc = once_run(&chain->listed, list_links, chain, err);
    if (rc == 0 && !place_of(chain, UINT64_MAX).is_measured && (rc = task_may_wait(err)) == 0)
        rc = streams_measure(chain->links, chain->count, &unused, err);
    if (rc != 0 && (rc != ERROR_DAMAGE || chain->links == nullptr))
        return rc;
    for (struct place place; !(place = place_of(chain, UINT64_MAX)).is_measured;)
        if ((rc = note_end(chain, place, err)) != 0)
            return rc;
    *size = (struct blob_size){.good = chain->ends.items[chain->ends.count - 1], .damaged = chain->damaged};
    return 0;
}

struct link_job {
    struct job job;
    struct stream *link;
};

static void prepare_link(struct job *job)
{
    struct stream *link = CONTAINER_OF(job, struct link_job, job)->link;
    const struct stream_pool *pool = pool_of(link);
    free(job);
    /* The link that is being read has a share too. */
    blob_prepare(&link->blob, pool->budget.size / 4 * 3 / (workers_cpus(pool->with.workers) + 1), EXPECT_BYTES);
}

/* A stream reads ahead by itself, but only up to its end, and on one thread until it has checkpoints. */
static void prepare_next_links(struct chain *chain, size_t link, uint64_t offset, size_t length)
{
    struct workers *workers = pool_of(chain->links)->with.workers;
    size_t first = link + 1, end = MIN(link + workers_cpus(workers), chain->count);
    pthread_mutex_lock(&chain->lock);
    bool in_sequence =
        offset > DISORDER && offset + DISORDER > chain->next_read && offset < chain->next_read + DISORDER;
    chain->next_read = offset + length;
    if (chain->prepared > first && chain->prepared <= end + 1)
        first = chain->prepared;
    if (in_sequence)
        chain->prepared = MAX(first, end);
    pthread_mutex_unlock(&chain->lock);
    for (; in_sequence && first < end; first++) {
        struct link_job *next = malloc(sizeof *next);
        if (next != nullptr)
            *next = (struct link_job){{.run = prepare_link}, &chain->links[first]};
        if (next != nullptr && !workers_submit(workers, PRIORITY_LATER, &next->job))
            free(next);
    }
}

static int chain_read(struct blob *blob, uint64_t offset, void *bytes, size_t length, size_t *got, struct error *err)
{
    struct chain *chain = CONTAINER_OF(blob, struct chain, blob);
    int rc = once_run(&chain->listed, list_links, chain, err);
    /* What a pass for the size leaves in the cache is not on offer: a reader that took it up would slow that pass. */
    if (rc == 0 && !place_of(chain, UINT64_MAX).is_measured)
        rc = task_may_wait(err);
    while (rc == 0 && *got < length) {
        uint64_t at = offset + *got;
        struct place place = place_of(chain, at);
        size_t count;
        prepare_next_links(chain, place.link, at, length - *got);
        rc = blob_read(&chain->links[place.link].blob, at - place.start, (char *)bytes + *got, length - *got, &count,
                       err);
        *got += count;
        if (rc != 0 || *got == length || place.is_last)
            break;
        rc = note_end(chain, place, err);
    }
    return rc;
}

static int chain_lend(struct blob *blob, uint64_t offset, size_t length, struct loan *loan, struct error *err)
{
    struct chain *chain = CONTAINER_OF(blob, struct chain, blob);
    int rc = once_run(&chain->listed, list_links, chain, err);
    if (rc != 0 || length == 0)
        return rc;
    struct place place = place_of(chain, offset);
    if (!place.is_measured || place_of(chain, offset + length - 1).link != place.link)
        return 0;
    prepare_next_links(chain, place.link, offset, length);
    return blob_lend(&chain->links[place.link].blob, offset - place.start, length, loan, err);
}

void chain_init(struct chain *chain, chain_lister *list)
{
    static const struct blob_type type = {.measure = chain_measure, .read = chain_read, .lend = chain_lend};
    *chain = (struct chain){.blob = {&type}, .list = list, .lock = PTHREAD_MUTEX_INITIALIZER};
}

void chain_free(struct chain *chain)
{
    free(chain->ends.items);
}
