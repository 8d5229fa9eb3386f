#include "view/json/chrome_events.h"

#include "base/digits.h"
#include "base/text.h"
#include "view/lines/line.h"

#include <math.h>

/* Events are written into room that was asked for beforehand. This is enough for all but names, keys and free text. */
static const size_t EVENT_ROOM = 512;

#define PUT(at, literal) ((char *)memcpy(at, literal, sizeof(literal) - 1) + sizeof(literal) - 1)

static inline char *room_for(struct buffer *out, size_t more)
{
    return (char *)buffer_room(out, EVENT_ROOM + more);
}

static inline void written_up_to(struct buffer *out, const char *end)
{
    out->length = (size_t)(end - (const char *)out->data);
}

void chrome_track_init(struct chrome_track *track, uint64_t process, uint64_t thread)
{
    char text[sizeof track->text + DIGITS_ROOM] = "";
    char *at = write_unsigned(PUT(text, "\",\"pid\":"), process);
    at = write_unsigned(PUT(at, ",\"tid\":"), thread);
    at = PUT(at, ",\"ts\":");
    *track = (struct chrome_track){.process = process, .thread = thread, .length = (size_t)(at - text)};
    memcpy(track->text, text, sizeof track->text);
}

static inline char *put_microseconds(char *at, int64_t time)
{
    uint64_t magnitude = write_sign(&at, time);
    unsigned fraction = (unsigned)(magnitude % 1000);
    at = write_unsigned(at, magnitude / 1000);
    *at++ = '.';
    *at++ = (char)('0' + fraction / 100);
    *at++ = (char)('0' + fraction / 10 % 10);
    *at++ = (char)('0' + fraction % 10);
    return at;
}

static inline char *put_head(char *at, char phase, const struct chrome_track *track, int64_t time)
{
    at = PUT(at, ",\n{\"ph\":\"");
    *at++ = phase;
    memcpy(at, track->text, sizeof track->text);
    return put_microseconds(at + track->length, time);
}

static inline char *put_names(char *at, struct json_text name, struct json_text category)
{
    at = mempcpy(PUT(at, ",\"name\":\""), name.text, name.length);
    if (category.length > 0)
        at = mempcpy(PUT(at, "\",\"cat\":\""), category.text, category.length);
    return PUT(at, "\"");
}

static inline void open_named_event(struct buffer *out, char phase, const struct chrome_track *track, int64_t time,
                                    const struct symbol *symbol)
{
    char *at = room_for(out, symbol->json_name.length + symbol->json_category.length);
    if (at != nullptr)
        written_up_to(out, put_names(put_head(at, phase, track, time), symbol->json_name, symbol->json_category));
}

static inline void open_event(struct buffer *out, char phase, const struct chrome_track *track, int64_t time)
{
    char *at = room_for(out, 0);
    if (at != nullptr)
        written_up_to(out, put_head(at, phase, track, time));
}

static bool has_json_value(const struct field *field)
{
    return (field->type != FIELD_FLOAT && field->type != FIELD_DOUBLE) || isfinite(field->real);
}

/* A key is one of our own words, and needs no escapes. */
static inline char *put_key(char *at, const char *key, size_t length, bool *first)
{
    at = mempcpy(*first ? PUT(at, ",\"args\":{\"") : PUT(at, ",\""), key, length);
    *first = false;
    return PUT(at, "\":");
}

static void append_argument(struct buffer *out, const struct field *field, bool *first)
{
    char *at = has_json_value(field) ? room_for(out, field->key_length) : nullptr;
    if (at == nullptr)
        return;
    written_up_to(out, put_key(at, field->key, field->key_length, first));
    if (field->type == FIELD_TEXT) {
        buffer_append_string(out, "\"");
        text_escape_json(out, field->text, field->text_length);
        buffer_append_string(out, "\"");
    } else {
        line_append_number(out, field);
    }
}

/* `first` is false if the event has arguments already. */
static inline void close_event(struct buffer *out, const struct event *details, bool first)
{
    for (unsigned i = 0; details != nullptr && i < details->field_count; i++)
        append_argument(out, &details->fields[i], &first);
    if (!first)
        buffer_append(out, "}", 1);
    buffer_append(out, "}", 1);
}

static void open_metadata(struct buffer *out, const struct chrome_track *track, const char *kind, uint64_t order)
{
    open_event(out, 'M', track, 0);
    buffer_printf(out, ",\"name\":\"%s_sort_index\",\"args\":{\"sort_index\":%" PRIu64 "}}", kind, order);
    open_event(out, 'M', track, 0);
    buffer_printf(out, ",\"name\":\"%s_name\",\"args\":{\"name\":\"", kind);
}

void chrome_name_process(struct buffer *out, const struct chrome_track *track, const struct rank *rank,
                         const char *name)
{
    open_metadata(out, track, "process", track->process);
    if (rank_is_numbered(rank))
        buffer_printf(out, name != nullptr ? "rank %" PRIu32 : "Rank %" PRIu32, rank->rank);
    else
        text_escape_json(out, rank->name, rank->label_length);
    if (name != nullptr && name[0] != '\0') {
        buffer_append_string(out, ": ");
        text_escape_json(out, name, strlen(name));
    }
    buffer_append_string(out, "\"}}");
}

