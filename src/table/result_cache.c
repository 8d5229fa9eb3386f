/* A fact is one index entry. A block list has an entry for each block, whose value is the count of blocks and the
 * block's tag. Its first entry also has a second chunk if there is a log: the source's stamp or 0, and the messages. */
#include "table/result_cache.h"

#include "table/record_log.h"

#include <stdlib.h>

constexpr size_t FACT_SLACK = 8 * KIB;

struct cached_list {
    uint64_t name, stamp;
    const struct block_list *blocks; /* nullptr if it was loaded from the index */
    const struct report_log *log;
    uint32_t block_count;
    enum retention retention;
};

/* How much a save covers. */
struct save_extent {
    size_t list_segment_count, fact_segment_count;
    uint64_t addition_count;
};

struct result_cache {
    struct index_contributor contributor;
    struct result_cache_options options;
    struct record_log lists;           /* of struct cached_list */
    struct record_log facts;           /* each: its name, stamp and value, and its chunk after its length */
    pthread_mutex_t lock;              /* guards the rest */
    struct save_extent written, saved; /* by the save that is under way; by the last that succeeded */
    uint64_t addition_count;           /* of lists and facts */
    uint64_t sizes[RETENTION_COUNT];
    _Atomic uint64_t source_stamp;
    enum retention first_dropped;
};

static struct result_cache *get_cache(struct index_contributor *contributor)
{
    return CONTAINER_OF(contributor, struct result_cache, contributor);
}

static struct index_key get_block_key(uint64_t name, uint64_t stamp, size_t block_index)
{
    return (struct index_key){.name = name + block_index * INDEX_KIND_LIMIT, .stamp = stamp};
}

static void append_log(struct result_cache *cache, const struct report_log *log, struct buffer *head)
{
    struct buffer text = {0};
    buffer_pack_number(&text, log->reads_all_files ? cache->source_stamp | 1 : 0);
    report_serialize_log(cache->options.report, log, &text);
    chunk_pack(head, text.data, text.length, CHUNK_DENSE);
    head->failed |= text.failed;
    buffer_free(&text);
}

/* An empty list has one entry too. A list that lacks an entry is not found. */
static void write_list(struct result_cache *cache, const struct cached_list *list, struct index_writer *writer)
{
    struct index_entry entry = {0};
    struct error ignored;
    for (size_t index = 0; index < MAX(list->block_count, 1U); index++) {
        struct index_key key = get_block_key(list->name, list->stamp, index);
        entry.head.length = 0;
        entry.value =
            id_pair(list->block_count, list->block_count > 0 ? block_list_get_block(list->blocks, index).tag : 0);
        if (list->block_count > 0 &&
            block_list_get_chunk(cache->options.store, list->blocks, index, &entry.head, &ignored) != 0)
            break;
        if (index == 0 && list->log != nullptr)
            append_log(cache, list->log, &entry.head);
        if (!entry.head.failed)
            index_writer_add(writer, &key, &entry, &(struct buffer){0});
    }
    buffer_free(&entry.head);
}

static void write_lists(struct result_cache *cache, enum retention retention, uint64_t capacity,
                        struct index_writer *writer)
{
    struct buffer records = {0};
    bool is_dropped = retention >= cache->first_dropped;
    for (size_t segment = is_dropped ? 0 : cache->saved.list_segment_count; segment < cache->written.list_segment_count;
         segment++) {
        record_log_read_segment(&cache->lists, segment, &records);
        for (struct unpacker rest = unpacker_of(&records); rest.left > 0;) {
            struct cached_list list;
            unpack_bytes(&rest, &list, sizeof list);
            if (list.retention != retention)
                continue;
            bool is_saved = list.blocks == nullptr || segment < cache->saved.list_segment_count;
            uint64_t size = is_saved ? 0 : block_list_get_packed_size(list.blocks);
            if (is_dropped) {
                for (size_t index = 0; is_saved && index < list.block_count; index++)
                    index_writer_remove(writer, get_block_key(list.name, list.stamp, index).name);
            } else if (!is_saved && size <= capacity) {
                capacity -= size;
                write_list(cache, &list, writer);
            }
        }
    }
    buffer_free(&records);
}

static void write_facts(struct result_cache *cache, struct index_writer *writer)
{
    struct buffer records = {0};
    for (size_t segment = cache->saved.fact_segment_count; segment < cache->written.fact_segment_count; segment++) {
        record_log_read_segment(&cache->facts, segment, &records);
        for (struct unpacker rest = unpacker_of(&records); rest.left > 0;) {
            uint64_t words[3];
            unpack_bytes(&rest, words, sizeof words);
            struct unpacker chunk = unpack_part(&rest, unpack_number(&rest));
            struct index_entry entry = {.value = words[2],
                                        .head = {.data = (uint8_t *)chunk.next, .length = chunk.left}};
            index_writer_add(writer, &(struct index_key){.name = words[0], .stamp = words[1]}, &entry,
                             &(struct buffer){0});
        }
    }
    buffer_free(&records);
}

