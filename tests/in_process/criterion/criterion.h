/* Stands in for Criterion under ThreadSanitizer, which leaves its runner no address to map its shared memory at.
 * It is enough for one parameterized test, run in this process. The first failure ends the program. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

#define cr_log_info(...) ((void)printf(" " __VA_ARGS__), (void)puts(""))
#define cr_assert(condition, ...)                                                                                      \
    ((condition) ? (void)0                                                                                             \
                 : (printf("%s:%d: failed: %s", __FILE__, __LINE__, #condition), cr_log_info(__VA_ARGS__), exit(1)))
#define cr_assert_eq(actual, expected, ...) cr_assert((actual) == (expected), __VA_ARGS__)
#define cr_expect_eq cr_assert_eq
