/* Cached output that waits to be compressed into the spill, so that its producer need not do that between its steps.
 * Private to the stream layer. Call everything with the pool's lock. */
#pragma once

#include "base/list.h"
#include "stream/stream.h"

struct spill_queue {
    struct list queued, writing; /* oldest first */
    unsigned entry_count;        /* of both lists */
    unsigned writer_count;       /* jobs that are submitted and have not returned */
};

void spill_queue_init(struct spill_queue *queue);

/* Has the cached extent that holds `offset` copied to the spill. If the queue is full or no other thread can help, the
 * caller does the writing, and drops the lock meanwhile. */
void spill_queue_add(struct stream *stream, uint64_t offset);

/* As copies_read(), for output whose copy is not complete yet. */
[[nodiscard]] bool spill_queue_read(struct stream *stream, uint64_t *offset, struct buffer *bytes);
