#include "base/array.h"

#include <stdlib.h>
#include <string.h>

void *array_open_gap(void *items_address, size_t *count, size_t *capacity, size_t item_size, size_t position)
{
    char *items;
    memcpy(&items, items_address, sizeof items);
    if (*count == *capacity) {
        size_t larger = *capacity + *capacity / 2 + 1;
        items = reallocarray(items, larger, item_size);
        if (items == nullptr)
            return nullptr;
        memcpy(items_address, &items, sizeof items);
        *capacity = larger;
    }
    char *gap = items + position * item_size;
    memmove(gap + item_size, gap, (*count - position) * item_size);
    ++*count;
    return memset(gap, 0, item_size);
}

void array_close_gap(void *items, size_t *count, size_t item_size, size_t position)
{
    char *gap = (char *)items + position * item_size;
    --*count;
    memmove(gap, gap + item_size, (*count - position) * item_size);
}

void array_sort_items(void *items, size_t count, size_t item_size, int (*compare)(const void *, const void *))
{
    const char *bytes = items;
    size_t ordered = 1;
    while (ordered < count && compare(bytes + (ordered - 1) * item_size, bytes + ordered * item_size) <= 0)
        ordered++;
    if (ordered < count)
        qsort(items, count, item_size, compare);
}

static uint64_t key_of(const void *item)
{
    uint64_t key;
    memcpy(&key, item, sizeof key);
    return key;
}

size_t array_search(const void *items, size_t count, size_t item_size, uint64_t key)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (key_of((const char *)items + middle * item_size) <= key)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

int array_compare_keys(const void *a, const void *b)
{
    return compare_unsigned(key_of(a), key_of(b));
}

void array_keep_unique(void *items, size_t *count, size_t item_size)
{
    array_sort_items(items, *count, item_size, array_compare_keys);
    char *bytes = items;
    size_t kept = 0;
    for (size_t i = 0; i < *count; i++)
        if (kept == 0 || key_of(bytes + (kept - 1) * item_size) != key_of(bytes + i * item_size))
            memmove(bytes + kept++ * item_size, bytes + i * item_size, item_size);
    *count = kept;
}
