#include "view/lines/line.h"

#include "base/digits.h"
#include "base/text.h"

/* Padded, so that each is copied in one move. */
static const struct {
    char text[15];
    uint8_t length;
} kinds[] = {{"enter", 5},       {"leave", 5},   {"sample", 6}, {"send", 4}, {"recv", 4},
             {"collective", 10}, {"counter", 7}, {"io", 2},     {"mark", 4}, {"other", 5}};

const char *kind_name(enum tracemount_kind kind)
{
    return kinds[kind].text;
}

void line_append_number(struct buffer *out, const struct field *field)
{
    char *room = (char *)buffer_room(out, DIGITS_ROOM);
    if (field->type == FIELD_FLOAT || field->type == FIELD_DOUBLE)
        text_append_real(out, field->real, field->type == FIELD_FLOAT);
    else if (room != nullptr)
        out->length += (size_t)((field->type == FIELD_SIGNED ? write_signed(room, (int64_t)field->number)
                                                             : write_unsigned(room, field->number)) -
                                room);
}

/* Filled from the innermost frame back, which is how the frames are linked. */
static void append_stack(struct buffer *out, const struct frame *stack)
{
    buffer_append_string(out, "stack=");
    uint8_t *room = buffer_room(out, stack->path_length);
    for (const struct frame *frame = stack; room != nullptr && frame != nullptr; frame = frame->parent) {
        uint8_t *name = room + frame->path_length - frame->symbol->name_length;
        memcpy(name, frame->symbol->escaped_name, frame->symbol->name_length);
        if (frame->parent != nullptr)
            name[-1] = ';';
    }
    out->length += room != nullptr ? stack->path_length : 0;
}

void line_append_detail(struct buffer *out, const struct event *event)
{
    for (const struct field *field = event->fields; field < event->fields + event->field_count; field++) {
        uint8_t *room = buffer_room(out, field->key_length + 2), *at = room;
        if (room == nullptr)
            return;
        *at = ' ';
        at += field > event->fields;
        for (uint32_t i = 0; i < field->key_length; i++)
            *at++ = (uint8_t)field->key[i];
        *at++ = '=';
        out->length += (size_t)(at - room);
        if (field->type == FIELD_TEXT)
            text_escape(out, field->text, field->text_length);
        else
            line_append_number(out, field);
    }
    if (event->stack != nullptr) {
        buffer_append(out, " ", event->field_count > 0);
        append_stack(out, event->stack);
    }
}

/* Keeps them for the next lines, unless they are long. */
static void append_prefix(struct buffer *out, const struct rank *rank, uint32_t thread, struct line_prefix *prefix)
{
    size_t start = out->length;
    buffer_append_string(out, "\t");
    rank_append_columns(out, rank, thread);
    buffer_append_string(out, "\t");
    prefix->thread = thread;
    prefix->length = out->length - start <= sizeof prefix->text ? (uint32_t)(out->length - start) : 0;
    if (prefix->length > 0)
        memcpy(prefix->text, out->data + start, prefix->length);
}

void line_append(struct buffer *out, const struct event_iterator *iterator, const struct event *event,
                 struct line_prefix *prefix)
{
    const struct symbol *symbol = event->symbol;
    size_t most = 8 * DIGITS_ROOM + (symbol != nullptr ? symbol->columns_length : 0);
    char *room = (char *)buffer_room(out, most);
    if (room == nullptr)
        return;
    char *at = write_seconds(room, event->time);
    if (prefix->length > 0 && prefix->thread == event->thread) {
        memcpy(at, prefix->text, sizeof prefix->text);
        at += prefix->length;
    } else {
        out->length += (size_t)(at - room);
        append_prefix(out, iterator->reader->rank, event->thread, prefix);
        if ((at = room = (char *)buffer_room(out, most)) == nullptr)
            return;
    }
    memcpy(at, &kinds[event->kind], sizeof kinds[0]);
    at += kinds[event->kind].length;
    *at++ = '\t';
    if (symbol != nullptr)
        at = mempcpy(at, symbol->columns, symbol->columns_length);
    else
        *at++ = '\t';
    *at++ = '\t';
    at = event->duration != ABSENT ? write_seconds(at, event->duration) : at;
    *at++ = '\t';
    at = event->peer != ABSENT ? write_unsigned(at, (uint64_t)event->peer) : at;
    *at++ = '\t';
    at = event->bytes != ABSENT ? write_unsigned(at, (uint64_t)event->bytes) : at;
    *at++ = '\t';
    out->length += (size_t)(at - room);
    if (event->field_count > 0 || event->stack != nullptr)
        line_append_detail(out, event);
    buffer_append(out, "\n", 1);
}
