/* OTF's events as records. Fields come in a fixed order, so their keywords, short or long, are passed over. */
#include "base/text.h"
#include "format/clock.h"
#include "format/input_reader.h"
#include "format/otf/lines.h"
#include "format/otf/otf.h"

#include <stdlib.h>
#include <xxhash.h>

enum record_type {
    EVENT_ENTER,
    EVENT_LEAVE,
    EVENT_COUNTER,
    EVENT_SEND,
    EVENT_RECEIVE,
    EVENT_COLLECTIVE,
    EVENT_COLLECTIVE_BEGIN,
    EVENT_COLLECTIVE_END,
    EVENT_IO,
    EVENT_IO_BEGIN,
    EVENT_IO_END,
    EVENT_OLD_IO_END,
    EVENT_PUT,
    EVENT_GET,
    EVENT_TRANSFER_END,
    EVENT_PROCESS_BEGIN,
    EVENT_PROCESS_END,
    EVENT_NO_OPERATION,
    EVENT_COMMENT, /* from here on, numbers are not all that there is to a line */
    EVENT_UNKNOWN,
    EVENT_NONE, /* an attribute, or a snapshot, which restates earlier events */
    EVENT_COUNT,
};

static const struct {
    const char *spellings;
    enum tracemount_kind kind;
    unsigned numbers; /* that it must have */
    const char *name;
} events[EVENT_COUNT] = {
    [EVENT_ENTER] = {"E ENTER", TRACEMOUNT_ENTER, 1, nullptr},
    [EVENT_LEAVE] = {"L LEAVE", TRACEMOUNT_LEAVE, 0, nullptr},
    [EVENT_COUNTER] = {"CNT COUNTER", TRACEMOUNT_COUNTER, 2, nullptr},
    [EVENT_SEND] = {"S SEND", TRACEMOUNT_SEND, 4, nullptr},
    [EVENT_RECEIVE] = {"R RECEIVE", TRACEMOUNT_RECV, 4, nullptr},
    [EVENT_COLLECTIVE] = {"COP COLLOP", TRACEMOUNT_COLLECTIVE, 6, nullptr},
    [EVENT_COLLECTIVE_BEGIN] = {"COPB COLLOPBEGIN", TRACEMOUNT_COLLECTIVE, 6, nullptr},
    [EVENT_COLLECTIVE_END] = {"COPE COLLOPEND", TRACEMOUNT_COLLECTIVE, 1, nullptr},
    [EVENT_IO] = {"F FILEOP", TRACEMOUNT_IO, 5, nullptr},
    [EVENT_IO_BEGIN] = {"FA FILEOPBEGINNEW FB FILEOPBEGIN", TRACEMOUNT_IO, 1, nullptr},
    [EVENT_IO_END] = {"FF FILEOPENDNEW", TRACEMOUNT_IO, 5, nullptr},
    [EVENT_OLD_IO_END] = {"FE FILEOPEND", TRACEMOUNT_IO, 4, nullptr},
    [EVENT_PUT] = {"T TRMAPUT U URMAPUTRE", TRACEMOUNT_OTHER, 5, "one-sided put"},
    [EVENT_GET] = {"G GRMAGET", TRACEMOUNT_OTHER, 5, "one-sided get"},
    [EVENT_TRANSFER_END] = {"M MRMAEND", TRACEMOUNT_OTHER, 3, "one-sided end"},
    [EVENT_PROCESS_BEGIN] = {"PB PROCESSBEGIN", TRACEMOUNT_MARK, 0, "process begin"},
    [EVENT_PROCESS_END] = {"PE PROCESSEND", TRACEMOUNT_MARK, 0, "process end"},
    [EVENT_COMMENT] = {"# #EVTCOMMENT", TRACEMOUNT_MARK, 0, "comment"},
    [EVENT_NO_OPERATION] = {"N NOOP", TRACEMOUNT_OTHER, 0, "no operation"},
    [EVENT_UNKNOWN] = {"", TRACEMOUNT_OTHER, 0, "unknown"},
    [EVENT_NONE] = {"K KEY", TRACEMOUNT_OTHER, 0, nullptr},
};

enum {
    MOST_NUMBERS = 6
};

