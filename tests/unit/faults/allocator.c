#include "allocator.h"

#include <errno.h>
#include <stdatomic.h>
#include <stddef.h>

#if defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define __SANITIZE_THREAD__ 1
#endif
#endif

enum {
    SPARED_PER_THREAD = 3
};

static atomic_long failing, counted;

int __lsan_do_recoverable_leak_check(void) __attribute__((weak));

void allocator_fail_at(long number)
{
    counted = 0;
    failing = number;
}

long allocator_stop_failing(void)
{
    failing = 0;
    return counted;
}

bool allocator_finds_leaks(void)
{
    return __lsan_do_recoverable_leak_check != nullptr && __lsan_do_recoverable_leak_check() != 0;
}

#ifdef __SANITIZE_THREAD__
bool allocator_can_fail(void)
{
    return false;
}
#else
bool allocator_can_fail(void)
{
    return true;
}

/* These run before AddressSanitizer has started. */
#define UNCHECKED __attribute__((no_sanitize("address", "undefined")))

UNCHECKED static bool is_due(void)
{
    /* AddressSanitizer allocates when a thread starts, and cannot bear a failure. */
    static thread_local int spared;
    if (__lsan_do_recoverable_leak_check != nullptr && spared < SPARED_PER_THREAD) {
        spared++;
        return false;
    }
    if (failing == 0 || ++counted != failing)
        return false;
    errno = ENOMEM;
    return true;
}

/* Stands in front of AddressSanitizer's function if that is there, or else of the C library's. */
#define INTERPOSE(name, parameters, arguments)                                                                         \
    void *__libc_##name parameters;                                                                                    \
    void *__interceptor_##name parameters __attribute__((weak));                                                       \
    __attribute__((visibility("default"))) void *name parameters;                                                      \
    UNCHECKED void *name parameters                                                                                    \
    {                                                                                                                  \
        if (is_due())                                                                                                  \
            return nullptr;                                                                                            \
        return __interceptor_##name != nullptr ? __interceptor_##name arguments : __libc_##name arguments;             \
    }

INTERPOSE(malloc, (size_t size), (size))
INTERPOSE(calloc, (size_t count, size_t size), (count, size))
INTERPOSE(realloc, (void *block, size_t size), (block, size))
#endif
