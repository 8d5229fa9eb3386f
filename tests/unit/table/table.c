#include "table/table.h"

#include "fixture.h"

#include <stdio.h>

TestSuite(table, .init = fixture_setup, .fini = fixture_teardown);

struct wide_row {
    bool flag;
    uint8_t small;
    uint32_t medium, rank, thread, name, function;
    uint64_t large, sequence, count;
    int64_t optional, thousandths, seconds, optional_seconds, instant;
    const char *text;
};

#define WIDE(member, type) COLUMN(struct wide_row, member, type, #member)
static const struct schema WIDE_SCHEMA = {
    0,
    {WIDE(flag, COLUMN_BOOL), WIDE(small, COLUMN_UNSIGNED), WIDE(medium, COLUMN_SEQUENCE), WIDE(rank, COLUMN_RANK),
     WIDE(thread, COLUMN_THREAD), WIDE(name, COLUMN_NAME), WIDE(function, COLUMN_FUNCTION),
     WIDE(large, COLUMN_UNSIGNED), WIDE(sequence, COLUMN_SEQUENCE), WIDE(count, COLUMN_COUNT),
     WIDE(optional, COLUMN_OPTIONAL), WIDE(thousandths, COLUMN_THOUSANDTHS), WIDE(seconds, COLUMN_SECONDS),
     WIDE(optional_seconds, COLUMN_OPTIONAL_SECONDS), WIDE(instant, COLUMN_INSTANT), WIDE(text, COLUMN_TEXT)}};

struct narrow_row {
    uint64_t value;
};

static struct schema make_narrow_schema(uint8_t id)
{
    return (struct schema){id, {COLUMN(struct narrow_row, value, COLUMN_SEQUENCE, "value")}};
}

static uint64_t generate_number(uint64_t *seed)
{
    static const uint64_t EXTREMES[] = {0, 0, 1, UINT64_MAX, INT64_MAX, (uint64_t)INT64_MIN, UINT32_MAX};
    return random_below(seed, 2) == 0 ? EXTREMES[random_below(seed, COUNT_OF(EXTREMES))]
                                      : random_below(seed, UINT64_C(1) << 40) << random_below(seed, 25);
}

static uint32_t generate_symbol(struct symbols *symbols, uint64_t *seed)
{
    char name[32];
    uint64_t number = random_below(seed, 300);
    snprintf(name, sizeof name, "name\t%" PRIu64, number / 2);
    return number < 30 ? 0 : symbols_intern(symbols, name, number % 2 == 0 ? "" : "category")->id;
}

/* The same seed gives the same row, with the ids that `symbols` has for its names. */
static struct wide_row generate_row(struct symbols *symbols, uint64_t *seed)
{
    static const char *const TEXTS[] = {nullptr, "", "text", "two\nlines"};
    struct wide_row row = {};
    SCHEMA_EACH(column, &WIDE_SCHEMA) {
        uint64_t value = generate_number(seed);
        if (column->type == COLUMN_BOOL)
            value &= 1;
        else if (column->type == COLUMN_NAME || column->type == COLUMN_FUNCTION)
            value = generate_symbol(symbols, seed);
        else if (column->type == COLUMN_TEXT)
            value = (uintptr_t)TEXTS[value % COUNT_OF(TEXTS)];
        memcpy((char *)&row + column->offset, &value, column->size);
    }
    return row;
}

static bool rows_are_equal(const struct wide_row *a, const struct wide_row *b)
{
    SCHEMA_EACH(column, &WIDE_SCHEMA)
        if (column->type != COLUMN_TEXT && column_get_value(column, a) != column_get_value(column, b))
            return false;
    return a->text == nullptr || b->text == nullptr ? a->text == b->text : strcmp(a->text, b->text) == 0;
}

static struct block_list write_wide_table(struct symbols *symbols, size_t row_count, uint64_t seed)
{
    struct block_list blocks = {};
    struct table_writer writer = {{&fixture.store, symbols}, .blocks = &blocks};
    struct error err;
    for (size_t i = 0; i < row_count; i++) {
        struct wide_row row = generate_row(symbols, &seed);
        table_append(&writer, &WIDE_SCHEMA, &row);
    }
    cr_assert_eq(table_writer_finish(&writer, 0, &err), 0, "%s", err.text);
    return blocks;
}

static void assert_wide_table(struct symbols *symbols, const struct block_list *blocks, size_t row_count, uint64_t seed)
{
    struct table_reader reader = {{&fixture.store, symbols}, blocks, .schema = &WIDE_SCHEMA};
    struct error err;
    size_t read_count = 0, equal_count = 0;
    TABLE_EACH(struct wide_row, row, &reader) {
        struct wide_row expected = generate_row(symbols, &seed);
        equal_count += rows_are_equal(row, &expected);
        read_count++;
    }
    cr_assert_eq(table_reader_close(&reader, 0, &err), 0, "%s", err.text);
    cr_assert_eq(read_count, row_count);
    cr_assert_eq(equal_count, row_count);
}

