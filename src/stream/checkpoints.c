#include "stream/checkpoints.h"

#include "base/list.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <xxhash.h>

/* The first keeps the states within the index's share of the compressed trace. */
static const uint64_t INPUT_PER_STATE_BYTE = 60, OUTPUT_PER_STATE_BYTE = 128;

struct entry {
    struct checkpoint at;
    uint64_t stored_at, checksum; /* while the state is in the index: at.state has a length, and no data */
};

struct checkpoints {
    struct list link;
    struct checkpoints **home;
    ARRAY(struct entry) all;
};

struct checkpoint_store {
    struct index *index;
    size_t limit;
    pthread_mutex_t lock;
    struct list streams;
    uint64_t gap; /* the least between two */
    _Atomic size_t size;
};

/* A row of a table in the index. */
struct packed {
    uint64_t offset, input, detail, checksum;
    uint32_t kind, length;
};

struct checkpoint_store *checkpoint_store_new(size_t limit, struct index *index)
{
    struct checkpoint_store *store = malloc(sizeof *store);
    if (store != nullptr) {
        *store = (struct checkpoint_store){
            .index = index, .limit = limit, .lock = PTHREAD_MUTEX_INITIALIZER, .gap = CLOSEST_CHECKPOINTS};
        list_init(&store->streams);
    }
    return store;
}

size_t checkpoint_store_size(const struct checkpoint_store *store)
{
    return store->size;
}

/* From here to checkpoint_store_free(), the lock is held. */

static size_t cost_of(const struct entry *entry)
{
    return sizeof *entry * 3 / 2 + entry->at.state.capacity;
}

/* The start of a stream is as good as a checkpoint. */
static const struct entry *up_to(const struct checkpoints *kept, uint64_t offset)
{
    static const struct entry start;
    size_t before = kept != nullptr ? array_count_up_to(&kept->all, offset) : 0;
    return before > 0 ? &kept->all.items[before - 1] : &start;
}

static uint64_t offset_from(const struct checkpoints *kept, uint64_t offset)
{
    size_t before = kept != nullptr && offset > 0 ? array_count_up_to(&kept->all, offset - 1) : 0;
    return kept != nullptr && before < kept->all.count ? kept->all.items[before].at.offset : UINT64_MAX;
}

static bool has_room(const struct checkpoints *kept, uint64_t offset, uint64_t gap)
{
    return offset - up_to(kept, offset)->at.offset >= gap && offset_from(kept, offset) - offset >= gap / 2;
}

static bool is_due(const struct checkpoint_store *store, const struct checkpoints *kept,
                   const struct producer *producer, uint64_t offset)
{
    const struct checkpoint *last = &up_to(kept, offset)->at;
    uint64_t size = producer->checkpoint_size, distance = offset - last->offset;
    uint64_t input = producer->input > 0 ? producer->input - MIN(producer->input, last->input) : distance;
    return (input >= size * INPUT_PER_STATE_BYTE || distance >= MAX(WIDEST_GAP, size * OUTPUT_PER_STATE_BYTE)) &&
           has_room(kept, offset, MAX(store->gap, distance));
}

static void keep_apart(struct checkpoint_store *store, struct checkpoints *kept, uint64_t gap)
{
    size_t count = 0;
    ARRAY_EACH(entry, &kept->all) {
        if (entry->at.offset - (count > 0 ? kept->all.items[count - 1].at.offset : 0) >= gap) {
            kept->all.items[count++] = *entry;
        } else {
            store->size -= cost_of(entry);
            buffer_free(&entry->at.state);
        }
    }
    kept->all.count = count;
    if (count == 0) {
        *kept->home = nullptr;
        list_remove(&kept->link);
        free(kept->all.items);
        free(kept);
    }
}

static void keep_all_apart(struct checkpoint_store *store, uint64_t gap)
{
    for (struct list *link = store->streams.next; link != &store->streams;) {
        struct checkpoints *kept = CONTAINER_OF(link, struct checkpoints, link);
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): what was freed has left the list */
        link = link->next;
        keep_apart(store, kept, gap);
    }
}

/* Takes the state. */
static bool add(struct checkpoint_store *store, struct checkpoints **kept, struct entry entry)
{
    bool fits = !entry.at.state.failed && has_room(*kept, entry.at.offset, store->gap);
    if (fits && *kept == nullptr && (*kept = calloc(1, sizeof **kept)) != nullptr) {
        (*kept)->home = kept;
        list_append(&store->streams, &(*kept)->link);
    }
    struct entry *place = fits && *kept != nullptr
                              ? array_insert(&(*kept)->all, array_count_up_to(&(*kept)->all, entry.at.offset))
                              : nullptr;
    if (place == nullptr) {
        buffer_free(&entry.at.state);
        return false;
    }
    *place = entry;
    store->size += cost_of(place);
    while (store->size > store->limit && store->gap < UINT64_MAX / 4)
        keep_all_apart(store, store->gap *= 2);
    return true;
}

void checkpoint_store_free(struct checkpoint_store *store)
{
    if (store != nullptr)
        keep_all_apart(store, UINT64_MAX);
    free(store);
}

static bool lock_and_add(struct checkpoint_store *store, struct checkpoints **kept, struct entry entry)
{
    pthread_mutex_lock(&store->lock);
    bool added = add(store, kept, entry);
    pthread_mutex_unlock(&store->lock);
    return added;
}

