/* A record as a line of text/ and of the timeline. */
#pragma once

#include "analysis/rank/event_iterator.h"

#define LINE_HEADER "time\trank\tthread\tkind\tname\tcategory\tduration\tpeer\tbytes\tdetail\n"

/* The rank and thread columns, which seldom change from line to line. A zeroed one is ready for use. */
struct line_prefix {
    char text[48];
    uint32_t length, thread;
};

const char *kind_name(enum tracemount_kind kind);
void line_append(struct buffer *out, const struct event_iterator *iterator, const struct event *event,
                 struct line_prefix *prefix);
void line_append_detail(struct buffer *out, const struct event *event);
void line_append_number(struct buffer *out, const struct field *field);

/* Reads on to the next record that is shown, or to the end. */
[[nodiscard]] static inline int event_iterator_next_shown(struct event_iterator *iterator, struct event *event,
                                                          struct error *err)
{
    int rc;
    do
        rc = event_iterator_next(iterator, event, err);
    while (rc == 0 && !iterator->ended && !event->is_shown);
    return rc;
}
