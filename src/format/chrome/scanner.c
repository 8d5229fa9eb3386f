#include "format/chrome/scanner.h"

#include "base/text.h"
#include "format/chrome/distributed_info.h"

static const size_t EVENT_LIMIT = 16 * MIB, PROBE_READ = 32 * KIB, PROBE_LIMIT = 256 * MIB;

enum {
    EVENTS_PROBED = 8,
    CUT_SHORT = ENODATA, /* the file ends within what was being read */
    UNREADABLE = EILSEQ,
    TOO_LONG = EMSGSIZE
};

static const char *parse_key(struct json_lexer *lexer, const char *at, void *key)
{
    at = json_read_key(lexer, at, key);
    return at != nullptr && at >= lexer->end && ((struct json_span *)key)->start != nullptr ? json_fail(lexer, at) : at;
}

static const char *parse_value(struct json_lexer *lexer, const char *at, void *value)
{
    return json_read_value(lexer, at, value);
}

static const char *parse_string(struct json_lexer *lexer, const char *at, void *text)
{
    return json_read_string(lexer, at, false, text);
}

typedef const char *parser(struct json_lexer *lexer, const char *at, void *result);

/* Reads on until the next thing is there in one piece, and moves past it. */
static inline int take(struct input *input, parser *parse, void *result, struct error *err)
{
    for (bool is_wary = false;;) {
        struct json_lexer lexer = {.end = (const char *)input->end, .has_more = !input->at_end, .is_wary = is_wary};
        const char *after = parse(&lexer, (const char *)input->next, result);
        size_t available = input_available(input);
        if (after != nullptr && (size_t)((const uint8_t *)after - input->next) > EVENT_LIMIT)
            return TOO_LONG;
        if (after != nullptr) {
            input->next = (const uint8_t *)after;
            return 0;
        }
        if (lexer.ran_out && input->at_end)
            return is_wary ? UNREADABLE : CUT_SHORT;
        if (lexer.ran_out ? available > EVENT_LIMIT : is_wary)
            return lexer.ran_out ? TOO_LONG : UNREADABLE;
        is_wary |= !lexer.ran_out;
        /* Reading stops just past the limit, so that the result does not depend on where earlier reads ended. */
        if (lexer.ran_out)
            input->read_size = MIN(MAX(input->read_size, available), EVENT_LIMIT + 1 - available);
        int rc = lexer.ran_out ? input_refill(input, available + 1, err) : 0;
        if (rc != 0)
            return rc;
    }
}

/* Goes to the next byte that is no space or comma. */
static inline int find_next(struct input *input, struct error *err)
{
    while ((input->next = (const uint8_t *)json_skip_commas((const char *)input->next)) == input->end) {
        int rc = input->at_end ? CUT_SHORT : input_refill(input, 1, err);
        if (rc != 0)
            return rc;
    }
    return 0;
}

/* A member beside the events may be larger than memory. */
static int pass_nested(struct scanner *scanner, struct error *err)
{
    struct input *input = &scanner->input;
    struct json_span ignored;
    size_t depth = 0;
    int rc;
    do {
        if (input_offset(input) > scanner->limit)
            return UNREADABLE;
        if ((rc = find_next(input, err)) != 0)
            return rc;
        uint8_t next = *input->next;
        depth += next == '{' || next == '[';
        depth -= next == '}' || next == ']';
        if (next == '"')
            rc = take(input, parse_string, &ignored, err);
        else
            input->next++;
    } while (rc == 0 && depth > 0);
    return rc;
}

/* The events can be read without it, so one that is too long or malformed is only passed over. */
static int read_distributed_info(struct scanner *scanner, struct error *err)
{
    struct json_span value;
    int rc = take(&scanner->input, parse_value, &value, err);
    if (rc == 0)
        distributed_info_parse(value, &scanner->job);
    return rc == TOO_LONG || rc == UNREADABLE || rc == CUT_SHORT ? pass_nested(scanner, err) : rc;
}

