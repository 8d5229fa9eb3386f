/* A cut's records in the common model. */
#include "format/clog2/clog2.h"
#include "format/input_reader.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

enum {
    NAME_SIZE = 32,
    FORMAT_SIZE = 40,
    COLOUR_SIZE = 24,
    FIRST_SOLO_EVENT = 5000,
    SEND = -101
};

struct meaning {
    const struct symbol *symbol;
    enum tracemount_kind kind;
    char format[FORMAT_SIZE + 1];
};

struct clog2_names {
    struct symbols *symbols;
    struct id_map by_event;
    ARRAY(struct meaning) meanings;
};

struct clog2_reader {
    struct input_reader front;
    struct clog2_log log;
    struct clog2_walk walk;
    const struct clog2 *run;
    struct buffer payload; /* of the last record, as text */
};

void clog2_free_names(struct clog2_names *names)
{
    if (names == nullptr)
        return;
    id_map_free(&names->by_event);
    free(names->meanings.items);
    free(names);
}

/* A later definition replaces an earlier one. */
static bool define(struct clog2_names *names, uint32_t event, enum tracemount_kind kind, const char *name,
                   const char *format)
{
    bool internal = strncmp(name, "MPE_", 4) == 0 || strncmp(name, "CLOG_", 5) == 0;
    const char *category = strncmp(name, "MPI_", 4) == 0 ? "MPI" : internal ? "MPE" : "user";
    uint32_t position = id_map_get(&names->by_event, event);
    struct meaning *meaning = position != ID_MISSING ? &names->meanings.items[position] : array_push(&names->meanings);
    if (meaning == nullptr)
        return false;
    meaning->kind = kind;
    meaning->symbol = symbols_intern(names->symbols, name, category);
    snprintf(meaning->format, sizeof meaning->format, "%.*s", FORMAT_SIZE, format);
    return meaning->symbol != nullptr &&
           id_map_put(&names->by_event, event, (uint32_t)(meaning - names->meanings.items));
}

static bool define_known_state(void *names, int32_t state, const char *name)
{
    return define(names, 2 * (uint32_t)state, TRACEMOUNT_ENTER, name, "") &&
           define(names, 2 * (uint32_t)state + 1, TRACEMOUNT_LEAVE, name, "");
}

static bool define_from_record(struct clog2_names *names, const uint8_t *event)
{
    uint32_t type = load_be32(event + AT_TYPE);
    bool is_state = type == CLOG2_STATE_DEFINITION;
    const char *stored = (const char *)event + AT_WORD(is_state ? 4 : 2) + COLOUR_SIZE;
    char name[NAME_SIZE + 1];
    snprintf(name, sizeof name, "%.*s", NAME_SIZE, stored);
    if (name[0] == '\0')
        snprintf(name, sizeof name, "%s %" PRId32, is_state ? "state" : "event",
                 (int32_t)load_be32(event + AT_WORD(0)));
    if (!is_state)
        return type != CLOG2_EVENT_DEFINITION ||
               define(names, load_be32(event + AT_WORD(0)), TRACEMOUNT_MARK, name, stored + NAME_SIZE);
    return define(names, load_be32(event + AT_WORD(1)), TRACEMOUNT_ENTER, name, stored + NAME_SIZE) &&
           define(names, load_be32(event + AT_WORD(2)), TRACEMOUNT_LEAVE, name, stored + NAME_SIZE);
}

static int clog2_load_names(struct trace *trace, struct error *err)
{
    struct clog2 *run = trace->state;
    clog2_free_names(run->names);
    struct clog2_names *names = run->names = calloc(1, sizeof *names);
    if (names == nullptr)
        return error_no_memory(err);
    names->symbols = &trace->symbols;
    bool defined = clog2_each_known_state(define_known_state, names) &&
                   define(names, (uint32_t)-10, TRACEMOUNT_MARK, "MPE_Comm_init", "") &&
                   define(names, (uint32_t)-9, TRACEMOUNT_MARK, "MPE_Comm_finalize", "");
    for (size_t i = 0; defined && i < run->definitions.count; i++)
        defined = define_from_record(names, run->definitions.items[i].record);
    return defined ? 0 : error_no_memory(err);
}