Test(table, every_column_type_survives_a_round_trip)
{
    struct symbols symbols;
    symbols_init(&symbols);
    for (size_t row_count = 0; row_count < 20'000; row_count = 3 * row_count + 1) {
        struct block_list blocks = write_wide_table(&symbols, row_count, row_count);
        assert_wide_table(&symbols, &blocks, row_count, row_count);
        block_list_free(&fixture.store, &blocks);
    }
    symbols_free(&symbols);
    fixture_assert_all_released();
}

Test(table, spilled_rows_are_read_with_another_string_pool)
{
    struct symbols writer_symbols, reader_symbols;
    symbols_init(&writer_symbols);
    symbols_init(&reader_symbols);
    cr_assert_not_null(symbols_intern(&reader_symbols, "shifts every later id", ""));
    fixture_exhaust_memory();
    struct block_list blocks = write_wide_table(&writer_symbols, 5000, 1);
    cr_assert(blocks.blocks.count > 1 && block_list_get_block(&blocks, 0).is_spilled);
    symbols_free(&writer_symbols);
    assert_wide_table(&reader_symbols, &blocks, 5000, 1);
    symbols_free(&reader_symbols);
    block_list_free(&fixture.store, &blocks);
    fixture_assert_all_released();
}

Test(table, interleaved_tables_share_one_list)
{
    struct block_list blocks = {};
    struct table_writer writer = {{&fixture.store, nullptr}, .blocks = &blocks};
    struct error err;
    uint64_t row_counts[MAX_TABLES] = {}, seed = 1;
    /* Table 0 stays empty, and each further table has about half the rows of the one before. */
    for (size_t i = 0; i < 200'000; i++) {
        struct schema schema = make_narrow_schema((uint8_t)(1 + __builtin_ctzll(random_below(&seed, 64) | 64)));
        table_append(&writer, &schema, &(struct narrow_row){row_counts[schema.id]++ * schema.id});
    }
    cr_assert_eq(table_writer_finish(&writer, 0, &err), 0);
    cr_assert_gt(blocks.blocks.count, 3);
    for (uint8_t id = 0; id < MAX_TABLES; id++) {
        struct schema schema = make_narrow_schema(id);
        struct table_reader reader = {writer.storage, &blocks, .schema = &schema};
        uint64_t read_count = 0, equal_count = 0;
        TABLE_EACH(struct narrow_row, row, &reader)
            equal_count += row->value == read_count++ * id;
        cr_assert_eq(table_reader_close(&reader, 0, &err), 0);
        cr_assert(read_count == row_counts[id] && equal_count == read_count, "table %d", id);
    }
    block_list_free(&fixture.store, &blocks);
}

Test(table, a_failed_writer_leaves_no_blocks)
{
    struct block_list blocks = {};
    struct table_writer writer = {{&fixture.store, nullptr}, .blocks = &blocks};
    struct schema schema = make_narrow_schema(0);
    struct error err;
    for (uint64_t value = 0; blocks.blocks.count < 2; value++)
        table_append(&writer, &schema, &(struct narrow_row){value});
    cr_assert_eq(table_writer_finish(&writer, EINTR, &err), EINTR);
    cr_assert_eq(blocks.blocks.count, 0);
    fixture_assert_all_released();
}

Test(table, a_forged_block_gives_valid_rows_or_an_error)
{
    struct symbols symbols;
    struct buffer content = {};
    struct error err;
    symbols_init(&symbols);
    struct block_list original = write_wide_table(&symbols, 20, 1);
    size_t failure_count = 0, invalid_count = 0;
    for (uint64_t trial = 0, seed = 1; trial < 2000; trial++) {
        struct block_list forged = {};
        cr_assert_eq(block_list_get(&fixture.store, &original, 0, &content, &err), 0);
        content.data[random_below(&seed, content.length)] ^= (uint8_t)(1 + random_below(&seed, 255));
        cr_assert_eq(block_list_append(&fixture.store, &forged, &content, 1, &err), 0);
        struct table_reader reader = {{&fixture.store, &symbols}, &forged, .schema = &WIDE_SCHEMA};
        TABLE_EACH(struct wide_row, row, &reader)
            invalid_count += row->name > symbols.count || row->function > symbols.count ||
                             (row->text != nullptr && strlen(row->text) >= reader.block.length);
        failure_count += table_reader_close(&reader, 0, &err) == EIO;
        block_list_free(&fixture.store, &forged);
    }
    cr_assert_eq(invalid_count, 0);
    cr_assert_gt(failure_count, 0);
    block_list_free(&fixture.store, &original);
    buffer_free(&content);
    symbols_free(&symbols);
}
