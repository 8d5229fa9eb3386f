/* The rank that PyTorch, DFTracer and unitrace write into a file. */
#include "base/text.h"
#include "format/generic/generic.h"
#include "format/rank_digits.h"
#include "io/input.h"

static const uint64_t SEARCHED = 4 * MIB;
static const size_t LONGEST_NOTE = 64 * KIB, LONGEST_MARK = 32;

/* In a note of the index. */
enum {
    NOT_JSON,
    NO_RANK,
    NO_RANK_YET, /* the events go on past what was searched, and members may follow them */
    FIRST_RANK
};

/* Never saved in the index, so that every mount gives the warning. */
static constexpr uint64_t RANK_OUT_OF_RANGE = UINT64_MAX;

static const char *skip_space(const char *at, const char *end)
{
    while (at < end && (*at == ' ' || (*at >= '\t' && *at <= '\r')))
        at++;
    return at;
}

/* False if there are none, or if `end` may cut them. */
static bool read_digits(const char *at, const char *end, struct rank_digits *rank)
{
    *rank = (struct rank_digits){.start = at};
    while (at < end && text_is_digit(*at))
        at++;
    rank->length = (size_t)(at - rank->start);
    return rank->length > 0 && at < end;
}

/* After a key: a whole number, in quotes or not. */
static bool read_value(const char *at, const char *end, struct rank_digits *rank)
{
    at = skip_space(at, end);
    if (at == end || *at != ':')
        return false;
    at = skip_space(at + 1, end);
    at += at < end && *at == '"';
    return read_digits(at, end, rank);
}

/* "distributedInfo": {"backend": "nccl", "rank": 0, ...}, where nested objects have ranks of their own. */
static bool read_pytorch(const char *at, const char *end, struct rank_digits *rank)
{
    static const char KEY[] = "\"rank\"";
    at = skip_space(at, end);
    if (at == end || *at != ':' || (at = skip_space(at + 1, end)) == end || *at != '{')
        return false;
    for (int depth = 0; at < end && (depth += (*at == '{') - (*at == '}')) > 0; at++)
        if (depth == 1 && (size_t)(end - at) > strlen(KEY) && memcmp(at, KEY, strlen(KEY)) == 0 &&
            read_value(at + strlen(KEY), end, rank))
            return true;
    return false;
}

/* {"name":"PR", ... "args":{"name":"rank","value":"32"}} */
static bool read_dftracer(const char *at, const char *end, struct rank_digits *rank)
{
    static const char NAME[] = "\"rank\"", KEY[] = "\"value\"";
    end = at + MIN((size_t)(end - at), KIB);
    const char *close = memchr(at, '}', (size_t)(end - at));
    size_t length = close != nullptr ? (size_t)(close - at) : 0;
    const char *key = memmem(at, length, KEY, strlen(KEY));
    return key != nullptr && memmem(at, length, NAME, strlen(NAME)) != nullptr &&
           read_value(key + strlen(KEY), end, rank);
}

/* "name": "RANK 3 HOST<node7>" */
static bool read_unitrace(const char *at, const char *end, struct rank_digits *rank)
{
    static const char HOST[] = " HOST<";
    return read_digits(at, end, rank) && (size_t)(end - at) - rank->length >= strlen(HOST) &&
           memcmp(at + rank->length, HOST, strlen(HOST)) == 0;
}

/* Only the first is looked for behind the events. */
static const struct {
    const char *mark;
    bool (*read)(const char *after_mark, const char *end,
                 struct rank_digits *rank); /* nullptr for the start of the events */
} writers[] = {{"\"distributedInfo\"", read_pytorch},
               {"\"PR\"", read_dftracer},
               {"\"RANK ", read_unitrace},
               {"\"traceEvents\"", nullptr}};

/* Moves past the next mark, or nearly all that is available. Gives the mark's writer, or -1. */
static int next_mark(struct input *input, int writer_count)
{
    const uint8_t *first = nullptr;
    int writer = -1;
    for (int i = 0; i < writer_count; i++) {
        const uint8_t *end = first != nullptr ? first : input->end;
        const uint8_t *mark =
            memmem(input->next, (size_t)(end - input->next), writers[i].mark, strlen(writers[i].mark));
        writer = mark != nullptr ? i : writer;
        first = mark != nullptr ? mark : first;
    }
    size_t kept = input_available(input) >= 2 * LONGEST_MARK ? LONGEST_MARK : 0;
    input->next = first != nullptr ? first + strlen(writers[writer].mark) : input->end - kept;
    return writer;
}

static int search(struct input *input, bool is_late, struct report *report, uint64_t *found, struct error *err)
{
    int rc = input_want(input, 2 * LONGEST_MARK, err);
    const char *start = (const char *)input->next, *end = (const char *)input->end;
    start = skip_space(start + (strncmp(start, BYTE_ORDER_MARK, 3) == 0 ? 3 : 0), end);
    *found = is_late || (start < end && (*start == '{' || *start == '[')) ? NO_RANK : NOT_JSON;
    uint64_t limit = is_late ? UINT64_MAX : SEARCHED;
    bool has_events = false;
    while (rc == 0 && *found == NO_RANK && input_available(input) > 0 && input_offset(input) < limit) {
        int writer = next_mark(input, is_late ? 1 : (int)COUNT_OF(writers));
        struct rank_digits digits;
        uint32_t rank;
        rc = input_want(input, writer >= 0 ? LONGEST_NOTE : 2 * LONGEST_MARK, err);
        if (writer >= 0 && writers[writer].read == nullptr)
            has_events = true;
        else if (writer >= 0 && input_offset(input) <= limit &&
                 writers[writer].read((const char *)input->next, (const char *)input->end, &digits))
            *found =
                rank_digits_parse(digits, input->name, report, &rank) ? FIRST_RANK + (uint64_t)rank : RANK_OUT_OF_RANGE;
    }
    if (*found == NO_RANK && has_events && input_offset(input) >= limit)
        *found = NO_RANK_YET;
    /* A damaged file says so itself when it is read. */
    return rc == ERROR_DAMAGE ? 0 : rc;
}

static int recall_or_search(struct trace *trace, uint32_t number, bool is_late, uint64_t *found, struct error *err)
{
    struct entry *entry = catalog_entry(&trace->catalog, number);
    struct index_key key;
    int rc = catalog_key(&trace->catalog, number, is_late ? INDEX_LATE_RANK : INDEX_RANK, &key, err);
    if (rc != 0 || result_cache_find_number(trace->results, &key, found))
        return rc;
    struct input input;
    input_init(&input, entry->compressed ? &entry->stream->blob : entry->blob, entry->path,
               is_late ? SEARCHED - LONGEST_MARK : 0, 128 * KIB);
    if ((rc = search(&input, is_late, &trace->report, found, err)) == 0 && *found != RANK_OUT_OF_RANGE)
        result_cache_add_number(trace->results, &key, *found);
    input_free(&input);
    return rc;
}

int stored_rank_find(struct trace *trace, uint32_t number, bool thorough, struct stored_rank *result, struct error *err)
{
    uint64_t found = NOT_JSON;
    int rc = recall_or_search(trace, number, false, &found, err);
    if (rc == 0 && thorough && found == NO_RANK_YET)
        rc = recall_or_search(trace, number, true, &found, err);
    *result = (struct stored_rank){.is_json = found != NOT_JSON,
                                   .found = found >= FIRST_RANK && found != RANK_OUT_OF_RANGE,
                                   .rank = (uint32_t)(found - FIRST_RANK)};
    /* A file that can never be read must not hide the others. */
    return error_is_permanent(rc) ? 0 : rc;
}
