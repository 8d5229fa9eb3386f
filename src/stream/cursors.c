#include "stream/cursors.h"

#include "io/task.h"

#include <stdlib.h>

enum {
    MOST_AT_REST = 64, /* of one stream */
    CONDITIONS = 64
};
static const size_t UNPACKED_STATE = 56 * KIB;

/* A producer allocates its buffers during its first steps. This is its size until the claim that opened it ends. */
constexpr size_t MIN_OPENING_SIZE = 768 * KIB;

/* A heavy producer has a large window, as in xz and zstd, and cannot sleep. */
enum state {
    BUSY,
    BUSY_HEAVY,
    RESTING,
    RESTING_HEAVY,
    RESTING_DEAR, /* it would take long to resume, so it stays as it is */
    ASLEEP,
    STATE_COUNT
};

struct held_cursor {
    struct cursor cursor;
    struct cursors *owner;
    struct list in_stream, in_state;
    enum state state;
    size_t size, untouched_bytes;
    uint64_t claimed_at;
    bool is_running; /* it is busy, and has a producer or is opening one */
    bool is_opening; /* the current claim has passed cursor_reserve() */
};

struct cursors {
    struct cursor_store *store;
    struct cursors **home;
    const void *family;
    struct list all; /* in order of use */
};

struct cursor_store {
    size_t budget;
    pthread_mutex_t *lock;
    pthread_cond_t released[CONDITIONS], advanced[CONDITIONS], capacity_freed;
    struct list in[STATE_COUNT]; /* oldest first */
    size_t size[STATE_COUNT], count;
    size_t untouched_bytes; /* within `size` */
    size_t other_bytes;     /* checkpoints and reservations, as of the last cursor_store_shrink() */
    unsigned evictions;
};

struct cursor_store *cursor_store_new(size_t budget, pthread_mutex_t *lock)
{
    struct cursor_store *store = malloc(sizeof *store);
    if (store == nullptr)
        return nullptr;
    *store = (struct cursor_store){.budget = budget, .lock = lock, .capacity_freed = PTHREAD_COND_INITIALIZER};
    for (size_t i = 0; i < CONDITIONS; i++) {
        pthread_cond_init(&store->released[i], nullptr);
        pthread_cond_init(&store->advanced[i], nullptr);
    }
    for (int state = 0; state < STATE_COUNT; state++)
        list_init(&store->in[state]);
    return store;
}

static struct held_cursor *held_of(struct cursor *cursor)
{
    return CONTAINER_OF(cursor, struct held_cursor, cursor);
}

static struct cursor *cursor_at(struct list *in_state)
{
    return &CONTAINER_OF(in_state, struct held_cursor, in_state)->cursor;
}

void cursor_store_free(struct cursor_store *store)
{
    for (int state = 0; store != nullptr && state < STATE_COUNT; state++)
        for (struct list *link = store->in[state].next, *next; next = link->next, link != &store->in[state];
             link = next)
            cursor_drop(cursor_at(link));
    free(store);
}

size_t cursor_store_size(const struct cursor_store *store)
{
    size_t total = 0;
    for (int state = 0; state < STATE_COUNT; state++)
        total += store->size[state];
    return total - store->untouched_bytes;
}

struct cursor *cursors_find(const struct cursors *cursors, uint64_t from, uint64_t to)
{
    struct cursor *best = nullptr;
    if (cursors == nullptr)
        return nullptr;
    LIST_EACH(link, &cursors->all) {
        struct cursor *cursor = &CONTAINER_OF(link, struct held_cursor, in_stream)->cursor;
        if (cursor->position >= from && cursor->position <= to &&
            (best == nullptr || cursor->position > best->position))
            best = cursor;
    }
    return best;
}

bool cursors_are_busy(const struct cursors *cursors)
{
    if (cursors == nullptr)
        return false;
    LIST_EACH(link, &cursors->all)
        if (CONTAINER_OF(link, struct held_cursor, in_stream)->cursor.busy)
            return true;
    return false;
}

static size_t condition_of(struct cursors **home)
{
    return (size_t)((uintptr_t)home * UINT64_C(0x9e3779b97f4a7c15) >> 32) % CONDITIONS;
}

int cursors_wait(struct cursor_store *store, struct cursors **cursors, bool for_output, struct error *err)
{
    return task_wait(&(for_output ? store->advanced : store->released)[condition_of(cursors)], store->lock, err);
}

void cursors_announce_output(struct cursor_store *store, struct cursors **cursors)
{
    pthread_cond_broadcast(&store->advanced[condition_of(cursors)]);
}

static void announce_release(const struct cursors *cursors)
{
    pthread_cond_broadcast(&cursors->store->released[condition_of(cursors->home)]);
    pthread_cond_broadcast(&cursors->store->capacity_freed);
    cursors_announce_output(cursors->store, cursors->home);
}

