/* The open calls of each thread in one file of ranks/. A zeroed one is empty. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "table/symbols.h"

struct call {
    const struct symbol *symbol;
    int64_t since;
};

struct call_stack {
    uint32_t thread;
    int64_t now;           /* the latest time so far, which never steps back; INT64_MIN at first */
    int64_t running_since; /* when the innermost call last changed */
    ARRAY(struct call) calls;
};

struct call_stacks {
    ARRAY(struct call_stack) all;
    struct id_map indexes; /* used only when there are several */
    size_t latest;
};

[[nodiscard]] int call_stacks_switch(struct call_stacks *stacks, uint32_t thread, const char *file, struct error *err);

/* Valid until another thread is asked for. `file` is for the message if there are too many. */
[[nodiscard]] static inline int call_stacks_find(struct call_stacks *stacks, uint32_t thread, const char *file,
                                                 struct call_stack **stack, struct error *err)
{
    int rc = stacks->all.count > 0 && stacks->all.items[stacks->latest].thread == thread
                 ? 0
                 : call_stacks_switch(stacks, thread, file, err);
    *stack = rc == 0 ? &stacks->all.items[stacks->latest] : nullptr;
    return rc;
}

[[nodiscard]] int call_stack_grow(struct call_stack *stack, const char *file, struct error *err);

[[nodiscard]] static inline int call_stack_push(struct call_stack *stack, struct call call, const char *file,
                                                struct error *err)
{
    int rc = stack->calls.count < stack->calls.capacity ? 0 : call_stack_grow(stack, file, err);
    if (rc == 0)
        stack->calls.items[stack->calls.count++] = call;
    return rc;
}

/* Restored times are `shift` later than the saved ones. */
void call_stacks_save(const struct call_stacks *stacks, struct buffer *out);
[[nodiscard]] int call_stacks_restore(struct call_stacks *stacks, struct unpacker *from, struct symbols *symbols,
                                      uint64_t shift, struct error *err);
size_t call_stacks_get_footprint(const struct call_stacks *stacks);
void call_stacks_free(struct call_stacks *stacks);
