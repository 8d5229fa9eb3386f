/* Unaligned integers of either byte order. */
#pragma once

#include <endian.h>
#include <stdint.h>
#include <string.h>

#define BYTES_ACCESSORS(order, bits)                                                                                   \
    static inline uint##bits##_t load_##order##bits(const void *at)                                                    \
    {                                                                                                                  \
        uint##bits##_t value;                                                                                          \
        memcpy(&value, at, sizeof value);                                                                              \
        return order##bits##toh(value);                                                                                \
    }                                                                                                                  \
    static inline void store_##order##bits(void *at, uint##bits##_t value)                                             \
    {                                                                                                                  \
        value = hto##order##bits(value);                                                                               \
        memcpy(at, &value, sizeof value);                                                                              \
    }

BYTES_ACCESSORS(be, 16)
BYTES_ACCESSORS(be, 32)
BYTES_ACCESSORS(be, 64)
BYTES_ACCESSORS(le, 16)
BYTES_ACCESSORS(le, 32)
BYTES_ACCESSORS(le, 64)
