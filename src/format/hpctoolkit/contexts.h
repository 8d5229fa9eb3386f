/* From the ids in samples to call stacks. Fixed once read. */
#pragma once

#include "format/event_source.h"
#include "io/input.h"
#include "source/catalog.h"

struct contexts {
    struct symbols *symbols;
    struct id_map positions;
    ARRAY(const struct frame *) stacks;
    uint64_t tick; /* in nanoseconds; 0 if the database does not say */
};

/* An id outside every frame is left without a stack. */
[[nodiscard]] int contexts_add(struct contexts *contexts, uint32_t id, const struct frame *stack, struct error *err);

/* Adds a frame below *stack, which it replaces. `module` is a path, or "". */
[[nodiscard]] int contexts_push_frame(struct contexts *contexts, const struct frame **stack, const char *name,
                                      const char *module, const struct input *file, struct error *err);
void contexts_free(struct contexts *contexts);

[[nodiscard]] int contexts_read_xml(struct contexts *contexts, const struct entry *file, struct error *err);
[[nodiscard]] int contexts_read_meta(struct contexts *contexts, const struct entry *file, struct error *err);
