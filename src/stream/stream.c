/* A stream as a blob. */
#include "io/loan.h"
#include "stream/fill.h"
#include "stream/saving.h"

#include <stdlib.h>

static const uint64_t SHORTEST_PIECE = MIB;
static const uint64_t READ_GRAIN = 16 * KIB; /* the kernel's smallest read-ahead */

/* Without lz4, compressing into the spill would make a scan several times slower. */
#ifdef WITH_LZ4
static constexpr bool CAN_SPILL_BESIDE_SCAN = true;
#else
static constexpr bool CAN_SPILL_BESIDE_SCAN = false;
#endif

/* Those of the thread that opens a trace, between its reads: what a producer reads from below is no excerpt. */
static thread_local struct excerpts *own_excerpts;

void stream_use_excerpts(struct excerpts *excerpts)
{
    own_excerpts = excerpts;
}

/* Takes the lock if it succeeds. */
static int enter(struct stream *stream, struct error *err)
{
    int rc = stream_load(stream, err);
    if (rc == 0)
        pthread_mutex_lock(&pool_of(stream)->lock);
    return rc;
}

static void leave(struct stream *stream)
{
    pthread_mutex_unlock(&pool_of(stream)->lock);
    task_resume();
}

static int ask_for_size(struct stream *stream, struct error *err)
{
    uint64_t size;
    int rc = task_may_wait(err);
    if (rc != 0)
        return rc;
    pthread_mutex_unlock(&pool_of(stream)->lock);
    rc = stream->recipe->find_size(stream->recipe, stream->item, &size, err);
    pthread_mutex_lock(&pool_of(stream)->lock);
    if (rc == 0 && stream->state == STREAM_UNMEASURED) {
        stream_settle(stream, STREAM_WHOLE, size, nullptr);
        stream_mark_unsaved(stream);
    }
    return rc == ERROR_DAMAGE ? 0 : rc;
}

static void believe_recipe(struct stream *stream)
{
    uint64_t size = stream->recipe->stated_size(stream->recipe, stream->item);
    if (size != UINT64_MAX && size > stream->size && !pool_of(stream)->with.decode_for_sizes)
        stream_settle(stream, STREAM_STATED, size, nullptr);
}

static int find_size(struct stream *stream, uint64_t most_kept, struct error *err)
{
    if (stream->recipe->stated_size != nullptr)
        believe_recipe(stream);
    int rc = stream->recipe->find_size != nullptr ? ask_for_size(stream, err) : 0;
    if (rc != 0 || stream->state != STREAM_UNMEASURED)
        return rc;
    return stream_fill(stream, &(struct demand){.kind = DEMAND_SIZE, .to = UINT64_MAX, .most_kept = most_kept}, err);
}

int stream_find_size(struct stream *stream, uint64_t most_kept, struct blob_size *size, struct error *err)
{
    int rc = enter(stream, err);
    if (rc != 0)
        return rc;
    if (stream->state == STREAM_UNMEASURED)
        rc = find_size(stream, most_kept, err);
    if (rc == 0)
        *size = (struct blob_size){
            .good = stream->size, .damaged = stream->state == STREAM_DAMAGED, .flawed = stream->damage != nullptr};
    leave(stream);
    return rc;
}

static uint64_t most_kept_by_pass(const struct stream *stream)
{
    return pool_of(stream)->budget.size / 16 * 13;
}

/* Every reader asks for the size first, so the pass leaves the start of the file in the cache. */
static int stream_measure(struct blob *blob, struct blob_size *size, struct error *err)
{
    struct stream *stream = CONTAINER_OF(blob, struct stream, blob);
    return stream_find_size(stream, most_kept_by_pass(stream), size, err);
}

/* Output is made ahead in pieces that end at checkpoints, so that several threads can each make one. */
static uint64_t piece_end(struct stream *stream, uint64_t from)
{
    uint64_t end = stream->recipe->one_at_a_time
                       ? UINT64_MAX
                       : checkpoints_from(pool_of(stream)->checkpoints, &stream->checkpoints, from + SHORTEST_PIECE);
    return MIN(end, stream_end(stream));
}

static int make_piece(struct stream *stream, const struct slice *slice, uint64_t wanted_from, uint64_t from,
                      uint64_t to)
{
    struct demand demand = {.kind = DEMAND_AHEAD,
                            .from = from,
                            .to = to,
                            .wanted_from = wanted_from,
                            .most_kept = UINT64_MAX,
                            .slice = slice};
    struct error ignored;
    return stream_fill(stream, &demand, &ignored);
}

