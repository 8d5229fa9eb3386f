#include "format/otf2/events.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

static const size_t LONGEST_COMMAND = 64 * KIB;

/* Each function that gives a bool gives false when out of memory. */

static uint32_t read_id(const struct otf2_interpreter *self, struct otf2_body *body, enum otf2_mapping mapping)
{
    return otf2_global_id(&self->local, mapping, otf2_u32(body));
}

static int64_t read_bytes(struct otf2_body *body)
{
    uint64_t bytes = otf2_u64(body);
    return bytes <= INT64_MAX ? (int64_t)bytes : ABSENT;
}

static int64_t world_rank(struct otf2_interpreter *self, uint32_t comm, uint32_t peer)
{
    return otf2_world_rank(&self->otf2->definitions, &self->viewpoint, comm, peer);
}

static void fill_message(struct otf2_interpreter *self, struct otf2_body *body, bool sends, struct event *event)
{
    uint32_t peer = otf2_u32(body), comm = read_id(self, body, OTF2_MAP_COMM), tag = otf2_u32(body);
    event->kind = sends ? TRACEMOUNT_SEND : TRACEMOUNT_RECV;
    event->bytes = read_bytes(body);
    event->peer = world_rank(self, comm, peer);
    uint32_t own = self->viewpoint.rank, other = (uint32_t)event->peer;
    uint64_t channel[] = {sends ? id_pair(own, other) : id_pair(other, own), id_pair(comm, tag)};
    event->channel = XXH3_64bits(channel, sizeof channel) | 1;
    event_add_field(event, "tag", FIELD_UNSIGNED, tag);
    event_add_field(event, "comm", FIELD_UNSIGNED, comm);
}

static bool fill_collective(struct otf2_interpreter *self, struct otf2_record *raw, struct event *event)
{
    struct otf2_body *body = &raw->body;
    event->kind = TRACEMOUNT_COLLECTIVE;
    if (raw->type == OTF2_COLLECTIVE_BEGIN || raw->type == OTF2_COLLECTIVE_REQUEST) {
        event_set_phase(event, PHASE_BEGIN,
                        raw->type == OTF2_COLLECTIVE_REQUEST ? &(uint64_t){otf2_u64(body)} : nullptr);
        return true;
    }
    uint8_t operation = otf2_byte(body);
    uint32_t comm = read_id(self, body, OTF2_MAP_COMM);
    event->peer = world_rank(self, comm, otf2_u32(body));
    event->bytes = read_bytes(body);
    uint64_t received = otf2_u64(body);
    event_set_phase(event, PHASE_END, raw->type == OTF2_COLLECTIVE_COMPLETE ? &(uint64_t){otf2_u64(body)} : nullptr);
    event->collective.communicator = comm;
    event_add_field(event, "received", FIELD_UNSIGNED, received);
    event_add_field(event, "comm", FIELD_UNSIGNED, comm);
    event->symbol = operation < OTF2_OPERATION_LIMIT ? self->otf2->operations[operation]
                                                     : symbols_for_id(self->symbols, "operation", operation);
    if (raw->type == OTF2_COLLECTIVE_END && event->symbol != nullptr &&
        is_collective_pattern(classify_collective(event->symbol)))
        event->collective.kind = COLLECTIVE_BLOCKING;
    return event->symbol != nullptr;
}

static bool fill_counter(struct otf2_interpreter *self, struct otf2_body *body, struct event *event)
{
    enum {
        SIGNED = 8,
        DOUBLE = 10
    };
    const struct otf2_definitions *definitions = &self->otf2->definitions;
    uint32_t id = read_id(self, body, OTF2_MAP_METRIC);
    unsigned count = otf2_byte(body), position = self->values_given, type = 0;
    uint64_t value = 0;
    if (count == 0)
        return (event->symbol = symbols_for_id(self->symbols, "metric", id)) != nullptr;
    for (unsigned i = 0; i <= position; i++) {
        type = otf2_byte(body);
        value = otf2_u64(body);
    }
    self->values_given = position + 1 < count && !body->failed ? position + 1 : 0;
    const struct otf2_definition *metric = otf2_find(definitions, OTF2_METRIC, id);
    if (metric != nullptr && metric->link != OTF2_UNDEFINED)
        metric = otf2_find(definitions, OTF2_METRIC, metric->link);
    event->kind = TRACEMOUNT_COUNTER;
    event_add_field(event, "value",
                    type == DOUBLE   ? FIELD_DOUBLE
                    : type == SIGNED ? FIELD_SIGNED
                                     : FIELD_UNSIGNED,
                    value);
    event->symbol = metric != nullptr && position < metric->member_count
                        ? otf2_symbol(self, OTF2_SERIES, "counter", (uint32_t)metric->members[position])
                        : symbols_for_id(self->symbols, "metric", id);
    return event->symbol != nullptr;
}

