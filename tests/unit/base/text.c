#include "base/text.h"

#include <criterion/criterion.h>

static void expect_escaped(const char *text, const char *expected)
{
    struct buffer out = {0};
    text_escape_string(&out, text);
    cr_expect_str_eq(buffer_string(&out), expected);
    buffer_free(&out);
}

Test(text, control_bytes_are_escaped)
{
    expect_escaped("a\tb\nc\\d\r\x1b[2J\x7f", "a\\tb\\nc\\\\d\\r\\x1b[2J\\x7f");
}

Test(text, utf8_is_kept_and_other_bytes_are_escaped)
{
    expect_escaped("\xd0\xaf \xe2\x82\xac \xf0\x9f\x99\x82", "\xd0\xaf \xe2\x82\xac \xf0\x9f\x99\x82");
    expect_escaped("\xf0\xd2\xc9", "\\xf0\\xd2\\xc9");
    expect_escaped("\xc2\x9b \xed\xa0\x80 \xc0\xaf", "\\xc2\\x9b \\xed\\xa0\\x80 \\xc0\\xaf");
}

Test(text, numbers_compare_by_value)
{
    cr_expect_lt(text_compare_natural("rank7", "rank10"), 0);
    cr_expect_eq(text_compare_natural("007.02.x", "7.2.x"), 0);
    cr_expect_gt(text_compare_natural("7~2.x", "7.x"), 0);
}

Test(text, numbers_past_32_bits_are_refused)
{
    uint32_t value = 0;
    cr_expect(text_parse_u32("4294967295", 10, 10, &value) && value == UINT32_MAX);
    cr_expect_not(text_parse_u32("4294967296", 10, 10, &value));
    cr_expect_not(text_parse_u32("1f", 2, 10, &value));
    cr_expect_not(text_parse_u32("", 0, 16, &value));
}
