/*
 * Checks that each FILE is a finished, big-endian CLOG2 log, and fails at the first flaw.
 *
 *   clog2dump lines FILE     prints a line for each preamble field, record, block with stale bytes, and table row
 *   clog2dump sums FILE...   prints each world rank's record count and checksum, leaving out the definitions
 *
 * A record's columns: type, world rank, time, rank, thread, the fields that are the same in a per-process log,
 * communicator, body in hex, block.
 */

#include "clog2.h"
#include "sums.h"

enum {
    TOKENS = 33,
    UNKNOWN = -1
};

struct members {
    int *world_ranks; /* by rank in the communicator, plus one; 0 where unknown */
    int count;
};

struct log {
    const char *path;
    struct bytes file;
    bool printing;
    size_t block_size;
    size_t table;
    struct members *comms;
};

static void require(const struct log *log, bool condition, const void *place, const char *flaw)
{
    if (!condition)
        errx(1, "%s: byte %td: %s", log->path, (const unsigned char *)place - log->file.data, flaw);
}

static int int_at(const unsigned char *start, int position)
{
    return (int)(uint32_t)load(start + 4 * position, 4, BIG);
}

static double time_at(const unsigned char *start)
{
    return (union time_bits){.bits = load(start, 8, BIG)}.seconds;
}

static void print_hex(const unsigned char *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        putchar("0123456789abcdef"[bytes[i] >> 4]);
        putchar("0123456789abcdef"[bytes[i] & 15]);
    }
}

static void read_preamble(struct log *log)
{
    const char *tokens[TOKENS];
    const char *start = (const char *)log->file.data;
    require(log, log->file.size > PREAMBLE && start[PREAMBLE - 1] == '\0', start, "no whole preamble");
    for (size_t i = 0, at = 0; i < TOKENS; at += strlen(tokens[i++]) + 1) {
        require(log, at < PREAMBLE && start[at] != '\0', start + at, "a missing token");
        tokens[i] = start + at;
    }
    require(log, strcmp(tokens[0], "CLOG-02.44") == 0, start, "not version 02.44");
    require(log, strcmp(tokens[2], "TRUE ") == 0, tokens[2], "not big-endian");
    require(log, strcmp(tokens[4], "TRUE ") == 0, tokens[4], "not finalized");
    log->block_size = number_argument(tokens[6], HEADER);
    log->table = (size_t)number_argument(tokens[30], 0) * number_argument(tokens[31], OFFSET_UNIT) +
                 number_argument(tokens[32], 0);
    require(log, log->table > PREAMBLE && log->table + 4 <= log->file.size, tokens[30], "the table is outside");
    require(log, (log->table - PREAMBLE) % log->block_size == 0, tokens[30], "a block is not whole");
    for (int key = 1; log->printing && key < 29; key += 2)
        printf("preamble\t%s%s\n", tokens[key], tokens[key + 1]);
}

static void add_member(struct log *log, const unsigned char *body)
{
    int comm = int_at(body, 1), rank = int_at(body, 2);
    if (comm < 0 || rank < 0)
        return;
    require(log, comm < PROCESS_LIMIT && rank < PROCESS_LIMIT, body, "an id beyond this tool's limit");
    struct members *members = &log->comms[comm];
    if (rank >= members->count) {
        members->world_ranks = resize(members->world_ranks, ((size_t)rank + 1) * sizeof(int));
        while (members->count <= rank)
            members->world_ranks[members->count++] = 0;
    }
    members->world_ranks[rank] = int_at(body, 3) + 1;
}

static int world_rank(const struct log *log, int comm, int rank)
{
    if (comm == 0)
        return rank;
    if (comm < 0 || comm >= PROCESS_LIMIT || rank < 0 || rank >= log->comms[comm].count)
        return UNKNOWN;
    return log->comms[comm].world_ranks[rank] - 1;
}

static void print_record(const unsigned char *record, int type, int world, size_t block)
{
    static const char *const names[RECORD_TYPES] = {"",      "",    "statedef", "eventdef", "constdef", "bare",
                                                    "cargo", "msg", "coll",     "comm",     "srcloc",   "timeshift"};
    const unsigned char *body = record + HEADER;
    printf("%s\t%d\t%.17g\t%d\t%d\t", names[type], world, time_at(record), int_at(record, 3), int_at(record, 4));
    if (type == TIMESHIFT)
        printf("%.17g", time_at(body) + 0.0);
    else
        printf("%d", int_at(body, 0));
    for (int field = 2; field < (type == MSG ? 5 : 4) && (type == MSG || type == COMM); field++)
        printf(" %d", int_at(body, field));
    printf("\t%d\t", int_at(record, 2));
    print_hex(body, record_sizes[type] - HEADER);
    printf("\t%zu\n", block);
}

static void read_record(struct log *log, const unsigned char *record, int type, size_t block)
{
    bool is_definition = type <= CONSTDEF;
    if (type == COMM)
        add_member(log, record + HEADER);
    int world = world_rank(log, int_at(record, 2), int_at(record, 3));
    require(log, world >= 0 || is_definition, record, "a record of no known process");
    require(log, type != MSG || int_at(record + HEADER, 1) >= 0, record, "a message with no peer communicator");
    if (log->printing)
        print_record(record, type, world, block);
    else if (!is_definition)
        add_to_sum((uint64_t)world, record, record_sizes[type]);
}

static void read_block(struct log *log, size_t block)
{
    const unsigned char *at = log->file.data + PREAMBLE + block * log->block_size;
    const unsigned char *end = at + log->block_size;
    int type;
    for (; (type = int_at(at, 5)) != ENDLOG && type != ENDBLOCK; at += record_sizes[type]) {
        require(log, type > 0 && type < RECORD_TYPES, at, "an unknown type");
        require(log, record_sizes[type] + HEADER <= end - at, at, "no room to close the block");
        read_record(log, at, type, block);
    }
    require(log, (type == ENDLOG) == (end == log->file.data + log->table), at, "the wrong closing record");
    for (at += HEADER; log->printing && at < end; at++)
        if (*at != 0) {
            printf("stale\t%zu\n", block);
            return;
        }
}

static void read_table(const struct log *log)
{
    const unsigned char *table = log->file.data + log->table;
    size_t rows = load(table, 4, BIG);
    require(log, log->table + 4 + rows * TABLE_ROW == log->file.size, table, "the table does not end the file");
    for (size_t row = 0; log->printing && row < rows; row++) {
        put_string("table\t");
        print_hex(table + 4 + row * TABLE_ROW, TABLE_ROW);
        putchar('\n');
    }
}

static void read_log(const char *path, bool printing)
{
    static struct members comms[PROCESS_LIMIT];
    struct log log = {.path = path, .file = read_file(path), .printing = printing, .comms = comms};
    read_preamble(&log);
    for (size_t block = 0; PREAMBLE + block * log.block_size < log.table; block++)
        read_block(&log, block);
    read_table(&log);
    for (int comm = 0; comm < PROCESS_LIMIT; comm++)
        comms[comm].count = 0;
    free(log.file.data);
}

int main(int argc, char **argv)
{
    bool printing = argc == 3 && strcmp(argv[1], "lines") == 0;
    if (!printing && (argc < 3 || strcmp(argv[1], "sums") != 0))
        errx(2, "usage: clog2dump lines FILE | clog2dump sums FILE...");
    for (int i = 2; i < argc; i++)
        read_log(argv[i], printing);
    print_sums();
    return finish_output();
}
