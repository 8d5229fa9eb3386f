/* The entry's head holds the damage message and the table of checkpoints; its body holds their states. */
#include "stream/saving.h"

#include <stdlib.h>

static void adopt(struct stream *stream, const struct index_entry *entry, const char *damage, struct unpacker table)
{
    struct stream_pool *pool = pool_of(stream);
    checkpoints_unpack(pool->checkpoints, &stream->checkpoints, table, entry->body_at);
    /* A stated size must never pass for one that was checked. */
    bool damaged = entry->state == STREAM_DAMAGED;
    if (damaged || entry->state == STREAM_WHOLE)
        stream_settle(stream, entry->state, entry->value, damaged ? damage : nullptr);
    else
        stream->size = checkpoints_up_to(pool->checkpoints, &stream->checkpoints, UINT64_MAX);
}

int stream_load(struct stream *stream, struct error *err)
{
    struct stream_pool *pool = pool_of(stream);
    struct index *index = pool->with.index;
    if (stream->loaded || index == nullptr || stream->recipe->identify == nullptr)
        return 0;
    struct index_key key;
    int rc = task_may_wait(err);
    if (rc != 0 || (rc = stream->recipe->identify(stream->recipe, stream->item, &key, err)) != 0)
        return rc;
    struct index_entry entry;
    bool found = index_find(index, &key, &entry);
    const char *damage = buffer_string(&entry.head);
    size_t skipped = MIN(strlen(damage) + 1, entry.head.length);
    struct unpacker table = {.next = (const uint8_t *)damage + skipped, .left = entry.head.length - skipped};
    found = found && !entry.head.failed &&
            (!pool->with.check_index || checkpoints_are_sound(pool->checkpoints, table, entry.body_at));
    pthread_mutex_lock(&pool->lock);
    if (found && !stream->loaded)
        adopt(stream, &entry, damage, table);
    stream->loaded = true;
    pthread_mutex_unlock(&pool->lock);
    buffer_free(&entry.head);
    return 0;
}

/* `affordable` is the part of its allowance that each entry may use. */
static void describe(struct stream *stream, struct index_writer *writer, double affordable)
{
    struct stream_pool *pool = pool_of(stream);
    struct index_key key;
    struct error ignored;
    if (stream->recipe->identify(stream->recipe, stream->item, &key, &ignored) != 0)
        return;
    pthread_mutex_lock(&pool->lock);
    uint64_t size = stream->size, last = checkpoints_up_to(pool->checkpoints, &stream->checkpoints, UINT64_MAX);
    const char *damage = stream->damage != nullptr ? stream->damage : "";
    bool is_worth_saving = stream_is_worth_saving(stream);
    /* Without its checkpoints a stream is saved as unmeasured, so that the next pass restores them. */
    bool lacks_checkpoints = stream->lost_checkpoints && size - last > WIDEST_GAP;
    struct index_entry entry = {.state = lacks_checkpoints ? STREAM_UNMEASURED : stream->state, .value = size};
    pthread_mutex_unlock(&pool->lock);
    struct buffer body = {0};
    affordable = key.is_private ? 0 : affordable;
    buffer_append(&entry.head, damage, strlen(damage) + 1);
    checkpoints_pack(pool->checkpoints, &stream->checkpoints, size, (uint64_t)((double)key.allowance * affordable),
                     &entry.head, &body);
    entry.head.length -= entry.head.length == 1;
    if (is_worth_saving && !entry.head.failed && !body.failed)
        index_writer_add(writer, &key, &entry, &body);
    buffer_free(&entry.head);
    buffer_free(&body);
}

int stream_pool_save(struct stream_pool *pool, struct error *err)
{
    struct index *index = pool->with.index;
    if (index == nullptr)
        return 0;
    pthread_mutex_lock(&pool->lock);
    typeof(pool->unsaved) streams = pool->unsaved;
    memset(&pool->unsaved, 0, sizeof pool->unsaved);
    ARRAY_EACH(stream, &streams)
        (*stream)->unsaved = false;
    pthread_mutex_unlock(&pool->lock);
    size_t in_memory = checkpoint_store_size(pool->checkpoints);
    double affordable = MIN(1.0, (double)index_size_limit(index) / 2 / (double)MAX(in_memory, 1));
    struct index_writer *writer = nullptr;
    int rc = streams.count > 0 || index_has_news(index) ? index_writer_new(index, &writer, err) : 0;
    for (size_t i = 0; writer != nullptr && i < streams.count; i++)
        describe(streams.items[i], writer, affordable);
    rc = writer != nullptr ? index_writer_commit(writer, err) : rc;
    pthread_mutex_lock(&pool->lock);
    for (size_t i = 0; rc != 0 && i < streams.count; i++)
        stream_mark_unsaved(streams.items[i]);
    pthread_mutex_unlock(&pool->lock);
    free(streams.items);
    return rc;
}
