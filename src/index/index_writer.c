/* Writes under a unique name and renames, since the filesystem may have no locks. Of two saves at once the later
 * wins, and has merged whatever the earlier had renamed by then. */
#include "index/index_private.h"

#include "base/arena.h"
#include "base/text.h"
#include "index/cache_dir.h"
#include "index/slot_set.h"
#include "io/directory.h"
#include "io/fully.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

#include <unistd.h>
#include <xxhash.h>

enum {
    REMOVED = 15 /* the state of a slot that only keeps an older one from being copied */
};

struct index_writer {
    struct index *index;
    char name[UNIQUE_NAME_SIZE];
    int fd;
    int failure;    /* an errno value */
    bool keeps_all; /* since the trace's files are not known yet */
    uint64_t written;
    struct buffer pending;
    struct slot_set slots;
    ARRAY(uint64_t) files; /* the sorted names of the trace's files */
};

static int cannot_save(const struct index *index, struct error *err)
{
    return error_system(err, "cannot save the index in %s", index->directory_path);
}

int index_writer_new(struct index *index, struct index_writer **made, struct error *err)
{
    struct index_writer *writer = calloc(1, sizeof *writer);
    if (writer == nullptr)
        return error_no_memory(err);
    writer->index = index;
    writer->written = INDEX_HEADER_SIZE;
    writer->slots = (struct slot_set){index->directory, index->stem, .fd = -1};
    writer->fd = directory_create_unique(index->directory, index->stem, UNFINISHED_SUFFIX, 0600, writer->name);
    if (writer->fd >= 0) {
        *made = writer;
        return 0;
    }
    int rc = cannot_save(index, err);
    free(writer);
    return rc;
}

static void flush(struct index_writer *writer)
{
    if (writer->pending.failed)
        writer->failure = ENOMEM;
    if (writer->failure == 0 && !write_fully(writer->fd, writer->written, writer->pending.data, writer->pending.length))
        writer->failure = errno;
    writer->written += writer->pending.length;
    writer->pending.length = 0;
}

/* The caller appends the head and body to `pending` next. */
static void add_slot(struct index_writer *writer, struct index_slot slot)
{
    if (writer->pending.length >= MIB)
        flush(writer);
    slot.at = writer->written + writer->pending.length;
    if (writer->failure == 0 && !slot_set_add(&writer->slots, &slot))
        writer->failure = errno;
}

void index_writer_add(struct index_writer *writer, const struct index_key *key, const struct index_entry *entry,
                      const struct buffer *body)
{
    const struct buffer *head = &entry->head;
    uint64_t checksum = XXH3_64bits_withSeed(head->data, head->length, key->name);
    size_t checksum_length = head->length > 0 ? sizeof checksum : 0;
    struct index_slot slot = {.name = key->name,
                              .stamp = key->stamp,
                              .value = entry->value,
                              .body_length = (uint32_t)body->length,
                              .head_length = (head->length + checksum_length) & 0xfffffff,
                              .state = entry->state & 15};
    if (slot.body_length != body->length || slot.head_length != head->length + checksum_length)
        return;
    add_slot(writer, slot);
    buffer_append(&writer->pending, head->data, head->length);
    buffer_append(&writer->pending, &checksum, checksum_length);
    buffer_append(&writer->pending, body->data, body->length);
}

void index_writer_remove(struct index_writer *writer, uint64_t name)
{
    add_slot(writer, (struct index_slot){.name = name, .state = REMOVED});
}

static void drop_removed(slot_array *slots)
{
    size_t kept = 0;
    ARRAY_EACH(slot, slots)
        if (slot->state != REMOVED)
            slots->items[kept++] = *slot;
    slots->count = kept;
}

static void load_partition(struct index_writer *writer, size_t partition_index, slot_array *slots)
{
    if (writer->failure == 0 && !slot_set_load(&writer->slots, partition_index, slots))
        writer->failure = errno;
}

static void list_files(struct index_writer *writer)
{
    const struct index_options *options = &writer->index->options;
    for (const char *path; (path = options->path_at(options->context, writer->files.count)) != nullptr;) {
        uint64_t *name = array_push(&writer->files);
        if (name == nullptr) {
            writer->failure = ENOMEM;
            return;
        }
        *name = index_name(INDEX_FILE, path, 0);
    }
    array_sort(&writer->files, array_compare_keys);
}

static bool is_still_wanted(struct index_writer *writer, uint64_t name)
{
    if (name % INDEX_KIND_LIMIT == INDEX_DERIVED || writer->keeps_all)
        return true;
    if (writer->files.count == 0)
        list_files(writer);
    name -= name % INDEX_KIND_LIMIT;
    size_t before = array_count_up_to(&writer->files, name);
    return before > 0 && writer->files.items[before - 1] == name;
}

static void copy_entry(struct index_writer *writer, const struct index_file *file, const struct index_slot *slot)
{
    uint64_t length = (uint64_t)slot->head_length + slot->body_length;
    if (slot->at > file->slots_at || length > file->slots_at - slot->at)
        return;
    add_slot(writer, *slot);
    for (uint64_t done = 0; done < length && writer->failure == 0;) {
        size_t count = MIN(length - done, MIB);
        uint8_t *room = buffer_room(&writer->pending, count);
        if (room == nullptr || !read_fully(file->fd, slot->at + done, room, count))
            writer->failure = errno;
        else
            writer->pending.length += count;
        if ((done += count) < length)
            flush(writer);
    }
}