struct piece_job {
    struct job job;
    struct stream *stream;
    const struct track *track;
    uint64_t began, from, to;
};

static void run_piece_job(struct job *job)
{
    struct piece_job *piece = CONTAINER_OF(job, struct piece_job, job);
    const struct track *track = piece->track;
    pthread_mutex_lock(&pool_of(piece->stream)->lock);
    if (track->began == piece->began)
        make_piece(piece->stream, nullptr, track->next, MAX(piece->from, track->next), piece->to);
    pthread_mutex_unlock(&pool_of(piece->stream)->lock);
    free(piece);
}

static void order_piece(struct stream *stream, struct track *track, uint64_t to)
{
    struct piece_job *piece = malloc(sizeof *piece);
    if (piece != nullptr)
        *piece = (struct piece_job){{.run = run_piece_job}, stream, track, track->began, track->issued, to};
    if (piece != nullptr && !workers_submit(pool_of(stream)->with.workers, PRIORITY_READ_AHEAD, &piece->job))
        free(piece);
    track->issued = to;
}

static void read_ahead(struct stream *stream, uint64_t offset, size_t length, uint64_t bound)
{
    uint64_t window;
    struct track *track = read_ahead_note(pool_of(stream)->read_ahead, stream, offset, length, &window);
    /* Output beyond the cache's capacity would be evicted unread, and decoded again. */
    window = MIN(window, pool_get_cache_capacity(pool_of(stream)) / 2);
    uint64_t limit = MIN(MIN(stream_end(stream), bound), track->next + window);
    track->issued = MAX(track->issued, track->next);
    while ((track->issued = cache_reach(stream->extents, track->issued, limit)) < limit) {
        uint64_t to = piece_end(stream, track->issued);
        /* A piece that stops short of a checkpoint makes the next one wait for it, so that is put off while it can be.
         */
        if (to > limit && limit - track->issued < window / 2 && track->issued - track->next >= 2 * length)
            break;
        order_piece(stream, track, MIN(to, limit));
    }
}

/* The rest is for stream_keep(). */
static uint64_t most_kept_by_scan(const struct stream *stream)
{
    return most_kept_by_pass(stream) / 8 * 7;
}

/* Where a read's bytes go: copied to `bytes`, or else lent. */
struct delivery {
    uint8_t *bytes;
    struct loan *loan;
    const struct slice *slice; /* through which it is read, or nullptr */
    bool is_scan;
    size_t got;
};

static int deliver(struct stream *stream, uint64_t offset, size_t length, struct delivery *to, struct error *err)
{
    struct stream_pool *pool = pool_of(stream);
    while (to->got < length && (to->loan == nullptr || !loan_is_full(to->loan))) {
        uint64_t at = offset + to->got;
        struct demand demand = {.kind = DEMAND_READ,
                                .from = at,
                                .to = roundup(offset + length, to->is_scan ? STEP : READ_GRAIN),
                                .wanted_from = to->is_scan ? 0 : at,
                                .most_kept = to->is_scan ? most_kept_by_scan(stream) : UINT64_MAX,
                                .slice = to->slice};
        int rc = stream_fill(stream, &demand, err);
        struct extent *extent = demand.first;
        if (extent == nullptr && rc == 0 && stream->state == STREAM_DAMAGED)
            return error_set(err, ERROR_DAMAGE, "%s", stream->damage != nullptr ? stream->damage : "damaged data");
        if (extent == nullptr)
            return rc;
        uint8_t *start = extent->data + (at - extent->offset);
        size_t count = MIN(length - to->got, extent->offset + extent->length - at);
        if (to->bytes == nullptr) {
            loan_add(to->loan, start, count, extent);
        } else {
            pthread_mutex_unlock(&pool->lock);
            memcpy(to->bytes + to->got, start, count);
            pthread_mutex_lock(&pool->lock);
            cache_unpin(extent, to->is_scan ? 0 : count, stream->is_container);
        }
        to->got += count;
    }
    return 0;
}

/* A pass for the size may be waiting to see what its readers do. */
static void wake_pass(struct stream *stream)
{
    if (stream->state == STREAM_UNMEASURED)
        cursors_announce_output(pool_of(stream)->cursors, &stream->cursors);
}