void chrome_name_lane(struct buffer *out, const struct chrome_track *track, uint64_t sort_index, const char *name,
                      size_t lane_index)
{
    open_metadata(out, track, "thread", sort_index);
    text_escape_json(out, name, strlen(name));
    if (lane_index > 0)
        buffer_printf(out, " (overlap %zu)", lane_index);
    buffer_append_string(out, "\"}}");
}

void chrome_name_thread(struct buffer *out, const struct chrome_track *track, const struct rank *rank, uint32_t thread)
{
    open_metadata(out, track, "thread", track->thread);
    if (rank->title != nullptr && rank->title[0] != '\0')
        text_escape_json(out, rank->title, strlen(rank->title));
    else if (rank->kind == RANK_GPU)
        buffer_printf(out, "GPU context %" PRIu32 " stream %" PRIu32, rank->thread, rank->gpu_stream);
    else
        buffer_printf(out, "Thread %" PRIu32, rank->thread + thread);
    buffer_append_string(out, "\"}}");
}

void chrome_original(struct buffer *out, const struct chrome_track *track, int64_t time, int64_t duration,
                     const struct event *event, const struct event_arguments *arguments)
{
    struct json_text name = event->symbol->json_name, category = event->symbol->json_category;
    struct json_text values = arguments->values, attributes = arguments->attributes;
    char *at = room_for(out, name.length + category.length + values.length + attributes.length);
    if (at == nullptr)
        return;
    /* An E that ends nothing would end an X. */
    char phase = event->original.phase;
    at = put_head(at,
                  (char)(phase == 'E'                                   ? 'i'
                         : phase > '"' && phase < 0x7f && phase != '\\' ? phase
                                                                        : '?'),
                  track, time);
    if (phase == 'X')
        at = put_microseconds(PUT(at, ",\"dur\":"), duration);
    if (name.length > 0)
        at = put_names(at, name, category);
    else if (category.length > 0)
        at = PUT(mempcpy(PUT(at, ",\"cat\":\""), category.text, category.length), "\"");
    at = mempcpy(at, attributes.text, attributes.length);
    if (values.length > 0)
        at = PUT(mempcpy(PUT(at, ",\"args\":{"), values.text + 1, values.length - 1), "}");
    written_up_to(out, PUT(at, "}"));
}

void chrome_begin(struct buffer *out, const struct chrome_track *track, int64_t time, const struct symbol *symbol,
                  const struct event *details)
{
    open_named_event(out, 'B', track, time, symbol);
    close_event(out, details, true);
}

void chrome_end(struct buffer *out, const struct chrome_track *track, int64_t time, const struct event *details)
{
    open_event(out, 'E', track, time);
    close_event(out, details, true);
}

static void describe_record(struct buffer *out, const struct event *event)
{
    struct json_text kind = {kind_name(event->kind), strlen(kind_name(event->kind))};
    struct json_text name = event->symbol != nullptr ? event->symbol->json_name : kind;
    char *at = room_for(out, name.length);
    if (at == nullptr)
        return;
    bool first = true;
    at = put_names(at, name, kind);
    if (event->peer != ABSENT)
        at = write_unsigned(put_key(at, "peer", strlen("peer"), &first), (uint64_t)event->peer);
    if (event->bytes != ABSENT)
        at = write_unsigned(put_key(at, "bytes", strlen("bytes"), &first), (uint64_t)event->bytes);
    if (event->duration != ABSENT)
        at = write_unsigned(put_key(at, "duration_ns", strlen("duration_ns"), &first), (uint64_t)event->duration);
    written_up_to(out, at);
    close_event(out, event, first);
}

void chrome_instant(struct buffer *out, const struct chrome_track *track, int64_t time, const struct event *event)
{
    open_event(out, 'i', track, time);
    buffer_append_string(out, ",\"s\":\"t\"");
    describe_record(out, event);
}

void chrome_counter(struct buffer *out, const struct chrome_track *track, int64_t time, const struct event *event,
                    uint32_t thread)
{
    if (!has_json_value(&event->fields[0]))
        return;
    open_named_event(out, 'C', track, time, event->symbol);
    /* Counters belong to the process, so a thread's own is told apart by an id. */
    if (thread != 0)
        buffer_printf(out, ",\"id\":\"%" PRIu32 "\"", thread);
    close_event(out, event, true);
}

/* Perfetto points an arrow away from whichever end's slice began first. A receiving call often begins before the
 * sending one, so each end has a slice of its own. It is no 'X' event: with one of those in the file, Perfetto reorders
 * events of equal time. */
void chrome_message(struct buffer *out, const struct chrome_track *track, int64_t time, const struct event *event,
                    uint64_t arrow)
{
    bool sends = event->kind == TRACEMOUNT_SEND;
    open_event(out, 'B', track, time);
    describe_record(out, event);
    if (arrow != 0) {
        open_event(out, sends ? 's' : 'f', track, time);
        buffer_append_string(out, ",\"name\":\"message\",\"cat\":\"message\",\"id\":");
        line_append_number(out, &(struct field){.number = arrow});
        if (!sends)
            buffer_append_string(out, ",\"bp\":\"e\"");
        close_event(out, nullptr, true);
    }
    chrome_end(out, track, time, nullptr);
}
