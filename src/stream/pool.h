/* What the streams share. Private to the stream layer. */
#pragma once

#include "base/arena.h"
#include "stream/cache.h"
#include "stream/checkpoints.h"
#include "stream/copies.h"
#include "stream/cursors.h"
#include "stream/read_ahead.h"
#include "stream/spill_queue.h"
#include "stream/stream.h"

enum stream_state {
    STREAM_UNMEASURED,
    STREAM_WHOLE,
    STREAM_DAMAGED,
    STREAM_STATED, /* the size is the file's own word */
};

struct stream_pool {
    struct stream_pool_options with;
    struct budget budget;
    struct checkpoint_store *checkpoints;
    struct copy_store *copies;
    _Atomic uint64_t decoded, decoded_in_parts, input_passed;
    uint64_t resident_at_start;
    pthread_mutex_t lock; /* guards the rest, and each stream's own fields */
    struct cache *cache;
    struct cursor_store *cursors;
    struct read_ahead *read_ahead;
    struct spill_queue spill_queue;
    size_t peak_memory;
    uint64_t churn; /* bytes made since the heap was last looked at */
    ARRAY(struct stream *) unsaved;
    struct arena messages;
};

static inline struct stream_pool *pool_of(const struct stream *stream)
{
    return stream->recipe->pool;
}

/* UINT64_MAX while it is unknown. This and the rest are called with the lock. */
static inline uint64_t stream_end(const struct stream *stream)
{
    return stream->state != STREAM_UNMEASURED ? stream->size : UINT64_MAX;
}

/* A size that the file itself states is quickly read again, with all its checkpoints. */
static inline bool stream_is_worth_saving(const struct stream *stream)
{
    return stream->state != STREAM_STATED || stream->recipe->stated_size != nullptr;
}

/* `damage` may be nullptr. */
void stream_settle(struct stream *stream, enum stream_state state, uint64_t size, const char *damage);
void stream_note_damage(struct stream *stream, const char *damage); /* within a size that stays */
void stream_mark_unsaved(struct stream *stream);

/* The size in bytes beyond which the cache evicts unread output. */
size_t pool_get_cache_capacity(const struct stream_pool *pool);

/* Gets back within the budget. Drops the lock meanwhile. */
void pool_make_room(struct stream_pool *pool);