struct otf_names {
    struct otf_definitions definitions;
    const struct symbol **symbols; /* for each definition */
    const struct symbol *event_symbols[EVENT_COUNT];
    struct id_map keywords;
    struct clock clock;
};

struct otf_reader {
    struct input_reader front;
    struct input input;
    const struct otf *otf;
    const struct otf_names *names;
    uint32_t process, stream; /* the stream is 0 unless it has definitions of its own */
    uint64_t time;            /* of the records that follow */
    bool is_foreign;          /* they are of another process */
};

static inline uint64_t read_keyword(const char **at)
{
    uint64_t code = **at == '#';
    const char *next = *at + code;
    for (; *next >= 'A' && *next <= 'Z'; next++)
        code = code * 31 + (uint8_t)*next;
    *at = next;
    return code;
}

void otf_free_names(struct otf_names *names)
{
    if (names == nullptr)
        return;
    otf_definitions_free(&names->definitions);
    id_map_free(&names->keywords);
    free(names->symbols);
    free(names);
}

static bool resolve_names(struct otf_names *names, struct symbols *symbols)
{
    const struct otf_definitions *definitions = &names->definitions;
    bool resolved = (names->symbols = calloc(definitions->all.count + 1, sizeof(const struct symbol *))) != nullptr;
    for (size_t i = 0; resolved && i < definitions->all.count; i++) {
        const struct otf_definition *definition = &definitions->all.items[i];
        bool grouped = definition->space == OTF_FUNCTION || definition->space == OTF_COUNTER;
        if (definition->name == nullptr || (!grouped && definition->space != OTF_COLLECTIVE))
            continue;
        uint32_t group =
            grouped ? otf_definitions_find(definitions, definition->space + 1, definition->stream, definition->group)
                    : ID_MISSING;
        const char *category = group != ID_MISSING ? definitions->all.items[group].name : nullptr;
        resolved = (names->symbols[i] =
                        symbols_intern(symbols, definition->name, category != nullptr ? category : "")) != nullptr;
    }
    for (uint32_t record_type = 0; resolved && record_type < EVENT_COUNT; record_type++) {
        for (const char *at = events[record_type].spellings; *at != '\0'; at += *at == ' ')
            resolved &= id_map_put(&names->keywords, read_keyword(&at), record_type);
        if (events[record_type].name != nullptr)
            resolved &=
                (names->event_symbols[record_type] = symbols_intern(symbols, events[record_type].name, "")) != nullptr;
    }
    return resolved;
}

static int otf_load_names(struct trace *trace, struct error *err)
{
    struct otf *otf = trace->state;
    otf_free_names(otf->names);
    struct otf_names *names = otf->names = calloc(1, sizeof *names);
    int rc = names != nullptr ? otf_read_definitions(otf, &names->definitions, false, err) : error_no_memory(err);
    if (rc != 0)
        return rc;
    if (names->definitions.resolution == 0)
        report_warning(&trace->report,
                       "the trace does not define its clock; taking a tick as a microsecond, as OTF does");
    names->clock = clock_of(names->definitions.resolution != 0 ? names->definitions.resolution : 1000000);
    return resolve_names(names, &trace->symbols) ? 0 : error_no_memory(err);
}

static inline uint32_t find(const struct otf_reader *self, enum otf_space space, uint64_t id)
{
    return otf_definitions_find(&self->names->definitions, space, self->stream, (uint32_t)id);
}

static inline const struct symbol *symbol_at(const struct otf_reader *self, uint32_t position, const char *kind,
                                             uint64_t id)
{
    const struct symbol *symbol = position != ID_MISSING ? self->names->symbols[position] : nullptr;
    return symbol != nullptr ? symbol : symbols_for_id(&self->front.reader.trace->symbols, kind, (uint32_t)id);
}

static void add_name(const struct otf_reader *self, struct event *event, const char *key, enum otf_space space,
                     uint64_t id)
{
    uint32_t position = find(self, space, id);
    const char *name = position != ID_MISSING ? self->names->definitions.all.items[position].name : nullptr;
    if (name != nullptr && name[0] != '\0')
        event_add_text(event, key, name, strlen(name));
    else
        event_add_field(event, key, FIELD_UNSIGNED, id);
}

