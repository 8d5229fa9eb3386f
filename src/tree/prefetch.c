#include "tree/prefetch.h"

#include <stdlib.h>

enum {
    RUN_COUNT = 16,
    LONGEST_STRIDE = 4,
    MOST_AHEAD = 256
};
static const uint64_t ENOUGH_AHEAD = 16 * MIB; /* lasts while the reader waits for a CPU */

/* One reader's way through a sequence. */
struct run {
    struct sequence *sequence;
    struct blob *file; /* at `position` */
    size_t position, length;
    size_t stride, last_stride; /* as a glob takes one kind of file from each rank */
    size_t issued;              /* the last position that was started */
    uint64_t offered, taken;    /* bytes that the files so far have, and that were read of them */
    uint64_t typical;           /* size of the latest files, or 0 */
    uint64_t used;
    bool reads; /* most of what it comes to, rather than only sizes, or a line of each */
};

struct prefetcher {
    struct workers *workers;
    size_t memory; /* for files that are ready */
    pthread_mutex_t lock;
    struct run runs[RUN_COUNT];
    uint64_t clock;
    unsigned fetchers;
};

struct fetcher {
    struct job job;
    struct prefetcher *prefetcher;
};

struct prefetcher *prefetcher_new(struct workers *workers, size_t memory)
{
    struct prefetcher *prefetcher = malloc(sizeof *prefetcher);
    if (prefetcher != nullptr)
        *prefetcher =
            (struct prefetcher){.workers = workers, .memory = memory / 4 * 3, .lock = PTHREAD_MUTEX_INITIALIZER};
    return prefetcher;
}

void prefetcher_free(struct prefetcher *prefetcher)
{
    free(prefetcher);
}

static void note_size(struct run *run, uint64_t size)
{
    run->typical = MAX(size + 1, run->typical - run->typical / 8);
}

static void advance(struct run *run, size_t position)
{
    struct blob_size size;
    if (run->file != nullptr && blob_size_at_hand(run->file, &size)) {
        run->offered += size.good;
        note_size(run, size.good);
    }
    bool read_before = run->reads;
    run->reads = run->taken > (run->sequence->is_made_whole ? 0 : run->offered / 2);
    /* Until a stride repeats, every file is fetched. */
    size_t stride = position - run->position;
    run->stride = stride == run->last_stride ? stride : 1;
    run->last_stride = stride;
    run->issued = run->reads && !read_before ? position : MAX(run->issued, position);
    run->issued -= (run->issued - position) % run->stride;
    run->position = position;
    run->length++;
}

static struct run *follow(struct prefetcher *prefetcher, struct sequence *sequence, size_t position)
{
    struct run *found = nullptr, *oldest = prefetcher->runs;
    for (struct run *run = prefetcher->runs; run < prefetcher->runs + RUN_COUNT; run++) {
        if (run->sequence == sequence && position - run->position <= LONGEST_STRIDE &&
            (found == nullptr || run->length > found->length))
            found = run;
        if (run->used < oldest->used)
            oldest = run;
    }
    if (found == nullptr) {
        /* Whoever starts at the first file is likely to go on. */
        bool is_likely = !sequence->dear && position <= LONGEST_STRIDE;
        found = oldest;
        *found = (struct run){
            .sequence = sequence, .position = position, .length = is_likely ? 2U : 1U, .stride = 1, .issued = position};
    } else if (position > found->position) {
        advance(found, position);
    }
    found->file = sequence->blob_at(sequence, position);
    found->used = ++prefetcher->clock;
    return found;
}

static bool is_source_slow(const struct prefetcher *prefetcher)
{
    return workers_width(prefetcher->workers) > workers_cpus(prefetcher->workers);
}

