#include "view/parquet/arguments.h"

#include "base/text.h"
#include "event/json_members.h"
#include "view/lines/line.h"

#include <math.h>

/* A key is one of our own words, and needs no escapes. */
static void append_key(struct buffer *out, const char *prefix, const struct field *field)
{
    buffer_append_string(out, ",\"");
    buffer_append_string(out, prefix);
    buffer_append(out, field->key, field->key_length);
    buffer_append_string(out, "\":");
}

static void append_value(struct buffer *out, const struct field *field)
{
    if (field->type == FIELD_TEXT) {
        buffer_append_string(out, "\"");
        text_escape_json(out, field->text, field->text_length);
        buffer_append_string(out, "\"");
    } else if ((field->type == FIELD_FLOAT || field->type == FIELD_DOUBLE) && !isfinite(field->real)) {
        buffer_append_string(out, "null");
    } else {
        line_append_number(out, field);
    }
}

/* Filled from the innermost frame back, which is how the frames are linked. */
static void append_stack(struct buffer *out, const struct frame *stack)
{
    size_t length = 0;
    for (const struct frame *frame = stack; frame != nullptr; frame = frame->parent)
        length += frame->symbol->json_name.length + 1;
    buffer_append_string(out, ",\"stack\":\"");
    uint8_t *start = buffer_room(out, length);
    if (start == nullptr)
        return;
    out->length += length;
    for (const struct frame *frame = stack; frame != nullptr; frame = frame->parent) {
        struct json_text name = frame->symbol->json_name;
        start[--length] = frame == stack ? '"' : ';';
        memcpy(start + (length -= name.length), name.text, name.length);
    }
}

/* The value column is a double, so a counter's integer stays among the details if that may round it. */
static bool is_in_value_column(const struct field *field)
{
    constexpr uint64_t MAX_EXACT = UINT64_C(1) << 53;
    return field->type == FIELD_UNSIGNED ? field->number <= MAX_EXACT
           : field->type == FIELD_SIGNED ? field->number + MAX_EXACT <= 2 * MAX_EXACT
                                         : field->type != FIELD_TEXT;
}

int arguments_append_members(struct buffer *out, const struct event_iterator *iterator, const struct event *event,
                             struct error *err)
{
    struct event_arguments own = {};
    /* The arguments of a counter event are its series, each of which has a row. */
    if (event->original.phase != 0 && event->original.phase != 'C') {
        int rc = iterator->format->get_arguments(iterator->reader, &own, err);
        if (rc != 0)
            return rc;
        buffer_append(out, own.values.text, own.values.length);
    }
    /* A call's details are taken from its arguments. */
    if (own.values.length > 0 && event->kind == TRACEMOUNT_ENTER)
        return 0;
    unsigned first = event->kind == TRACEMOUNT_COUNTER && event->field_count > 0 && is_in_value_column(event->fields);
    for (const struct field *field = event->fields + first; field < event->fields + event->field_count; field++) {
        if (own.values.length > 0 &&
            json_members_contain_key(own.values, (struct json_text){field->key, field->key_length}))
            continue;
        append_key(out, "", field);
        append_value(out, field);
    }
    if (event->stack != nullptr)
        append_stack(out, event->stack);
    return 0;
}

void arguments_append_leave_members(struct buffer *out, const struct event *event)
{
    for (const struct field *field = event->fields; field < event->fields + event->field_count; field++) {
        append_key(out, "leave_", field);
        append_value(out, field);
    }
}