static void contribute(struct index_contributor *contributor, struct index_writer *writer)
{
    struct result_cache *cache = get_cache(contributor);
    pthread_mutex_lock(&cache->lock);
    cache->written =
        (struct save_extent){record_log_seal(&cache->lists), record_log_seal(&cache->facts), cache->addition_count};
    write_facts(cache, writer);
    /* An index that outgrows the cache directory's limit is lost whole. */
    uint64_t capacity = index_size_limit(cache->options.index) / 2;
    for (enum retention retention = RETAIN_ALWAYS; retention < RETENTION_COUNT; retention++) {
        write_lists(cache, retention, capacity, writer);
        capacity -= MIN(capacity, cache->sizes[retention]);
    }
    pthread_mutex_unlock(&cache->lock);
}

static void mark_saved(struct index_contributor *contributor)
{
    struct result_cache *cache = get_cache(contributor);
    pthread_mutex_lock(&cache->lock);
    cache->saved = cache->written;
    pthread_mutex_unlock(&cache->lock);
}

static bool has_unsaved_results(struct index_contributor *contributor)
{
    struct result_cache *cache = get_cache(contributor);
    pthread_mutex_lock(&cache->lock);
    bool has_unsaved = cache->addition_count > cache->saved.addition_count;
    pthread_mutex_unlock(&cache->lock);
    return has_unsaved;
}

struct result_cache *result_cache_new(const struct result_cache_options *options)
{
    struct result_cache *cache = malloc(sizeof *cache);
    if (cache == nullptr)
        return nullptr;
    *cache = (struct result_cache){{has_unsaved_results, contribute, mark_saved},
                                   *options,
                                   RECORD_LOG(options->store),
                                   RECORD_LOG(options->store),
                                   PTHREAD_MUTEX_INITIALIZER,
                                   .first_dropped = RETENTION_COUNT};
    index_set_contributor(options->index, &cache->contributor);
    return cache;
}

void result_cache_free(struct result_cache *cache)
{
    if (cache == nullptr)
        return;
    record_log_free(&cache->lists);
    record_log_free(&cache->facts);
    free(cache);
}

struct computation {
    struct result *result;
    struct report *report;
    int (*compute)(void *context, struct error *err);
    void *context;
};

static int compute_and_record(void *context, struct error *err)
{
    const struct computation *computation = context;
    const struct report_recorder *outer = report_get_recorder();
    struct report_recorder recorder = {.is_muted = outer != nullptr && outer->is_muted};
    struct report_recorder *previous = report_swap_recorder(&recorder);
    /* An interrupted attempt may have kept part of its work, whose warnings the next attempt does not raise again. */
    report_replay(computation->report, computation->result->log);
    int rc = computation->compute(computation->context, err);
    report_copy_log(computation->report, &computation->result->log);
    report_swap_recorder(previous);
    free(recorder.message_indexes.items);
    return rc;
}

int result_compute(struct result *result, struct report *report, int (*compute)(void *context, struct error *err),
                   void *context, struct error *err)
{
    int rc = once_run(&result->once, compute_and_record, &(struct computation){result, report, compute, context}, err);
    if (rc == 0)
        report_replay(report, result->log);
    return rc;
}

void result_depend_on_all_files(struct report *report)
{
    report_replay(report, &(struct report_log){.reads_all_files = true});
}

static void track_list(struct result_cache *cache, struct cached_list list, const struct block_list *blocks)
{
    list.block_count = (uint32_t)blocks->blocks.count;
    /* One that was loaded is tracked only so that it can be removed. */
    if (list.blocks != nullptr || list.retention != RETAIN_ALWAYS)
        record_log_append(&cache->lists, &list, sizeof list);
    pthread_mutex_lock(&cache->lock);
    cache->sizes[list.retention] += block_list_get_packed_size(blocks) + list.block_count * INDEX_ENTRY_OVERHEAD;
    cache->addition_count += list.blocks != nullptr;
    pthread_mutex_unlock(&cache->lock);
}

/* Clears *found if the result read other files, and one has changed. */
static int check_log(struct result_cache *cache, struct unpacker *log, bool *found, struct error *err)
{
    uint64_t saved_stamp = unpack_number(log), stamp = 0;
    int rc = saved_stamp != 0 ? cache->options.get_source_stamp(cache->options.context, &stamp, err) : 0;
    *found = rc == 0 && (saved_stamp == 0 || saved_stamp == (stamp | 1));
    if (*found && saved_stamp != 0)
        result_depend_on_all_files(cache->options.report);
    return rc;
}

