#include "table/external_sorter.h"

#include "fixture.h"
#include "io/task.h"

TestSuite(external_sorter, .init = fixture_setup, .fini = fixture_teardown);

struct row {
    uint64_t major, minor, payload;
};

enum input_order : uint8_t {
    SORTED,
    REVERSED,
    RANDOM,
    NEARLY_SORTED,
    ORDER_COUNT
};

static int compare_rows(const void *first, const void *second)
{
    const struct row *a = first, *b = second;
    return a->major != b->major ? compare_unsigned(a->major, b->major) : compare_unsigned(a->minor, b->minor);
}

/* Keys repeat, and the payload follows from the key, so the expected output is unique. */
static struct row generate_row(enum input_order order, size_t index, size_t row_count, uint64_t *seed)
{
    uint64_t key = order == SORTED     ? index
                   : order == REVERSED ? row_count - index
                   : order == RANDOM   ? random_below(seed, row_count)
                                       : index + random_below(seed, random_below(seed, 50) == 0 ? 500 : 40);
    return (struct row){sort_key_from_signed((int64_t)(key / 3) - 100), key % 3, key * 0x9e3779b97f4a7c15};
}

/* Each row is padded with zeros to `row_size`. Gives the count of stored runs, with those of intermediate merges. */
static size_t assert_sorts_like_qsort(enum input_order order, size_t row_count, size_t row_size, uint64_t seed)
{
    struct external_sorter sorter = {&fixture.store, row_size, .key_count = 2};
    struct row *expected = calloc(row_count + 1, sizeof *expected), *padded = calloc(1, row_size);
    struct error err;
    int rc = 0;
    for (size_t i = 0; rc == 0 && i < row_count; i++) {
        *padded = expected[i] = generate_row(order, i, row_count, &seed);
        rc = external_sorter_add(&sorter, padded, &err);
    }
    cr_assert_eq(rc, 0, "%s", err.text);
    cr_assert_eq(external_sorter_finish(&sorter, &err), 0, "%s", err.text);
    size_t run_count = sorter.stored_runs.count, matched_count = 0;
    qsort(expected, row_count, sizeof *expected, compare_rows);
    for (const void *row; rc == 0 && matched_count < row_count && (row = external_sorter_peek(&sorter)) != nullptr &&
                          memcmp(row, &expected[matched_count], sizeof *expected) == 0;
         matched_count++)
        rc = external_sorter_pop(&sorter, &err);
    cr_assert_eq(rc, 0, "%s", err.text);
    cr_assert_eq(matched_count, row_count, "order %d: row %zu of %zu differs", order, matched_count, row_count);
    cr_assert_null(external_sorter_peek(&sorter));
    external_sorter_free(&sorter);
    fixture_assert_all_released();
    free(expected);
    free(padded);
    return run_count;
}

Test(external_sorter, small_inputs_match_qsort)
{
    for (enum input_order order = 0; order < ORDER_COUNT; order++)
        for (size_t row_count = 0; row_count < 3000; row_count += 1 + row_count / 3)
            assert_sorts_like_qsort(order, row_count, sizeof(struct row), row_count);
}

Test(external_sorter, stores_no_run_while_the_budget_allows)
{
    for (enum input_order order = 0; order < ORDER_COUNT; order++)
        cr_assert_eq(assert_sorts_like_qsort(order, 100'000, sizeof(struct row), 1), 0);
}

Test(external_sorter, spilled_runs_match_qsort)
{
    fixture_exhaust_memory();
    for (enum input_order order = 0; order < ORDER_COUNT; order++)
        cr_assert_eq(assert_sorts_like_qsort(order, 150'000, sizeof(struct row), 2), 3);
    cr_assert_gt(fixture_get_spill_usage().file_size, MIB);
}

Test(external_sorter, more_runs_than_the_fan_in_are_merged_in_several_levels)
{
    constexpr size_t ROWS_PER_RUN = 1024;
    constexpr size_t RUN_COUNT = 130;
    fixture_exhaust_memory();
    cr_assert_gt(assert_sorts_like_qsort(RANDOM, RUN_COUNT * ROWS_PER_RUN + 7, MIB / ROWS_PER_RUN, 3), RUN_COUNT);
}

Test(external_sorter, a_cancelled_sort_returns_its_memory_and_spill)
{
    fixture_exhaust_memory();
    struct external_sorter sorter = EXTERNAL_SORTER(&fixture.store, struct row, 2);
    struct error err;
    uint64_t seed = 4;
    int rc = 0;
    for (size_t i = 0; rc == 0 && i < 400'000; i++) {
        struct row row = generate_row(RANDOM, i, 400'000, &seed);
        rc = external_sorter_add(&sorter, &row, &err);
    }
    cr_assert_eq(rc, 0);
    cr_assert_gt(fixture_get_spill_usage().allocated_bytes, 3 * MIB);
    atomic_bool is_cancelled = true;
    task_begin((struct task){.cancelled = &is_cancelled});
    cr_assert_eq(external_sorter_finish(&sorter, &err), EINTR);
    task_end();
    external_sorter_free(&sorter);
    fixture_assert_all_released();
}
