#include "event/call_stacks.h"

#include "event/event.h"

#include <stdlib.h>

enum {
    THREAD_LIMIT = 1 << 16
};

int call_stacks_switch(struct call_stacks *stacks, uint32_t thread, const char *file, struct error *err)
{
    bool is_first = stacks->all.count == 0 || stacks->all.items[0].thread == thread;
    uint32_t index = is_first ? 0 : id_map_get(&stacks->indexes, thread);
    if (index >= stacks->all.count) {
        if (stacks->all.count >= THREAD_LIMIT)
            return error_set(err, EFBIG, "%s: a rank has more than the limit of %d threads", file, THREAD_LIMIT);
        index = (uint32_t)stacks->all.count;
        struct call_stack *stack = array_push(&stacks->all);
        if (stack == nullptr || (!is_first && !id_map_put(&stacks->indexes, thread, index)))
            return error_no_memory(err);
        *stack = (struct call_stack){.thread = thread, .now = INT64_MIN};
    }
    stacks->latest = index;
    return 0;
}

int call_stack_grow(struct call_stack *stack, const char *file, struct error *err)
{
    if (stack->calls.count >= DEPTH_LIMIT)
        return error_set(err, EFBIG, "%s: calls are nested deeper than the limit of %" PRIu32, file, DEPTH_LIMIT);
    size_t capacity = MAX(2 * stack->calls.capacity, 4);
    struct call *calls = reallocarray(stack->calls.items, capacity, sizeof *calls);
    if (calls == nullptr)
        return error_no_memory(err);
    stack->calls.items = calls;
    stack->calls.capacity = capacity;
    return 0;
}

void call_stacks_save(const struct call_stacks *stacks, struct buffer *out)
{
    buffer_pack_number(out, stacks->all.count);
    ARRAY_EACH(stack, &stacks->all) {
        buffer_pack_number(out, stack->thread);
        buffer_pack_number(out, (uint64_t)stack->now);
        buffer_pack_number(out, (uint64_t)stack->running_since);
        buffer_pack_number(out, stack->calls.count);
        for (size_t i = 0; i < stack->calls.count; i++) {
            const struct call *call = &stack->calls.items[i];
            buffer_pack_number(out, (uint64_t)call->since);
            symbol_pack(out, call->symbol);
        }
    }
}

int call_stacks_restore(struct call_stacks *stacks, struct unpacker *from, struct symbols *symbols, uint64_t shift,
                        struct error *err)
{
    static const char SOURCE[] = "a checkpoint";
    int rc = 0;
    for (uint64_t threads = unpack_number(from); rc == 0 && threads > 0 && !from->failed; threads--) {
        struct call_stack *stack;
        if ((rc = call_stacks_find(stacks, (uint32_t)unpack_number(from), SOURCE, &stack, err)) != 0)
            break;
        stack->now = (int64_t)(unpack_number(from) + shift);
        stack->running_since = (int64_t)(unpack_number(from) + shift);
        for (uint64_t depth = unpack_number(from); rc == 0 && depth > 0 && !from->failed; depth--) {
            struct call call = {.since = (int64_t)(unpack_number(from) + shift)};
            rc = symbols_unpack(symbols, from, &call.symbol) && call.symbol != nullptr
                     ? call_stack_push(stack, call, SOURCE, err)
                     : error_no_memory(err);
        }
    }
    return rc;
}

size_t call_stacks_get_footprint(const struct call_stacks *stacks)
{
    size_t size = stacks->all.capacity * sizeof(struct call_stack) + stacks->indexes.mask * sizeof(struct id_slot);
    for (size_t i = 0; i < stacks->all.count; i++)
        size += stacks->all.items[i].calls.capacity * sizeof(struct call);
    return size;
}

void call_stacks_free(struct call_stacks *stacks)
{
    for (size_t i = 0; i < stacks->all.count; i++)
        free(stacks->all.items[i].calls.items);
    free(stacks->all.items);
    id_map_free(&stacks->indexes);
    *stacks = (struct call_stacks){0};
}
