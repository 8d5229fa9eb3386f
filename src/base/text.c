#include "base/text.h"

#include <ctype.h>
#include <float.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <xxhash.h>

#define CONTROLS "\\\t\n\r"
#define CONTROL_ESCAPES "\\\\", "\\t", "\\n", "\\r"

/* Unicode's line and paragraph separators, which split a row, and its bidirectional controls, which reorder one. */
static bool is_layout_control(uint32_t code)
{
    return code == 0x61c || code == 0x200e || code == 0x200f || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

/* The length of the UTF-8 character of two or more bytes at `at`. 0 if it is invalid or a C1 control. */
static size_t decode_multibyte(const uint8_t *at, size_t left, uint32_t *code_point)
{
    static const uint32_t smallest[] = {[2] = 0xa0, [3] = 0x800, [4] = 0x10000};
    size_t length = at[0] >= 0xf0 ? 4 : at[0] >= 0xe0 ? 3 : 2;
    if (at[0] < 0xc2 || at[0] > 0xf4 || length > left)
        return 0;
    uint32_t code = at[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (at[i] & 0x3f);
    }
    bool forbidden = (code >= 0xd800 && code <= 0xdfff) || code == 0xfffe || code == 0xffff || code > 0x10ffff;
    *code_point = code;
    return code < smallest[length] || forbidden ? 0 : length;
}

/* The length of the printable UTF-8 character at `at`, or 0. */
static size_t printable_length(const uint8_t *at, size_t left)
{
    if (at[0] < 0x80)
        return at[0] >= ' ' && at[0] != 0x7f && at[0] != '\\';
    uint32_t code_point;
    size_t length = decode_multibyte(at, left, &code_point);
    return length > 0 && !is_layout_control(code_point) ? length : 0;
}

/* Each of `special` becomes its replacement, and any other unprintable byte \xHH, or in JSON \uHHHH. */
static void escape(struct buffer *out, const uint8_t *bytes, size_t length, const char *special,
                   const char *const *replacements, bool is_json)
{
    const char *markup = special + strlen(CONTROLS);
    for (size_t at = 0; at < length; at++) {
        size_t start = at;
        for (size_t step; at < length && (step = printable_length(bytes + at, length - at)) > 0 &&
                          !(*markup != '\0' && bytes[at] <= '>' && strchr(markup, bytes[at]) != nullptr);)
            at += step;
        buffer_append(out, bytes + start, at - start);
        if (at == length)
            break;
        const char *known = bytes[at] != 0 ? strchr(special, bytes[at]) : nullptr;
        uint32_t code_point;
        size_t sequence_length = is_json ? decode_multibyte(bytes + at, length - at, &code_point) : 0;
        if (known != nullptr) {
            buffer_append_string(out, replacements[known - special]);
        } else if (sequence_length > 0) {
            buffer_printf(out, "\\u%04" PRIx32, code_point);
            at += sequence_length - 1;
        } else {
            buffer_printf(out, is_json ? "\\u%04x" : "\\x%02x", bytes[at]);
        }
    }
}

void text_escape(struct buffer *out, const void *text, size_t length)
{
    escape(out, text, length, CONTROLS, (const char *[]){CONTROL_ESCAPES}, false);
}

void text_escape_json(struct buffer *out, const void *text, size_t length)
{
    escape(out, text, length, CONTROLS "\"", (const char *[]){CONTROL_ESCAPES, "\\\""}, true);
}

void text_escape_xml(struct buffer *out, const void *text, size_t length)
{
    escape(out, text, length, CONTROLS "\"&<>", (const char *[]){CONTROL_ESCAPES, "&quot;", "&amp;", "&lt;", "&gt;"},
           false);
}

size_t text_count_utf8_prefix(const void *text, size_t length)
{
    const uint8_t *bytes = text;
    size_t at = 0;
    uint32_t code_point;
    for (size_t step;
         at < length && (step = bytes[at] < 0x80 ? 1 : decode_multibyte(bytes + at, length - at, &code_point)) > 0;)
        at += step;
    return at;
}

void text_repair_utf8(struct buffer *out, const void *text, size_t length)
{
    const uint8_t *bytes = text;
    for (size_t at = 0; at < length; at++) {
        size_t start = at;
        at += text_count_utf8_prefix(bytes + at, length - at);
        buffer_append(out, bytes + start, at - start);
        if (at < length)
            buffer_printf(out, "\\x%02x", bytes[at]);
    }
}

void text_append_real(struct buffer *out, double value, bool is_single)
{
    char text[64];
    for (int digits = is_single ? FLT_DIG : DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        if (is_single ? strtof(text, nullptr) == (float)value : strtod(text, nullptr) == value)
            break;
    }
    /* A program that uses the library may have set a locale with a decimal comma. */
    char *comma = strchr(text, ',');
    if (comma != nullptr)
        *comma = '.';
    buffer_append_string(out, text);
}

void text_escape_string(struct buffer *out, const char *text)
{
    text_escape(out, text, strlen(text));
}

void text_escape_field(struct buffer *out, const char *text)
{
    if (text[0] != '\0' && strchr("=+-@\"", text[0]) != nullptr)
        buffer_printf(out, "\\x%02x", (uint8_t)*text++);
    text_escape_string(out, text);
}

bool text_is_plain(const void *text, size_t length)
{
    const uint8_t *bytes = text;
    for (size_t i = length >= 3 && memcmp(text, BYTE_ORDER_MARK, 3) == 0 ? 3 : 0; i < length; i++)
        if (bytes[i] >= 0x7f || (bytes[i] < ' ' && !isspace(bytes[i])))
            return false;
    return true;
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text), suffix_length = strlen(suffix);
    return length >= suffix_length && strcasecmp(text + length - suffix_length, suffix) == 0;
}

