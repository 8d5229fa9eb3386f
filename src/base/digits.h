/* Decimal numbers, for the loops where printf would take most of the time. Each gives the end of what it wrote, and may
 * use up to DIGITS_ROOM bytes. */
#pragma once

#include "base/basics.h"
#include "base/bytes.h"

enum {
    DIGITS_ROOM = 32
};

/* The eight digits of a number below 10^8, the first in the lowest byte, each from 0 to 9. All at once, by halving. */
static inline uint64_t spread_digits(uint64_t number)
{
    uint64_t fours = number / 10000 | number % 10000 << 32;
    uint64_t hundreds = fours * 10486 >> 20 & UINT64_C(0x7f0000007f);
    uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
    uint64_t tens = twos * 103 >> 10 & UINT64_C(0xf000f000f000f);
    return tens | (twos - 10 * tens) << 8;
}

static inline char *write_eight_digits(char *at, uint64_t number)
{
    store_le64(at, spread_digits(number) + UINT64_C(0x3030303030303030));
    return at + 8;
}

static inline char *write_leading_digits(char *at, uint64_t number)
{
    uint64_t digits = spread_digits(number);
    int zeros = __builtin_ctzll(digits | UINT64_C(1) << 56) / 8;
    store_le64(at, (digits + UINT64_C(0x3030303030303030)) >> zeros * 8);
    return at + 8 - zeros;
}

static inline char *write_unsigned(char *at, uint64_t number)
{
    const uint64_t eight = 100000000;
    if (number < eight)
        return write_leading_digits(at, number);
    uint64_t high = number / eight;
    at = high < eight ? write_leading_digits(at, high)
                      : write_eight_digits(write_leading_digits(at, high / eight), high % eight);
    return write_eight_digits(at, number % eight);
}

static inline uint64_t write_sign(char **at, int64_t number)
{
    **at = '-';
    *at += number < 0;
    return number < 0 ? -(uint64_t)number : (uint64_t)number;
}

static inline char *write_signed(char *at, int64_t number)
{
    uint64_t magnitude = write_sign(&at, number);
    return write_unsigned(at, magnitude);
}

/* With nine decimals. */
static inline char *write_seconds(char *at, int64_t nanoseconds)
{
    uint64_t magnitude = write_sign(&at, nanoseconds), fraction = magnitude % SECOND;
    at = write_unsigned(at, magnitude / SECOND);
    *at++ = '.';
    *at++ = (char)('0' + fraction / 100000000);
    return write_eight_digits(at, fraction % 100000000);
}
