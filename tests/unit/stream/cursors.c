/* A producer too large to rest in memory, whose byte at each offset is known. */
#include "stream/stream.h"

#include <criterion/criterion.h>
#include <stdlib.h>

static const size_t MEMORY = 16 * MIB;

struct counter {
    struct producer producer;
    uint64_t next;
};

static uint8_t byte_at(uint64_t offset)
{
    return (uint8_t)(offset % 251);
}

static int counter_produce(struct producer *producer, struct buffer *out, size_t want, struct error *err)
{
    (void)err;
    for (size_t i = 0; i < want; i++)
        buffer_append(out, &(uint8_t){byte_at(CONTAINER_OF(producer, struct counter, producer)->next++)}, 1);
    return 0;
}

static void counter_close(struct producer *producer)
{
    free(CONTAINER_OF(producer, struct counter, producer));
}

static size_t counter_footprint(const struct producer *producer)
{
    (void)producer;
    return MEMORY / 2;
}

static void counter_save(struct producer *producer, struct checkpoint *checkpoint)
{
    (void)producer, (void)checkpoint;
}

static int counter_open(struct recipe *recipe, uint32_t item, const struct checkpoint *from, struct producer **producer,
                        struct error *err)
{
    static const struct producer_type type = {
        .produce = counter_produce, .close = counter_close, .footprint = counter_footprint, .save = counter_save};
    (void)recipe, (void)item;
    struct counter *counter = malloc(sizeof *counter);
    if (counter == nullptr)
        return error_no_memory(err);
    *counter = (struct counter){.producer = {.type = &type}, .next = from != nullptr ? from->offset : 0};
    *producer = &counter->producer;
    return 0;
}

Test(cursors, the_only_cursor_of_a_stream_is_woken_from_sleep)
{
    struct handles handles = {0};
    struct workers *workers = workers_new(1, MEMORY, &handles);
    struct stream_pool *pool = stream_pool_new(&(struct stream_pool_options){.memory = MEMORY, .workers = workers});
    cr_assert_not_null(pool);
    struct recipe recipe = {.pool = pool, .open = counter_open, .one_at_a_time = true};
    struct stream stream;
    stream_init(&stream, &recipe, 0);
    for (uint64_t offset = 0; offset < 200 * KIB; offset += 50 * KIB) {
        uint8_t byte;
        size_t got;
        struct error err;
        cr_assert_eq(blob_read(&stream.blob, offset, &byte, 1, &got, &err), 0);
        cr_assert(got == 1 && byte == byte_at(offset));
        cr_assert_lt(stream_pool_counters(pool).memory, MEMORY / 2);
    }
    cr_assert(workers_stop(workers, SECOND));
    stream_pool_free(pool);
    workers_free(workers);
}