static bool contains_name(const slot_array *sorted, uint64_t name)
{
    size_t before = sorted->count > 0 ? array_count_up_to(sorted, name) : 0;
    return before > 0 && sorted->items[before - 1].name == name;
}

/* Copies the entries of a saved file. With `skips_known`, it omits those whose names the writer has already, which
 * costs a sort of all the writer's slots. */
static void absorb(struct index_writer *writer, const char *name, bool skips_known)
{
    slot_array known = {};
    size_t known_partition = SIZE_MAX;
    struct index_file file;
    errno = 0;
    index_file_open(&file, writer->index->directory, name);
    /* A passing shortage must not make a sound file look empty, and so be replaced. */
    if (file.fd < 0 && (errno == EMFILE || errno == ENFILE || errno == ENOMEM))
        writer->failure = errno;
    for (size_t number = 0; number < file.fences.count; number++) {
        struct index_page page;
        index_file_read_page(&file, number, &page);
        for (const struct index_slot *slot = page.slots; slot < page.slots + page.count; slot++) {
            if (skips_known && known_partition != slot_set_get_partition(slot->name)) {
                known_partition = slot_set_get_partition(slot->name);
                known.count = 0;
                load_partition(writer, known_partition, &known);
                array_sort(&known, array_compare_keys);
            }
            if (!contains_name(&known, slot->name) && is_still_wanted(writer, slot->name))
                copy_entry(writer, &file, slot);
        }
    }
    free(known.items);
    index_file_close(&file);
}

/* The slots that do not fill a page are carried over to the next partition. */
static void write_slots(struct index_writer *writer)
{
    struct index_file file = {writer->fd, .slots_at = writer->written};
    slot_array slots = {};
    for (size_t partition_index = 0; partition_index < SLOT_PARTITION_COUNT; partition_index++) {
        load_partition(writer, partition_index, &slots);
        drop_removed(&slots);
        array_sort_unique(&slots);
        size_t carried_count = partition_index + 1 < SLOT_PARTITION_COUNT ? slots.count % SLOTS_PER_PAGE : 0;
        size_t count = slots.count - carried_count;
        if (count == 0)
            continue;
        if (writer->failure == 0 && !index_file_append_slots(&file, slots.items, count))
            writer->failure = errno;
        memmove(slots.items, slots.items + count, carried_count * sizeof *slots.items);
        slots.count = carried_count;
    }
    if (writer->failure == 0 && !index_file_finish(&file))
        writer->failure = errno;
    free(slots.items);
    free(file.fences.items);
}

int index_writer_commit(struct index_writer *writer, struct error *err)
{
    struct index *index = writer->index;
    if (index->contributor != nullptr)
        index->contributor->contribute(index->contributor, writer);
    absorb(writer, index->name, true);
    flush(writer);
    write_slots(writer);
    slot_set_free(&writer->slots);
    if (close(writer->fd) != 0 && writer->failure == 0)
        writer->failure = errno;
    if (writer->failure == 0 && renameat(index->directory, writer->name, index->directory, index->name) != 0)
        writer->failure = errno;
    int rc = 0;
    if (writer->failure != 0) {
        unlinkat(index->directory, writer->name, 0);
        errno = writer->failure;
        rc = cannot_save(index, err);
    } else if (!cache_dir_trim(index->directory, index->options.size_limit, index->name)) {
        rc = error_set(err, EFBIG, "the index alone is larger than the cache's limit; raise --cache-limit to keep it");
    }
    if (rc == 0 && index->contributor != nullptr)
        index->contributor->note_saved(index->contributor);
    buffer_free(&writer->pending);
    free(writer->files.items);
    free(writer);
    return rc;
}

struct shards {
    const struct index *index;
    struct arena text;
    ARRAY(const char *) names;
};

static int note_shard(void *context, const char *name, unsigned char type, struct error *err)
{
    (void)type;
    struct shards *shards = context;
    if (strncmp(name, shards->index->stem, strlen(shards->index->stem)) != 0 || !text_ends_with(name, INDEX_SUFFIX) ||
        strcmp(name, shards->index->name) == 0)
        return 0;
    const char **place = array_push(&shards->names);
    return place != nullptr && (*place = arena_copy(&shards->text, name, strlen(name))) != nullptr
               ? 0
               : error_no_memory(err);
}

/* Many nodes may do this at once. Each reads the whole index last, so a shard that another has deleted is found there.
 */
int index_take_in_shards(struct index *index, struct error *err)
{
    struct shards shards = {.index = index};
    struct index_writer *writer = nullptr;
    int rc = directory_each(index->directory, ".", note_shard, &shards, err);
    if (rc == 0 && shards.names.count > 0 && (rc = index_writer_new(index, &writer, err)) == 0) {
        writer->keeps_all = true;
        for (size_t i = 0; i < shards.names.count; i++)
            absorb(writer, shards.names.items[i], false);
        rc = index_writer_commit(writer, err);
    }
    for (size_t i = 0; rc == 0 && i < shards.names.count; i++)
        unlinkat(index->directory, shards.names.items[i], 0);
    free(shards.names.items);
    arena_free(&shards.text);
    return rc;
}
