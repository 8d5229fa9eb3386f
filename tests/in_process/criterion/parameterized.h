/* The stand-in's runner: see criterion.h. */
#pragma once

#include "criterion.h"

struct parameters {
    const void *items;
    size_t size, count;
};

struct fixture {
    void (*init)(void), (*fini)(void);
};

#define cr_make_param_array(type, items, count) ((struct parameters){items, sizeof(type), count})
#define ParameterizedTestParameters(suite, name) static struct parameters make_parameters(void)
#define ParameterizedTest(parameter, suite, name, ...)                                                                 \
    static void run_test(parameter);                                                                                   \
    int main(void)                                                                                                     \
    {                                                                                                                  \
        struct fixture fixture = {__VA_ARGS__};                                                                        \
        struct parameters all = make_parameters();                                                                     \
        for (size_t i = 0; i < all.count; i++) {                                                                       \
            fixture.init();                                                                                            \
            run_test((const void *)((const char *)all.items + i * all.size));                                          \
            fixture.fini();                                                                                            \
        }                                                                                                              \
        printf("%zu cases passed\n", all.count);                                                                       \
        return 0;                                                                                                      \
    }                                                                                                                  \
    static void run_test(parameter)