int result_cache_load(struct result_cache *cache, const struct index_key *key, enum retention retention,
                      struct block_list *blocks, bool *found, struct error *err)
{
    if (!(*found = cache != nullptr))
        return 0;
    struct buffer log_text = {0};
    int rc = 0;
    for (uint64_t index = 0, count = 1; rc == 0 && *found && index < count; index++) {
        struct index_key block_key = get_block_key(key->name, key->stamp, index);
        struct index_entry entry;
        struct chunk_header header;
        *found = index_find(cache->options.index, &block_key, &entry) && (index == 0 || entry.value >> 32 == count);
        count = entry.value >> 32;
        struct unpacker head = unpacker_of(&entry.head), chunk = count > 0 ? chunk_take(&head, &header) : head;
        *found = *found && !chunk.failed && (head.left == 0 || chunk_unpack(&head, &log_text));
        if (*found && count > 0)
            rc = block_list_append_chunk(cache->options.store, blocks, chunk, (uint16_t)entry.value, err);
        buffer_free(&entry.head);
    }
    struct unpacker log = unpacker_of(&log_text);
    if (rc == 0 && *found)
        rc = check_log(cache, &log, found, err);
    if (rc == 0 && *found) {
        report_replay_serialized(cache->options.report, log);
        track_list(cache, (struct cached_list){key->name, key->stamp, .retention = retention}, blocks);
    } else {
        block_list_free(cache->options.store, blocks);
    }
    buffer_free(&log_text);
    return rc;
}

void result_cache_add(struct result_cache *cache, const struct index_key *key, enum retention retention,
                      const struct block_list *blocks)
{
    struct cached_list list = {key->name, key->stamp, blocks, .retention = retention};
    struct error ignored;
    uint64_t stamp;
    if (cache == nullptr)
        return;
    report_copy_log(cache->options.report, &list.log);
    if (list.log != nullptr && list.log->is_incomplete)
        return;
    if (list.log != nullptr && list.log->reads_all_files) {
        if (cache->options.get_source_stamp(cache->options.context, &stamp, &ignored) != 0)
            return;
        cache->source_stamp = stamp;
    }
    track_list(cache, list, blocks);
}

void result_cache_set_allowance(struct result_cache *cache, uint64_t allowance)
{
    if (cache == nullptr)
        return;
    pthread_mutex_lock(&cache->lock);
    uint64_t size = cache->sizes[RETAIN_ALWAYS];
    cache->first_dropped = RETAIN_IF_SPACE;
    while (cache->first_dropped < RETENTION_COUNT && (size += cache->sizes[cache->first_dropped]) <= allowance)
        cache->first_dropped++;
    pthread_mutex_unlock(&cache->lock);
}

static void add_fact(struct result_cache *cache, const struct index_key *key, uint64_t number,
                     const struct buffer *chunk)
{
    const uint64_t words[] = {key->name, key->stamp, number};
    struct buffer record = {0};
    buffer_append(&record, words, sizeof words);
    buffer_pack_number(&record, chunk->length);
    buffer_append(&record, chunk->data, chunk->length);
    bool is_added = !record.failed && record_log_append(&cache->facts, record.data, record.length);
    buffer_free(&record);
    pthread_mutex_lock(&cache->lock);
    cache->addition_count += is_added;
    pthread_mutex_unlock(&cache->lock);
}

bool result_cache_find_number(struct result_cache *cache, const struct index_key *key, uint64_t *number)
{
    struct index_entry entry = {0};
    bool found = cache != nullptr && index_find(cache->options.index, key, &entry);
    if (found)
        *number = entry.value;
    buffer_free(&entry.head);
    return found;
}

bool result_cache_contains(struct result_cache *cache, const struct index_key *key)
{
    return result_cache_find_number(cache, key, &(uint64_t){0});
}

void result_cache_add_number(struct result_cache *cache, const struct index_key *key, uint64_t number)
{
    if (cache != nullptr)
        add_fact(cache, key, number, &(struct buffer){0});
}

bool result_cache_find_bytes(struct result_cache *cache, const struct index_key *key, struct buffer *bytes)
{
    struct index_entry entry = {0};
    bool found = cache != nullptr && index_find(cache->options.index, key, &entry);
    struct unpacker head = unpacker_of(&entry.head);
    if (!(found = found && chunk_unpack(&head, bytes)))
        buffer_free(bytes);
    buffer_free(&entry.head);
    return found;
}

void result_cache_add_bytes(struct result_cache *cache, const struct index_key *key, const struct buffer *bytes)
{
    if (cache == nullptr || bytes->failed || bytes->length > MAX_FACT_SIZE)
        return;
    struct buffer chunk = {0};
    chunk_pack(&chunk, bytes->data, bytes->length, CHUNK_DENSE);
    if (!chunk.failed && chunk.length <= key->allowance + FACT_SLACK)
        add_fact(cache, key, 0, &chunk);
    buffer_free(&chunk);
}