/* How many files to be ahead by. */
static size_t window_of(const struct prefetcher *prefetcher, const struct run *run)
{
    if (run->length < 2)
        return 0;
    uint64_t size = MAX(run->typical, 1), width = workers_width(prefetcher->workers);
    uint64_t wanted = run->typical == 0 ? width : clamp(ENOUGH_AHEAD / size, width + 1, MOST_AHEAD);
    uint64_t affordable = MAX(prefetcher->memory / size, 2) - 1;
    return MIN(MIN(wanted, affordable), run->length * (is_source_slow(prefetcher) ? 8 : 2));
}

/* How many files are within the window and not yet started. */
static size_t backlog_of(const struct prefetcher *prefetcher, const struct run *run)
{
    if (run->sequence == nullptr)
        return 0;
    size_t last = MIN(run->position + window_of(prefetcher, run) * run->stride, run->sequence->count - 1);
    return last > run->issued ? (last - run->issued) / run->stride : 0;
}

static struct run *neediest(struct prefetcher *prefetcher)
{
    struct run *best = nullptr;
    for (struct run *run = prefetcher->runs; run < prefetcher->runs + RUN_COUNT; run++)
        if (backlog_of(prefetcher, run) > 0 && (best == nullptr || run->length > best->length))
            best = run;
    return best;
}

static void fetch(struct job *job)
{
    struct prefetcher *prefetcher = CONTAINER_OF(job, struct fetcher, job)->prefetcher;
    struct error ignored;
    free(job);
    pthread_mutex_lock(&prefetcher->lock);
    for (struct run *run; task_may_wait(&ignored) == 0 && (run = neediest(prefetcher)) != nullptr;) {
        struct sequence *sequence = run->sequence;
        struct blob *file = sequence->blob_at(sequence, run->issued += run->stride);
        uint64_t share = MAX(prefetcher->memory / (window_of(prefetcher, run) + 1), prefetcher->memory / 6);
        enum expectation expectation = run->reads ? EXPECT_BYTES : EXPECT_SIZE;
        if (file == nullptr)
            continue;
        pthread_mutex_unlock(&prefetcher->lock);
        blob_prepare(file, share, expectation);
        task_pause();
        struct blob_size size;
        bool measured = blob_size_at_hand(file, &size);
        pthread_mutex_lock(&prefetcher->lock);
        if (measured && run->sequence == sequence)
            note_size(run, size.good);
    }
    prefetcher->fetchers--;
    pthread_mutex_unlock(&prefetcher->lock);
}

static void start_fetchers(struct prefetcher *prefetcher, const struct run *run)
{
    /* Small files are started in batches, since waking a thread takes as long as decoding one. */
    size_t batch = is_source_slow(prefetcher) ? 1 : window_of(prefetcher, run) / 4 + 1;
    for (size_t wanted = backlog_of(prefetcher, run) / batch;
         wanted > 0 && prefetcher->fetchers < workers_width(prefetcher->workers); wanted--) {
        struct fetcher *fetcher = malloc(sizeof *fetcher);
        if (fetcher == nullptr)
            return;
        *fetcher = (struct fetcher){.job = {.run = fetch}, .prefetcher = prefetcher};
        if (!workers_submit(prefetcher->workers, PRIORITY_LATER, &fetcher->job)) {
            free(fetcher);
            return;
        }
        prefetcher->fetchers++;
    }
}

void prefetcher_visit(struct prefetcher *prefetcher, struct sequence *sequence, size_t position)
{
    pthread_mutex_lock(&prefetcher->lock);
    start_fetchers(prefetcher, follow(prefetcher, sequence, position));
    pthread_mutex_unlock(&prefetcher->lock);
}

void prefetcher_count_read(struct prefetcher *prefetcher, const struct blob *file, size_t bytes)
{
    pthread_mutex_lock(&prefetcher->lock);
    for (struct run *run = prefetcher->runs; run < prefetcher->runs + RUN_COUNT; run++)
        run->taken += run->file == file ? bytes : 0;
    pthread_mutex_unlock(&prefetcher->lock);
}
