#include "base/arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct arena_block {
    struct arena_block *older;
    char bytes[];
};

void *arena_alloc(struct arena *arena, size_t size)
{
    size = roundup(size, sizeof(uint64_t));
    if (arena->newest == nullptr || arena->size - arena->used < size) {
        size_t block_size = MAX(size, 32 * KIB);
        struct arena_block *block = calloc(1, sizeof *block + block_size);
        if (block == nullptr)
            return nullptr;
        block->older = arena->newest;
        *arena = (struct arena){.newest = block, .size = block_size};
    }
    arena->used += size;
    return arena->newest->bytes + arena->used - size;
}

char *arena_copy(struct arena *arena, const void *text, size_t length)
{
    char *copy = arena_alloc(arena, length + 1);
    return copy != nullptr && length > 0 ? memcpy(copy, text, length) : copy;
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        return nullptr;
    char *copy = arena_copy(arena, text, (size_t)length);
    free(text);
    return copy;
}

void arena_free(struct arena *arena)
{
    while (arena->newest != nullptr) {
        struct arena_block *older = arena->newest->older;
        free(arena->newest);
        arena->newest = older;
    }
    *arena = (struct arena){0};
}