static int read_member(struct scanner *scanner, struct error *err)
{
    struct input *input = &scanner->input;
    struct json_span key = {0}, value;
    int rc = take(input, parse_key, &key, err);
    if (rc != 0)
        return rc;
    if (key.start == nullptr) {
        scanner->state = SCANNER_AT_START;
    } else if (JSON_IS(key, "ph")) {
        /* The object is itself an event, as in a file with one on each line. */
        input_seek(input, scanner->object_start);
        scanner->state = SCANNER_IN_BARE_EVENTS;
    } else if (JSON_IS(key, "traceEvents") && *input->next == '[') {
        input->next++;
        scanner->state = SCANNER_IN_OBJECTS_EVENTS;
        scanner->has_events = true;
    } else if (JSON_IS(key, "distributedInfo") && *input->next == '{' && !scanner->ignores_times) {
        return read_distributed_info(scanner, err);
    } else if (*input->next == '{' || *input->next == '[') {
        return pass_nested(scanner, err);
    } else if (JSON_IS(key, "host_name")) {
        if ((rc = take(input, parse_value, &value, err)) == 0 && value.is_string && value.length > 0)
            scanner->job.host = text_hash_folded(value.start, value.length) | 1;
    } else {
        int shift = JSON_IS(key, "baseTimeNanoseconds") ? 0 : JSON_IS(key, "beginningOfTime") ? 3 : ABSENT;
        if ((rc = take(input, parse_value, &value, err)) == 0 && shift != ABSENT &&
            !json_to_integer(value, shift, &scanner->base))
            return UNREADABLE;
    }
    return rc;
}

