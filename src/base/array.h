/* A growable typed array. A zeroed one is empty; free(array.items) releases it. */
#pragma once

#include "base/basics.h"

#include <stdlib.h>

#define ARRAY(type)                                                                                                    \
    struct {                                                                                                           \
        type *items; /* NOLINT(bugprone-macro-parentheses): a type */                                                  \
        size_t count, capacity;                                                                                        \
    }

/* An empty array has nullptr for its items, to which not even 0 may be added. */
#define ARRAY_EACH(item, array)                                                                                        \
    for (typeof(*(array)->items) *(item) = (array)->items;                                                             \
         (item) != nullptr && (item) < (array)->items + (array)->count; (item)++)

#define ARRAY_ITEM_SIZE(array) sizeof(typeof(*(array)->items))

/* Each gives the new, zeroed item, or nullptr when out of memory. Items may move. */
#define array_insert(array, position)                                                                                  \
    ((typeof((array)->items))array_open_gap(&(array)->items, &(array)->count, &(array)->capacity,                      \
                                            ARRAY_ITEM_SIZE(array), position))
#define array_push(array) array_insert(array, (array)->count)

#define array_remove(array, position) array_close_gap((array)->items, &(array)->count, ARRAY_ITEM_SIZE(array), position)
#define array_sort(array, compare) array_sort_items((array)->items, (array)->count, ARRAY_ITEM_SIZE(array), compare)

#define array_sort_with(array, compare, context)                                                                       \
    ((array)->count > 1 ? qsort_r((array)->items, (array)->count, ARRAY_ITEM_SIZE(array), compare, context) : (void)0)

/* Sorts by a leading uint64_t, and keeps one item for each. */
#define array_sort_unique(array) array_keep_unique((array)->items, &(array)->count, ARRAY_ITEM_SIZE(array))

/* For items that are sorted by a leading uint64_t: how many have one that is at most `key`. */
#define array_count_up_to(array, key) array_search((array)->items, (array)->count, ARRAY_ITEM_SIZE(array), key)

void *array_open_gap(void *items_address, size_t *count, size_t *capacity, size_t item_size, size_t position);
void array_close_gap(void *items, size_t *count, size_t item_size, size_t position);
void array_sort_items(void *items, size_t count, size_t item_size, int (*compare)(const void *, const void *));
void array_keep_unique(void *items, size_t *count, size_t item_size);
size_t array_search(const void *items, size_t count, size_t item_size, uint64_t key);

/* Orders items by a leading uint64_t. */
int array_compare_keys(const void *a, const void *b);
