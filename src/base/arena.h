/* Many small objects that are freed together. A zeroed arena is empty. Not thread-safe. */
#pragma once

#include "base/basics.h"

struct arena {
    struct arena_block *newest;
    size_t used, size;
};

/* Each gives nullptr when out of memory. */
void *arena_alloc(struct arena *arena, size_t size);                    /* zeroed, aligned to 8 */
char *arena_copy(struct arena *arena, const void *text, size_t length); /* with a NUL after it */
[[gnu::format(printf, 2, 3)]] char *arena_printf(struct arena *arena, const char *format, ...);
void arena_free(struct arena *arena);
