#include "format/rank_digits.h"

#include "base/text.h"

static constexpr size_t MAX_PRINTED_DIGITS = 40;

bool rank_digits_parse(struct rank_digits digits, const char *path, struct report *report, uint32_t *rank)
{
    if (text_parse_u32(digits.start, digits.length, 10, rank))
        return true;
    size_t digit_count = 0;
    while (digit_count < digits.length && text_is_digit(digits.start[digit_count]))
        digit_count++;
    if (report != nullptr && digit_count > 0 && digit_count == digits.length)
        report_warning(report, "%s: ignoring rank %.*s%s, which exceeds the limit of %" PRIu32, path,
                       (int)MIN(digit_count, MAX_PRINTED_DIGITS), digits.start,
                       digit_count > MAX_PRINTED_DIGITS ? "..." : "", UINT32_MAX);
    return false;
}
