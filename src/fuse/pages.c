#include "fuse/pages.h"

#include "fuse/libfuse.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    STRIPES = 64,
    MOST_PRELOADS = 16
};
static const size_t LARGEST_SMALL_FILE = 64 * KIB, PIECE = 512 * KIB;
static const uint64_t MOST_UNCLAIMED = 4096 * MIB, MEMORY_SHARE = 4;

static const int64_t QUICK_PASS = 30 * MILLISECOND; /* whose output our own cache holds */

/* Bit flags. */
enum use {
    PRELOADED = 1,
    OPENED = 2
};

/* Nodes are numbered densely, so one value of a map holds the uses of several. It is never ID_MISSING. */
constexpr unsigned BITS_PER_USE = 2;
constexpr unsigned USES_PER_VALUE = 15;

struct stripe {
    pthread_mutex_t lock; /* held during a store */
    struct id_map uses;   /* of nodes */
};

struct preload {
    struct job job;
    struct pages *pages;
    uint64_t node;
    atomic_bool ended;
    atomic_int users; /* the pass and the job; a slot with none is free */
};

struct pages {
    struct tree *tree;
    struct fuse_session *session;
    struct stripe stripes[STRIPES];
    atomic_bool lost_track; /* of what was opened, for lack of memory */
    /* `ls -l` asks for sizes and reads nothing, so it must not get to flush the machine's cache. */
    _Atomic uint64_t unclaimed; /* bytes preloaded since such a file was last opened */
    uint64_t most_unclaimed;
    pthread_mutex_t lock; /* for taking a slot */
    pthread_cond_t pass_ended;
    struct preload preloads[MOST_PRELOADS];
};

struct pages *pages_new(struct tree *tree)
{
    struct pages *pages = malloc(sizeof *pages);
    if (pages == nullptr)
        return nullptr;
    *pages = (struct pages){.tree = tree, .lock = PTHREAD_MUTEX_INITIALIZER, .pass_ended = PTHREAD_COND_INITIALIZER};
    for (size_t i = 0; i < STRIPES; i++)
        pthread_mutex_init(&pages->stripes[i].lock, nullptr);
    return pages;
}

void pages_free(struct pages *pages)
{
    for (size_t i = 0; pages != nullptr && i < STRIPES; i++)
        id_map_free(&pages->stripes[i].uses);
    free(pages);
}

void pages_start(struct pages *pages, struct fuse_session *session, bool sizes_keep_pages)
{
    uint64_t memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)getpagesize();
    pages->session = session;
    pages->most_unclaimed = sizes_keep_pages ? MIN(MOST_UNCLAIMED, memory / MEMORY_SHARE) : 0;
}

static uint64_t get_use_key(uint64_t node)
{
    return node / STRIPES / USES_PER_VALUE;
}

static uint32_t get_use_bit(uint64_t node, enum use use)
{
    return (uint32_t)use << (node / STRIPES % USES_PER_VALUE * BITS_PER_USE);
}

/* The bits of `node` and of the nodes that share its key. */
static uint32_t get_use_bits(const struct stripe *stripe, uint64_t node)
{
    uint32_t bits = id_map_get(&stripe->uses, get_use_key(node));
    return bits != ID_MISSING ? bits : 0;
}

/* Stores the bytes, if any, unless the file has been opened; and notes its new use. */
static bool store(struct pages *pages, uint64_t node, uint64_t offset, void *bytes, size_t length, enum use use)
{
    struct stripe *stripe = &pages->stripes[node % STRIPES];
    struct fuse_bufvec piece = FUSE_BUFVEC_INIT(length);
    piece.buf[0].mem = bytes;
    task_pause();
    pthread_mutex_lock(&stripe->lock);
    uint32_t bits = get_use_bits(stripe, node);
    bool is_opened = bits & get_use_bit(node, OPENED);
    bool stored = length > 0 && !is_opened && !pages->lost_track &&
                  fuse_lowlevel_notify_store(pages->session, node, (off_t)offset, &piece, 0) == 0;
    if (!is_opened && !id_map_put(&stripe->uses, get_use_key(node), bits | get_use_bit(node, use)))
        pages->lost_track = true;
    if (!is_opened && (bits & get_use_bit(node, PRELOADED)) && use == OPENED)
        pages->unclaimed = 0;
    pthread_mutex_unlock(&stripe->lock);
    return stored;
}