static bool fill_sample(struct otf2_interpreter *self, struct otf2_record *raw, struct event *event)
{
    uint32_t id = read_id(self, &raw->body, OTF2_MAP_CONTEXT);
    const struct otf2_definition *context = otf2_find(&self->otf2->definitions, OTF2_CONTEXT, id);
    event->kind = TRACEMOUNT_SAMPLE;
    event->stack = context != nullptr ? context->stack
                                      : symbols_lone_frame(self->symbols, symbols_for_id(self->symbols, "context", id));
    if (event->stack == nullptr)
        return false;
    if (raw->type == OTF2_CONTEXT_LEAVE)
        event->stack = event->stack->parent != nullptr ? event->stack->parent : self->otf2->no_activity;
    event->symbol = event->stack->symbol;
    return true;
}

static void add_file(const struct otf2_interpreter *self, enum otf2_kind kind, uint32_t id, struct event *event)
{
    const struct otf2_definition *found = otf2_find(&self->otf2->definitions, kind, id);
    if (kind == OTF2_HANDLE)
        event_add_field(event, "handle", FIELD_UNSIGNED, id);
    if ((event->io.file = found != nullptr ? found->symbol : nullptr) != nullptr)
        event_add_text(event, "file", event->io.file->name, strlen(event->io.file->name));
}

static bool fill_io(struct otf2_interpreter *self, struct otf2_record *raw, struct event *event)
{
    struct otf2_body *body = &raw->body;
    event->kind = TRACEMOUNT_IO;
    event->symbol = self->otf2->events[raw->type];
    if (raw->type == OTF2_IO_DELETE) {
        otf2_byte(body);
        add_file(self, OTF2_FILE, read_id(self, body, OTF2_MAP_FILE), event);
        return true;
    }
    uint32_t handle = read_id(self, body, OTF2_MAP_HANDLE);
    if (raw->type == OTF2_IO_BEGIN) {
        uint8_t mode = otf2_byte(body);
        otf2_u32(body);
        otf2_u64(body);
        event_set_phase(event, PHASE_BEGIN, &(uint64_t){otf2_u64(body)});
        event->symbol =
            mode < OTF2_IO_MODE_LIMIT ? self->otf2->io_modes[mode] : symbols_for_id(self->symbols, "operation", mode);
    } else if (raw->type == OTF2_IO_COMPLETE) {
        event->bytes = read_bytes(body);
        event_set_phase(event, PHASE_END, &(uint64_t){otf2_u64(body)});
    }
    /* A writer may count operations for each handle by itself. */
    if (event->phase != PHASE_NONE)
        event->pair_id ^= (uint64_t)handle << 32;
    add_file(self, OTF2_HANDLE, handle, event);
    return event->symbol != nullptr || raw->type == OTF2_IO_COMPLETE;
}

static void fill_transfer(struct otf2_interpreter *self, struct otf2_record *raw, struct event *event)
{
    struct otf2_body *body = &raw->body;
    const struct otf2_definition *window =
        otf2_find(&self->otf2->definitions, OTF2_WINDOW, read_id(self, body, OTF2_MAP_WINDOW));
    uint32_t peer = otf2_u32(body);
    event->peer = window != nullptr ? world_rank(self, window->link, peer) : ABSENT;
    if (raw->type == OTF2_ATOMIC)
        otf2_byte(body);
    event->bytes = read_bytes(body);
    if (raw->type == OTF2_ATOMIC)
        otf2_u64(body);
    event_add_field(event, "match", FIELD_UNSIGNED, otf2_u64(body));
}

static const char *read_text(const struct otf2_interpreter *self, struct otf2_body *body)
{
    return otf2_text(&self->otf2->definitions, read_id(self, body, OTF2_MAP_STRING));
}

