#include "stream/copies.h"

#include "base/array.h"
#include "table/chunk.h"

#include <pthread.h>
#include <stdlib.h>

/* A piece is unpacked whole, however little of it is wanted. */
static const size_t LONGEST_PIECE = 64 * KIB;

struct piece {
    uint64_t offset, end;
    uint64_t at; /* in the spill */
};

struct copies {
    struct copies *next;
    ARRAY(struct piece) pieces; /* which do not overlap */
};

struct copy_store {
    struct spill *spill;
    pthread_mutex_t lock;
    struct copies *all;
};

struct copy_store *copy_store_new(struct spill *spill)
{
    struct copy_store *store = malloc(sizeof *store);
    if (store != nullptr)
        *store = (struct copy_store){.spill = spill, .lock = PTHREAD_MUTEX_INITIALIZER};
    return store;
}

void copy_store_free(struct copy_store *store)
{
    while (store != nullptr && store->all != nullptr) {
        struct copies *copies = store->all;
        store->all = copies->next;
        free(copies->pieces.items);
        free(copies);
    }
    free(store);
}

/* The first piece that ends after `offset`, or one at UINT64_MAX. Called with the lock. */
static struct piece piece_from(const struct copies *copies, uint64_t offset)
{
    static const struct piece none = {UINT64_MAX, UINT64_MAX, 0};
    if (copies == nullptr || copies->pieces.count == 0)
        return none;
    size_t position = array_count_up_to(&copies->pieces, offset);
    position -= position > 0 && copies->pieces.items[position - 1].end > offset;
    return position < copies->pieces.count ? copies->pieces.items[position] : none;
}

static struct piece look_up(struct copy_store *store, struct copies **copies, uint64_t offset)
{
    pthread_mutex_lock(&store->lock);
    struct piece piece = piece_from(*copies, offset);
    pthread_mutex_unlock(&store->lock);
    return piece;
}

static void remember(struct copy_store *store, struct copies **copies, struct piece piece)
{
    pthread_mutex_lock(&store->lock);
    if (*copies == nullptr && (*copies = calloc(1, sizeof **copies)) != nullptr) {
        (*copies)->next = store->all;
        store->all = *copies;
    }
    /* Another thread may have copied the same bytes meanwhile. */
    struct piece *place = *copies != nullptr && piece_from(*copies, piece.offset).offset >= piece.end
                              ? array_insert(&(*copies)->pieces, array_count_up_to(&(*copies)->pieces, piece.offset))
                              : nullptr;
    if (place != nullptr)
        *place = piece;
    pthread_mutex_unlock(&store->lock);
}

void copies_add(struct copy_store *store, struct copies **copies, uint64_t offset, const struct buffer *bytes)
{
    struct buffer chunk = {0};
    uint64_t end = offset + bytes->length;
    for (struct piece piece = {.end = offset}; (piece.offset = piece.end) < end;) {
        struct piece next = look_up(store, copies, piece.offset);
        if (next.offset <= piece.offset) {
            piece.end = next.end;
            continue;
        }
        piece.end = MIN(MIN(end, next.offset), piece.offset + LONGEST_PIECE);
        chunk.length = 0;
        chunk_pack(&chunk, bytes->data + (piece.offset - offset), piece.end - piece.offset, CHUNK_FAST);
        if (!spill_write(store->spill, &chunk, SPILL_LONG_LIVED, &piece.at))
            break;
        remember(store, copies, piece);
    }
    buffer_free(&chunk);
}

uint64_t copies_from(struct copy_store *store, struct copies **copies, uint64_t offset)
{
    uint64_t start = look_up(store, copies, offset).offset;
    return MAX(start, offset);
}

bool copies_read(struct copy_store *store, struct copies **copies, uint64_t *offset, struct buffer *bytes)
{
    struct piece piece = look_up(store, copies, *offset);
    if (piece.offset > *offset)
        return false;
    *offset = piece.offset;
    return spill_read_chunk(store->spill, &piece.at, bytes);
}
