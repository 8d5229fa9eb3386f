#include "fixture.h"

TestSuite(block_store, .init = fixture_setup, .fini = fixture_teardown);

/* Incompressible, so that the stored size is known. */
static struct buffer generate_noise(size_t length, uint64_t seed)
{
    struct buffer noise = {};
    while (noise.length < length)
        buffer_append(&noise, &(uint32_t){(uint32_t)random_below(&seed, UINT64_C(1) << 32)}, sizeof(uint32_t));
    noise.length = length;
    return noise;
}

static void append_block(struct block_list *list, const struct buffer *content, size_t offset, size_t length)
{
    struct error err;
    struct buffer bytes = {content->data + offset, .length = length};
    cr_assert_eq(block_list_append(&fixture.store, list, &bytes, 0, &err), 0, "%s", err.text);
}

static struct block_list write_list(const struct buffer *content, size_t max_block_size, uint64_t seed)
{
    struct block_list list = {};
    for (size_t offset = 0, length; offset < content->length; offset += length) {
        length = MIN(random_below(&seed, max_block_size), content->length - offset);
        append_block(&list, content, offset, length);
    }
    return list;
}

static void assert_range(const struct block_list *list, const struct buffer *expected, size_t offset, size_t length)
{
    struct error err;
    size_t got = 0;
    uint8_t *bytes = malloc(length + 1);
    cr_assert_eq(block_list_read(&fixture.store, list, offset, bytes, length, &got, &err), 0, "%s", err.text);
    cr_assert_eq(got, MIN(length, expected->length - MIN(offset, expected->length)));
    cr_assert(got == 0 || memcmp(bytes, expected->data + offset, got) == 0, "offset %zu", offset);
    free(bytes);
}

Test(block_store, blocks_beyond_the_budget_are_spilled_and_read_at_any_offset)
{
    struct buffer content = generate_noise(12 * MIB, 1);
    fixture.budget.size = 6 * MIB;
    struct block_list list = write_list(&content, 100 * KIB, 1);
    cr_assert_eq(block_list_get_size(&list), content.length);
    cr_assert(!block_list_get_block(&list, 0).is_spilled);
    cr_assert_leq(fixture.budget.reserved, budget_get_limit(&fixture.budget, BUDGET_BLOCKS));
    cr_assert_geq(fixture_get_spill_usage().file_size, 2 * MIB);
    for (uint64_t trial = 0, seed = 1; trial < 200; trial++) {
        size_t offset = random_below(&seed, content.length + MIB);
        assert_range(&list, &content, offset, random_below(&seed, 300 * KIB));
    }
    block_list_free(&fixture.store, &list);
    fixture_assert_all_released();
    buffer_free(&content);
}

Test(block_store, one_small_spilled_block_needs_no_array_and_can_be_followed_by_others)
{
    static const size_t LENGTHS[] = {1, 100, 31 * KIB, 32 * KIB, 64 * KIB};
    struct buffer content = generate_noise(65 * KIB, 5);
    fixture_exhaust_memory();
    for (size_t i = 0; i < COUNT_OF(LENGTHS); i++) {
        struct block_list list = {};
        struct error err;
        size_t length = LENGTHS[i];
        cr_assert_eq(block_list_append(&fixture.store, &list, &(struct buffer){content.data, .length = length},
                                       UINT16_MAX, &err),
                     0);
        cr_assert_eq(list.inline_chunk_size > 0, length < 32 * KIB, "length %zu", length);
        assert_range(&list, &(struct buffer){content.data, .length = length}, length / 2, length);
        assert_range(&list, &(struct buffer){content.data, .length = length}, length, 1);
        append_block(&list, &content, length, content.length - length);
        cr_assert_eq(block_list_get_block(&list, 0).tag, UINT16_MAX);
        assert_range(&list, &content, 0, content.length);
        block_list_free(&fixture.store, &list);
        fixture_assert_all_released();
    }
    buffer_free(&content);
}

Test(block_store, freed_spill_space_is_reused_and_returned)
{
    struct buffer content = generate_noise(6 * MIB, 2);
    fixture_exhaust_memory();
    for (uint64_t round = 0; round < 5; round++) {
        struct block_list list = write_list(&content, 64 * KIB, round);
        cr_assert_geq(fixture_get_spill_usage().allocated_bytes, content.length);
        block_list_free(&fixture.store, &list);
        fixture_assert_all_released();
    }
    cr_assert_leq(fixture_get_spill_usage().file_size, content.length + 2 * MIB);
    buffer_free(&content);
}

Test(block_store, long_lived_blocks_do_not_pin_the_space_of_short_lived_ones)
{
    struct buffer content = generate_noise(64 * KIB, 3);
    struct block_list kept = {}, temporary = {.lifetime = SPILL_SHORT_LIVED};
    fixture_exhaust_memory();
    for (size_t offset = 0; offset < content.length; offset += 512) {
        append_block(&kept, &content, offset, 512);
        append_block(&temporary, &content, 0, content.length);
    }
    block_list_free(&fixture.store, &temporary);
    cr_assert_leq(fixture_get_spill_usage().allocated_bytes, MIB + 256 * KIB);
    assert_range(&kept, &content, 0, content.length);
    block_list_free(&fixture.store, &kept);
    buffer_free(&content);
}

Test(block_store, freeing_lists_in_random_order_never_corrupts_another)
{
    struct buffer contents[6] = {};
    struct block_list lists[COUNT_OF(contents)] = {};
    uint64_t seed = 4;
    fixture_exhaust_memory();
    for (size_t step = 0; step < 40 + COUNT_OF(lists); step++) {
        size_t index = step < 40 ? random_below(&seed, COUNT_OF(lists)) : step - 40;
        assert_range(&lists[index], &contents[index], 0, contents[index].length);
        block_list_free(&fixture.store, &lists[index]);
        buffer_free(&contents[index]);
        if (step < 40) {
            contents[index] = generate_noise(random_below(&seed, 3 * MIB), step);
            /* Some blocks span several segments. */
            lists[index] = write_list(&contents[index], step % 3 == 0 ? 4 * MIB : 200 * KIB, step);
        }
    }
    fixture_assert_all_released();
}
