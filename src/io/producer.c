#include "io/producer.h"

bool layout_add(struct layout *layout, uint64_t offset, uint64_t input, uint64_t detail)
{
    size_t count = layout->checkpoints.count;
    if (offset - (count > 0 ? layout->checkpoints.items[count - 1].offset : 0) < MAX(CLOSEST_CHECKPOINTS, count * 16))
        return true;
    struct checkpoint *checkpoint = array_push(&layout->checkpoints);
    if (checkpoint != nullptr)
        *checkpoint = (struct checkpoint){.offset = offset, .input = input, .detail = detail};
    return checkpoint != nullptr;
}

struct checkpoint producer_save(struct producer *producer, uint64_t offset)
{
    struct checkpoint checkpoint = {.offset = offset};
    producer->type->save(producer, &checkpoint);
    /* A fresh copy: shrinking in place would pin each state at the start of a large hole in the heap. */
    struct buffer fitted = {.failed = checkpoint.state.failed};
    buffer_append(&fitted, checkpoint.state.data, checkpoint.state.length);
    buffer_free(&checkpoint.state);
    checkpoint.state = fitted;
    producer->checkpoint_size = fitted.length;
    return checkpoint;
}
