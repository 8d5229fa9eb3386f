/* One CLOG2 02.44 file: a preamble of tokens, blocks of records, and a table of communicators. */
#pragma once

#include "base/bytes.h"
#include "base/report.h"
#include "io/input.h"

enum {
    PREAMBLE_SIZE = 1024,
    HEADER_SIZE = 24,
    LARGEST_RECORD = 136,
    GID_SIZE = 32,
    TABLE_ROW_SIZE = 40
};

enum clog2_type : uint32_t {
    CLOG2_END_LOG,
    CLOG2_END_BLOCK,
    CLOG2_STATE_DEFINITION,
    CLOG2_EVENT_DEFINITION,
    CLOG2_CONSTANT_DEFINITION,
    CLOG2_BARE,
    CLOG2_CARGO,
    CLOG2_MESSAGE,
    CLOG2_COLLECTIVE,
    CLOG2_COMMUNICATOR,
    CLOG2_SOURCE_LOCATION,
    CLOG2_TIME_SHIFT,
    CLOG2_TYPE_COUNT,
};

/* Offsets in a record. The body is mostly 32-bit words. */
enum {
    AT_COMM = 8,
    AT_RANK = 12,
    AT_THREAD = 16,
    AT_TYPE = 20
};
#define AT_WORD(number) (HEADER_SIZE + 4 * (number))

extern const uint8_t clog2_record_sizes[CLOG2_TYPE_COUNT];

static inline double load_double(const void *at)
{
    uint64_t bits = load_be64(at);
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline void store_double(void *at, double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    store_be64(at, bits);
}

static inline bool clog2_is_definition(uint32_t type)
{
    return type >= CLOG2_STATE_DEFINITION && type <= CLOG2_CONSTANT_DEFINITION;
}

struct clog2_log {
    struct blob *blob;
    const char *name;
    bool little_endian, merged;
    uint32_t block_size, world_size;
    uint64_t table_at;      /* 0 if the writer never finished */
    struct report *salvage; /* if set, damage is reported here and ends the log */
    uint64_t size;          /* known under salvage */
    uint64_t rejected_at;   /* the first record that is wrong, or 0 */
};

/* The name of an MPE format that is not supported, with advice, or nullptr. `start` has PREAMBLE_SIZE bytes. */
const char *clog2_unsupported_format(const uint8_t *start);
bool clog2_recognises(const uint8_t *start);

/* Fills a log whose blob, name and salvage are set. */
[[nodiscard]] int clog2_read_preamble(struct clog2_log *log, struct error *err);

/* The log's preamble, as that of a finished big-endian log with its table at `table_at`. */
[[nodiscard]] int clog2_write_preamble(const struct clog2_log *log, uint64_t table_at, struct buffer *out,
                                       struct error *err);

/* Appends the table, in big-endian order. */
[[nodiscard]] int clog2_read_table(const struct clog2_log *log, struct buffer *table, struct error *err);
constexpr size_t CLOG2_TABLE_LIMIT = 48 * MIB;

struct clog2_walk {
    const struct clog2_log *log;
    struct input input;
    uint64_t block_end;
    uint8_t swapped[LARGEST_RECORD];
};

/* `offset` is PREAMBLE_SIZE, or the input's offset in an earlier walk. End a walk with input_free(). */
void clog2_walk_from(struct clog2_walk *walk, const struct clog2_log *log, uint64_t offset, size_t largest_read);

/* Gives the next record but for the closing ones, in big-endian order and valid until the next call; nullptr at the
 * end.
 */
[[nodiscard]] int clog2_next(struct clog2_walk *walk, const uint8_t **record, struct error *err);

/* For a record that was just given, and is wrong. Under salvage it gives 0, and every walk ends there. */
[[nodiscard]] int clog2_reject(struct clog2_log *log, const struct clog2_walk *walk, const uint8_t *record,
                               const char *cause, struct error *err);
