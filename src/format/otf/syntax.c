#include "format/otf/syntax.h"

bool otf_next_field(struct line *line, struct otf_field *field)
{
    const char *start = otf_skip_blanks(line->start), *at = start + (*start == '#');
    while (*at >= 'A' && *at <= 'Z')
        at++;
    *field = (struct otf_field){.keyword = {start, (size_t)(at - start)}};
    at = otf_skip_blanks(at);
    field->has_number = otf_is_digit(*at);
    field->number = otf_number(&at);
    while (*(at = otf_skip_blanks(at)) == ',' || *at == '.') {
        at = otf_skip_blanks(at + 1);
        otf_number(&at);
    }
    const char *quote = *at == '"' ? memchr(at + 1, '"', (size_t)(line->end - at - 1)) : nullptr;
    if (quote != nullptr) {
        field->has_string = true;
        field->string = (struct otf_span){at + 1, (size_t)(quote - at - 1)};
        at = quote + 1;
    }
    line->start = at;
    return at > start;
}

bool otf_keyword_is(struct otf_span keyword, const char *spellings)
{
    while (*spellings != '\0') {
        size_t length = 0;
        while (spellings[length] > ' ')
            length++;
        if (length == keyword.length && memcmp(spellings, keyword.start, length) == 0)
            return true;
        spellings += length + (spellings[length] == ' ');
    }
    return false;
}
