#include "base/text.h"
#include "format/clog2/log.h"
#include "source/catalog.h"

/* MPE's own tools go by position. Each value follows its key. */
enum token {
    TOKEN_BIG_ENDIAN = 2,
    TOKEN_MERGED = 4,
    TOKEN_BLOCK_SIZE = 6,
    TOKEN_WORLD_SIZE = 10,
    TOKEN_TABLE_HIGH = 30,
    TOKEN_TABLE_UNIT,
    TOKEN_TABLE_LOW,
    TOKEN_COUNT,
};

static const char VERSION[] = "CLOG-02.44", ANY_VERSION[] = "CLOG-0";
static const uint32_t TABLE_UNIT = UINT32_C(1) << 30;

bool clog2_recognises(const uint8_t *start)
{
    return memcmp(start, ANY_VERSION, strlen(ANY_VERSION)) == 0;
}

const char *clog2_unsupported_format(const uint8_t *start)
{
    static const char SLOG2[] = "\0\nSLOG 2.";
    enum {
        OLD_FIRST_TYPE = 7,
        OLD_FIRST_LENGTH = 9,
        SLOG_MINOR_VERSION = 9
    };
    if (memcmp(start, SLOG2, sizeof SLOG2 - 1) == 0)
        return "SLOG-2 is not supported; give the trace that it was converted from";
    if (load_be64(start) == SLOG_MINOR_VERSION)
        return "SLOG-1, from MPICH 1, is not supported";
    if (load_be32(start + 8) == OLD_FIRST_TYPE && load_be32(start + 12) == OLD_FIRST_LENGTH)
        return "the old CLOG format, from MPICH 1, is not supported";
    return nullptr;
}

static int read_tokens(const struct clog2_log *log, char text[PREAMBLE_SIZE + 1], const char *tokens[TOKEN_COUNT],
                       struct error *err)
{
    size_t got;
    int rc = blob_read(log->blob, 0, text, PREAMBLE_SIZE, &got, err);
    text[got] = '\0';
    if (rc != 0)
        return rc;
    if (got > strlen(VERSION) && strcmp(text, VERSION) != 0)
        return error_set(err, ENOTSUP, "%s: CLOG2 of version %.10s is not supported, only %s", log->name, text,
                         VERSION);
    if (got < PREAMBLE_SIZE)
        return error_damage(err, log->name, got, "the file ends inside the CLOG2 preamble");
    for (size_t count = 0, at = 0; count < TOKEN_COUNT; at += strlen(text + at) + 1) {
        if (at >= PREAMBLE_SIZE || text[at] == '\0')
            return error_damage(err, log->name, at, "the CLOG2 preamble has too few fields");
        tokens[count++] = text + at;
    }
    return 0;
}

int clog2_read_preamble(struct clog2_log *log, struct error *err)
{
    char text[PREAMBLE_SIZE + 1];
    const char *tokens[TOKEN_COUNT];
    int rc = read_tokens(log, text, tokens, err);
    if (rc != 0)
        return rc;
    uint32_t high, unit, low;
    const struct {
        enum token token;
        uint32_t *value, least, most;
        const char *name;
    } numbers[] = {
        {TOKEN_BLOCK_SIZE, &log->block_size, LARGEST_RECORD + HEADER_SIZE + 1, TABLE_UNIT, "block size"},
        {TOKEN_WORLD_SIZE, &log->world_size, 1, COUNT_LIMIT, "number of ranks"},
        {TOKEN_TABLE_HIGH, &high, 0, INT32_MAX, "table offset"},
        {TOKEN_TABLE_UNIT, &unit, 0, TABLE_UNIT, "table offset"},
        {TOKEN_TABLE_LOW, &low, 0, INT32_MAX, "table offset"},
    };
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        const char *token = tokens[numbers[i].token];
        if (!text_parse_u32(token, strlen(token), 10, numbers[i].value) || *numbers[i].value < numbers[i].least ||
            *numbers[i].value > numbers[i].most)
            return error_damage(err, log->name, (uint64_t)(token - text),
                                "the %s, '%.20s', is outside the limit of %" PRIu32 " to %" PRIu32, numbers[i].name,
                                token, numbers[i].least, numbers[i].most);
    }
    log->little_endian = strncmp(tokens[TOKEN_BIG_ENDIAN], "TRUE", 4) != 0;
    log->merged = strncmp(tokens[TOKEN_MERGED], "TRUE", 4) == 0;
    log->table_at = (uint64_t)high * unit + low;
    log->table_at = log->table_at < PREAMBLE_SIZE ? 0 : log->table_at;
    struct blob_size size = {0};
    rc = log->salvage != nullptr ? blob_measure(log->blob, &size, err) : 0;
    log->size = size.good;
    return rc;
}

int clog2_write_preamble(const struct clog2_log *log, uint64_t table_at, struct buffer *out, struct error *err)
{
    char text[PREAMBLE_SIZE + 1];
    const char *tokens[TOKEN_COUNT];
    int rc = read_tokens(log, text, tokens, err);
    size_t start = out->length;
    uint8_t *room = rc == 0 ? buffer_room(out, 2 * PREAMBLE_SIZE) : nullptr;
    if (room == nullptr)
        return rc != 0 ? rc : error_no_memory(err);
    memset(room, 0, PREAMBLE_SIZE);
    tokens[TOKEN_BIG_ENDIAN] = tokens[TOKEN_MERGED] = "TRUE ";
    for (int i = 0; i < TOKEN_TABLE_HIGH; i++)
        buffer_append(out, tokens[i], strlen(tokens[i]) + 1);
    buffer_printf(out, "%" PRIu64 "%c%" PRIu32 "%c%" PRIu64, table_at / TABLE_UNIT, 0, TABLE_UNIT, 0,
                  table_at % TABLE_UNIT);
    out->length = start + PREAMBLE_SIZE;
    return 0;
}