/* Also after a whole container, since files are joined with cat. */
static int enter_container(struct scanner *scanner, struct error *err)
{
    struct input *input = &scanner->input;
    int rc = input_want(input, strlen(BYTE_ORDER_MARK), err);
    if (rc != 0 && (rc != ERROR_DAMAGE || input_available(input) == 0))
        return rc;
    if (memcmp(input->next, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        input->next += strlen(BYTE_ORDER_MARK);
    if ((rc = find_next(input, err)) == CUT_SHORT)
        scanner->state = SCANNER_AT_END;
    if (rc != 0)
        return rc == CUT_SHORT ? 0 : rc;
    if (*input->next != '{' && *input->next != '[')
        return UNREADABLE;
    bool is_object = *input->next == '{';
    scanner->object_start = input_offset(input);
    input->next += is_object;
    scanner->state = is_object ? SCANNER_IN_OBJECT : SCANNER_IN_BARE_EVENTS;
    return 0;
}

static inline bool has_number(const struct scanned *event, enum member member)
{
    struct json_span text = scanned_text(event, member);
    return text.length > 0 && (text_is_digit(text.start[0]) || !json_is_null_or_nonfinite(text));
}

static inline void parse_phase(struct scanned *event)
{
    /* DFTracer's 3 is an aggregate of calls, which its earlier versions wrote as a counter. */
    static const char DFTRACER_PHASES[] = "0XCCM56789";
    struct json_span text = scanned_text(event, MEMBER_PHASE);
    event->has_numeric_phase = text.length > 0 && text_is_digit(text.start[0]);
    if (event->has_numeric_phase)
        event->phase = (char)(text.length == 1 ? DFTRACER_PHASES[text.start[0] - '0'] : '?');
    else
        event->phase = (char)(text.length > 0 && !json_is_null_or_nonfinite(text) ? text.start[0] : '\0');
    event->has_time = event->phase != 'M' && has_number(event, MEMBER_TIME);
    event->time = event->duration = 0;
}

static inline bool convert_times(struct scanned *event, enum time_unit unit)
{
    if (event->has_time && (!json_to_integer(event->members[MEMBER_TIME], (int)unit, &event->time) ||
                            (event->phase == 'X' && has_number(event, MEMBER_DURATION) &&
                             !json_to_integer(event->members[MEMBER_DURATION], (int)unit, &event->duration))))
        return false;
    event->duration = MAX(event->duration, 0);
    return true;
}

static inline bool may_change_time_unit(const struct scanned *event, struct time_unit_state time_unit)
{
    return event->phase == 'M' || (event->has_numeric_phase && !time_unit.is_resolved) ||
           scanned_is_dftracer_internal(event);
}

bool scanner_try_parse(const char *start, const char *end, struct time_unit_state time_unit, struct scanned *event)
{
    struct json_lexer lexer = {.end = end, .has_more = true};
    while (scanner_parse_event(&lexer, start, event) == nullptr) {
        if (lexer.ran_out || lexer.is_wary)
            return false;
        lexer.is_wary = true;
    }
    parse_phase(event);
    return event->phase != '\0' && event->has_time && !may_change_time_unit(event, time_unit) &&
           convert_times(event, time_unit.unit);
}

static inline int read_times(struct scanner *scanner, struct scanned *event, struct error *err)
{
    if (event->phase == 'M' && scanned_has(event, ARG_START_TIME))
        json_to_integer(event->members[ARG_START_TIME], TIME_UNIT_US, &scanner->base);
    int rc = may_change_time_unit(event, scanner->time_unit)
                 ? time_unit_update(&scanner->time_unit, event, &scanner->input, scanner->report, err)
                 : 0;
    return rc != 0 || convert_times(event, scanner->time_unit.unit) ? rc : UNREADABLE;
}

/* Leaves event->whole empty if it came to something else. */
static inline int read_event(struct scanner *scanner, struct scanned *event, struct error *err)
{
    struct input *input = &scanner->input;
    bool is_bare = scanner->state == SCANNER_IN_BARE_EVENTS;
    int rc = find_next(input, err);
    if (rc == CUT_SHORT && is_bare)
        scanner->state = SCANNER_AT_END;
    if (rc != 0)
        return scanner->state == SCANNER_AT_END ? 0 : rc;
    if (*input->next == '{') {
        event->offset = input_offset(input);
        if ((rc = take(input, scanner_parse_event, event, err)) != 0)
            return rc;
        parse_phase(event);
        if (!scanner->ignores_times && (rc = read_times(scanner, event, err)) != 0)
            input_seek(input, event->offset);
        return rc;
    }
    if (*input->next != ']' && (*input->next != '[' || !is_bare))
        return UNREADABLE;
    input->next++;
    scanner->state = is_bare ? SCANNER_IN_BARE_EVENTS : SCANNER_IN_OBJECT;
    return 0;
}

static bool is_first_key(const char *key)
{
    return strncmp(key, "\"ph\"", 4) == 0 || strncmp(key, "\"name\"", 6) == 0 || strncmp(key, "\"id\"", 4) == 0;
}

/* An event that leaves a bracket open reaches the file's end too, over the lines of other events. */
static bool is_in_last_event(const struct input *input)
{
    const char *start = (const char *)input->next, *end = (const char *)input->end;
    for (const char *quote = start; (quote = json_find_quote(quote, end)) < end; quote++)
        if (is_first_key(quote) && json_opens_line(start, quote))
            return false;
    return true;
}

/* Past whatever could not be read, to the next thing that looks like an event. */
static int find_an_event(struct scanner *scanner, struct error *err)
{
    static const size_t LOOK_AHEAD = 256;
    struct input *input = &scanner->input;
    int rc;
    input->next += input_available(input) > 0;
    for (; (rc = input_want(input, LOOK_AHEAD, err)) == 0 && input_available(input) > 0; input->next++) {
        if (*input->next == '{' && is_first_key(json_skip_space((const char *)input->next + 1))) {
            scanner->state = scanner->state == SCANNER_IN_BARE_EVENTS ? scanner->state : SCANNER_IN_OBJECTS_EVENTS;
            return 0;
        }
    }
    scanner->state = SCANNER_AT_END;
    return rc;
}

static void report_salvage(struct scanner *scanner, const struct error *damage)
{
    scanner->has_salvaged = true;
    report_damage(scanner->report, damage->text);
    report_warning(scanner->report, "%s: salvaged the events that can be read", scanner->input.name);
}

static int handle_fault(struct scanner *scanner, int fault, struct error *err)
{
    struct input *input = &scanner->input;
    bool among_events = scanner_is_among_events(scanner);
    if (fault == CUT_SHORT && among_events && !is_in_last_event(input))
        fault = UNREADABLE;
    if (fault == CUT_SHORT && scanner->state == SCANNER_IN_BARE_EVENTS) {
        report_caveat(scanner->report, TOPIC_DROPPED_EVENTS, "%s: the last event is unfinished, and is left out",
                      input->name);
        scanner->state = SCANNER_AT_END;
        return 0;
    }
    int rc = error_damage(err, input->name, input_offset(input), "%s",
                          fault == CUT_SHORT  ? "the file ends inside its JSON object"
                          : fault == TOO_LONG ? "an event is longer than the limit of 16 MiB"
                          : among_events      ? "an event cannot be read"
                                              : "what surrounds the events is not JSON");
    if (!scanner->salvages)
        return rc;
    report_salvage(scanner, err);
    return find_an_event(scanner, err);
}

static inline int advance(struct scanner *scanner, struct scanned *event, struct error *err)
{
    event->whole.length = 0;
    return scanner->state == SCANNER_AT_START    ? enter_container(scanner, err)
           : scanner->state == SCANNER_IN_OBJECT ? read_member(scanner, err)
                                                 : read_event(scanner, event, err);
}

int scanner_next(struct scanner *scanner, struct scanned *event, struct error *err)
{
    while (scanner->state != SCANNER_AT_END) {
        int rc = advance(scanner, event, err);
        if (rc == 0 && event->whole.length > 0)
            break;
        if (rc == CUT_SHORT || rc == UNREADABLE || rc == TOO_LONG)
            rc = handle_fault(scanner, rc, err);
        if (rc == ERROR_DAMAGE && scanner->salvages) {
            report_salvage(scanner, err);
            scanner->state = SCANNER_AT_END;
        } else if (rc != 0) {
            return rc;
        }
    }
    return 0;
}

/* Not what --salvage shows, which ends at a line's end: one line may hold any number of events. */
static struct blob *all_bytes_of(struct entry *file)
{
    return file->compressed ? &file->stream->blob : file->blob;
}

void scanner_open(struct scanner *scanner, struct trace *trace, uint32_t entry, size_t largest_read)
{
    struct entry *file = catalog_entry(&trace->catalog, entry);
    *scanner = (struct scanner){.report = &trace->report,
                                .salvages = trace->options.salvage,
                                .time_unit.unit = TIME_UNIT_US,
                                .limit = UINT64_MAX};
    input_init(&scanner->input, all_bytes_of(file), file->path, 0, largest_read);
}

void scanner_close(struct scanner *scanner)
{
    input_free(&scanner->input);
}

static int probe(struct scanner *scanner, uint64_t *likeness, struct error *err)
{
    struct scanned event;
    bool has_other_content = false;
    int rc = 0;
    for (unsigned events = 0; rc == 0 && scanner->state != SCANNER_AT_END && events < EVENTS_PROBED;) {
        bool was_in_object = scanner->state == SCANNER_IN_OBJECT;
        rc = advance(scanner, &event, err);
        bool is_event = rc == 0 && event.whole.length > 0;
        if (scanner->has_events || (is_event && event.phase != '\0')) {
            *likeness = LIKENESS_TRACE;
            return 0;
        }
        has_other_content |= is_event || (was_in_object && scanner->state == SCANNER_AT_START);
        events += is_event || scanner->state == SCANNER_AT_START;
    }
    rc = rc == TOO_LONG ? UNREADABLE : rc;
    bool in_first_event = rc == UNREADABLE && scanner->state == SCANNER_IN_BARE_EVENTS && *scanner->input.next == '{';
    *likeness = has_other_content                     ? LIKENESS_NONE
                : rc == UNREADABLE && !in_first_event ? LIKENESS_GARBLED
                                                      : LIKENESS_UNSURE;
    return rc == UNREADABLE || rc == CUT_SHORT || rc == ERROR_DAMAGE ? 0 : rc;
}

int scanner_probe(struct trace *trace, uint32_t entry, enum likeness *likeness, struct error *err)
{
    struct entry *file = catalog_entry(&trace->catalog, entry);
    struct index_key key;
    uint64_t found = LIKENESS_UNSURE;
    int rc = catalog_key(&trace->catalog, entry, INDEX_LIKENESS, &key, err);
    if (rc == 0 && !result_cache_find_number(trace->results, &key, &found)) {
        struct scanner scanner = {.ignores_times = true, .limit = PROBE_LIMIT};
        input_init(&scanner.input, all_bytes_of(file), file->path, 0, PROBE_READ);
        if ((rc = probe(&scanner, &found, err)) == 0)
            result_cache_add_number(trace->results, &key, found);
        scanner_close(&scanner);
    }
    *likeness = (enum likeness)found;
    /* A file that can never be read must not hide the others. */
    return rc == EACCES || rc == ENOENT || rc == ENOTSUP || rc == EFBIG ? 0 : rc;
}