static size_t size_of(const struct cursor *cursor)
{
    return sizeof(struct held_cursor) + sizeof(struct cursors) + cursor->checkpoint.state.capacity +
           (cursor->producer != nullptr ? cursor->producer->type->footprint(cursor->producer) : 0);
}

static bool is_heavy(const struct cursor *cursor)
{
    return cursor->producer != nullptr && cursor->producer->type->save == nullptr && size_of(cursor) > MIB;
}

static void set_state(struct held_cursor *held, enum state state)
{
    struct cursor_store *store = held->owner->store;
    store->size[held->state] -= held->size;
    store->untouched_bytes -= held->untouched_bytes;
    held->is_opening &= state == BUSY;
    held->size = MAX(size_of(&held->cursor), held->is_opening ? MIN_OPENING_SIZE : 0);
    held->untouched_bytes = held->cursor.producer != nullptr ? held->cursor.producer->untouched_bytes : 0;
    store->untouched_bytes += held->untouched_bytes;
    held->state = state;
    held->cursor.busy = state == BUSY || state == BUSY_HEAVY;
    store->size[state] += held->size;
    list_remove(&held->in_state);
    list_append(&store->in[state], &held->in_state);
}

struct cursor *cursor_new(struct cursor_store *store, struct cursors **cursors, const void *family, uint64_t position)
{
    struct held_cursor *held = calloc(1, sizeof *held);
    if (held != nullptr && *cursors == nullptr && (*cursors = malloc(sizeof **cursors)) != nullptr) {
        **cursors = (struct cursors){.store = store, .home = cursors, .family = family};
        list_init(&(*cursors)->all);
    }
    if (held == nullptr || *cursors == nullptr) {
        free(held);
        return nullptr;
    }
    store->count++;
    held->owner = *cursors;
    held->cursor.position = position;
    list_init(&held->in_stream);
    list_init(&held->in_state);
    cursor_claim(&held->cursor);
    return &held->cursor;
}

void cursor_claim(struct cursor *cursor)
{
    struct held_cursor *held = held_of(cursor);
    list_remove(&held->in_stream);
    list_append(&held->owner->all, &held->in_stream);
    held->claimed_at = cursor->goal = cursor->position;
    cursor->runs_ahead = false;
    held->is_running = cursor->producer != nullptr;
    set_state(held, held->state == RESTING_HEAVY ? BUSY_HEAVY : BUSY);
}

void cursor_drop(struct cursor *cursor)
{
    struct held_cursor *held = held_of(cursor);
    struct cursors *owner = held->owner;
    owner->store->count--;
    owner->store->size[held->state] -= held->size;
    owner->store->untouched_bytes -= held->untouched_bytes;
    list_remove(&held->in_state);
    list_remove(&held->in_stream);
    if (cursor->producer != nullptr)
        cursor->producer->type->close(cursor->producer);
    buffer_free(&cursor->checkpoint.state);
    free(held);
    announce_release(owner);
    if (list_empty(&owner->all)) {
        *owner->home = nullptr;
        free(owner);
    }
}

/* Such a one leads only to output that has just been made. */
static bool has_just_overtaken(const struct held_cursor *held, const struct cursor *other)
{
    return other != &held->cursor && other->position >= held->claimed_at &&
           held->cursor.position - other->position <= STEP;
}

void cursor_release(struct cursor *cursor)
{
    struct cursors *owner = held_of(cursor)->owner;
    set_state(held_of(cursor), cursor->producer == nullptr         ? ASLEEP
                               : cursor->producer->resume_cost > 0 ? RESTING_DEAR
                               : is_heavy(cursor)                  ? RESTING_HEAVY
                                                                   : RESTING);
    announce_release(owner);
    size_t at_rest = 0;
    for (struct list *link = owner->all.previous; link != &owner->all; link = link->previous) {
        struct cursor *other = &CONTAINER_OF(link, struct held_cursor, in_stream)->cursor;
        if (!other->busy && (++at_rest > MOST_AT_REST || has_just_overtaken(held_of(cursor), other))) {
            cursor_drop(other);
            break;
        }
    }
}

static size_t windows_size(const struct cursor_store *store)
{
    return store->size[BUSY_HEAVY] + store->size[RESTING_HEAVY];
}

size_t cursor_store_get_pinned_size(const struct cursor_store *store)
{
    return store->size[BUSY] + store->size[RESTING_DEAR] + windows_size(store);
}

/* A window of another family may be waiting for this very stream, so only its own family is waited for. */
static bool family_holds_window(const struct held_cursor *held)
{
    LIST_EACH(link, &held->owner->store->in[BUSY_HEAVY])
        if (held_of(cursor_at(link))->owner->family == held->owner->family)
            return true;
    return false;
}