static void set_peer(const struct otf_reader *self, struct event *event, uint64_t id)
{
    const struct otf_process *process = otf_process(self->otf, (uint32_t)id);
    if (process != nullptr)
        event->peer = process->rank;
    else
        event_add_field(event, "process", FIELD_UNSIGNED, id);
}

static inline void fill_counter(const struct otf_reader *self, struct event *event, const uint64_t *numbers)
{
    enum {
        TYPE_BITS = 0x1e0,
        FLOAT = 0x100,
        DOUBLE = 0x120,
        SIGNED_8 = 0x20,
        SIGNED_4 = 0x60,
        SIGNED_2 = 0xa0
    };
    uint32_t position = find(self, OTF_COUNTER, numbers[0]), bits = (uint32_t)numbers[1];
    uint32_t type = position != ID_MISSING ? self->names->definitions.all.items[position].properties & TYPE_BITS : 0;
    event->symbol = symbol_at(self, position, "counter", numbers[0]);
    struct field *value = event_add_field(event, "value", type == DOUBLE ? FIELD_DOUBLE : FIELD_UNSIGNED, numbers[1]);
    if (type == FLOAT) {
        float real;
        memcpy(&real, &bits, sizeof real);
        value->type = FIELD_FLOAT;
        value->real = real;
    } else if (type == SIGNED_8 || type == SIGNED_4 || type == SIGNED_2) {
        value->type = FIELD_SIGNED;
        value->number = (uint64_t)(type == SIGNED_4   ? (int32_t)bits
                                   : type == SIGNED_2 ? (int16_t)bits
                                                      : (int64_t)numbers[1]);
    }
}

static void fill_message(const struct otf_reader *self, struct event *event, const uint64_t *numbers)
{
    bool sends = event->kind == TRACEMOUNT_SEND;
    uint64_t channel[] = {sends ? self->process : numbers[0], sends ? numbers[0] : self->process, numbers[2],
                          numbers[3]};
    event->channel = XXH3_64bits(channel, sizeof channel) | 1;
    event->bytes = (int64_t)numbers[1];
    event_add_field(event, "tag", FIELD_UNSIGNED, numbers[2]);
    set_peer(self, event, numbers[0]);
    add_name(self, event, "comm", OTF_PROCESS_GROUP, numbers[3]);
}

/* `rest` is the communicator, the root, and the bytes sent and received. */
static bool fill_collective(const struct otf_reader *self, struct event *event, uint64_t operation,
                            const uint64_t *rest)
{
    uint32_t position = find(self, OTF_COLLECTIVE, operation);
    event->symbol = symbol_at(self, position, "collective", operation);
    /* By name, since the stated type has MPI_Exscan as all-to-all, and MPI_Win_fence as a barrier. */
    if (event->symbol != nullptr && is_collective_pattern(classify_collective(event->symbol)))
        event->collective.kind = COLLECTIVE_BLOCKING;
    event->collective.communicator = (uint32_t)rest[0];
    event->bytes = (int64_t)rest[2];
    event_add_field(event, "received", FIELD_UNSIGNED, rest[3]);
    if (rest[1] != 0)
        set_peer(self, event, rest[1]);
    add_name(self, event, "comm", OTF_PROCESS_GROUP, rest[0]);
    return event->symbol != nullptr;
}

/* `rest` is the handle, the operation and the bytes. */
static bool fill_io(const struct otf_reader *self, struct event *event, uint64_t file, const uint64_t *rest,
                    bool has_handle)
{
    static const char *const operations[] = {"open",   "close", "read", "write", "seek",  "unlink",
                                             "rename", "dup",   "sync", "lock",  "unlock"};
    struct symbols *symbols = &self->front.reader.trace->symbols;
    uint32_t operation = rest[1] & 31;
    event->symbol = operation < COUNT_OF(operations) ? symbols_intern(symbols, operations[operation], "")
                                                     : symbols_for_id(symbols, "operation", operation);
    event->bytes = (int64_t)rest[2];
    if (has_handle)
        event_add_field(event, "handle", FIELD_UNSIGNED, rest[0]);
    add_name(self, event, "file", OTF_FILE, file);
    const struct field *name = &event->fields[event->field_count - 1];
    event->io.file = name->type == FIELD_TEXT ? symbols_intern(symbols, name->text, "")
                                              : symbols_for_id(symbols, "file", (int64_t)file);
    return event->symbol != nullptr && event->io.file != nullptr;
}

