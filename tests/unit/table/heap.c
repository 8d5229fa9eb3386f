#include "base/heap.h"

#include "../support.h"

static bool precedes(bool is_descending, const uint64_t *a, const uint64_t *b)
{
    return is_descending ? *a > *b : *a < *b;
}

/* The model is an array of counts by value. */
static void check_random_operations(bool is_descending, uint64_t seed)
{
    constexpr uint64_t VALUE_COUNT = 64;
    size_t counts[VALUE_COUNT] = {};
    ARRAY(uint64_t) heap = {};
    for (size_t step = 0; step < 2000 || heap.count > 0; step++) {
        uint64_t operation = step < 2000 ? random_below(&seed, 4) : 0, value = random_below(&seed, VALUE_COUNT);
        if (heap.count == 0 || operation >= 2) {
            *array_push(&heap) = value;
            counts[value]++;
            heap_sift_up(&heap, precedes, is_descending);
            continue;
        }
        uint64_t expected = is_descending ? VALUE_COUNT - 1 : 0;
        while (counts[expected] == 0)
            expected = is_descending ? expected - 1 : expected + 1;
        cr_assert_eq(heap.items[0], expected, "step %zu", step);
        counts[expected]--;
        if (operation == 0) {
            heap_pop(&heap, precedes, is_descending);
        } else {
            counts[heap.items[0] = value]++;
            heap_sift_down(&heap, precedes, is_descending);
        }
    }
    for (uint64_t value = 0; value < VALUE_COUNT; value++)
        cr_assert_eq(counts[value], 0);
    free(heap.items);
}

Test(heap, random_pushes_pops_and_replacements_keep_the_first_item_on_top)
{
    for (uint64_t seed = 0; seed < 6; seed++)
        check_random_operations(seed % 2 == 1, seed);
}
