/* JSON as tracers write it by hand: with raw bytes and quotes in strings, bare words for values, and stray commas.
 * The text is followed by at least 32 zeros. Each function gives where it stopped, or nullptr if it cannot go on. */
#pragma once

#include "base/buffer.h"

#include <endian.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

/* A value or a key as it is written. That of a string leaves out the quotes. */
struct json_span {
    const char *start;
    uint32_t length;
    bool is_string;
};

struct json_lexer {
    const char *end;
    bool has_more; /* text may follow `end` */
    bool ran_out;  /* the failure was for lack of text */
    bool is_wary;  /* a string in an object ends only before the next key or the object's end */
};

#define JSON_SPAN(literal) ((struct json_span){literal, sizeof(literal) - 1, false})
#define JSON_IS(text, literal)                                                                                         \
    ((text).length == sizeof(literal) - 1 && memcmp((text).start, literal, sizeof(literal) - 1) == 0)

static inline const char *json_skip_space(const char *at)
{
    while ((uint8_t)(*at - 1) < ' ')
        at++;
    return at;
}

static inline const char *json_skip_commas(const char *at)
{
    while ((uint8_t)(*at - 1) < ' ' || *at == ',')
        at++;
    return at;
}

static inline const char *json_fail(struct json_lexer *lexer, const char *at)
{
    lexer->ran_out = at >= lexer->end;
    return nullptr;
}

/* Whether the key at `quote` is the first of an object that starts a line, after `start`. */
bool json_opens_line(const char *start, const char *quote);

/* These two start within a value, and are for the functions below. */
const char *json_finish_odd_string(struct json_lexer *lexer, const char *start, bool is_member, struct json_span *text);
const char *json_finish_nested(struct json_lexer *lexer, const char *at);

static const uint64_t JSON_ONES = UINT64_C(0x0101010101010101);

static inline uint64_t json_word_at(const char *at)
{
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return le64toh(word);
}

/* How many of a word's first bytes lie between two ASCII characters. */
static inline unsigned json_count_within(uint64_t word, uint8_t least, uint8_t most)
{
    uint64_t outside = ((word - JSON_ONES * least) | (word + JSON_ONES * (0x7fU - most)) | word) & JSON_ONES << 7;
    return outside != 0 ? (unsigned)__builtin_ctzll(outside) / 8 : 8;
}

/* The same for the first 32 bytes at `at`. */
static inline unsigned json_count_bytes_within(const char *at, uint8_t least, uint8_t most)
{
#ifdef __SSE2__
    uint64_t outside = UINT64_C(1) << 32;
    for (int offset = 0; offset < 32; offset += 16) {
        __m128i biased = _mm_add_epi8(_mm_loadu_si128((const void *)(at + offset)), _mm_set1_epi8((char)(128 - least)));
        outside |= (uint64_t)_mm_movemask_epi8(_mm_cmpgt_epi8(biased, _mm_set1_epi8((char)(most - least - 128))))
                   << offset;
    }
    return (unsigned)__builtin_ctzll(outside);
#else
    unsigned total = 0;
    for (unsigned count = 8; count == 8 && total < 32; total += count)
        count = json_count_within(json_word_at(at + total), least, most);
    return total;
#endif
}

/* Most strings are short, so a word at a time beats a call. Gives `end` if there is none. */
static inline const char *json_find_quote(const char *at, const char *end)
{
    for (int words = 0; words < 3 && at < end; words++, at += sizeof(uint64_t)) {
        uint64_t word = json_word_at(at) ^ JSON_ONES * '"', quotes = (word - JSON_ONES) & ~word & JSON_ONES << 7;
        if (quotes != 0)
            return at + __builtin_ctzll(quotes) / 8;
    }
    const char *quote = at < end ? memchr(at, '"', (size_t)(end - at)) : nullptr;
    return quote != nullptr ? quote : end;
}

static inline bool json_ends_string(char next)
{
    return next == ':' || next == ',' || next == '}' || next == ']';
}

/* From its opening quote to the mark that follows it. */
static inline const char *json_read_string(struct json_lexer *lexer, const char *at, bool is_member,
                                           struct json_span *text)
{
    const char *start = at + 1, *quote = json_find_quote(start, lexer->end);
    if (!json_ends_string(quote[1]) || quote[-1] == '\\' || lexer->is_wary)
        return json_finish_odd_string(lexer, start, is_member, text);
    *text = (struct json_span){start, (uint32_t)(quote - start), true};
    return quote + 1;
}

extern const bool json_is_structural[256];

/* The value of a member, which may be missing altogether. */
static inline const char *json_read_value(struct json_lexer *lexer, const char *at, struct json_span *value)
{
    const char *start = at;
    if (*at == '"')
        return json_read_string(lexer, at, true, value);
    if (*at == '{' || *at == '[') {
        if ((at = json_finish_nested(lexer, at + 1)) != nullptr)
            *value = (struct json_span){start, (uint32_t)(at - start), false};
        return at;
    }
    at += json_count_bytes_within(at, '-', '9');
    *value = (struct json_span){start, (uint32_t)(at - start), false};
    if (*at == ',' || *at == '}')
        return at;
    while (!json_is_structural[(uint8_t)*at])
        at++;
    if (*at != ',' && *at != '}')
        return json_fail(lexer, at);
    const char *end = at;
    while (end > start && (uint8_t)end[-1] <= ' ')
        end--;
    *value = (struct json_span){start, (uint32_t)(end - start), false};
    return at;
}

/* After an object's brace or one of its values: goes to the next value. At the object's end it goes past that, and
 * leaves key->start nullptr. */
static inline const char *json_read_key(struct json_lexer *lexer, const char *at, struct json_span *key)
{
    at = json_skip_commas(at);
    *key = (struct json_span){0};
    if (*at != '"')
        return *at == '}' ? at + 1 : json_fail(lexer, at);
    if ((at = json_read_string(lexer, at, false, key)) == nullptr)
        return nullptr;
    return *at == ':' ? json_skip_space(at + 1) : json_fail(lexer, at);
}

/* Goes through the members of an object that has been read before. */
struct json_members {
    struct json_lexer lexer;
    const char *next;
    struct json_span key, value;
};

struct json_members json_members_of(struct json_span object); /* has none if that is no object */
bool json_next_member(struct json_members *members);

/* Appends what a string means, with U+FFFD for a zero byte. One bad escape shows that its writer escapes nothing. */
void json_unescape(struct buffer *out, struct json_span text);

/* A number, quoted or not, times ten to `shift` and rounded to the nearest, from its digits alone. False if it is no
 * number, or too large. */
bool json_to_integer(struct json_span text, int shift, int64_t *number);
bool json_to_real(struct json_span text, double *number);

/* Whether it is null, NaN or an infinity, as JSON, Python or printf() writes them, quoted or not. */
bool json_is_null_or_nonfinite(struct json_span text);