static inline int32_t word(const uint8_t *stored, int number)
{
    return (int32_t)load_be32(stored + AT_WORD(number));
}

static int64_t world_rank(const struct clog2 *run, int32_t comm, int32_t rank)
{
    uint32_t process = id_map_get(&run->members, id_pair((uint32_t)comm, (uint32_t)rank));
    return process != ID_MISSING ? (int64_t)run->processes.items[process].rank : comm == 0 && rank >= 0 ? rank : ABSENT;
}

static bool fill_event(struct clog2_reader *self, const uint8_t *stored, bool has_payload, struct event *event)
{
    const struct clog2_names *names = self->run->names;
    int32_t id = word(stored, 0);
    uint32_t position = id_map_get(&names->by_event, (uint32_t)id);
    const struct meaning *meaning = position != ID_MISSING ? &names->meanings.items[position] : nullptr;
    /* MPE numbers state N's events 2N and 2N+1. */
    bool is_state = id >= 0 && id < FIRST_SOLO_EVENT;
    event->kind = meaning != nullptr ? meaning->kind
                  : !is_state        ? TRACEMOUNT_MARK
                  : id % 2 == 0      ? TRACEMOUNT_ENTER
                                     : TRACEMOUNT_LEAVE;
    event->symbol = meaning != nullptr
                        ? meaning->symbol
                        : symbols_for_id(names->symbols, is_state ? "state" : "event", is_state ? id / 2 : id);
    struct buffer *text = &self->payload;
    text->length = 0;
    if (has_payload)
        clog2_append_payload(text, meaning != nullptr ? meaning->format : "", stored + AT_WORD(2));
    if (text->length > 0)
        event_add_text(event, "text", (const char *)text->data, text->length);
    return event->symbol != nullptr && !text->failed;
}

static void fill_message(const struct clog2_reader *self, const uint8_t *stored, struct event *event)
{
    bool sends = word(stored, 0) == SEND;
    uint64_t own = load_be64(stored + AT_COMM), other = load_be64(stored + AT_WORD(1));
    uint64_t channel[] = {sends ? own : other, sends ? other : own, (uint64_t)word(stored, 3)};
    event->kind = sends ? TRACEMOUNT_SEND : TRACEMOUNT_RECV;
    event->peer = world_rank(self->run, word(stored, 1), word(stored, 2));
    event->bytes = MAX(word(stored, 4), ABSENT);
    /* A negative rank is MPI_PROC_NULL. */
    event->channel = word(stored, 2) >= 0 ? XXH3_64bits(channel, sizeof channel) | 1 : 0;
    event_add_field(event, "tag", FIELD_SIGNED, (uint64_t)word(stored, 3));
    event_add_field(event, "comm", FIELD_SIGNED, (uint64_t)(int32_t)load_be32(stored + AT_COMM));
}

static bool fill_communicator(const struct clog2_reader *self, const uint8_t *stored, struct event *event)
{
    static const struct {
        int32_t kind;
        const char *name;
    } kinds[] = {{COMM_WORLD, "CommWorldCreate"},
                 {1, "CommSelfCreate"},
                 {10, "CommFree"},
                 {100, "IntraCommCreate"},
                 {COMM_INTER, "InterCommCreate"},
                 {COMM_LOCAL_GROUP, "LocalIntraComm"},
                 {COMM_REMOTE_GROUP, "RemoteIntraComm"}};
    struct symbols *symbols = &self->front.reader.trace->symbols;
    size_t i = 0;
    while (i < COUNT_OF(kinds) && kinds[i].kind != word(stored, 0))
        i++;
    event->symbol = i < COUNT_OF(kinds) ? symbols_intern(symbols, kinds[i].name, "MPE")
                                        : symbols_for_id(symbols, "communicator event", word(stored, 0));
    event_add_field(event, "comm", FIELD_SIGNED,
                    (uint64_t)(word(stored, 1) >= 0 ? word(stored, 1) : (int32_t)load_be32(stored + AT_COMM)));
    return event->symbol != nullptr;
}