static int serve(struct stream *stream, uint64_t offset, size_t length, struct delivery *to, struct error *err)
{
    length = bytes_within(INT64_MAX, offset, length);
    int rc = enter(stream, err);
    if (rc != 0)
        return rc;
    uint64_t end = offset + bytes_within(stream_end(stream), offset, length);
    if (cache_reach(stream->extents, offset, end) < end && (rc = task_may_wait(err)) == 0)
        wake_pass(stream);
    if (rc == 0 && end > offset && !to->is_scan) {
        stream->read_at = monotonic_now();
        read_ahead(stream, offset, end - offset,
                   to->slice != nullptr ? to->slice->start + to->slice->length : UINT64_MAX);
    }
    if (rc == 0)
        rc = deliver(stream, offset, length, to, err);
    wake_pass(stream);
    leave(stream);
    return rc;
}

static int read_for(struct stream *stream, const struct slice *slice, uint64_t offset, void *bytes, size_t length,
                    size_t *got, struct error *err)
{
    struct excerpts *own = own_excerpts, *excerpts = stream->recipe->identify != nullptr ? own : nullptr;
    struct excerpt wanted = {.offset = offset, .length = length};
    int rc = excerpts != nullptr ? stream->recipe->identify(stream->recipe, stream->item, &wanted.file, err) : 0;
    if (rc != 0 || (excerpts != nullptr && excerpts_find(excerpts, &wanted, bytes, got)))
        return rc;
    struct delivery to = {.bytes = bytes, .slice = slice};
    own_excerpts = excerpts != nullptr ? nullptr : own;
    rc = serve(stream, offset, length, &to, err);
    own_excerpts = own;
    *got = to.got;
    if (rc == 0 && excerpts != nullptr && !wanted.file.is_private)
        excerpts_add(excerpts, &wanted, bytes, *got);
    return rc;
}

static int stream_read(struct blob *blob, uint64_t offset, void *bytes, size_t length, size_t *got, struct error *err)
{
    return read_for(CONTAINER_OF(blob, struct stream, blob), nullptr, offset, bytes, length, got, err);
}

int stream_scan(struct stream *stream, uint64_t offset, void *bytes, size_t length, size_t *got, struct error *err)
{
    struct delivery to = {.bytes = bytes, .is_scan = true};
    int rc = serve(stream, offset, length, &to, err);
    *got = to.got;
    return rc;
}

void stream_keep(struct stream *stream, uint64_t offset, uint64_t length)
{
    pthread_mutex_lock(&pool_of(stream)->lock);
    if (cache_awaited(stream->extents) < most_kept_by_pass(stream))
        cache_await(stream->extents, offset, offset + length);
    pthread_mutex_unlock(&pool_of(stream)->lock);
}

void stream_note_unordered_slice(struct stream *stream, uint64_t offset, uint64_t length)
{
    struct stream_pool *pool = pool_of(stream);
    if (!CAN_SPILL_BESIDE_SCAN || !pool->with.may_spill_scans || workers_cpus(pool->with.workers) == 1)
        return;
    uint64_t distance = offset - checkpoints_up_to(pool->checkpoints, &stream->checkpoints, offset);
    pthread_mutex_lock(&pool->lock);
    stream->spills_scan |= distance > length;
    pthread_mutex_unlock(&pool->lock);
}

uint64_t stream_last_frame(struct stream *stream)
{
    return checkpoints_last_stateless(pool_of(stream)->checkpoints, &stream->checkpoints);
}

static void take_back(struct loan *loan)
{
    struct stream_pool *pool = loan->lender;
    pthread_mutex_lock(&pool->lock);
    for (size_t i = 0; i < loan->lent; i++)
        cache_unpin(loan->holders[i], loan->pieces[i].iov_len, false);
    pthread_mutex_unlock(&pool->lock);
}

static int lend_for(struct stream *stream, const struct slice *slice, uint64_t offset, size_t length, struct loan *loan,
                    struct error *err)
{
    int rc = serve(stream, offset, length, &(struct delivery){.loan = loan, .slice = slice}, err);
    loan->complete = !loan_is_full(loan);
    loan->lender = pool_of(stream);
    loan->take_back = take_back;
    return rc;
}

static int stream_lend(struct blob *blob, uint64_t offset, size_t length, struct loan *loan, struct error *err)
{
    return lend_for(CONTAINER_OF(blob, struct stream, blob), nullptr, offset, length, loan, err);
}

