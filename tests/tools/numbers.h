/* Numbers for the test tools: from the command line, and seeded random ones. */
#ifndef TESTS_TOOLS_NUMBERS_H
#define TESTS_TOOLS_NUMBERS_H

#include <err.h>
#include <stdint.h>
#include <stdlib.h>

/* Parses a decimal argument of at least `least`, or exits with status 2. */
static inline uint32_t number_argument(const char *text, uint32_t least)
{
    char *end = nullptr;
    long long value = strtoll(text, &end, 10);
    if (end == text || *end != '\0' || value < least || value > INT32_MAX)
        errx(2, "'%s' is not a number from %u to %d", text, least, INT32_MAX);
    return (uint32_t)value;
}

/* The next number below `bound` (1 to 2^31). The sequence is the same on every machine, unlike rand()'s. */
static inline uint64_t random_below(uint64_t *state, uint64_t bound)
{
    *state = *state * 6364136223846793005ULL + 1442695040888963407ULL;
    return (*state >> 33U) % bound;
}

#endif