uint64_t checkpoints_up_to(struct checkpoint_store *store, struct checkpoints **kept, uint64_t offset)
{
    pthread_mutex_lock(&store->lock);
    offset = up_to(*kept, offset)->at.offset;
    pthread_mutex_unlock(&store->lock);
    return offset;
}

uint64_t checkpoints_from(struct checkpoint_store *store, struct checkpoints **kept, uint64_t offset)
{
    pthread_mutex_lock(&store->lock);
    offset = offset_from(*kept, offset);
    pthread_mutex_unlock(&store->lock);
    return offset;
}

uint64_t checkpoints_last_stateless(struct checkpoint_store *store, struct checkpoints **kept)
{
    uint64_t offset = 0;
    pthread_mutex_lock(&store->lock);
    for (size_t i = 0; *kept != nullptr && i < (*kept)->all.count; i++)
        if ((*kept)->all.items[i].at.state.length == 0)
            offset = (*kept)->all.items[i].at.offset;
    pthread_mutex_unlock(&store->lock);
    return offset;
}

bool checkpoints_offer(struct checkpoint_store *store, struct checkpoints **kept, const struct checkpoint *stateless)
{
    return lock_and_add(store, kept, (struct entry){.at = *stateless});
}

bool checkpoints_take(struct checkpoint_store *store, struct checkpoints **kept, struct producer *producer,
                      uint64_t offset)
{
    pthread_mutex_lock(&store->lock);
    bool added = add(store, kept, (struct entry){.at = producer->stateless});
    bool due = producer->type->save != nullptr && is_due(store, *kept, producer, offset);
    pthread_mutex_unlock(&store->lock);
    return (due && lock_and_add(store, kept, (struct entry){.at = producer_save(producer, offset)})) || added;
}

static int read_state(struct index *index, struct entry *entry, struct error *err)
{
    size_t length = entry->at.state.length;
    entry->at.state = (struct buffer){0};
    if (length == 0)
        return 0;
    uint8_t *room = buffer_room(&entry->at.state, length);
    if (room == nullptr)
        return error_no_memory(err);
    entry->at.state.length = length;
    if (index_read(index, entry->stored_at, room, length) && XXH3_64bits(room, length) == entry->checksum)
        return 0;
    buffer_free(&entry->at.state);
    return error_set(err, EIO, "the index is damaged");
}

int checkpoints_get(struct checkpoint_store *store, struct checkpoints **kept, uint64_t offset, struct checkpoint *copy,
                    struct error *err)
{
    pthread_mutex_lock(&store->lock);
    struct entry entry = *up_to(*kept, offset);
    struct buffer shared = entry.at.state;
    if (shared.data != nullptr) {
        entry.at.state = (struct buffer){0};
        buffer_append(&entry.at.state, shared.data, shared.length);
    }
    pthread_mutex_unlock(&store->lock);
    int rc = shared.data == nullptr  ? read_state(store->index, &entry, err)
             : entry.at.state.failed ? error_no_memory(err)
                                     : 0;
    *copy = rc == 0 ? entry.at : (struct checkpoint){0};
    if (rc == EIO) {
        pthread_mutex_lock(&store->lock);
        if (*kept != nullptr)
            keep_apart(store, *kept, UINT64_MAX);
        pthread_mutex_unlock(&store->lock);
    }
    return rc;
}

void checkpoints_pack(struct checkpoint_store *store, struct checkpoints **kept, uint64_t size, uint64_t allowance,
                      struct buffer *table, struct buffer *states)
{
    double allowed_per_byte = (double)allowance / (double)MAX(size, 1);
    for (uint64_t offset = 1; (offset = checkpoints_from(store, kept, offset)) != UINT64_MAX; offset++) {
        struct checkpoint at;
        struct error ignored;
        if (checkpoints_get(store, kept, offset, &at, &ignored) != 0)
            continue;
        /* Rounded to the nearest checkpoint. Ones that cost just their share would otherwise lose every second. */
        size_t cost = table->length + states->length + sizeof(struct packed) + at.state.length;
        if (at.offset == offset && cost <= allowance &&
            (double)cost - (double)at.state.length / 2 <= allowed_per_byte * (double)offset) {
            struct packed row = {at.offset, at.input,
                                 at.detail, XXH3_64bits(at.state.data, at.state.length),
                                 at.kind,   (uint32_t)at.state.length};
            buffer_append(table, &row, sizeof row);
            buffer_append(states, at.state.data, at.state.length);
        }
        buffer_free(&at.state);
    }
}

/* Steps from one row's entry to the next. False at the table's end. */
static bool unpack_next(struct unpacker *table, struct entry *entry)
{
    struct packed row;
    unpack_bytes(table, &row, sizeof row);
    *entry = (struct entry){.at = {row.offset, row.input, row.detail, row.kind, {.length = row.length}},
                            .stored_at = entry->stored_at + entry->at.state.length,
                            .checksum = row.checksum};
    return !table->failed;
}

void checkpoints_unpack(struct checkpoint_store *store, struct checkpoints **kept, struct unpacker table,
                        uint64_t states_at)
{
    for (struct entry entry = {.stored_at = states_at}; unpack_next(&table, &entry);)
        lock_and_add(store, kept, entry);
}

bool checkpoints_are_sound(struct checkpoint_store *store, struct unpacker table, uint64_t states_at)
{
    struct error ignored;
    for (struct entry entry = {.stored_at = states_at}; unpack_next(&table, &entry);) {
        struct entry copy = entry;
        if (read_state(store->index, &copy, &ignored) != 0)
            return false;
        buffer_free(&copy.at.state);
    }
    return true;
}
