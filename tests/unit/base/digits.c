#include "base/digits.h"

#include "../support.h"
#include "format/otf/syntax.h"

#include <stdio.h>

/* Every length, with values at and around its edges and between them. */
static uint64_t next_number(uint64_t *seed, int turn)
{
    uint64_t power = 1;
    for (int i = 0; i < turn % 20; i++)
        power *= 10;
    uint64_t wide = random_below(seed, UINT32_MAX) << 32 | random_below(seed, UINT32_MAX);
    return turn % 3 == 0 ? wide >> turn % 64 : power - (uint64_t)(turn % 3 == 1);
}

Test(digits, decimals_match_printf)
{
    uint64_t seed = 1;
    for (int turn = 0; turn < 6000; turn++) {
        uint64_t number = next_number(&seed, turn);
        int64_t negative = -(int64_t)(number / 2) - 1;
        char expected[DIGITS_ROOM], written[DIGITS_ROOM];
        snprintf(expected, sizeof expected, "%" PRIu64, number);
        *write_unsigned(written, number) = '\0';
        cr_assert_str_eq(written, expected);
        snprintf(expected, sizeof expected, "-%" PRIu64 ".%09" PRIu64, (number / 2 + 1) / SECOND,
                 (number / 2 + 1) % SECOND);
        *write_seconds(written, negative) = '\0';
        cr_assert_str_eq(written, expected);
    }
}

Test(digits, hex_ends_at_any_other_byte)
{
    uint64_t seed = 1;
    for (int turn = 0; turn < 6000; turn++) {
        uint64_t number = next_number(&seed, turn);
        char text[48] = {0}, after = (char)turn;
        int length = snprintf(text, sizeof text, "%" PRIx64 "%c1", number, otf_is_digit(after) ? 'A' : after) - 2;
        const char *at = text;
        cr_assert_eq(otf_number(&at), number);
        cr_assert_eq(at, text + length);
    }
}
