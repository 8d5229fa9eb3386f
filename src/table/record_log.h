/* An append-only sequence of records, in segments that move to the block store when they are full. A segment that the
 * store refuses stays in memory. Thread-safe. */
#pragma once

#include "table/block_store.h"

struct record_log {
    struct block_store *store;
    pthread_mutex_t lock; /* guards the rest */
    ARRAY(struct log_segment) segments;
    struct buffer open_segment;
};

#define RECORD_LOG(block_store) ((struct record_log){.store = (block_store), .lock = PTHREAD_MUTEX_INITIALIZER})

void record_log_free(struct record_log *log);

/* A record lies in one segment. False when out of memory. Call with no lock held. */
bool record_log_append(struct record_log *log, const void *record, size_t length);

/* Ends the open segment, and gives the count of segments. */
size_t record_log_seal(struct record_log *log);

/* Replaces `records` with those of one segment. False, with `records` empty, if it cannot be read. */
bool record_log_read_segment(struct record_log *log, size_t index, struct buffer *records);
