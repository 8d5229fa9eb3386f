#include "analysis/function_names.h"

#include <ctype.h>
#include <xxhash.h>

/* Whether the first `length` bytes of `name` end as "step " or "iter=" do. With no separator, or with an underscore, a
 * number may be part of a function's identifier. */
static bool ends_with_step_label(const char *name, size_t length)
{
    static const char *const LABELS[] = {"step", "iter", "iteration", "epoch", "batch"};
    size_t word_end = length;
    while (word_end > 0 && length - word_end < 2 && strchr(" =:", name[word_end - 1]) != nullptr)
        word_end--;
    for (size_t i = 0; word_end < length && i < COUNT_OF(LABELS); i++) {
        size_t label_length = strlen(LABELS[i]);
        if (word_end >= label_length && strncasecmp(name + word_end - label_length, LABELS[i], label_length) == 0)
            return true;
    }
    return false;
}

/* How many digits to ignore at `offset`, which is above 0. */
static size_t count_ignored_digits(const struct symbol *symbol, size_t offset)
{
    const char *next = symbol->name + offset;
    if (offset >= 2 && next[-2] == '0' && next[-1] == 'x' && (offset == 2 || !isalnum((uint8_t)next[-3])))
        return strspn(next, "0123456789abcdefABCDEF");
    if (!isdigit((uint8_t)*next) || isdigit((uint8_t)next[-1]))
        return 0;
    size_t count = strspn(next, "0123456789");
    bool is_step_number =
        next[-1] == '#' || (!isalpha((uint8_t)next[count]) &&
                            (symbol->matches_step_pattern || ends_with_step_label(symbol->name, offset)));
    return is_step_number ? count : 0;
}

/* Gives the length of the text from `offset` up to the next digits to ignore, and in *digit_count how many those are.
 */
static size_t find_ignored_digits(const struct symbol *symbol, size_t offset, size_t *digit_count)
{
    size_t end = offset;
    for (*digit_count = 0; *digit_count == 0 && symbol->name[end] != '\0';)
        *digit_count = count_ignored_digits(symbol, ++end);
    return end - offset;
}

void append_function_name(struct buffer *out, const struct symbol *symbol)
{
    for (size_t offset = 0, length, digit_count; symbol->name[offset] != '\0'; offset += length + digit_count) {
        length = find_ignored_digits(symbol, offset, &digit_count);
        buffer_append(out, symbol->name + offset, length);
    }
}

uint64_t hash_function_name(const struct symbol *symbol)
{
    uint64_t hash = 0;
    for (size_t offset = 0, length, digit_count; symbol->name[offset] != '\0'; offset += length + digit_count) {
        length = find_ignored_digits(symbol, offset, &digit_count);
        hash = XXH3_64bits_withSeed(symbol->name + offset, length, hash);
    }
    return hash;
}

bool is_waiting_activity(const struct symbol *symbol, enum activity activity)
{
    return activity == ACTIVITY_COMMUNICATION ||
           (activity == ACTIVITY_IDLE && strcasestr(symbol->name, "sleep") == nullptr);
}
