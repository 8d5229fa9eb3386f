#include "analysis/rank/time_index.h"

static const uint64_t MIN_GAP = 256 * KIB, INPUT_PER_STATE_BYTE = 1000, MAX_PACKED_SIZE = 2 * MIB;

/* False at the end. */
static bool unpack_next(struct unpacker *packed, uint64_t *end_time, struct unpacker *state)
{
    *end_time = unpack_number(packed);
    *state = unpack_part(packed, unpack_number(packed));
    return !packed->failed;
}

static void thin_to(struct time_index *index, uint64_t size)
{
    struct buffer *packed = &index->packed;
    while (packed->length > size && !packed->failed) {
        struct unpacker rest = {.next = packed->data, .left = packed->length}, state;
        uint64_t end_time;
        packed->length = 0;
        bool is_kept = false;
        for (const uint8_t *start = rest.next; unpack_next(&rest, &end_time, &state); start = rest.next) {
            size_t length = is_kept ? (size_t)(rest.next - start) : 0;
            memmove(packed->data + packed->length, start, length);
            packed->length += length;
            is_kept = !is_kept;
        }
        index->gap *= 2;
    }
}

void time_index_offer(struct time_index *index, const struct event_iterator *iterator)
{
    uint64_t consumed = event_iterator_get_consumed(iterator);
    index->gap = MAX(index->gap, MIN_GAP);
    if (consumed < MAX(index->next_offset, MIN_GAP) || iterator->reader->ended)
        return;
    struct buffer state = {0};
    event_iterator_save(iterator, &state);
    buffer_pack_number(&index->packed, iterator->origin + (uint64_t)event_iterator_get_end_time(iterator));
    buffer_pack_number(&index->packed, state.length);
    buffer_append(&index->packed, state.data, state.length);
    index->packed.failed |= state.failed;
    thin_to(index, MAX_PACKED_SIZE);
    index->next_offset = consumed + MAX(index->gap, state.length * INPUT_PER_STATE_BYTE);
    buffer_free(&state);
}

void time_index_pack(struct time_index *index, const struct event_iterator *iterator, uint64_t allowance,
                     struct buffer *out)
{
    thin_to(index, allowance);
    if (index->packed.length > 0)
        buffer_pack_number(out, !iterator->stepped_back);
    buffer_append(out, index->packed.data, index->packed.length);
    out->failed |= index->packed.failed;
}

bool time_index_find(struct unpacker packed, uint64_t time, struct unpacker *state, bool *is_orderly)
{
    *is_orderly = unpack_number(&packed) != 0;
    bool found = false;
    uint64_t end_time;
    for (struct unpacker next; unpack_next(&packed, &end_time, &next) && (int64_t)(end_time - time) < 0; found = true)
        *state = next;
    return found;
}
