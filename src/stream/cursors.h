/* A cursor is a producer and where it stands. It belongs to the stream, not to a reader: whoever reads next takes up
 * where the last one left off. Between uses it rests; when memory is short it sleeps, as a checkpoint, or is dropped.
 *
 * Call everything with the lock that the store was given. Those that may drop it meanwhile say so. */
#pragma once

#include "io/producer.h"

#include <pthread.h>

struct cursor_store; /* of all streams */
struct cursors; /* of one stream. The store sets the stream's pointer to it, which is nullptr while there are none */

struct cursor {
    struct producer *producer;    /* nullptr until it is opened, and while it sleeps */
    struct checkpoint checkpoint; /* where it fell asleep; zeroed otherwise */
    uint64_t position;
    bool busy; /* one thread has claimed it, and may use the first two fields with no lock */
    /* While it is busy: */
    uint64_t goal;
    bool runs_ahead; /* nobody waits for it to return, so others may move its goal on */
    bool is_awaited; /* a reader waits for its next step */
};

struct cursor_store *cursor_store_new(size_t budget, pthread_mutex_t *lock);
void cursor_store_free(struct cursor_store *store);

/* Resident bytes: a window counts only as far as it has been filled. */
size_t cursor_store_size(const struct cursor_store *store);

/* What busy cursors, windows and the timeline hold, or will hold once their windows are full. */
size_t cursor_store_get_pinned_size(const struct cursor_store *store);

/* Puts cursors to sleep, or drops them, until they fit beside what checkpoints and others hold. Drops the lock. */
void cursor_store_shrink(struct cursor_store *store, size_t checkpoints, size_t others);

/* The furthest cursor with a position in from..to, or nullptr. */
struct cursor *cursors_find(const struct cursors *cursors, uint64_t from, uint64_t to);
bool cursors_are_busy(const struct cursors *cursors);

/* Waits until a cursor of the stream is no longer busy or, `for_output`, has made some. May return early. Drops the
 * lock. */
[[nodiscard]] int cursors_wait(struct cursor_store *store, struct cursors **cursors, bool for_output,
                               struct error *err);
void cursors_announce_output(struct cursor_store *store, struct cursors **cursors);

/* Gives a busy one, or nullptr when out of memory. No stream reads from another of its own `family`. */
struct cursor *cursor_new(struct cursor_store *store, struct cursors **cursors, const void *family, uint64_t position);
void cursor_claim(struct cursor *cursor);

/* Call before opening the producer. Waits while busy cursors have used their share, unless none of them is of this
 * cursor's family. Drops the lock. */
[[nodiscard]] int cursor_reserve(struct cursor *cursor, struct error *err);

/* Call before each step. Counts the producer's memory, and waits while its window has no room. Drops the lock. */
[[nodiscard]] int cursor_admit(struct cursor *cursor, struct error *err);

/* Either ends a claim. */
void cursor_release(struct cursor *cursor);
void cursor_drop(struct cursor *cursor);
