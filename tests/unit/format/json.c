#include "format/chrome/scanner.h"

#include <criterion/criterion.h>

static struct json_span span_of(struct buffer *storage, const char *text)
{
    static const char SLACK[INPUT_SLACK];
    buffer_append(storage, text, strlen(text));
    buffer_append(storage, SLACK, sizeof SLACK);
    return (struct json_span){(const char *)storage->data, (uint32_t)strlen(text), false};
}

static bool to_nanoseconds(const char *text, int64_t *number)
{
    struct buffer storage = {0};
    bool converted = json_to_integer(span_of(&storage, text), 3, number);
    buffer_free(&storage);
    return converted;
}

Test(json, numbers_are_rounded_from_their_digits)
{
    static const struct {
        const char *text;
        int64_t number;
    } cases[] = {{"0", 0},
                 {"-12", -12000},
                 {"12345678", 12345678000},
                 {"1715000000000000.001", 1715000000000000001},
                 {"51807.832999999999", 51807833},
                 {"9.9999999999999995e-07", 0},
                 {"0.0005", 1},
                 {"0.00049999999999999999999999", 0},
                 {"-0.0015", -2},
                 {"1.5E+3", 1500000},
                 {"0e9999", 0},
                 {"1e-9999", 0},
                 {"100000000000000000000000000e-26", 1000},
                 {"1915000000000000.00150", 1915000000000000002},
                 {"9223372036854775.807", INT64_MAX}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int64_t number = -1;
        cr_expect(to_nanoseconds(cases[i].text, &number), "%s", cases[i].text);
        cr_expect_eq(number, cases[i].number, "%s", cases[i].text);
    }
}

Test(json, words_and_overflows_are_no_numbers)
{
    static const char *const cases[] = {"",
                                        "-",
                                        ".",
                                        "1e",
                                        "1e+",
                                        "1.2.3",
                                        "0x1f",
                                        "inf",
                                        "null",
                                        "1 2",
                                        "1e16",
                                        "9223372036854775.808",
                                        "9223372036854775.8075",
                                        "18446744073709551616"};
    int64_t number;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        cr_expect_not(to_nanoseconds(cases[i], &number), "%s", cases[i]);
}

static void expect_events(const struct buffer *file, const char *expected)
{
    struct constant constant;
    struct scanner scanner = {.time_unit.unit = TIME_UNIT_US, .limit = UINT64_MAX};
    struct scanned event;
    struct buffer found = {0};
    struct error err;
    int rc;
    constant_init(&constant, file->data, file->length);
    input_init(&scanner.input, &constant.blob, "file", 0, 1);
    while ((rc = scanner_next(&scanner, &event, &err)) == 0 && scanner.state != SCANNER_AT_END) {
        json_unescape(&found, scanned_text(&event, MEMBER_NAME));
        buffer_printf(&found, "@%" PRId64 " ", event.time);
    }
    cr_assert_eq(rc, 0, "%zu bytes: %s", file->length, err.text);
    buffer_printf(&found, "%" PRId64, scanner.base);
    cr_assert_str_eq(buffer_string(&found), expected, "%zu bytes: %s", file->length, buffer_string(&found));
    buffer_free(&found);
    scanner_close(&scanner);
}

/* The first read takes 32 KiB, so spaces move its end over all that follows them. */
Test(json, a_read_may_end_at_any_byte)
{
    static const char TEXT[] =
        "\"a\" : {\"b\": [\"]\\\"\" , 1]}, \"c\": \"d\" , \"traceEvents\" : [{},"
        "{\"ph\":\"X\",\"name\":\"a\\\",\\\\\" ,\"ts\":12.5 ,\"args\":{\"x\":[{\"y\":\"}\"}],\"z\": }},\r\n"
        "{\"name\":\"f(\"a\", \"b\")\",\"ph\":\"i\",\"ts\":\"7\",},"
        "{\"name\":\"g({\"k\": \"v\"} x)\",\"ph\":\"i\",\"ts\":8},"
        "{\"ph\":\"i\",\"ts\":9,\"name\":\"C:\\\"}], \"baseTimeNanoseconds\": 1234 }";
    for (size_t within = 0; within < sizeof TEXT; within++) {
        struct buffer file = {0};
        buffer_printf(&file, "{%*s%s", (int)(32 * KIB - 1 - within), "", TEXT);
        expect_events(&file, "@0 a\",\\@12500 f(\"a\", \"b\")@7000 g({\"k\": \"v\"} x)@8000 C:\\@9000 1234");
        buffer_free(&file);
    }
}