static bool add_command(struct otf2_interpreter *self, struct otf2_body *body, struct event *event)
{
    struct buffer *text = &self->text;
    text->length = 0;
    buffer_append_string(text, read_text(self, body));
    for (uint32_t left = otf2_u32(body); left > 0 && !body->failed && text->length < LONGEST_COMMAND; left--)
        buffer_printf(text, " %s", read_text(self, body));
    const char *command = buffer_string(text);
    event_add_text(event, "text", command, strlen(command));
    return !text->failed;
}

static bool fill_mark(struct otf2_interpreter *self, struct otf2_record *raw, struct event *event)
{
    struct otf2_body *body = &raw->body;
    uint64_t status;
    event->kind = TRACEMOUNT_MARK;
    event->symbol = self->otf2->events[raw->type];
    switch (raw->type) {
    case OTF2_BUFFER_FLUSH:
        event->duration = (int64_t)(otf2_time(self, otf2_plain(body, 8)) - event->timestamp);
        event->duration = MAX(event->duration, 0);
        return true;
    case OTF2_MEASUREMENT:
        event->symbol = symbols_intern(self->symbols, otf2_byte(body) == 1 ? "measurement on" : "measurement off", "");
        return event->symbol != nullptr;
    case OTF2_PROGRAM_BEGIN:
        return add_command(self, body, event);
    case OTF2_PROGRAM_END:
        if ((status = otf2_u64(body)) != (uint64_t)INT64_MIN)
            event_add_field(event, "status", FIELD_SIGNED, status);
        return true;
    default:
        event->symbol = otf2_symbol(self, OTF2_PARAMETER, "parameter", read_id(self, body, OTF2_MAP_PARAMETER));
        if (raw->type == OTF2_PARAMETER_STRING) {
            const char *text = read_text(self, body);
            event_add_text(event, "text", text, strlen(text));
        } else {
            event_add_field(event, "value", raw->type == OTF2_PARAMETER_SIGNED ? FIELD_SIGNED : FIELD_UNSIGNED,
                            otf2_u64(body));
        }
        return event->symbol != nullptr;
    }
}

bool otf2_interpret_rare(struct otf2_interpreter *self, struct otf2_record *raw, struct event *event)
{
    switch (raw->type) {
    case OTF2_SEND:
    case OTF2_ISEND:
    case OTF2_RECV:
    case OTF2_IRECV:
        fill_message(self, &raw->body, raw->type == OTF2_SEND || raw->type == OTF2_ISEND, event);
        return true;
    case OTF2_COLLECTIVE_BEGIN:
    case OTF2_COLLECTIVE_END:
    case OTF2_COLLECTIVE_REQUEST:
    case OTF2_COLLECTIVE_COMPLETE:
        return fill_collective(self, raw, event);
    case OTF2_METRIC_VALUES:
        return fill_counter(self, &raw->body, event);
    case OTF2_IO_OPEN:
    case OTF2_IO_CLOSE:
    case OTF2_IO_DUPLICATE:
    case OTF2_IO_SEEK:
    case OTF2_IO_DELETE:
    case OTF2_IO_BEGIN:
    case OTF2_IO_COMPLETE:
        return fill_io(self, raw, event);
    case OTF2_BUFFER_FLUSH:
    case OTF2_MEASUREMENT:
    case OTF2_PARAMETER_STRING:
    case OTF2_PARAMETER_SIGNED:
    case OTF2_PARAMETER_UNSIGNED:
    case OTF2_PROGRAM_BEGIN:
    case OTF2_PROGRAM_END:
        return fill_mark(self, raw, event);
    case OTF2_PUT:
    case OTF2_GET:
    case OTF2_ATOMIC:
        fill_transfer(self, raw, event);
        break;
    case OTF2_ISEND_COMPLETE:
    case OTF2_IRECV_REQUEST:
    case OTF2_REQUEST_TEST:
    case OTF2_REQUEST_CANCELLED:
        event_add_field(event, "request", FIELD_UNSIGNED, otf2_u64(&raw->body));
        break;
    default:
        if (otf2_is_sample(self->otf2, raw->type))
            return fill_sample(self, raw, event);
    }
    event->symbol = raw->type < OTF2_TYPE_LIMIT ? self->otf2->events[raw->type] : nullptr;
    if (event->symbol == nullptr) {
        event->symbol = self->otf2->events[0];
        event_add_field(event, "type", FIELD_UNSIGNED, raw->type);
    }
    return true;
}
