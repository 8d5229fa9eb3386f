#include "format/chrome/time_unit.h"

#include "format/chrome/scanner.h"
#include "io/task.h"

static const char *const unit_names[] = {
    [TIME_UNIT_NS] = "NS", [TIME_UNIT_US] = "US", [TIME_UNIT_MS] = "MS", [TIME_UNIT_SEC] = "SEC"};

constexpr size_t SEARCH_READ_SIZE = 128 * KIB;
constexpr size_t MAX_DECLARATION_LENGTH = 64;

static bool parse_unit(struct json_span name, enum time_unit *unit)
{
    for (unsigned candidate = TIME_UNIT_NS; candidate <= TIME_UNIT_SEC; candidate += 3) {
        if (name.length == strlen(unit_names[candidate]) &&
            memcmp(name.start, unit_names[candidate], name.length) == 0) {
            *unit = candidate;
            return true;
        }
    }
    return false;
}

/* The unit in which `ts` is a Unix time between the years 2001 and 2286. The four ranges are disjoint. */
static bool infer_unit(const struct scanned *event, enum time_unit *unit)
{
    for (unsigned candidate = TIME_UNIT_NS; candidate <= TIME_UNIT_SEC; candidate += 3) {
        int64_t seconds;
        if (json_to_integer(scanned_text(event, MEMBER_TIME), (int)candidate - TIME_UNIT_SEC, &seconds) &&
            seconds >= 1'000'000'000 && seconds < 10'000'000'000) {
            *unit = candidate;
            return true;
        }
    }
    return false;
}

/* `start` is nullptr if `object` has no member `key`. */
static struct json_span find_member(struct json_span object, const char *key)
{
    for (struct json_members members = json_members_of(object); json_next_member(&members);)
        if (members.key.length == strlen(key) && memcmp(members.key.start, key, members.key.length) == 0)
            return members.value;
    return (struct json_span){};
}

/* Parses the text after "time_metric", which is `:"NS"` in an `end` event and `,"value":"NS"` in a CM event. */
static bool parse_declaration(const struct input *input, enum time_unit *unit)
{
    static const char VALUE_KEY[] = "\"value\"";
    const char *at = json_skip_commas((const char *)input->next), *end = (const char *)input->end;
    if (strncmp(at, VALUE_KEY, strlen(VALUE_KEY)) == 0)
        at = json_skip_space(at + strlen(VALUE_KEY));
    if (*at != ':' || *(at = json_skip_space(at + 1)) != '"')
        return false;
    at++;
    return parse_unit((struct json_span){at, (uint32_t)(json_find_quote(at, end) - at), true}, unit);
}

/* Finds the first declaration at or after `offset`, without parsing the events. */
static int search_declaration(const struct input *file, uint64_t offset, enum time_unit *unit, bool *found,
                              struct error *err)
{
    static const char KEY[] = "\"time_metric\"";
    struct input input;
    input_init(&input, file->blob, file->name, offset, SEARCH_READ_SIZE);
    int rc = 0;
    *found = false;
    while (rc == 0 && !*found) {
        rc = input_want(&input, MAX_DECLARATION_LENGTH, err);
        size_t available = input_available(&input);
        const uint8_t *key = available > 0 ? memmem(input.next, available, KEY, strlen(KEY)) : nullptr;
        if (key != nullptr) {
            input.next = key + strlen(KEY);
            rc = rc != 0 ? rc : input_want(&input, MAX_DECLARATION_LENGTH, err);
            *found = parse_declaration(&input, unit);
        } else if (rc != 0 || available < MAX_DECLARATION_LENGTH) {
            break;
        } else {
            input.next = input.end - strlen(KEY);
            rc = task_step(err);
        }
    }
    input_free(&input);
    /* The scanner reports damage when it reaches it. */
    return rc == ERROR_DAMAGE ? 0 : rc;
}

static int resolve_unit(struct time_unit_state *state, const struct scanned *event, const struct input *input,
                        struct report *report, struct error *err)
{
    enum time_unit inferred = state->unit;
    bool is_unix_time = infer_unit(event, &inferred), is_declared;
    /* DFTracer times its own events by the wall clock, so a file in the default unit need not be decoded twice. */
    if (is_unix_time && inferred == TIME_UNIT_US && scanned_is_dftracer_internal(event)) {
        *state = (struct time_unit_state){TIME_UNIT_US, true};
        return 0;
    }
    int rc = search_declaration(input, event->offset, &state->unit, &is_declared, err);
    if (rc != 0)
        return rc;
    /* A killed process writes no `end` event. */
    if (!is_declared && event->has_numeric_phase && inferred != state->unit) {
        report_warning(report, "%s: no event declares time_metric; assuming %s from the magnitude of ts", input->name,
                       unit_names[inferred]);
        state->unit = inferred;
    }
    state->is_resolved = true;
    return 0;
}

static int parse_declared_unit(struct json_span name, const struct input *input, enum time_unit *unit,
                               struct error *err)
{
    return parse_unit(name, unit) ? 0
                                  : error_set(err, ENOTSUP, "%s: time_metric is '%.*s', but must be NS, US, MS or SEC",
                                              input->name, (int)MIN(name.length, MAX_DECLARATION_LENGTH), name.start);
}

int time_unit_update(struct time_unit_state *state, const struct scanned *event, const struct input *input,
                     struct report *report, struct error *err)
{
    struct json_span name = scanned_text(event, MEMBER_NAME);
    if (event->phase == 'M') {
        if (!JSON_IS(name, "CM") || !JSON_IS(scanned_text(event, ARG_NAME), "time_metric"))
            return 0;
        state->is_resolved = true;
        return parse_declared_unit(scanned_text(event, ARG_VALUE), input, &state->unit, err);
    }
    int rc = event->has_time && !state->is_resolved ? resolve_unit(state, event, input, report, err) : 0;
    if (rc != 0 || !JSON_IS(name, "end") || !scanned_is_dftracer_internal(event))
        return rc;
    struct json_span declared = find_member(find_member(scanned_text(event, MEMBER_ARGS), "cfg"), "time_metric");
    enum time_unit unit = state->unit;
    /* Another process's file may follow, in another unit. */
    state->is_resolved = false;
    if (declared.start == nullptr || (rc = parse_declared_unit(declared, input, &unit, err)) != 0)
        return rc;
    if (unit != state->unit)
        report_warning(report, "%s: the end event declares time_metric %s, but the events before it were read as %s",
                       input->name, unit_names[unit], unit_names[state->unit]);
    state->unit = unit;
    return 0;
}
