#include "stream/spill_queue.h"

#include "stream/pool.h"

#include <stdlib.h>

/* An entry pins one step of output, which may have left the cache and so the budget. */
static constexpr unsigned MAX_ENTRIES = 16;
/* Compressing takes about twice as long as decoding, so more writers would have no work. */
static constexpr unsigned MAX_WRITERS = 3;

struct entry {
    struct list link;
    struct stream *stream;
    struct extent *extent; /* pinned */
};

struct writer {
    struct job job;
    struct stream_pool *pool;
};

void spill_queue_init(struct spill_queue *queue)
{
    *queue = (struct spill_queue){0};
    list_init(&queue->queued);
    list_init(&queue->writing);
}

/* A cancelled task writes nothing: the output can still be decoded again. */
static void write_oldest_entry(struct stream_pool *pool)
{
    struct spill_queue *queue = &pool->spill_queue;
    struct entry *entry = CONTAINER_OF(queue->queued.next, struct entry, link);
    const struct extent *extent = entry->extent;
    struct error ignored;
    list_remove(&entry->link);
    list_append(&queue->writing, &entry->link);
    pthread_mutex_unlock(&pool->lock);
    if (task_step(&ignored) == 0)
        copies_add(pool->copies, &entry->stream->copies, extent->offset,
                   &(struct buffer){.data = extent->data, .length = extent->length});
    pthread_mutex_lock(&pool->lock);
    list_remove(&entry->link);
    queue->entry_count--;
    cache_unpin(entry->extent, 0, false);
    free(entry);
}

static void run_writer(struct job *job)
{
    struct stream_pool *pool = CONTAINER_OF(job, struct writer, job)->pool;
    free(job);
    pthread_mutex_lock(&pool->lock);
    while (!list_empty(&pool->spill_queue.queued))
        write_oldest_entry(pool); /* NOLINT(clang-analyzer-unix.Malloc): the freed entry was unlinked */
    pool->spill_queue.writer_count--;
    pthread_mutex_unlock(&pool->lock);
}

static void start_writer(struct stream_pool *pool)
{
    struct writer *writer = malloc(sizeof *writer);
    if (writer == nullptr)
        return;
    *writer = (struct writer){.job = {.run = run_writer}, .pool = pool};
    if (workers_submit(pool->with.workers, PRIORITY_DEMAND, &writer->job))
        pool->spill_queue.writer_count++;
    else
        free(writer);
}

void spill_queue_add(struct stream *stream, uint64_t offset)
{
    struct stream_pool *pool = pool_of(stream);
    struct spill_queue *queue = &pool->spill_queue;
    struct entry *entry = malloc(sizeof *entry);
    if (entry == nullptr || (entry->extent = cache_pin(stream->extents, offset)) == nullptr) {
        free(entry);
        return;
    }
    entry->stream = stream;
    list_append(&queue->queued, &entry->link);
    queue->entry_count++;
    unsigned max_writers = MIN(MAX_WRITERS, workers_cpus(pool->with.workers) - 1);
    if (queue->writer_count < MIN(max_writers, queue->entry_count) && !task_current()->works_alone)
        start_writer(pool);
    if (queue->writer_count == 0 || queue->entry_count > MAX_ENTRIES)
        write_oldest_entry(pool);
}

static const struct extent *find_extent(struct list *entries, const struct stream *stream, uint64_t offset)
{
    LIST_EACH(link, entries) {
        const struct entry *entry = CONTAINER_OF(link, struct entry, link);
        if (entry->stream == stream && offset - entry->extent->offset < entry->extent->length)
            return entry->extent;
    }
    return nullptr;
}

bool spill_queue_read(struct stream *stream, uint64_t *offset, struct buffer *bytes)
{
    struct spill_queue *queue = &pool_of(stream)->spill_queue;
    const struct extent *extent = find_extent(&queue->queued, stream, *offset);
    if (extent == nullptr && (extent = find_extent(&queue->writing, stream, *offset)) == nullptr)
        return false;
    buffer_append(bytes, extent->data, extent->length);
    *offset = extent->offset;
    return !bytes->failed;
}
