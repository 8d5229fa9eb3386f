/* Gives the events of one file of Chrome's trace format, in any of its containers, in the file's order. */
#pragma once

#include "event/event.h"
#include "format/chrome/json.h"
#include "format/chrome/time_unit.h"
#include "format/trace.h"
#include "io/input.h"

/* An event's members, and then those of its args that mean something to us. */
enum member {
    MEMBER_PHASE,
    MEMBER_NAME,
    MEMBER_CATEGORY,
    MEMBER_PID,
    MEMBER_TID,
    MEMBER_TIME,
    MEMBER_DURATION,
    MEMBER_ID,
    MEMBER_ID2,
    MEMBER_ARGS,
    ARG_FIRST,
    ARG_CORRELATION = ARG_FIRST,
    ARG_BYTES,
    ARG_COLLECTIVE,
    ARG_ELEMENTS_IN,
    ARG_ELEMENTS_OUT,
    ARG_ELEMENT_TYPE,
    ARG_GROUP_SIZE,
    ARG_GROUP,
    ARG_GROUP_RANKS,
    ARG_SEQUENCE,
    ARG_SOURCE_RANK,
    ARG_DESTINATION_RANK,
    ARG_ALLOCATED,
    ARG_FILE_HASH,
    ARG_FILE_NAME,
    ARG_DESCRIPTOR,
    ARG_RESULT,
    ARG_ITEM_SIZE,
    ARG_NAME,
    ARG_VALUE,
    ARG_START_TIME,
    ARG_INPUT_DIMS,
    ARG_OLD_INPUT_DIMS,
    ARG_INPUT_TYPES,
    MEMBER_COUNT
};

static_assert(MEMBER_COUNT < 64, "scanned.present has a bit for each member, and one for any other");

/* Its text lasts until the next one is read. */
struct scanned {
    struct json_span whole;
    struct json_lexer lexer; /* that read it */
    uint64_t offset;
    uint64_t present;                           /* a bit for each member */
    struct json_span members[MEMBER_COUNT + 1]; /* the last takes any other */
    char phase;                                 /* 0 if it has none */
    bool has_numeric_phase;                     /* as DFTracer writes it; `phase` is the equivalent letter */
    bool has_time;                              /* never for metadata */
    int64_t time, duration; /* in nanoseconds, without the file's base. The duration is at least 0 */
};

static inline bool scanned_has(const struct scanned *event, enum member member)
{
    return event->present >> member & 1;
}

/* Empty if it is missing. */
static inline struct json_span scanned_text(const struct scanned *event, enum member member)
{
    return scanned_has(event, member) ? event->members[member] : (struct json_span){.start = ""};
}

/* Whether DFTracer wrote it about itself, as it does `start` and `end`. */
static inline bool scanned_is_dftracer_internal(const struct scanned *event)
{
    return JSON_IS(scanned_text(event, MEMBER_CATEGORY), "dftracer");
}

enum scanner_state {
    SCANNER_AT_START,
    SCANNER_IN_OBJECT, /* among the members around the events */
    SCANNER_IN_OBJECTS_EVENTS,
    SCANNER_IN_BARE_EVENTS,
    SCANNER_AT_END
};

struct scanner {
    struct input input;
    struct report *report;
    enum scanner_state state;
    bool salvages, has_salvaged;
    bool ignores_times; /* every event is given without a time */
    struct time_unit_state time_unit;
    bool has_events; /* it has come to an array of them */
    uint64_t object_start;
    uint64_t limit;             /* it ends rather than pass over members beyond this offset */
    int64_t base;               /* nanoseconds to add to all times. It is final only at the end */
    struct job_description job; /* likewise */
};

void scanner_open(struct scanner *scanner, struct trace *trace, uint32_t entry, size_t largest_read);
void scanner_close(struct scanner *scanner);

/* Fills the event, or goes to SCANNER_AT_END. */
[[nodiscard]] int scanner_next(struct scanner *scanner, struct scanned *event, struct error *err);

static inline bool scanner_is_among_events(const struct scanner *scanner)
{
    return scanner->state == SCANNER_IN_OBJECTS_EVENTS || scanner->state == SCANNER_IN_BARE_EVENTS;
}

/* Finds the members of the object at `start`, for a `struct scanned`. Gives its end, as the functions of json.h do. */
const char *scanner_parse_event(struct json_lexer *lexer, const char *start, void *scanned);

/* Reads the object at `start`, within text that ends at `end`, as a scanner with that time unit would. Sets
 * event->whole if it is complete. True if it is also an event with a time, which changes no state of a scanner. */
bool scanner_try_parse(const char *start, const char *end, struct time_unit_state time_unit, struct scanned *event);

enum likeness {
    LIKENESS_NONE,
    LIKENESS_UNSURE, /* it is empty, unreadable or cut short before that shows */
    LIKENESS_TRACE,
    LIKENESS_GARBLED /* it is not JSON */
};

/* Whether a file holds trace events, from its start or from the index. */
[[nodiscard]] int scanner_probe(struct trace *trace, uint32_t entry, enum likeness *likeness, struct error *err);
