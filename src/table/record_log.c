#include "table/record_log.h"

#include "io/task.h"

constexpr size_t SEGMENT_SIZE = 64 * KIB;

/* One of the two is empty. */
struct log_segment {
    struct buffer bytes;
    struct block_list blocks;
};

void record_log_free(struct record_log *log)
{
    ARRAY_EACH(segment, &log->segments) {
        buffer_free(&segment->bytes);
        block_list_free(log->store, &segment->blocks);
    }
    free(log->segments.items);
    buffer_free(&log->open_segment);
}

/* Call with the lock. */
static bool end_segment(struct record_log *log)
{
    struct log_segment *segment = log->open_segment.length > 0 ? array_push(&log->segments) : nullptr;
    if (segment == nullptr)
        return false;
    segment->bytes = log->open_segment;
    log->open_segment = (struct buffer){};
    return true;
}

/* The store may wait, so the lock is not held meanwhile, and readers still use the segment's `bytes`. */
static void store_segment(struct record_log *log, size_t index, struct buffer bytes)
{
    struct block_list blocks = {};
    struct error ignored;
    if (block_list_append(log->store, &blocks, &bytes, 0, &ignored) != 0)
        return;
    pthread_mutex_lock(&log->lock);
    buffer_free(&log->segments.items[index].bytes);
    log->segments.items[index].blocks = blocks;
    pthread_mutex_unlock(&log->lock);
}

bool record_log_append(struct record_log *log, const void *record, size_t length)
{
    pthread_mutex_lock(&log->lock);
    buffer_append(&log->open_segment, record, length);
    bool is_appended = !log->open_segment.failed;
    log->open_segment.failed = false;
    struct buffer bytes = log->open_segment;
    size_t index = log->segments.count;
    bool is_ended = bytes.length + length > SEGMENT_SIZE && !task_current()->must_not_wait && end_segment(log);
    pthread_mutex_unlock(&log->lock);
    if (is_ended)
        store_segment(log, index, bytes);
    return is_appended;
}

size_t record_log_seal(struct record_log *log)
{
    pthread_mutex_lock(&log->lock);
    end_segment(log);
    size_t count = log->segments.count;
    pthread_mutex_unlock(&log->lock);
    return count;
}

bool record_log_read_segment(struct record_log *log, size_t index, struct buffer *records)
{
    struct error ignored;
    records->length = 0;
    pthread_mutex_lock(&log->lock);
    struct log_segment segment = log->segments.items[index];
    buffer_append(records, segment.bytes.data, segment.bytes.length);
    pthread_mutex_unlock(&log->lock);
    bool is_read = segment.blocks.blocks.count > 0
                       ? block_list_get(log->store, &segment.blocks, 0, records, &ignored) == 0
                       : !records->failed;
    if (!is_read)
        buffer_free(records);
    return is_read;
}
