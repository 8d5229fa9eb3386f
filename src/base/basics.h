/* Sizes, arithmetic and time, as every layer needs them. */
#pragma once

#include <inttypes.h>
#include <stdckdint.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/param.h>
#include <time.h>

constexpr size_t KIB = 1024;
constexpr size_t MIB = 1024 * KIB;
constexpr int64_t MILLISECOND = 1'000'000;
constexpr int64_t SECOND = 1000 * MILLISECOND;

/* Each evaluates its arguments once. The variables get unique names, so that nested uses shadow nothing. */
#undef MIN
#undef MAX
#define MIN(a, b) SELECT_BY(<, a, b, __COUNTER__)
#define MAX(a, b) SELECT_BY(>, a, b, __COUNTER__)
#define SELECT_BY(comparison, a, b, id) SELECT_WITH_ID(comparison, a, b, id)
#define SELECT_WITH_ID(comparison, a, b, id)                                                                           \
    ({                                                                                                                 \
        typeof((a) + (b)) first_##id = (a), second_##id = (b);                                                         \
        first_##id comparison second_##id ? first_##id : second_##id;                                                  \
    })

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) ((type *)(void *)((char *)(pointer) - offsetof(type, member)))

static inline uint64_t clamp(uint64_t value, uint64_t least, uint64_t most)
{
    return MAX(least, MIN(value, most));
}

static inline int compare_unsigned(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static inline int64_t nanoseconds_of(struct timespec time)
{
    return (int64_t)((uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec);
}

static inline struct timespec timespec_of(int64_t nanoseconds)
{
    nanoseconds = MAX(nanoseconds, 0);
    return (struct timespec){.tv_sec = nanoseconds / SECOND, .tv_nsec = nanoseconds % SECOND};
}

static inline int64_t monotonic_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return nanoseconds_of(now);
}
