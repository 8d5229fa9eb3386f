/* The lines of an events file: two kinds set the time and the process, and every other is a record. */
#pragma once

#include "format/otf/syntax.h"

enum otf_line_kind {
    OTF_LINE_TIME,
    OTF_LINE_PROCESS,
    OTF_LINE_RECORD,
    OTF_LINE_END
};

/* Takes a time line and a process line together, if that is what comes next, whole, and as writers leave it. */
static inline bool otf_next_stamp(struct input *input, uint64_t *time, uint64_t *process)
{
    const char *at = (const char *)input->next;
    if (!otf_is_digit(*at))
        return false;
    *time = otf_number(&at);
    if (at[0] != '\n' || at[1] != '*')
        return false;
    at += 2;
    *process = otf_number(&at);
    if (*at == '\n')
        input->next = (const uint8_t *)at + 1;
    return *at == '\n';
}

/* Passes over blank lines. *number is a time's or a process's value. */
[[nodiscard]] static inline int otf_next_line(struct input *input, struct line *line, enum otf_line_kind *kind,
                                              uint64_t *number, struct error *err)
{
    do {
        int rc = input_line(input, line, err);
        *kind = OTF_LINE_END;
        if (rc != 0 || line->start == nullptr)
            return rc;
        /* A number that was cut short still looks like a number. */
        if (line->unterminated) {
            input->next = (const uint8_t *)line->start;
            input->storage.data[input->storage.length] = 0;
            return error_damage(err, input->name, input->end_offset, "the file ends inside a line");
        }
    } while (otf_skip_blanks(line->start) == line->end);
    const char *at = otf_skip_blanks(line->start);
    *kind = otf_is_digit(*at) ? OTF_LINE_TIME : *at == '*' ? OTF_LINE_PROCESS : OTF_LINE_RECORD;
    at = *at == '*' ? otf_skip_blanks(at + 1) : at;
    *number = otf_number(&at);
    return 0;
}
