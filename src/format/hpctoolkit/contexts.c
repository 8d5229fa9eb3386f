#include "format/hpctoolkit/contexts.h"

#include <stdlib.h>

int contexts_add(struct contexts *contexts, uint32_t id, const struct frame *stack, struct error *err)
{
    if (stack == nullptr)
        return 0;
    const struct frame **place = array_push(&contexts->stacks);
    if (place == nullptr || !id_map_put(&contexts->positions, id, (uint32_t)contexts->stacks.count - 1))
        return error_no_memory(err);
    *place = stack;
    return 0;
}

int contexts_push_frame(struct contexts *contexts, const struct frame **stack, const char *name, const char *module,
                        const struct input *file, struct error *err)
{
    *stack = symbols_add_frame(contexts->symbols, *stack, symbols_intern(contexts->symbols, name, basename(module)));
    if (*stack == nullptr)
        return error_no_memory(err);
    if ((*stack)->path_length > LINE_LIMIT)
        return error_damage(err, file->name, input_offset(file),
                            "the names of a call stack are longer than the limit of 16 MiB");
    return 0;
}

void contexts_free(struct contexts *contexts)
{
    id_map_free(&contexts->positions);
    free(contexts->stacks.items);
    *contexts = (struct contexts){0};
}
