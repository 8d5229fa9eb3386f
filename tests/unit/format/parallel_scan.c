#include "format/chrome/parallel_scan.h"

#include "../support.h"
#include "event/imported_reader.h"
#include "format/ranks.h"

#include <criterion/criterion.h>
#include <stdlib.h>

/* What one import reads, and how. */
struct scan_case {
    const struct buffer *text;
    size_t part_size;
    unsigned thread_count;
    bool salvages, with_arguments;
    struct workers *workers;
    struct buffer transcript; /* of all events, warnings and errors */
};

static struct scan_case *current;

static const char *choose_text(uint64_t *seed, const char *const *choices, size_t count)
{
    return choices[random_below(seed, count)];
}

#define CHOOSE(seed, ...)                                                                                              \
    choose_text(seed, (const char *const[]){__VA_ARGS__}, COUNT_OF(((const char *const[]){__VA_ARGS__})))

static void append_event(struct buffer *text, uint64_t *seed)
{
    unsigned number = (unsigned)random_below(seed, 6);
    switch (random_below(seed, 60)) {
    case 0:
        buffer_printf(text, "{\"name\":\"FH\",\"ph\":\"M\",\"args\":{\"name\":\"f%" PRIu64 "\",\"value\":%u}}",
                      random_below(seed, 100), number);
        return;
    case 1:
        buffer_printf(text, "{\"name\":\"CM\",\"ph\":4,\"args\":{\"name\":\"time_metric\",\"value\":\"%s\"}}",
                      CHOOSE(seed, "NS", "US", "MS"));
        return;
    case 2:
        buffer_printf(
            text, "{\"name\":\"thread_name\",\"ph\":\"M\",\"pid\":1,\"tid\":%u,\"args\":{\"name\":\"t%" PRIu64 "\"}}",
            number, random_below(seed, 100));
        return;
    case 3:
        buffer_append_string(text, CHOOSE(seed, "{}", "{\"ph\":\"X\"}", "{\"ph\":\"X\",\"cat\":\"kernel\",\"ts\":0}"));
        return;
    default:
        break;
    }
    buffer_printf(text, "{\"ph\":%s,",
                  CHOOSE(seed, "\"X\"", "\"X\"", "1", "\"B\"", "\"E\"", "\"C\"", "\"i\"", "\"s\"", "\"b\"", "\"e\""));
    buffer_printf(text, "\"name\":\"%s\",",
                  CHOOSE(seed, "read", "nccl", "f(\"a\", \"b\")", "{lambda}", "C:\\", "{\\\"ph\\\":1}"));
    buffer_printf(text, "\"cat\":\"%s\",\"pid\":1,\"tid\":%u,\"id\":%u,", CHOOSE(seed, "POSIX", "kernel", "ac2g", ""),
                  number, number % 2);
    buffer_printf(text, "\"ts\":%" PRIu64 ",", 2'000'000 + random_below(seed, 1000));
    buffer_printf(
        text, "\"dur\":%u,\"args\":{\"fhash\":%u,\"ret\":%u,\"x\":%s}}", number, number, number,
        CHOOSE(seed, "1.5", "nan", "",
               "[{\"ph\":\"i\",\"ts\":5,\"pid\":1,\"tid\":1},\n{\"ph\":\"i\",\"ts\":6,\"pid\":1,\"tid\":1}]"));
}

static struct buffer generate_trace(uint64_t *seed)
{
    struct buffer text = {};
    const char *separator = CHOOSE(seed, ",", ",\n", "\n", " ,\r\n  ");
    for (uint64_t container_count = 1 + random_below(seed, 2); container_count > 0; container_count--) {
        bool is_object = random_below(seed, 2);
        buffer_append_string(&text, is_object ? "{\"traceEvents\":[" : "[");
        for (uint64_t count = 50 + random_below(seed, 150); count > 0; count--) {
            append_event(&text, seed);
            buffer_append_string(&text, separator);
        }
        buffer_append_string(&text, is_object ? "],\"other\":[" : "");
        for (int count = 0; is_object && count < 10; count++)
            append_event(&text, seed);
        buffer_append_string(&text, is_object ? "],\"baseTimeNanoseconds\":77}" : "]");
    }
    if (text.data == nullptr)
        abort();
    for (uint64_t count = random_below(seed, 3) * random_below(seed, 3); count > 0; count--)
        text.data[random_below(seed, text.length)] = (uint8_t)"\"{}[]\\,\n\0"[random_below(seed, 9)];
    if (random_below(seed, 4) == 0)
        text.length -= random_below(seed, text.length / 2);
    return text;
}