static int clog2_next_record(struct event_reader *reader, struct event *event, struct error *err)
{
    static const double LONGEST_RUN = 4e9;
    struct clog2_reader *self = (struct clog2_reader *)reader;
    const uint8_t *stored;
    uint32_t type;
    do {
        int rc = clog2_next(&self->walk, &stored, err);
        if (rc != 0 || (reader->ended = stored == nullptr))
            return rc;
        type = load_be32(stored + AT_TYPE);
    } while (type < CLOG2_BARE || type > CLOG2_COMMUNICATOR);
    double seconds = load_double(stored);
    if (!(fabs(seconds) < LONGEST_RUN))
        return error_damage(err, self->log.name, 0, "a record of rank %" PRIu32 " has the time %g", reader->rank->rank,
                            seconds);
    event_init(event, TRACEMOUNT_OTHER, (uint64_t)(int64_t)(seconds * SECOND + (seconds < 0 ? -0.5 : 0.5)));
    event->thread = load_be32(stored + AT_THREAD);
    bool filled = true;
    if (type == CLOG2_MESSAGE) {
        fill_message(self, stored, event);
    } else if (type == CLOG2_COMMUNICATOR) {
        filled = fill_communicator(self, stored, event);
    } else if (type == CLOG2_COLLECTIVE) {
        event->kind = TRACEMOUNT_COLLECTIVE;
        event->peer = world_rank(self->run, (int32_t)load_be32(stored + AT_COMM), word(stored, 1));
        event->bytes = MAX(word(stored, 2), ABSENT);
        filled = (event->symbol = symbols_for_id(&reader->trace->symbols, "collective", word(stored, 0))) != nullptr;
    } else {
        filled = fill_event(self, stored, type == CLOG2_CARGO, event);
    }
    return filled ? 0 : error_no_memory(err);
}

static int open_events(struct trace *trace, const struct rank *rank, struct unpacker *saved, size_t largest_read,
                       struct event_reader **opened, struct error *err)
{
    struct clog2_reader *self = calloc(1, sizeof *self);
    if (self == nullptr)
        return error_no_memory(err);
    struct event_reader *reader = *opened =
        input_reader_init(&self->front, sizeof *self, &self->walk.input, trace, rank);
    const struct clog2 *run = self->run = trace->state;
    uint32_t item = rank->item;
    self->log = (struct clog2_log){
        .blob = rank->blob,
        .name = reader->name,
        .block_size =
            item != ID_MISSING ? run->sources.items[run->processes.items[item].source].log.block_size : PREAMBLE_SIZE};
    uint64_t offset = input_reader_restore(saved);
    clog2_walk_from(&self->walk, &self->log, MAX(offset, PREAMBLE_SIZE), largest_read);
    reader->leaves_by_name = true;
    return 0;
}

static size_t events_footprint(const struct event_reader *reader)
{
    return input_reader_footprint(reader) + ((const struct clog2_reader *)reader)->payload.capacity;
}

static void close_events(struct event_reader *reader)
{
    buffer_free(&((struct clog2_reader *)reader)->payload);
    input_reader_close(reader);
}

const struct event_source clog2_events = {
    .load_names = clog2_load_names,
    .open = open_events,
    .next = clog2_next_record,
    .save = input_reader_save,
    .consumed = input_reader_consumed,
    .footprint = events_footprint,
    .close = close_events,
    .has_signed_clock = true,
};
