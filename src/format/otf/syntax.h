/* OTF's lexical rules, over one line. The byte at the line's end is a CR or a newline, which stops every scan. */
#pragma once

#include "base/bytes.h"
#include "io/input.h"

/* Upper-case letters start keywords, so they are no digits. */
static inline bool otf_is_digit(char c)
{
    return ((unsigned)(c - '0') < 10) | ((unsigned)(c - 'a') < 6);
}

static inline const char *otf_skip_blanks(const char *at)
{
    while (*at == ' ' || *at == '\t')
        at++;
    return at;
}

/* Reads up to eight digits with no branch, since the lengths of numbers cannot be predicted. */
static inline uint64_t otf_some_digits(const char *at, unsigned *count)
{
    const uint64_t each = UINT64_C(0x0101010101010101);
    uint64_t word = load_le64(at), low = word & 0x7f * each;
    uint64_t decimal = (low + (0x80 - '0') * each) & ~(low + (0x7f - '9') * each);
    uint64_t letter = (low + (0x80 - 'a') * each) & ~(low + (0x7f - 'f') * each);
    uint64_t others = (~(decimal | letter) | word) & 0x80 * each;
    *count = others != 0 ? (unsigned)__builtin_ctzll(others) / 8 : 8;
    uint64_t digits = __builtin_bswap64(((word & 0xf * each) + 9 * (word >> 6 & each)) & 0xf * each);
    digits = (digits | digits >> 4) & UINT64_C(0x00ff00ff00ff00ff);
    digits = (digits | digits >> 8) & UINT64_C(0x0000ffff0000ffff);
    return ((digits | digits >> 16) & UINT32_MAX) >> (32 - 4 * *count);
}

/* Gives 0 if there is no digit. Looks up to eight bytes past the number, as an input's slack allows. */
static inline uint64_t otf_number(const char **at)
{
    uint64_t value = 0;
    unsigned count;
    do {
        uint64_t digits = otf_some_digits(*at, &count);
        value = value << 4 * count | digits;
        *at += count;
    } while (count == 8 && otf_is_digit(**at));
    return value;
}

struct otf_span {
    const char *start;
    size_t length;
};

/* A keyword, and the number, list or string after it. */
struct otf_field {
    struct otf_span keyword, string;
    uint64_t number; /* the first, in a list */
    bool has_number, has_string;
};

/* Reads a field, and moves line->start past it. False at the end of the line, or at what starts no field. */
bool otf_next_field(struct line *line, struct otf_field *field);

/* `spellings` are separated by spaces, as "PT PARENT P". */
bool otf_keyword_is(struct otf_span keyword, const char *spellings);
