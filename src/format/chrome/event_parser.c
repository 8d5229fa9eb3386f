/* Finds the members of one event. A tracer writes the same keys in the same few orders, so the text between two values
 * is predicted from the key before it, and then only compared. */
#include "format/chrome/scanner.h"

constexpr unsigned OBJECT_END = MEMBER_COUNT + 1;
constexpr size_t PREDICTION_COUNT = 128;
constexpr int MAX_PROBES = 4;

/* Text that json_read_key() has read. A zeroed one matches only zeros, at which no value starts either. */
struct key_prediction {
    uint64_t words[4], ignored_bits[4]; /* the bits past its end are set in both */
    uint8_t length, member;
    uint8_t successors[6]; /* indexes of those that followed it lately */
};

/* For an event's members, and for its args. The last of each stands for the opening brace. */
static thread_local struct key_prediction predictions[2][PREDICTION_COUNT + 1];

#define KEY(text) {text, sizeof(text) - 1}

static const struct {
    const char *text;
    uint32_t length;
} keys[MEMBER_COUNT] = {
    [MEMBER_PHASE] = KEY("ph"),
    [MEMBER_NAME] = KEY("name"),
    [MEMBER_CATEGORY] = KEY("cat"),
    [MEMBER_PID] = KEY("pid"),
    [MEMBER_TID] = KEY("tid"),
    [MEMBER_TIME] = KEY("ts"),
    [MEMBER_DURATION] = KEY("dur"),
    [MEMBER_ID] = KEY("id"),
    [MEMBER_ID2] = KEY("id2"),
    [MEMBER_ARGS] = KEY("args"),
    [ARG_CORRELATION] = KEY("correlation"),
    [ARG_BYTES] = KEY("bytes"),
    [ARG_COLLECTIVE] = KEY("Collective name"),
    [ARG_ELEMENTS_IN] = KEY("In msg nelems"),
    [ARG_ELEMENTS_OUT] = KEY("Out msg nelems"),
    [ARG_ELEMENT_TYPE] = KEY("dtype"),
    [ARG_GROUP_SIZE] = KEY("Group size"),
    [ARG_GROUP] = KEY("Process Group Name"),
    [ARG_GROUP_RANKS] = KEY("Process Group Ranks"),
    [ARG_SEQUENCE] = KEY("Seq"),
    [ARG_SOURCE_RANK] = KEY("Src Rank"),
    [ARG_DESTINATION_RANK] = KEY("Dst Rank"),
    [ARG_ALLOCATED] = KEY("Total Allocated"),
    [ARG_FILE_HASH] = KEY("fhash"),
    [ARG_FILE_NAME] = KEY("fname"),
    [ARG_DESCRIPTOR] = KEY("fd"),
    [ARG_RESULT] = KEY("ret"),
    [ARG_ITEM_SIZE] = KEY("size"),
    [ARG_NAME] = KEY("name"),
    [ARG_VALUE] = KEY("value"),
    [ARG_START_TIME] = KEY("start_time_since_epoch_in_micros"),
    [ARG_INPUT_DIMS] = KEY("Input Dims"),
    [ARG_OLD_INPUT_DIMS] = KEY("Input dims"),
    [ARG_INPUT_TYPES] = KEY("Input type"),
};

/* Unrolled, each comparison is with a constant. Gives MEMBER_COUNT for any other key. */
[[gnu::always_inline]] static inline unsigned find_key(struct json_span key, unsigned first, unsigned limit)
{
#pragma GCC unroll 32
    for (unsigned member = first; member < limit; member++)
        if (key.length == keys[member].length && memcmp(key.start, keys[member].text, keys[member].length) == 0)
            return member;
    return MEMBER_COUNT;
}

static inline uint64_t compare_word(const struct key_prediction *prediction, const char *at, size_t index)
{
    return (json_word_at(at + 8 * index) | prediction->ignored_bits[index]) ^ prediction->words[index];
}

static inline bool is_predicted(const struct key_prediction *prediction, const char *at)
{
    return (compare_word(prediction, at, 0) | compare_word(prediction, at, 1)) == 0 &&
           (prediction->length <= 16 || (compare_word(prediction, at, 2) | compare_word(prediction, at, 3)) == 0);
}

