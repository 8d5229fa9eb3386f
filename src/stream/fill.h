/* Getting a stream's output made. Whoever needs output that nobody is making makes it, on its own thread and with no
 * lock held, so streams can stack without deadlock. Private to the stream layer. */
#pragma once

#include "stream/pool.h"

struct demand {
    enum {
        DEMAND_READ,  /* met by the extent at `from`, though it runs on to `to` */
        DEMAND_AHEAD, /* one try at from..to, which waits for nobody who will make that anyway */
        DEMAND_SIZE
    } kind;
    uint64_t from, to;
    uint64_t wanted_from;      /* output before this is made only in passing */
    uint64_t most_kept;        /* of the stream's output, for readers to come */
    const struct slice *slice; /* that is read, or nullptr */
    struct extent *first;      /* of a read: set, and pinned, unless the stream ends before it */
};

/* Whether output that is made in passing goes to the spill, and so is never made in vain. */
bool stream_spills(const struct stream *stream);

/* Whether the output at `offset` can be read from the spill. */
bool stream_has_copy(struct stream *stream, uint64_t offset);

/* Called with the pool's lock, which it drops meanwhile. */
[[nodiscard]] int stream_fill(struct stream *stream, struct demand *demand, struct error *err);
