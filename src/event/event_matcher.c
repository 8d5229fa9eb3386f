#include "event/event_matcher.h"

#include <stdlib.h>

/* These bound the memory for programs that give every message its own tag, or begin what they never end. */
enum {
    MAX_CHANNEL_ENDS = 1 << 16,
    MAX_OPEN_OPERATIONS = 1 << 12
};

int event_matcher_count_message(struct event_matcher *matcher, const struct event *event, uint32_t *number,
                                struct error *err)
{
    uint64_t end = get_channel_end(event);
    uint32_t before = id_map_get(&matcher->messages, end);
    *number = before != ID_MISSING ? before + 1 : matcher->messages.count < MAX_CHANNEL_ENDS;
    return *number == 0 || id_map_put(&matcher->messages, end, *number) ? 0 : error_no_memory(err);
}

int event_matcher_count_collective(struct event_matcher *matcher, const struct event *event, struct error *err)
{
    uint32_t before = id_map_get(&matcher->collectives, event->collective.communicator);
    return id_map_put(&matcher->collectives, event->collective.communicator, before != ID_MISSING ? before + 1 : 1)
               ? 0
               : error_no_memory(err);
}

static int add_open_operation(struct event_matcher *matcher, struct open_operation operation, struct error *err)
{
    if (matcher->open.count == MAX_OPEN_OPERATIONS)
        array_remove(&matcher->open, 0);
    struct open_operation *slot = array_push(&matcher->open);
    if (slot == nullptr)
        return error_no_memory(err);
    *slot = operation;
    return 0;
}

int event_matcher_pair(struct event_matcher *matcher, const struct event *event, const struct open_operation **begin,
                       struct error *err)
{
    if (event->phase == PHASE_BEGIN)
        return add_open_operation(
            matcher,
            (struct open_operation){event->pair_id, event->timestamp, event->symbol, event->thread, event->kind}, err);
    for (size_t i = matcher->open.count; i-- > 0;) {
        const struct open_operation *open = &matcher->open.items[i];
        if (open->pair_id == event->pair_id && open->kind == event->kind && open->thread == event->thread) {
            matcher->ended = *open;
            *begin = &matcher->ended;
            array_remove(&matcher->open, i);
            break;
        }
    }
    return 0;
}

static void save_counts(const struct id_map *counts, struct buffer *out)
{
    buffer_pack_number(out, counts->count);
    for (size_t i = 0; counts->count > 0 && i <= counts->mask; i++) {
        if (counts->slots[i].used) {
            buffer_pack_number(out, counts->slots[i].id);
            buffer_pack_number(out, counts->slots[i].value);
        }
    }
}

static int restore_counts(struct id_map *counts, struct unpacker *from, struct error *err)
{
    int rc = 0;
    for (uint64_t left = unpack_number(from); rc == 0 && left > 0 && !from->failed; left--) {
        uint64_t id = unpack_number(from);
        rc = id_map_put(counts, id, (uint32_t)unpack_number(from)) ? 0 : error_no_memory(err);
    }
    return rc;
}

void event_matcher_save(const struct event_matcher *matcher, struct buffer *out)
{
    save_counts(&matcher->messages, out);
    save_counts(&matcher->collectives, out);
    buffer_pack_number(out, matcher->open.count);
    ARRAY_EACH(open, &matcher->open) {
        const uint64_t numbers[] = {open->pair_id, open->timestamp, open->thread, open->kind};
        buffer_pack_numbers(out, numbers, COUNT_OF(numbers));
        symbol_pack(out, open->symbol);
    }
}

int event_matcher_restore(struct event_matcher *matcher, struct unpacker *from, struct symbols *symbols,
                          struct error *err)
{
    int rc = restore_counts(&matcher->messages, from, err);
    if (rc == 0)
        rc = restore_counts(&matcher->collectives, from, err);
    for (uint64_t left = unpack_number(from); rc == 0 && left > 0 && !from->failed; left--) {
        struct open_operation open = {.pair_id = unpack_number(from)};
        open.timestamp = unpack_number(from);
        open.thread = (uint32_t)unpack_number(from);
        open.kind = (enum tracemount_kind)unpack_number(from);
        rc =
            symbols_unpack(symbols, from, &open.symbol) ? add_open_operation(matcher, open, err) : error_no_memory(err);
    }
    return rc;
}

size_t event_matcher_get_footprint(const struct event_matcher *matcher)
{
    return (matcher->messages.mask + matcher->collectives.mask) * sizeof(struct id_slot) +
           matcher->open.capacity * sizeof(struct open_operation);
}

void event_matcher_free(struct event_matcher *matcher)
{
    id_map_free(&matcher->messages);
    id_map_free(&matcher->collectives);
    free(matcher->open.items);
    *matcher = (struct event_matcher){0};
}
