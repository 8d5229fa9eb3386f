#include "../support.h"
#include "event/imported_reader.h"

#include <criterion/criterion.h>
#include <stdio.h>

/* A format in a few lines: each test supplies its parser. */
static struct budget budget;
static struct symbols symbols;
static struct report report;
static struct block_store blocks = {.budget = &budget};
static struct import_store store = {&blocks, &symbols, .report = &report};
static struct error error;

static void set_up(void)
{
    budget_init(&budget, 256 * MIB, nullptr);
    symbols_init(&symbols);
    report_init(&report, nullptr, nullptr);
    cr_assert_eq(import_store_set_rank_count(&store, 1, &error), 0);
}

static void tear_down(void)
{
    import_store_free(&store);
    cr_assert_eq(budget.reserved, 0);
    symbols_free(&symbols);
    report_free(&report);
}

TestSuite(importer, .init = set_up, .fini = tear_down);

static void add_row(struct importer *importer, char phase, const char *name, int64_t time, int64_t duration,
                    const char *values)
{
    uint32_t process, thread;
    if (importer->tracks.all.count == 0) {
        cr_assert_eq(tracks_add(&importer->tracks, 0, "7", ID_MISSING, "file", &process, &error), 0);
        cr_assert_eq(tracks_add(&importer->tracks, 1, "8", process, "file", &thread, &error), 0);
    }
    struct name_class name_class = classify_name(symbols_intern(&symbols, name, ""));
    struct event_row row;
    event_row_init(&row, &name_class, phase, time, duration);
    row.track = 1;
    cr_assert_eq(importer_add(importer, &row, &(struct event_arguments){.values = {values, strlen(values)}}, &error),
                 0);
}

static struct event_reader *open_reader(bool with_arguments, struct unpacker *saved)
{
    struct event_reader *reader;
    cr_assert_eq(imported_reader_open(&store, (struct event_reader){}, 0, with_arguments, saved, &reader, &error), 0);
    return reader;
}

/* Appends the rest of the events as text, and closes the reader. */
static int read_events(struct event_reader *reader, bool with_arguments, struct buffer *text)
{
    struct event event;
    int rc;
    while ((rc = imported_reader_next(reader, &event, &error)) == 0 && !reader->ended) {
        struct event_arguments arguments = {.values.text = ""};
        if (with_arguments && event.original.phase != 0)
            cr_assert_eq(imported_reader_get_arguments(reader, &arguments, &error), 0);
        buffer_printf(text, "%c%s@%" PRIu64 "%.*s ",
                      event.kind == TRACEMOUNT_ENTER   ? '+'
                      : event.kind == TRACEMOUNT_LEAVE ? '-'
                                                       : '.',
                      event.symbol->name, event.timestamp, (int)arguments.values.length, arguments.values.text);
    }
    imported_reader_close(reader);
    return rc;
}

static void expect_events(bool with_arguments, int expected_rc, const char *expected)
{
    struct buffer text = {};
    cr_expect_eq(read_events(open_reader(with_arguments, nullptr), with_arguments, &text), expected_rc);
    cr_expect_str_eq(buffer_string(&text), expected);
    buffer_free(&text);
}

static int parse_two_files(struct trace *, const struct rank *, struct importer *importer, struct error *err)
{
    add_row(importer, 'X', "inner", 1, 2, ",\"i\":1");
    add_row(importer, 'B', "outer", 1, 0, ",\"b\":2");
    add_row(importer, 'E', "stray", 0, 0, "");
    cr_assert_eq(importer_end_file(importer, 100, err), 0);
    add_row(importer, 'E', "", 19, 0, ",\"e\":3");
    add_row(importer, 'X', "early", 5, 7, "");
    importer_add_damage(importer, &(struct error){ERROR_DAMAGE, "file: damaged at byte 1: a test"});
    return importer_end_file(importer, 90, err);
}

Test(importer, pairs_and_sorts_across_files_with_different_bases_and_then_gives_the_damage)
{
    store.parse = parse_two_files;
    expect_events(false, ERROR_DAMAGE, "+early@95 .stray@100 +outer@101 +inner@101 -early@102 -inner@103 -outer@109 ");
    expect_events(
        true, ERROR_DAMAGE,
        "+early@95 .stray@100 +outer@101,\"b\":2,\"e\":3 +inner@101,\"i\":1 -early@102 -inner@103 -outer@109 ");
    cr_expect_str_eq(error.text, "file: damaged at byte 1: a test");
}

constexpr size_t SLICE_COUNT = 100'000;

static int parse_random_slices(struct trace *, const struct rank *, struct importer *importer, struct error *err)
{
    uint64_t seed = 1;
    for (size_t i = 0; i < SLICE_COUNT; i++) {
        char values[64];
        int64_t time = (int64_t)random_below(&seed, 1'000'000), duration = (int64_t)random_below(&seed, 200);
        snprintf(values, sizeof values, ",%" PRId64 ",%" PRId64, time, duration);
        add_row(importer, 'X', "f", time, duration, values);
    }
    return importer_end_file(importer, 0, err);
}

Test(importer, random_slices_come_in_order_with_their_own_arguments_and_resume_at_a_checkpoint)
{
    store.parse = parse_random_slices;
    struct event_reader *reader = open_reader(true, nullptr);
    struct event event;
    uint64_t previous_time = 0;
    for (size_t count = 0; count < 2 * SLICE_COUNT - 1000; count++) {
        char expected[64];
        struct event_arguments arguments;
        if (imported_reader_next(reader, &event, &error) != 0 || reader->ended || event.timestamp < previous_time)
            cr_assert_fail("event %zu is missing or out of order", count);
        previous_time = event.timestamp;
        if (event.kind != TRACEMOUNT_ENTER)
            continue;
        snprintf(expected, sizeof expected, ",%" PRIu64 ",%" PRId64, event.timestamp, event.call.duration);
        if (imported_reader_get_arguments(reader, &arguments, &error) != 0 ||
            strcmp(arguments.values.text, expected) != 0)
            cr_assert_fail("event %zu lacks the arguments %s", count, expected);
    }
    struct buffer checkpoint = {}, expected = {}, actual = {};
    imported_reader_save(reader, &checkpoint);
    struct unpacker saved = unpacker_of(&checkpoint);
    cr_assert_eq(read_events(reader, true, &expected), 0);
    cr_assert_eq(read_events(open_reader(true, &saved), true, &actual), 0);
    cr_assert_gt(expected.length, 9000);
    cr_assert_str_eq(buffer_string(&actual), buffer_string(&expected));
    buffer_free(&checkpoint);
    buffer_free(&expected);
    buffer_free(&actual);
}

static int parse_until_interrupted(struct trace *trace, const struct rank *rank, struct importer *importer,
                                   struct error *err)
{
    cr_assert_eq(parse_random_slices(trace, rank, importer, err), 0);
    cr_assert_gt(budget.reserved_by[BUDGET_BLOCKS], 0);
    return error_set(err, EINTR, "interrupted");
}

Test(importer, an_interrupted_import_frees_its_blocks_and_can_be_repeated)
{
    struct event_reader *reader;
    store.parse = parse_until_interrupted;
    cr_assert_eq(imported_reader_open(&store, (struct event_reader){}, 0, true, nullptr, &reader, &error), EINTR);
    imported_reader_close(reader);
    cr_assert_eq(budget.reserved, 0);
    store.parse = parse_two_files;
    expect_events(
        true, ERROR_DAMAGE,
        "+early@95 .stray@100 +outer@101,\"b\":2,\"e\":3 +inner@101,\"i\":1 -early@102 -inner@103 -outer@109 ");
}
