/* A binary heap in an ARRAY. The item that precedes all others is items[0]. */
#pragma once

#include "base/array.h"

/* `precedes(context, a, b)` takes pointers to items. These are macros so that it is inlined. */

/* Restores the order after an item was appended. */
#define heap_sift_up(heap, precedes, context)                                                                          \
    do {                                                                                                               \
        size_t hole = (heap)->count - 1;                                                                               \
        auto moved = (heap)->items[hole];                                                                              \
        for (; hole > 0 && precedes(context, &moved, &(heap)->items[(hole - 1) / 2]); hole = (hole - 1) / 2)           \
            (heap)->items[hole] = (heap)->items[(hole - 1) / 2];                                                       \
        (heap)->items[hole] = moved;                                                                                   \
    } while (false)

/* Restores the order after items[0] was changed. */
#define heap_sift_down(heap, precedes, context)                                                                        \
    do {                                                                                                               \
        size_t hole = 0, item_count = (heap)->count;                                                                   \
        auto heap_items = (heap)->items;                                                                               \
        auto moved = heap_items[0];                                                                                    \
        for (size_t child; (child = 2 * hole + 1) < item_count; hole = child) {                                        \
            child += child + 1 < item_count && precedes(context, &heap_items[child + 1], &heap_items[child]);          \
            if (!precedes(context, &heap_items[child], &moved))                                                        \
                break;                                                                                                 \
            heap_items[hole] = heap_items[child];                                                                      \
        }                                                                                                              \
        heap_items[hole] = moved;                                                                                      \
    } while (false)

/* Removes items[0]. */
#define heap_pop(heap, precedes, context)                                                                              \
    do {                                                                                                               \
        (heap)->items[0] = (heap)->items[--(heap)->count];                                                             \
        heap_sift_down(heap, precedes, context);                                                                       \
    } while (false)