static void fill_transfer(const struct otf_reader *self, struct event *event, const uint64_t *peer_comm_tag)
{
    event_add_field(event, "tag", FIELD_UNSIGNED, peer_comm_tag[2]);
    set_peer(self, event, peer_comm_tag[0]);
    add_name(self, event, "comm", OTF_PROCESS_GROUP, peer_comm_tag[1]);
}

/* False when out of memory. */
static inline bool fill(const struct otf_reader *self, enum record_type record_type, const uint64_t *numbers,
                        struct line line, struct event *event)
{
    struct otf_field field;
    switch (record_type) {
    case EVENT_ENTER:
        return (event->symbol = symbol_at(self, find(self, OTF_FUNCTION, numbers[0]), "function", numbers[0])) !=
               nullptr;
    case EVENT_LEAVE:
        return numbers[0] == 0 || (event->symbol = symbol_at(self, find(self, OTF_FUNCTION, numbers[0]), "function",
                                                             numbers[0])) != nullptr;
    case EVENT_COUNTER:
        fill_counter(self, event, numbers);
        return event->symbol != nullptr;
    case EVENT_SEND:
    case EVENT_RECEIVE:
        fill_message(self, event, numbers);
        return true;
    case EVENT_COLLECTIVE:
        event->duration = (int64_t)clock_nanoseconds(&self->names->clock, numbers[5]);
        return fill_collective(self, event, numbers[0], numbers + 1);
    case EVENT_COLLECTIVE_BEGIN:
        event_set_phase(event, PHASE_BEGIN, &numbers[1]);
        return fill_collective(self, event, numbers[0], numbers + 2);
    case EVENT_COLLECTIVE_END:
    case EVENT_IO_BEGIN:
        event_set_phase(event, record_type == EVENT_IO_BEGIN ? PHASE_BEGIN : PHASE_END, &numbers[0]);
        return true;
    case EVENT_IO:
        event->duration = (int64_t)clock_nanoseconds(&self->names->clock, numbers[4]);
        return fill_io(self, event, numbers[0], numbers + 1, true);
    case EVENT_IO_END:
    case EVENT_OLD_IO_END:
        event_set_phase(event, PHASE_END, &numbers[1]);
        return fill_io(self, event, numbers[0], numbers + 1 + (record_type == EVENT_IO_END),
                       record_type == EVENT_IO_END);
    case EVENT_PUT:
    case EVENT_GET:
        event->bytes = (int64_t)numbers[4];
        fill_transfer(self, event, numbers + 1);
        break;
    case EVENT_TRANSFER_END:
        fill_transfer(self, event, numbers);
        break;
    case EVENT_COMMENT:
        if (otf_next_field(&line, &field) && field.has_string)
            event_add_text(event, "text", field.string.start, field.string.length);
        break;
    case EVENT_UNKNOWN:
        event_add_text(event, "text", line.start, (size_t)(line.end - line.start));
        break;
    default:
        break;
    }
    event->symbol = self->names->event_symbols[record_type];
    return true;
}

/* Moves *next past the numbers that are needed. */
static inline enum record_type parse(const struct otf_names *names, const char **next, uint64_t numbers[MOST_NUMBERS])
{
    const char *start = *next, *at = start;
    uint32_t record_type = id_map_get(&names->keywords, read_keyword(&at));
    if (record_type == ID_MISSING)
        return *start == 'T' && at - start > 1 ? EVENT_NONE : EVENT_UNKNOWN;
    unsigned count = 0;
    numbers[0] = 0;
    for (unsigned wanted = MAX(events[record_type].numbers, 1); count < wanted; count++) {
        while ((*at >= 'A' && *at <= 'Z') || *at == ' ' || *at == '\t')
            at++;
        if (!otf_is_digit(*at))
            break;
        numbers[count] = otf_number(&at);
    }
    *next = at;
    return count < events[record_type].numbers ? EVENT_UNKNOWN : record_type;
}

