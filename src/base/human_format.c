#include "base/human_format.h"

#include "base/digits.h"
#include "base/text.h"

#include <stdio.h>

enum {
    LINE_COLUMNS = 80,
    MAX_CHARACTER_BYTES = 4
};

struct short_text format_count(uint64_t count, const char *noun)
{
    struct short_text result;
    char digits[DIGITS_ROOM];
    size_t length = (size_t)(write_unsigned(digits, count) - digits), at = 0;
    for (size_t i = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            result.text[at++] = ',';
        result.text[at++] = digits[i];
    }
    result.text[at] = '\0';
    if (noun != nullptr)
        snprintf(result.text + at, sizeof result.text - at, " %s%s", noun, count == 1 ? "" : "s");
    return result;
}

static struct short_text format_decimal(double value, int places, const char *unit)
{
    static const uint64_t scales[] = {1, 10, 100};
    struct short_text result;
    uint64_t scaled = (uint64_t)MIN(value * (double)scales[places] + 0.5, 1e19);
    if (places == 0)
        snprintf(result.text, sizeof result.text, "%" PRIu64 "%s", scaled, unit);
    else
        snprintf(result.text, sizeof result.text, "%" PRIu64 ".%0*" PRIu64 "%s", scaled / scales[places], places,
                 scaled % scales[places], unit);
    return result;
}

static struct short_text format_three_digits(double value, const char *unit)
{
    return format_decimal(value, value < 9.995 ? 2 : value < 99.95 ? 1 : 0, unit);
}

struct short_text format_duration(uint64_t nanoseconds)
{
    static const char *const units[] = {" ns", " us", " ms", " s"};
    double value = (double)nanoseconds;
    size_t unit = 0;
    for (; unit + 1 < COUNT_OF(units) && value >= 999.5; unit++)
        value /= 1000;
    return unit == 0 ? format_decimal(value, 0, nanoseconds > 0 ? units[0] : " s")
                     : format_three_digits(value, units[unit]);
}

struct short_text format_seconds(int64_t nanoseconds)
{
    struct short_text result;
    char *end = write_seconds(result.text, nanoseconds);
    while (end[-1] == '0')
        end--;
    end[end[-1] == '.' ? -1 : 0] = '\0';
    return result;
}

struct short_text format_percent(double part, double whole)
{
    return format_decimal(whole > 0 ? part / whole * 100 : 0, 1, "%");
}

struct short_text format_ratio(double part, double whole)
{
    return whole > 0 ? format_three_digits(part / whole, "x") : (struct short_text){"-"};
}

/* How many bytes of UTF-8 surely fit. Any character of three bytes or more may be two columns wide. */
static size_t get_fitting_length(const char *text, size_t columns)
{
    size_t length = 0;
    for (size_t used = 0; text[length] != '\0'; length++) {
        uint8_t byte = (uint8_t)text[length];
        used += byte >= 0xe0 ? 2 : (byte & 0xc0) != 0x80;
        if (used > columns)
            break;
    }
    return length;
}

void append_truncated(struct buffer *out, const char *text, size_t columns)
{
    static const char mark[] = "...";
    struct buffer escaped = {0};
    text_escape(&escaped, text, strnlen(text, (columns + 1) * MAX_CHARACTER_BYTES));
    const char *whole = buffer_string(&escaped);
    bool fits = whole[get_fitting_length(whole, columns)] == '\0';
    buffer_append(out, whole, get_fitting_length(whole, fits ? columns : columns - strlen(mark)));
    buffer_append_string(out, fits ? "" : mark);
    out->failed |= escaped.failed;
    buffer_free(&escaped);
}

void append_wrapped(struct buffer *out, const char *indent, struct buffer *sentence)
{
    const char *text = buffer_string(sentence);
    out->failed |= sentence->failed;
    sentence->length = 0;
    while (*text != '\0') {
        size_t length = get_fitting_length(text, LINE_COLUMNS - strlen(indent));
        const char *space = text[length] != '\0' ? memrchr(text, ' ', length + 1) : nullptr;
        length = space != nullptr ? (size_t)(space - text) : length;
        buffer_printf(out, "%s%.*s\n", indent, (int)length, text);
        text += length + (space != nullptr);
    }
}
