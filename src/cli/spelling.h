/* Which of several names a mistyped word was meant to be. */
#pragma once

#include <stddef.h>

struct spelling {
    const char *word;
    size_t length;
    const char *nearest; /* nullptr until a name has at least half of its letters right */
    size_t distance;
};

static inline struct spelling spelling_of(const char *word, size_t length)
{
    return (struct spelling){.word = word, .length = length};
}

void spelling_consider(struct spelling *spelling, const char *name);