/* OTF's own tools drop the events of a process that the master omits. */
static inline void set_process(struct otf_reader *self, uint64_t process)
{
    self->is_foreign = process != self->process;
}

/* Takes any line in any form. *event is EVENT_NONE unless it is a record. */
static int read_any_line(struct otf_reader *self, struct line *line, enum record_type *record_type, uint64_t *numbers,
                         struct error *err)
{
    enum otf_line_kind kind;
    uint64_t number = 0;
    int rc = otf_next_line(&self->input, line, &kind, &number, err);
    const char *at = kind == OTF_LINE_RECORD ? otf_skip_blanks(line->start) : nullptr;
    *record_type = at != nullptr ? parse(self->names, &at, numbers) : EVENT_NONE;
    self->front.reader.ended = rc == 0 && kind == OTF_LINE_END;
    if (kind == OTF_LINE_TIME)
        self->time = clock_nanoseconds(&self->names->clock, number);
    else if (kind == OTF_LINE_PROCESS)
        set_process(self, number);
    return rc;
}

static int otf_next(struct event_reader *reader, struct event *event, struct error *err)
{
    struct otf_reader *self = (struct otf_reader *)reader;
    struct input *input = &self->input;
    uint64_t time, process, numbers[MOST_NUMBERS] = {0};
    struct line line = {0};
    enum record_type record_type;
    do {
        if (otf_next_stamp(input, &time, &process)) {
            self->time = clock_nanoseconds(&self->names->clock, time);
            set_process(self, process);
        }
        /* Most lines end with their last number, which spares a search for their end. */
        const char *at = (const char *)input->next;
        record_type = parse(self->names, &at, numbers);
        int rc = 0;
        if (record_type < EVENT_COMMENT && *at == '\n')
            input->next = (const uint8_t *)at + 1;
        else if ((rc = read_any_line(self, &line, &record_type, numbers, err)) != 0 || reader->ended)
            return rc;
    } while (record_type == EVENT_NONE || self->is_foreign);
    event_init(event, events[record_type].kind, self->time);
    return fill(self, record_type, numbers, line, event) ? 0 : error_no_memory(err);
}

static int open_events(struct trace *trace, const struct rank *rank, struct unpacker *saved, size_t largest_read,
                       struct event_reader **opened, struct error *err)
{
    struct otf_reader *self = calloc(1, sizeof *self);
    if (self == nullptr)
        return error_no_memory(err);
    struct event_reader *reader = *opened = input_reader_init(&self->front, sizeof *self, &self->input, trace, rank);
    self->otf = trace->state;
    self->names = self->otf->names;
    const struct otf_member *member = &self->otf->members.items[rank->item];
    self->process = member->process;
    self->stream = id_map_get(&self->names->definitions.streams, member->stream) != ID_MISSING ? member->stream : 0;
    input_init(&self->input, rank->blob, reader->name, input_reader_restore(saved), largest_read);
    self->time = input_reader_restore(saved);
    self->is_foreign = input_reader_restore(saved) != 0;
    return 0;
}

static void save_events(const struct event_reader *reader, struct buffer *out)
{
    const struct otf_reader *self = (const struct otf_reader *)reader;
    input_reader_save(reader, out);
    buffer_pack_number(out, self->time);
    buffer_pack_number(out, self->is_foreign);
}

static struct communicator_description describe_communicator(const struct event_reader *reader, uint32_t id)
{
    const struct otf_reader *self = (const struct otf_reader *)reader;
    uint32_t position = find(self, OTF_PROCESS_GROUP, id);
    if (position == ID_MISSING)
        return (struct communicator_description){.name = ""};
    const struct otf_definition *group = &self->names->definitions.all.items[position];
    const char *name = group->name != nullptr ? group->name : "";
    /* One definition may stand for each rank's own. */
    return (struct communicator_description){.name = name,
                                             .size = strcmp(name, "MPI_COMM_SELF") == 0 ? 1 : group->size};
}

const struct event_source otf_events = {
    .load_names = otf_load_names,
    .open = open_events,
    .next = otf_next,
    .save = save_events,
    .consumed = input_reader_consumed,
    .footprint = input_reader_footprint,
    .close = input_reader_close,
    .describe_communicator = describe_communicator,
    .contents = CONTENT_COLLECTIVES,
};