struct learned_key {
    const char *end;
    struct key_prediction *prediction;
    unsigned member;
};

/* Reads a key or the object's end, and makes it a successor of `latest`. */
[[gnu::noinline]] static struct learned_key learn_key(struct json_lexer *lexer, const char *start, bool is_in_args,
                                                      struct key_prediction *latest)
{
    struct json_span key;
    const char *end = json_read_key(lexer, start, &key);
    unsigned member = end == nullptr || key.start == nullptr ? OBJECT_END
                      : is_in_args                           ? find_key(key, ARG_FIRST, MEMBER_COUNT)
                                                             : find_key(key, 0, ARG_FIRST);
    if (end == nullptr || (size_t)(end - start) > sizeof latest->words)
        return (struct learned_key){end, latest, member};
    struct key_prediction learned = {.length = (uint8_t)(end - start), .member = (uint8_t)member};
    uint64_t hash = 0;
    for (size_t i = 0; i < COUNT_OF(learned.words); i++) {
        size_t length = learned.length - MIN((size_t)learned.length, 8 * i);
        learned.ignored_bits[i] = length < 8 ? UINT64_MAX << 8 * length : 0;
        learned.words[i] = json_word_at(start + 8 * i) | learned.ignored_bits[i];
        hash = (hash ^ hash >> 32 ^ learned.words[i]) * UINT64_C(0x9e3779b97f4a7c15);
    }
    struct key_prediction *table = predictions[is_in_args];
    size_t index = (hash >> 56) % PREDICTION_COUNT;
    for (int count = 1; count < MAX_PROBES && table[index].length > 0 && !is_predicted(&table[index], start); count++)
        index = (index + 1) % PREDICTION_COUNT;
    memmove(latest->successors + 1, latest->successors, sizeof latest->successors - 1);
    latest->successors[0] = (uint8_t)index;
    if (table[index].length == 0 || !is_predicted(&table[index], start))
        table[index] = learned;
    return (struct learned_key){end, &table[index], member};
}

/* Goes to the next value, or gives OBJECT_END: past the object, or with nullptr after a failure. */
[[gnu::always_inline]] static inline unsigned read_key(struct json_lexer *lexer, const char **at, bool is_in_args,
                                                       struct key_prediction **latest)
{
    struct key_prediction *table = predictions[is_in_args];
    for (size_t i = 0; i < COUNT_OF(table->successors); i++) {
        struct key_prediction *next = &table[(*latest)->successors[i]];
        if (is_predicted(next, *at)) {
            *latest = next;
            *at += next->length;
            return next->member;
        }
    }
    struct learned_key key = learn_key(lexer, *at, is_in_args, *latest);
    *at = key.end;
    *latest = key.prediction;
    return key.member;
}

static inline const char *parse_args(struct json_lexer *lexer, const char *start, struct scanned *event,
                                     uint64_t *present)
{
    struct key_prediction *latest = &predictions[true][PREDICTION_COUNT];
    const char *at = start + 1;
    for (unsigned member; at != nullptr && (member = read_key(lexer, &at, true, &latest)) != OBJECT_END;) {
        *present |= UINT64_C(1) << member;
        at = json_read_value(lexer, json_skip_space(at), &event->members[member]);
    }
    event->members[MEMBER_ARGS] = (struct json_span){start, at != nullptr ? (uint32_t)(at - start) : 0, false};
    return at;
}

const char *scanner_parse_event(struct json_lexer *lexer, const char *start, void *scanned)
{
    struct scanned *event = scanned;
    struct key_prediction *latest = &predictions[false][PREDICTION_COUNT];
    const char *at = start + 1;
    uint64_t present = 0;
    for (unsigned member; at != nullptr && (member = read_key(lexer, &at, false, &latest)) != OBJECT_END;) {
        present |= UINT64_C(1) << member;
        at = json_skip_space(at);
        at = member == MEMBER_ARGS && *at == '{' ? parse_args(lexer, at, event, &present)
                                                 : json_read_value(lexer, at, &event->members[member]);
    }
    event->present = present & ~(UINT64_C(1) << MEMBER_COUNT);
    event->whole = (struct json_span){start, at != nullptr ? (uint32_t)(at - start) : 0, false};
    event->lexer = *lexer;
    return at;
}