static bool was_opened(struct pages *pages, uint64_t node)
{
    struct stripe *stripe = &pages->stripes[node % STRIPES];
    pthread_mutex_lock(&stripe->lock);
    bool opened = get_use_bits(stripe, node) & get_use_bit(node, OPENED);
    pthread_mutex_unlock(&stripe->lock);
    return opened;
}

int pages_open(struct pages *pages, uint64_t node, struct blob_size size, struct error *err)
{
    if (was_opened(pages, node))
        return 0;
    void *bytes = size.good > 0 && size.good <= LARGEST_SMALL_FILE && !size.damaged ? malloc(size.good) : nullptr;
    size_t got = 0;
    int rc = bytes != nullptr ? tree_read(pages->tree, node, 0, bytes, size.good, &got, err) : 0;
    /* Any other failure is for the reader's own read to meet. */
    rc = rc == EWOULDBLOCK || rc == EINTR ? rc : 0;
    if (rc == 0)
        store(pages, node, 0, bytes, got == size.good ? got : 0, OPENED);
    free(bytes);
    return rc;
}

/* False if the size was found first: by a quick pass, in the index, or in the file's own header. */
static bool await_long_pass(const struct preload *preload)
{
    struct pages *pages = preload->pages;
    struct task own = *task_current();
    struct error ignored;
    for (size_t got = 0; got == 0; task_begin(own)) {
        pthread_mutex_lock(&pages->lock);
        for (int64_t left, until = monotonic_now() + QUICK_PASS;
             !preload->ended && (left = until - monotonic_now()) > 0;)
            condition_wait_for(&pages->pass_ended, &pages->lock, left);
        pthread_mutex_unlock(&pages->lock);
        if (task_may_wait(&ignored) != 0)
            return false;
        char first;
        task_begin((struct task){.must_not_wait = true});
        (void)tree_read(pages->tree, preload->node, 0, &first, 1, &got, &ignored);
    }
    return true;
}

static void follow_pass(struct job *job)
{
    struct preload *preload = CONTAINER_OF(job, struct preload, job);
    struct pages *pages = preload->pages;
    struct error ignored;
    void *bytes = await_long_pass(preload) ? malloc(PIECE) : nullptr;
    size_t got;
    for (uint64_t offset = 0; bytes != nullptr && pages->unclaimed < pages->most_unclaimed && !preload->ended;
         offset += PIECE) {
        if (tree_read(pages->tree, preload->node, offset, bytes, PIECE, &got, &ignored) != 0 || got < PIECE ||
            !store(pages, preload->node, offset, bytes, PIECE, PRELOADED))
            break;
        pages->unclaimed += PIECE;
    }
    free(bytes);
    task_end();
    preload->users--;
}

struct preload *pages_begin_preload(struct pages *pages, uint64_t node)
{
    struct preload *preload = nullptr;
    bool is_wanted = pages->unclaimed < pages->most_unclaimed;
    pthread_mutex_lock(&pages->lock);
    for (struct preload *slot = pages->preloads; slot < pages->preloads + MOST_PRELOADS; slot++) {
        is_wanted &= slot->users == 0 || slot->node != node;
        preload = slot->users == 0 ? slot : preload;
    }
    if ((preload = is_wanted ? preload : nullptr) != nullptr) {
        preload->job = (struct job){.run = follow_pass, .cancelled = &preload->ended};
        preload->pages = pages;
        preload->node = node;
        preload->ended = false;
        preload->users = 2;
    }
    pthread_mutex_unlock(&pages->lock);
    if (preload != nullptr && !workers_submit(tree_trace(pages->tree)->workers, PRIORITY_DEMAND, &preload->job))
        preload->users--;
    return preload;
}

void pages_end_preload(struct preload *preload)
{
    if (preload != nullptr) {
        pthread_mutex_lock(&preload->pages->lock);
        preload->ended = true;
        pthread_cond_broadcast(&preload->pages->pass_ended);
        pthread_mutex_unlock(&preload->pages->lock);
        preload->users--;
    }
}