/* Ends once a reader comes, since read-ahead knows better where that is. */
static void make_start(struct stream *stream, uint64_t length)
{
    int64_t read_at = stream->read_at;
    for (uint64_t from = 0, to; from < MIN(length, stream->size) && stream->read_at == read_at; from = to) {
        to = piece_end(stream, from);
        if (make_piece(stream, nullptr, 0, from, MIN(to, length)) != 0)
            return;
    }
}

static void stream_prepare(struct blob *blob, uint64_t length, enum expectation expectation)
{
    struct stream *stream = CONTAINER_OF(blob, struct stream, blob);
    struct error ignored;
    if (enter(stream, &ignored) != 0)
        return;
    /* Waiting for another thread would idle this one. */
    if (!cursors_are_busy(stream->cursors)) {
        bool was_measured = stream->state != STREAM_UNMEASURED;
        if (!was_measured)
            find_size(stream, length, &ignored);
        if (expectation == EXPECT_BYTES && (was_measured || stream->state == STREAM_STATED))
            make_start(stream, length);
    }
    leave(stream);
}

static struct stream *whole_of(const struct slice *slice)
{
    return CONTAINER_OF(slice->whole, struct stream, blob);
}

static int slice_read(struct blob *blob, uint64_t offset, void *bytes, size_t length, size_t *got, struct error *err)
{
    const struct slice *slice = CONTAINER_OF(blob, struct slice, blob);
    length = bytes_within(slice->length, offset, length);
    return length == 0 ? 0 : read_for(whole_of(slice), slice, slice->start + offset, bytes, length, got, err);
}

static int slice_lend(struct blob *blob, uint64_t offset, size_t length, struct loan *loan, struct error *err)
{
    const struct slice *slice = CONTAINER_OF(blob, struct slice, blob);
    length = bytes_within(slice->length, offset, length);
    return length == 0 ? 0 : lend_for(whole_of(slice), slice, slice->start + offset, length, loan, err);
}

/* What a scan left in the cache has no copy in the spill, so prefetching must not evict it. */
static uint64_t get_prefetch_limit(const struct stream *stream)
{
    const struct stream_pool *pool = pool_of(stream);
    uint64_t capacity = pool_get_cache_capacity(pool), used = cache_awaited(stream->extents) + pool->budget.size / 16;
    return stream->spills_scan ? capacity - MIN(used, capacity) : UINT64_MAX;
}

/* A guess must not waste more than the file itself, as going back to a distant checkpoint would. */
static void slice_prepare(struct blob *blob, uint64_t length, enum expectation expectation)
{
    const struct slice *slice = CONTAINER_OF(blob, struct slice, blob);
    struct stream *stream = whole_of(slice);
    struct error ignored;
    if (expectation != EXPECT_BYTES || enter(stream, &ignored) != 0)
        return;
    uint64_t end = slice->start + MIN(length, slice->length);
    uint64_t from = cache_reach(stream->extents, slice->start, end);
    uint64_t distance = from - checkpoints_up_to(pool_of(stream)->checkpoints, &stream->checkpoints, from);
    bool is_cheap = distance <= slice->length || stream_spills(stream) || stream_has_copy(stream, from);
    while (is_cheap && from < end) {
        uint64_t to = MIN(piece_end(stream, from), end);
        /* In short pieces, since other threads are filling the cache too. */
        to = stream->spills_scan ? MIN(to, from + STEP) : to;
        if (to - from > get_prefetch_limit(stream) || make_piece(stream, slice, slice->start, from, to) != 0)
            break;
        from = to;
    }
    leave(stream);
}

void stream_slice_init(struct slice *slice, struct stream *whole, uint64_t start, uint64_t length)
{
    static const struct blob_type type = {
        .measure = slice_measure, .read = slice_read, .lend = slice_lend, .prepare = slice_prepare};
    *slice = (struct slice){.blob = {&type}, .whole = &whole->blob, .start = start, .length = length};
}

void stream_init(struct stream *stream, struct recipe *recipe, uint32_t item)
{
    static const struct blob_type type = {
        .measure = stream_measure, .read = stream_read, .lend = stream_lend, .prepare = stream_prepare};
    *stream = (struct stream){.blob = {&type}, .recipe = recipe, .item = item};
}