static int parse_text(struct trace *, const struct rank *, struct importer *importer, struct error *err)
{
    struct constant file;
    struct converter converter = {.importer = importer};
    struct scanner scanner = {.report = importer->store->report,
                              .salvages = current->salvages,
                              .time_unit.unit = TIME_UNIT_US,
                              .limit = UINT64_MAX};
    constant_init(&file, current->text->data, current->text->length);
    input_init(&scanner.input, &file.blob, importer->file_name = "file", 0, 128 * KIB);
    int rc = scan_in_parallel(&scanner, &converter, current->workers, current->part_size, err);
    buffer_printf(&current->transcript, "%s, %" PRIu64 " untimed\n", rc != 0 ? err->text : "", converter.untimed_count);
    converter_free(&converter);
    scanner_close(&scanner);
    return importer_end_file(importer, scanner.base, err);
}

static void record_warning(void *transcript, const char *message)
{
    buffer_printf(transcript, "%s\n", message);
}

static void record_event(struct buffer *out, struct event_reader *reader, const struct event *event)
{
    struct thread_description thread = {};
    struct event_arguments arguments;
    struct error err;
    imported_reader_describe_thread(reader, event->thread, &thread);
    buffer_printf(out, "%d %" PRIu64 " %s %s %s %" PRId64 " %" PRId64, event->kind, event->timestamp, thread.name,
                  event->symbol->name, event->symbol->category, event->duration, event->bytes);
    for (const struct field *field = event->fields; field < event->fields + event->field_count; field++)
        if (field->type == FIELD_TEXT)
            buffer_append(out, field->text, field->text_length);
        else
            buffer_printf(out, " %" PRIu64, field->number);
    if (current->with_arguments && event->original.phase != 0) {
        cr_assert_eq(imported_reader_get_arguments(reader, &arguments, &err), 0);
        buffer_append(out, arguments.values.text, arguments.values.length);
        buffer_append(out, arguments.attributes.text, arguments.attributes.length);
    }
    buffer_append_string(out, "\n");
}

/* Gives the number of events. */
static size_t run_import(struct scan_case *scan)
{
    struct budget budget;
    struct symbols symbols;
    struct report report;
    struct block_store blocks = {.budget = &budget};
    struct import_store store = {&blocks, &symbols, &report, .parse = parse_text};
    struct rank rank = {};
    struct event_reader *reader;
    struct event event;
    struct error err;
    size_t count = 0;
    budget_init(&budget, 256 * MIB, nullptr);
    symbols_init(&symbols);
    report_init(&report, record_warning, &scan->transcript);
    current = scan;
    scan->workers = workers_new(scan->thread_count, budget.size, &(struct handles){});
    cr_assert_eq(import_store_set_rank_count(&store, 1, &err), 0);
    cr_assert_eq(imported_reader_open(&store, (struct event_reader){.rank = &rank}, 0, scan->with_arguments, nullptr,
                                      &reader, &err),
                 0);
    for (; imported_reader_next(reader, &event, &err) == 0 && !reader->ended; count++)
        record_event(&scan->transcript, reader, &event);
    cr_assert(reader->ended);
    imported_reader_close(reader);
    import_store_free(&store);
    cr_assert_eq(budget.reserved, 0);
    cr_assert(workers_stop(scan->workers, SECOND));
    workers_free(scan->workers);
    symbols_free(&symbols);
    report_free(&report);
    return count;
}

Test(parallel_scan, parts_give_the_serial_result_for_odd_and_damaged_text)
{
    size_t event_count = 0;
    for (uint64_t trial = 1; trial <= 300; trial++) {
        uint64_t seed = trial;
        struct buffer text = generate_trace(&seed);
        struct scan_case serial = {&text, MIB, 1, .salvages = trial % 2, .with_arguments = trial / 2 % 2};
        struct scan_case parallel = serial;
        parallel.part_size = 16 + random_below(&seed, 1000);
        parallel.thread_count = 2 + (unsigned)random_below(&seed, 4);
        event_count += run_import(&serial);
        run_import(&parallel);
        cr_assert_str_eq(buffer_string(&parallel.transcript), buffer_string(&serial.transcript), "trial %" PRIu64,
                         trial);
        buffer_free(&serial.transcript);
        buffer_free(&parallel.transcript);
        buffer_free(&text);
    }
    cr_assert_gt(event_count, 30'000);
}
