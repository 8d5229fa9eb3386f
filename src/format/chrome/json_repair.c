#include "format/chrome/json_repair.h"

#include "base/bytes.h"
#include "base/text.h"
#include "event/event_row.h"

#include <xxhash.h>

/* Parsers recurse, and refuse a whole file for one value that is too deep. */
constexpr size_t MAX_DEPTH = 64;

static inline void append_char(struct buffer *out, char character)
{
    buffer_append(out, &character, 1);
}

/* Copies a word at a time, so up to seven bytes more. False unless all is ASCII that needs no escape. */
static inline bool copy_plain(uint8_t *to, struct json_span text)
{
    static const uint64_t ONES = UINT64_C(0x0101010101010101);
    for (size_t at = 0; at < text.length; at += sizeof(uint64_t)) {
        uint64_t word = load_le64((const uint8_t *)text.start + at);
        uint64_t special =
            (word | (word - ONES * ' ') | ((word ^ ONES * '"') - ONES) | ((word ^ ONES * '\\') - ONES)) & ONES << 7;
        store_le64(to + at, word);
        if (special != 0)
            return at + (size_t)__builtin_ctzll(special) / 8 >= text.length;
    }
    return true;
}

static void escape_string(struct buffer *out, struct json_span text)
{
    struct buffer plain = {0};
    json_unescape(&plain, text);
    append_char(out, '"');
    text_escape_json(out, plain.data, plain.length);
    append_char(out, '"');
    out->failed |= plain.failed;
    buffer_free(&plain);
}

static inline void repair_string(struct buffer *out, struct json_span text)
{
    uint8_t *destination = buffer_room(out, text.length + 2 + sizeof(uint64_t));
    if (destination != nullptr && copy_plain(destination + 1, text)) {
        destination[0] = destination[text.length + 1] = '"';
        out->length += text.length + 2;
    } else {
        escape_string(out, text);
    }
}

/* nullptr if there are none. */
static inline const char *skip_digits(const char *start, const char *end)
{
    const char *at = start;
    while (at < end && *at >= '0' && *at <= '9')
        at++;
    return at > start ? at : nullptr;
}

static inline bool is_number(struct json_span word)
{
    const char *end = word.start + word.length, *at = word.start + (*word.start == '-');
    at = at < end && *at == '0' ? at + 1 : skip_digits(at, end);
    if (at != nullptr && at < end && *at == '.')
        at = skip_digits(at + 1, end);
    if (at != nullptr && at + 1 < end && (*at | ' ') == 'e')
        at = skip_digits(at + 1 + (at[1] == '+' || at[1] == '-'), end);
    return at == end;
}

static inline void repair_word(struct buffer *out, struct json_span word)
{
    if (word.length == 0)
        buffer_append_string(out, "null");
    else if (is_number(word) || JSON_IS(word, "true") || JSON_IS(word, "false") || JSON_IS(word, "null"))
        buffer_append(out, word.start, word.length);
    else
        repair_string(out, word);
}

static const char *repair_scalar(struct buffer *out, struct json_lexer *lexer, const char *at)
{
    struct json_span text = {.start = at};
    if (*at == '"') {
        if ((at = json_read_string(lexer, at, false, &text)) != nullptr)
            repair_string(out, text);
        return at;
    }
    for (; !json_is_structural[(uint8_t)*at]; at++)
        if ((uint8_t)*at > ' ')
            text.length = (uint32_t)(at + 1 - text.start);
    repair_word(out, text);
    return *at == ',' || *at == '}' || *at == ']' ? at : nullptr;
}