static bool family_has_running_cursor(const struct held_cursor *held)
{
    LIST_EACH(link, &held->owner->store->in[BUSY]) {
        const struct held_cursor *other = held_of(cursor_at(link));
        if (other->is_running && other->owner->family == held->owner->family)
            return true;
    }
    return family_holds_window(held);
}

static bool has_capacity(const struct cursor_store *store, size_t size)
{
    return store->other_bytes + cursor_store_get_pinned_size(store) + size <= store->budget / 16 * 13;
}

static bool has_capacity_for_window(const struct cursor_store *store, size_t size)
{
    return windows_size(store) + size <= store->budget / 2 && has_capacity(store, size);
}

/* The margin is for a reservation that the budget grants unconditionally, such as the first pass over a rank. */
static bool has_capacity_for_opening(const struct cursor_store *store)
{
    return store->size[BUSY] + MIN_OPENING_SIZE <= store->budget / 4 &&
           has_capacity(store, MIN_OPENING_SIZE + MIN(2 * MIB, store->budget / 8));
}

int cursor_reserve(struct cursor *cursor, struct error *err)
{
    struct held_cursor *held = held_of(cursor);
    struct cursor_store *store = held->owner->store;
    int rc = 0;
    while (rc == 0 && !has_capacity_for_opening(store) && family_has_running_cursor(held))
        rc = task_wait(&store->capacity_freed, store->lock, err);
    held->is_running = held->is_opening = rc == 0;
    set_state(held, BUSY);
    return rc;
}

/* The first step tells a window's size, and fills little of it. */
int cursor_admit(struct cursor *cursor, struct error *err)
{
    struct held_cursor *held = held_of(cursor);
    struct cursor_store *store = held->owner->store;
    bool needs_room = held->state == BUSY && is_heavy(cursor);
    int rc = 0;
    while (rc == 0 && needs_room && !has_capacity_for_window(store, size_of(cursor))) {
        if (!list_empty(&store->in[RESTING_HEAVY]))
            cursor_drop(cursor_at(store->in[RESTING_HEAVY].next)); /* NOLINT(clang-analyzer-unix.Malloc): unlinked */
        else if (family_holds_window(held))
            rc = task_wait(&store->capacity_freed, store->lock, err);
        else
            break;
    }
    set_state(held, needs_room && rc == 0 ? BUSY_HEAVY : held->state);
    return rc;
}

static void put_to_sleep(struct cursor_store *store, struct cursor *cursor)
{
    struct producer *producer = cursor->producer;
    if (producer->type->save == nullptr || cursor->position == 0) {
        cursor_drop(cursor);
        return;
    }
    cursor_claim(cursor);
    producer->saves_quickly = store->budget / 4 / store->count >= UNPACKED_STATE;
    pthread_mutex_unlock(store->lock);
    cursor->checkpoint = producer_save(producer, cursor->position);
    producer->type->close(producer);
    cursor->producer = nullptr;
    pthread_mutex_lock(store->lock);
    if (cursor->checkpoint.state.failed)
        cursor_drop(cursor);
    else
        cursor_release(cursor);
}

void cursor_store_shrink(struct cursor_store *store, size_t checkpoints, size_t others)
{
    const size_t sixteenth = store->budget / 16, *size = store->size;
    struct list *windows = &store->in[RESTING_HEAVY];
    store->other_bytes = checkpoints + others;
    for (;;) {
        size_t pinned = others + cursor_store_get_pinned_size(store), idle = size[RESTING] + size[ASLEEP];
        bool is_over_budget = checkpoints + others + cursor_store_size(store) > 14 * sixteenth;
        /* If the pinned memory alone exceeds the budget, evicting every idle cursor would only cause thrashing. */
        bool must_evict = is_over_budget && checkpoints + pinned - store->untouched_bytes < 15 * sixteenth;
        bool is_crowded = must_evict || idle + checkpoints + MIN(pinned, 8 * sixteenth) > 13 * sixteenth;
        /* The last window stays, however large, or no progress could be made. */
        if ((is_over_budget || windows_size(store) > 8 * sixteenth) && windows->next != windows->previous)
            cursor_drop(cursor_at(windows->next)); /* NOLINT(clang-analyzer-unix.Malloc): unlinked */
        else if (size[RESTING] > MAX(is_crowded ? 0 : 3 * sixteenth, must_evict ? 0 : MIB))
            put_to_sleep(store, cursor_at(list_victim(&store->in[RESTING], &store->evictions)));
        else if (is_crowded && size[ASLEEP] > 0)
            cursor_drop(cursor_at(list_victim(&store->in[ASLEEP], &store->evictions)));
        else
            return;
    }
}
