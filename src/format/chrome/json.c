#include "format/chrome/json.h"

#include "base/text.h"

#include <locale.h>
#include <stdlib.h>
#include <strings.h>

enum {
    LONGEST_KEY = 128,
    LONGEST_NUMBER = 64,
    LARGEST_EXPONENT = 9999,
    REPLACEMENT = 0xfffd
};

const bool json_is_structural[256] = {['\0'] = true, ['"'] = true, [','] = true, ['{'] = true,
                                      ['}'] = true,  ['['] = true, [']'] = true};

static bool is_escaped(const char *start, const char *quote)
{
    const char *first = quote;
    while (first > start && first[-1] == '\\')
        first--;
    return (quote - first) % 2 == 1;
}

bool json_opens_line(const char *start, const char *quote)
{
    const char *at = quote;
    while (at > start && (uint8_t)at[-1] <= ' ')
        at--;
    if (at == start || *--at != '{')
        return false;
    while (at > start && (at[-1] == ' ' || at[-1] == '\t'))
        at--;
    return at > start && at[-1] == '\n';
}

/* Where it is settled whether `at`, just after a string, is the end of a member. */
static const char *look_past_member(const struct json_lexer *lexer, const char *at, bool *ends)
{
    const char *end = lexer->end;
    if (*at == ',')
        at = json_skip_commas(at);
    else if (*at != '}')
        return at;
    if (*at == '}') {
        at = json_skip_space(at + 1);
        *ends = at < end ? json_is_structural[(uint8_t)*at] && *at != '"' : !lexer->has_more;
        return *ends ? nullptr : at;
    }
    if (*at != '"')
        return at;
    const char *quote = json_find_quote(at + 1, end), *next = quote < end ? json_skip_space(quote + 1) : end;
    *ends = quote - at < LONGEST_KEY && *next == ':';
    return next;
}

const char *json_finish_odd_string(struct json_lexer *lexer, const char *start, bool is_member, struct json_span *text)
{
    for (const char *quote = start; (quote = json_find_quote(quote, lexer->end)) < lexer->end; quote++) {
        const char *next = json_skip_space(quote + 1), *looked = next;
        bool ends = json_ends_string(*next) && !is_escaped(start, quote);
        if (lexer->is_wary && is_member) {
            ends = false;
            looked = look_past_member(lexer, next, &ends);
        }
        if (ends) {
            *text = (struct json_span){start, (uint32_t)(quote - start), true};
            return next;
        }
        if (looked >= lexer->end)
            break;
        /* The line was torn, and the string must not swallow the next event. */
        if (json_opens_line(start, quote))
            return json_fail(lexer, quote);
    }
    return json_fail(lexer, lexer->end);
}

const char *json_finish_nested(struct json_lexer *lexer, const char *at)
{
    struct json_span ignored;
    for (size_t depth = 1; depth > 0;) {
        while (!json_is_structural[(uint8_t)*at] || *at == ',')
            at++;
        if (*at == '\0')
            return json_fail(lexer, at);
        if (*at == '"') {
            if ((at = json_read_string(lexer, at, false, &ignored)) == nullptr)
                return nullptr;
            continue;
        }
        depth = *at == '{' || *at == '[' ? depth + 1 : depth - 1;
        at++;
    }
    return at;
}

struct json_members json_members_of(struct json_span object)
{
    if (object.is_string || object.length == 0 || object.start[0] != '{')
        return (struct json_members){0};
    return (struct json_members){.lexer.end = object.start + object.length, .next = object.start + 1};
}

bool json_next_member(struct json_members *members)
{
    const char *at = members->next != nullptr ? json_read_key(&members->lexer, members->next, &members->key) : nullptr;
    at = at != nullptr && members->key.start != nullptr ? json_read_value(&members->lexer, at, &members->value)
                                                        : nullptr;
    members->next = at != nullptr && at < members->lexer.end ? at : nullptr;
    return members->next != nullptr;
}

static void append_code_point(struct buffer *out, uint32_t code)
{
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    if (code == 0 || (code >= 0xd800 && code < 0xe000))
        code = REPLACEMENT;
    unsigned more = code < 0x80 ? 0U : code < 0x800 ? 1U : code < 0x10000 ? 2U : 3U;
    uint8_t bytes[4] = {(uint8_t)(leads[more] | code >> 6 * more)};
    for (unsigned i = 1; i <= more; i++)
        bytes[i] = (uint8_t)(0x80 | (code >> 6 * (more - i) & 0x3f));
    buffer_append(out, bytes, more + 1);
}

static bool read_unit(const char *at, const char *end, uint32_t *unit)
{
    return end - at >= 6 && at[0] == '\\' && at[1] == 'u' && text_parse_u32(at + 2, 4, 16, unit);
}

/* `at` is at a backslash. nullptr if that starts no escape. */
static const char *append_escape(struct buffer *out, const char *at, const char *end)
{
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    const char *letter = at + 1 < end ? memchr(letters, at[1], sizeof letters - 1) : nullptr;
    uint32_t unit, low;
    if (letter != nullptr) {
        buffer_append(out, &meanings[letter - letters], 1);
        return at + 2;
    }
    if (!read_unit(at, end, &unit))
        return nullptr;
    bool is_pair = unit >> 10 == 0xd800 >> 10 && read_unit(at + 6, end, &low) && low >> 10 == 0xdc00 >> 10;
    append_code_point(out, is_pair ? 0x10000 + ((unit & 0x3ff) << 10 | (low & 0x3ff)) : unit);
    return at + (is_pair ? 12 : 6);
}

