#include "view/report/json_values.h"

#include "analysis/run/workers.h"
#include "base/digits.h"
#include "base/human_format.h"

constexpr size_t MAX_TEXT_COLUMNS = 1000;

void json_move_escaped_text(struct buffer *out, struct buffer *escaped)
{
    buffer_append_string(out, "\"");
    for (const char *text = buffer_string(escaped); *text != '\0';) {
        /* With no "<", no text can end the <script> element or start a comment in it. */
        size_t length = strcspn(text, "\"\\<");
        buffer_append(out, text, length);
        text += length;
        if (*text != '\0') {
            buffer_append_string(out, *text == '<' ? "\\u003c" : *text == '"' ? "\\\"" : "\\\\");
            text++;
        }
    }
    buffer_append_string(out, "\"");
    out->failed |= escaped->failed;
    buffer_free(escaped);
}

void json_append_text(struct buffer *out, const char *text)
{
    struct buffer escaped = {};
    append_truncated(&escaped, text, MAX_TEXT_COLUMNS);
    json_move_escaped_text(out, &escaped);
}

void json_append_rank_label(struct buffer *out, const struct trace_filter *filter, uint64_t label)
{
    struct buffer escaped = {};
    append_rank_label(&escaped, filter, label);
    json_move_escaped_text(out, &escaped);
}

void json_append_integer(struct buffer *out, int64_t value)
{
    char digits[DIGITS_ROOM];
    buffer_append(out, digits, (size_t)(write_signed(digits, value) - digits));
}