static bool repair_nested(struct buffer *out, struct json_span value)
{
    struct json_lexer lexer = {.end = value.start + value.length};
    char closers[MAX_DEPTH];
    size_t depth = 0;
    for (const char *at = value.start; at != nullptr && at < lexer.end;) {
        bool is_first = *at == '{' || *at == '[';
        if (is_first && depth == MAX_DEPTH)
            return false;
        if (is_first) {
            closers[depth++] = *at == '{' ? '}' : ']';
            append_char(out, *at++);
        } else if ((at = repair_scalar(out, &lexer, at)) == nullptr) {
            return false;
        }
        for (; *(at = json_skip_commas(at)) == closers[depth - 1]; is_first = false) {
            append_char(out, *at++);
            if (--depth == 0)
                return at == lexer.end;
        }
        if (*at == '}' || *at == ']')
            return false;
        if (!is_first)
            append_char(out, ',');
        struct json_span key;
        if (closers[depth - 1] == '}' && (at = json_read_key(&lexer, at, &key)) != nullptr) {
            repair_string(out, key);
            append_char(out, ':');
        }
    }
    return false;
}

static inline void repair_value(struct buffer *out, struct json_span value)
{
    size_t before = out->length;
    if (value.is_string) {
        repair_string(out, value);
    } else if (value.length == 0 || (*value.start != '{' && *value.start != '[')) {
        repair_word(out, value);
    } else if (!repair_nested(out, value)) {
        out->length = before;
        repair_string(out, value);
    }
}

static inline void repair_member(struct buffer *out, struct json_span key, struct json_span value)
{
    append_char(out, ',');
    repair_string(out, key);
    append_char(out, ':');
    repair_value(out, value);
}

/* As a string of hexadecimal digits, since viewers read a number as a double. */
static void append_id(struct buffer *out, const char *key, struct json_span text, uint64_t seed)
{
    char digits[] = ":\"0x0123456789abcdef\"";
    uint64_t id = XXH3_64bits_withSeed(text.start, text.length, seed);
    for (size_t i = sizeof digits - 3; digits[i] != 'x'; i--, id >>= 4)
        digits[i] = "0123456789abcdef"[id & 15];
    buffer_append_string(out, key);
    buffer_append_string(out, digits);
}

void json_repair_arguments(const struct scanned *event, uint64_t id_seed, struct buffer *values,
                           struct buffer *attributes)
{
    bool has_scoped_id = phase_is_flow(event->phase) || strchr("benSTpF", event->phase) != nullptr;
    struct json_lexer lexer = event->lexer;
    struct json_span key, value;
    bool is_in_args = false;
    /* The scanner read the same text with the same lexer, so nothing fails. */
    for (const char *at = event->whole.start + 1; (at = json_read_key(&lexer, at, &key)) != nullptr;) {
        if (key.start == nullptr && !is_in_args)
            break;
        if (key.start == nullptr || (!is_in_args && JSON_IS(key, "args") && *at == '{')) {
            is_in_args = !is_in_args;
            at += is_in_args;
        } else if ((at = json_read_value(&lexer, at, &value)) == nullptr) {
            break;
        } else if (is_in_args || JSON_IS(key, "args")) {
            repair_member(values, key, value);
        } else if (JSON_IS(key, "bind_id")) {
            append_id(attributes, ",\"bind_id\"", value, id_seed);
        } else if (!JSON_IS(key, "ph") && !JSON_IS(key, "name") && !JSON_IS(key, "cat") && !JSON_IS(key, "pid") &&
                   !JSON_IS(key, "tid") && !JSON_IS(key, "ts") && !JSON_IS(key, "dur") &&
                   !(has_scoped_id && (JSON_IS(key, "id") || JSON_IS(key, "id2")))) {
            repair_member(attributes, key, value);
        }
    }
    /* A flow may go from one process to another. */
    struct json_span pid = scanned_text(event, MEMBER_PID);
    if (has_scoped_id)
        append_id(attributes, ",\"id\"", scanned_text(event, scanned_has(event, MEMBER_ID) ? MEMBER_ID : MEMBER_ID2),
                  phase_is_flow(event->phase) ? id_seed : XXH3_64bits_withSeed(pid.start, pid.length, id_seed));
}