static bool append_text(struct buffer *out, const char *at, const char *end, bool has_escapes)
{
    while (at != nullptr && at < end) {
        const char *plain = at;
        while (at < end && *at != '\0' && (*at != '\\' || !has_escapes))
            at++;
        buffer_append(out, plain, (size_t)(at - plain));
        if (at < end && *at == '\0')
            append_code_point(out, (uint8_t)*at++);
        else if (at < end)
            at = append_escape(out, at, end);
    }
    return at != nullptr;
}

void json_unescape(struct buffer *out, struct json_span text)
{
    size_t before = out->length;
    if (text.length == 0 || append_text(out, text.start, text.start + text.length, text.is_string))
        return;
    out->length = before;
    append_text(out, text.start, text.start + text.length, false);
}

static bool read_exponent(const char *at, const char *end, int *exponent)
{
    uint32_t size;
    if ((*at | ' ') != 'e' || ++at == end)
        return false;
    bool negative = *at == '-';
    at += negative || *at == '+';
    if (!text_parse_u32(at, (size_t)(end - at), 10, &size) || size > LARGEST_EXPONENT)
        return false;
    *exponent = negative ? -(int)size : (int)size;
    return true;
}

static bool round_any_number(struct json_span text, int shift, int64_t *number)
{
    static const uint64_t ROOMY = (UINT64_MAX - 9) / 10;
    if (text.length == 0)
        return false;
    const char *at = text.start, *end = at + text.length;
    bool negative = *at == '-', in_fraction = false, has_digits = false, rest_rounds_up = false, is_full = false;
    uint64_t value = 0;
    for (at += negative; at < end && (text_is_digit(*at) || (*at == '.' && !in_fraction)); at++) {
        if (*at == '.') {
            in_fraction = true;
        } else if (value <= ROOMY) {
            value = value * 10 + (uint64_t)(*at - '0');
            shift -= in_fraction;
            has_digits = true;
        } else {
            rest_rounds_up |= !is_full && *at >= '5';
            is_full = true;
            shift += !in_fraction;
        }
    }
    int exponent = 0;
    if (!has_digits || (at < end && !read_exponent(at, end, &exponent)))
        return false;
    for (shift += exponent; shift > 0 && value > 0; shift--, value *= 10)
        if (value > ROOMY)
            return false;
    for (; shift < 0 && (value > 0 || rest_rounds_up); shift++, value /= 10)
        rest_rounds_up = value % 10 >= 5;
    value += rest_rounds_up;
    if (value > INT64_MAX)
        return false;
    *number = negative ? -(int64_t)value : (int64_t)value;
    return true;
}

static const uint64_t POWERS[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000};

/* Appends the digits at `at` to a number, eight at a time, and gives how many there are. */
static inline size_t append_digits(const char *at, uint64_t *value)
{
    for (size_t total = 0;; total += 8) {
        uint64_t word = json_word_at(at + total);
        unsigned count = json_count_within(word, '0', '9');
        if (count == 0)
            return total;
        word = (word << (64 - 8 * count) & JSON_ONES * 0xf) * (10 << 8 | 1) >> 8;
        word = (word & UINT64_C(0x00ff00ff00ff00ff)) * (100 << 16 | 1) >> 16;
        word = (word & UINT64_C(0x0000ffff0000ffff)) * (UINT64_C(10000) << 32 | 1) >> 32;
        *value = *value * POWERS[count] + word;
        if (count < 8)
            return total + count;
    }
}

bool json_to_integer(struct json_span text, int shift, int64_t *number)
{
    static const size_t SAFE_DIGITS = 19;
    if (text.length == 0)
        return false;
    uint64_t value = 0;
    size_t whole = append_digits(text.start, &value), fraction = 0, length = whole;
    if (whole < text.length && text.start[whole] == '.') {
        fraction = append_digits(text.start + whole + 1, &value);
        length += fraction + 1;
    }
    size_t places = (size_t)shift;
    if (length != text.length || whole == 0 || places >= COUNT_OF(POWERS) || fraction > places ||
        whole + places > SAFE_DIGITS)
        return round_any_number(text, shift, number);
    value *= POWERS[places - fraction];
    if (value <= INT64_MAX)
        *number = (int64_t)value;
    return value <= INT64_MAX;
}

bool json_is_null_or_nonfinite(struct json_span text)
{
    static const char *const words[] = {"null", "none", "nan", "inf", "infinity"};
    if (text.length < strlen("nan"))
        return false;
    size_t sign_length = text.start[0] == '-', length = text.length - sign_length;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (length == strlen(words[i]) && strncasecmp(text.start + sign_length, words[i], length) == 0)
            return true;
    return false;
}

bool json_to_real(struct json_span text, double *number)
{
    char digits[LONGEST_NUMBER], *end = digits;
    if (text.length == 0 || text.length >= sizeof digits)
        return false;
    *(char *)mempcpy(digits, text.start, text.length) = '\0';
    /* The library's caller may have a locale with a decimal comma. */
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (plain != (locale_t)0) {
        *number = strtod_l(digits, &end, plain);
        freelocale(plain);
    }
    return *end == '\0';
}