/* Skips leading zeros, and counts the digits after them. */
static size_t significant_digits(const char **text)
{
    while (**text == '0')
        ++*text;
    size_t count = 0;
    while (text_is_digit((*text)[count]))
        count++;
    return count;
}

int text_compare_natural(const char *a, const char *b)
{
    for (;;) {
        if (text_is_digit(*a) && text_is_digit(*b)) {
            size_t digits = significant_digits(&a), other = significant_digits(&b);
            int order = digits != other ? compare_unsigned(digits, other) : memcmp(a, b, digits);
            if (order != 0)
                return order;
            a += digits;
            b += digits;
        } else if (*a != *b || *a == '\0') {
            return compare_unsigned((uint8_t)*a, (uint8_t)*b);
        } else {
            a++;
            b++;
        }
    }
}

bool text_parse_u32(const char *digits, size_t length, unsigned base, uint32_t *value)
{
    uint64_t number = 0;
    for (size_t i = 0; i < length; i++) {
        int lower = digits[i] | 0x20;
        int digit = text_is_digit(digits[i]) ? digits[i] - '0' : lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : 16;
        number = number * base + (unsigned)digit;
        if ((unsigned)digit >= base || number > UINT32_MAX)
            return false;
    }
    *value = (uint32_t)number;
    return length > 0;
}

uint64_t text_hash_folded(const char *name, size_t length)
{
    char folded[NAME_MAX];
    length = MIN(length, sizeof folded);
    for (size_t i = 0; i < length; i++)
        folded[i] = (char)tolower((unsigned char)name[i]);
    return XXH3_64bits(folded, length);
}

void text_squeeze(const char *name, char *letters, size_t size)
{
    size_t length = 0;
    for (; *name != '\0' && *name != '(' && length + 1 < size; name++)
        if (strchr("_- ", *name) == nullptr)
            letters[length++] = (char)(*name >= 'A' && *name <= 'Z' ? *name - 'A' + 'a' : *name);
    letters[length] = '\0';
}
