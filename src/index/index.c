#include "index/index_private.h"

#include "index/cache_dir.h"
#include "io/fully.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

uint64_t index_name(enum index_kind kind, const char *text, uint64_t number)
{
    return XXH3_64bits_withSeed(text, strlen(text), number) / INDEX_KIND_LIMIT * INDEX_KIND_LIMIT + kind;
}

int index_open(const struct index_options *options, struct index **opened, struct error *err)
{
    struct index *index = malloc(sizeof *index);
    if (index == nullptr)
        return error_no_memory(err);
    *index = (struct index){
        .options = *options, .directory_path = strdup(options->directory), .directory = -1, .file = {.fd = -1}};
    int rc = index->directory_path != nullptr ? cache_dir_open(options->directory, &index->directory, err)
                                              : error_no_memory(err);
    if (rc != 0) {
        index_close(index);
        return rc;
    }
    snprintf(index->stem, sizeof index->stem, "%016" PRIx64,
             XXH3_64bits_withSeed(options->trace, strlen(options->trace), geteuid()));
    snprintf(index->name, sizeof index->name, "%s" INDEX_SUFFIX, index->stem);
    if (options->shard.count <= 1 && (rc = index_take_in_shards(index, err)) != 0) {
        index_close(index);
        return rc;
    }
    index_file_open(&index->file, index->directory, index->name);
    if (options->shard.count > 1)
        snprintf(index->name, sizeof index->name, "%s.%" PRIu32 "-of-%" PRIu32 INDEX_SUFFIX, index->stem,
                 options->shard.number, options->shard.count);
    if (index->file.fd >= 0)
        futimens(index->file.fd, nullptr); /* the cache drops what was used least recently */
    *opened = index;
    return 0;
}

void index_close(struct index *index)
{
    if (index == nullptr)
        return;
    index_file_close(&index->file);
    if (index->directory >= 0)
        close(index->directory);
    free(index->directory_path);
    free(index);
}

uint64_t index_size_limit(const struct index *index)
{
    return index->options.size_limit;
}

bool index_read(struct index *index, uint64_t offset, void *bytes, size_t length)
{
    return read_fully(index->file.fd, offset, bytes, length);
}

static bool read_head(struct index *index, const struct index_slot *slot, struct buffer *head)
{
    uint64_t checksum;
    if (slot->head_length == 0)
        return true;
    if (slot->head_length < sizeof checksum || slot->head_length > index->file.slots_at)
        return false;
    uint8_t *room = buffer_room(head, slot->head_length);
    if (room == nullptr || !index_read(index, slot->at, room, slot->head_length))
        return false;
    head->length = slot->head_length - sizeof checksum;
    memcpy(&checksum, room + head->length, sizeof checksum);
    return checksum == XXH3_64bits_withSeed(room, head->length, slot->name);
}

bool index_find(struct index *index, const struct index_key *key, struct index_entry *entry)
{
    *entry = (struct index_entry){0};
    size_t pages_before = array_count_up_to(&index->file.fences, key->name);
    if (pages_before == 0)
        return false;
    struct index_page page;
    index_file_read_page(&index->file, pages_before - 1, &page);
    size_t before = array_search(page.slots, page.count, sizeof page.slots[0], key->name);
    const struct index_slot *slot = before > 0 ? &page.slots[before - 1] : nullptr;
    if (slot == nullptr || slot->name != key->name || slot->stamp != key->stamp)
        return false;
    entry->value = slot->value;
    entry->state = slot->state;
    entry->body_at = slot->at + slot->head_length;
    return read_head(index, slot, &entry->head);
}

void index_set_contributor(struct index *index, struct index_contributor *contributor)
{
    index->contributor = contributor;
}

bool index_has_news(struct index *index)
{
    return index->contributor != nullptr && index->contributor->has_news(index->contributor);
}
