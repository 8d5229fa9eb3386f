/*
 * Writes the merged CLOG2 log of a seeded MPI run, of about KIB kibibytes. Each iteration computes, passes a message
 * round a ring, and does the same and a reduction in a communicator of every other rank, numbered backwards.
 * With RANK, writes that process's own log of the same run: little-endian, with its own clock and communicator ids.
 *
 *   mkclog2 FILE RANKS KIB [SEED [BLOCK_SIZE [RANK]]]
 */

#include "clog2.h"

enum {
    ALLREDUCE = 2,
    RECV = 77,
    SEND = 80,
    COMPUTE = 300,
    CHECKPOINT_EVENT = 5000,
    SENT = -101,
    RECEIVED = -102,
    NO_COMM = -999999999,
    ITERATION_BYTES = 12 * 32 + 4 * 48 + 64,
    TICKS_PER_SECOND = 1 << 26 /* so that shifting a time is exact */
};

enum comm {
    WORLD,
    SELF,
    HALF
};

static struct {
    int ranks;
    int only_rank; /* -1 in a merged log */
    enum byte_order order;
    uint64_t random;
    uint64_t ticks;
    unsigned char *block;
    size_t block_size;
    size_t used;
    uint64_t blocks;
} run;

static bool merged(void)
{
    return run.only_rank < 0;
}

static int size_of(enum comm comm, int rank)
{
    if (comm == HALF)
        return (run.ranks + 1 - rank % 2) / 2;
    return comm == WORLD ? run.ranks : 1;
}

static int rank_in(enum comm comm, int rank)
{
    if (comm == HALF)
        return size_of(HALF, rank) - 1 - rank / 2;
    return comm == WORLD ? rank : 0;
}

static int id_of(enum comm comm, int rank)
{
    if (!merged() || comm == WORLD)
        return comm;
    return comm == SELF ? 1 + rank : 1 + run.ranks + rank % 2;
}

static double clock_shift(int rank)
{
    return rank / 1024.0;
}

static unsigned char *store_ints(unsigned char *to, size_t count, const int *values)
{
    for (size_t i = 0; i < count; i++)
        to = store(to, (uint32_t)values[i], 4, run.order);
    return to;
}

static unsigned char *store_time(unsigned char *to, double seconds)
{
    return store(to, (union time_bits){seconds}.bits, 8, run.order);
}

static void store_gid(unsigned char *to, enum comm comm, int rank)
{
    int owner = comm == SELF ? rank : rank % 2 * (comm == HALF);
    memset(to, 0, GID);
    store_ints(to, 1, (int[]){3 * owner + (int)comm + 1});
    (void)snprintf((char *)to + 12, GID - 12, "node%d", owner / 64);
}

/* As in MPE, the rest of the block keeps the records of the one before. */
static void close_block(enum record_type type, double seconds)
{
    store_ints(store_time(run.block + run.used, seconds), 4, (int[]){0, merged() ? 0 : run.only_rank, 0, type});
    put_bytes(run.block, run.block_size);
    run.used = 0;
    run.blocks++;
}

/* Returns the record's zeroed body. Times often tie. */
static unsigned char *add_record(enum record_type type, enum comm comm, int rank)
{
    static unsigned char discarded[256];
    run.ticks += random_below(&run.random, 4) * random_below(&run.random, 1 + 4096 / (uint64_t)run.ranks);
    if (!merged() && rank != run.only_rank)
        return discarded;
    double seconds = (double)run.ticks / TICKS_PER_SECOND - (merged() ? 0 : clock_shift(rank));
    if (run.used + record_sizes[type] + HEADER >= run.block_size)
        close_block(ENDBLOCK, seconds);
    unsigned char *record = memset(run.block + run.used, 0, record_sizes[type]);
    run.used += record_sizes[type];
    return store_ints(store_time(record, seconds), 4, (int[]){id_of(comm, rank), rank_in(comm, rank), 0, type});
}

static void add_comm(int kind, enum comm comm, int rank)
{
    int fields[] = {kind, id_of(comm, rank), rank_in(comm, rank), rank};
    store_gid(store_ints(add_record(COMM, WORLD, rank), 4, fields), comm, rank);
}

static void store_label(unsigned char *to, const char *name)
{
    memcpy(to, "red", sizeof "red");
    memcpy(to + 24, name, strlen(name) + 1);
}

static void define_state(int state, const char *name, int rank)
{
    store_label(store_ints(add_record(STATEDEF, WORLD, rank), 4, (int[]){state, 2 * state, 2 * state + 1, 0}), name);
}

static void add_event(int event, enum comm comm, int rank)
{
    store_ints(add_record(BARE, comm, rank), 1, &event);
}

static void start(void)
{
    static const char *const constants[] = {"MPI_PROC_NULL", "MPI_ANY_SOURCE", "MPI_ANY_TAG"};
    for (int rank = 0; rank < run.ranks; rank++) {
        store_time(add_record(TIMESHIFT, WORLD, rank), merged() ? -clock_shift(rank) : clock_shift(rank));
        add_comm(0, WORLD, rank);
        add_comm(1, SELF, rank);
    }
    for (int i = 0; i < 3; i++)
        memcpy(store_ints(add_record(CONSTDEF, WORLD, 0), 2, (int[]){-201, i == 1 ? -2 : -1}), constants[i],
               strlen(constants[i]) + 1);
    define_state(COMPUTE, "compute", run.ranks - 1);
    store_label(store_ints(add_record(EVENTDEF, WORLD, run.ranks - 1), 2, (int[]){CHECKPOINT_EVENT, 0}), "checkpoint");
    for (int rank = 0; rank < run.ranks; rank++)
        add_comm(100, HALF, rank);
}

struct step {
    enum record_type type;
    enum comm comm;
    int event; /* or the kind of message */
};

static void add_step(struct step step, int rank, int iteration)
{
    if (step.type == BARE) {
        add_event(step.event, step.comm, rank);
    } else if (step.type == CARGO) {
        unsigned char *payload = store_ints(add_record(CARGO, step.comm, rank), 2, (int[]){step.event, 0});
        (void)snprintf((char *)payload, 32, "step %d", iteration);
    } else {
        int size = size_of(step.comm, rank);
        int peer = (rank_in(step.comm, rank) + (step.event == SENT ? 1 : size - 1)) % size;
        int fields[] = {step.event, merged() ? id_of(step.comm, rank) : NO_COMM, peer, 7, 512 << iteration % 5};
        store_ints(add_record(MSG, step.comm, rank), 5, fields);
    }
}

static void iterate(int iteration)
{
    static const struct step steps[] = {{BARE, WORLD, 2 * COMPUTE},
                                        {CARGO, WORLD, CHECKPOINT_EVENT},
                                        {BARE, WORLD, 2 * COMPUTE + 1},
                                        {BARE, WORLD, 2 * SEND},
                                        {MSG, WORLD, SENT},
                                        {BARE, WORLD, 2 * SEND + 1},
                                        {BARE, WORLD, 2 * RECV},
                                        {MSG, WORLD, RECEIVED},
                                        {BARE, WORLD, 2 * RECV + 1},
                                        {BARE, HALF, 2 * SEND},
                                        {MSG, HALF, SENT},
                                        {BARE, HALF, 2 * SEND + 1},
                                        {BARE, HALF, 2 * RECV},
                                        {MSG, HALF, RECEIVED},
                                        {BARE, HALF, 2 * RECV + 1},
                                        {BARE, HALF, 2 * ALLREDUCE},
                                        {BARE, HALF, 2 * ALLREDUCE + 1}};
    for (size_t step = 0; step < sizeof steps / sizeof *steps; step++) {
        int first = (int)random_below(&run.random, (uint64_t)run.ranks);
        for (int i = 0; i < run.ranks; i++)
            add_step(steps[step], (first + i) % run.ranks, iteration);
    }
}

static void put_table_row(enum comm comm, int rank)
{
    unsigned char row[TABLE_ROW];
    store_gid(row, comm, rank);
    store_ints(row + GID, 2, (int[]){id_of(comm, rank), merged() && rank != 0 ? -1 : 1});
    put_bytes(row, sizeof row);
}

static void put_table(void)
{
    int first = merged() ? 0 : run.only_rank;
    int selves = merged() ? run.ranks : 1;
    int halves = selves > 1 ? 2 : 1;
    put_number((uint64_t)1 + selves + halves, 4, run.order);
    put_table_row(WORLD, first);
    for (int i = 0; i < selves; i++)
        put_table_row(SELF, first + i);
    for (int i = 0; i < halves; i++)
        put_table_row(HALF, first + i);
}

static void put_preamble(void)
{
    char text[PREAMBLE] = {0};
    const char *truth = merged() ? "TRUE " : "FALSE";
    uint64_t table = PREAMBLE + run.blocks * run.block_size;
    (void)snprintf(text, sizeof text,
                   "CLOG-02.44|is_big_endian=|%s|is_finalzed=|%s|block_size=|%zu|num_buffered_blocks=|128|"
                   "max_comm_world_size=|%d|max_thread_count=|1|known_eventID_start=|0|user_eventID_start=|600|"
                   "known_solo_eventID_start=|-10|user_solo_eventID_start=|5000|known_stateID_count=|300|"
                   "user_stateID_count=|1|known_solo_eventID_count=|2|user_solo_eventID_count=|1|"
                   "commtable_fptr=|%u|%d|%u",
                   truth, truth, run.block_size, run.ranks, (unsigned)(table / OFFSET_UNIT), OFFSET_UNIT,
                   (unsigned)(table % OFFSET_UNIT));
    for (size_t i = 0; i < sizeof text; i++)
        if (text[i] == '|')
            text[i] = '\0';
    if (fseek(stdout, 0, SEEK_SET) != 0)
        err(1, "seek");
    put_bytes(text, sizeof text);
}

int main(int argc, char **argv)
{
    if (argc < 4 || argc > 7)
        errx(2, "usage: mkclog2 FILE RANKS KIB [SEED [BLOCK_SIZE [RANK]]]");
    run.ranks = (int)number_argument(argv[2], 1);
    run.random = argc > 4 ? number_argument(argv[4], 0) : 1;
    run.block_size = argc > 5 ? number_argument(argv[5], 256) : 65536;
    run.only_rank = argc > 6 ? (int)number_argument(argv[6], 0) : -1;
    run.order = merged() ? BIG : LITTLE;
    run.block = memset(resize(nullptr, run.block_size), 0, run.block_size);
    uint64_t iterations = 1024ULL * number_argument(argv[3], 0) / ITERATION_BYTES / (uint64_t)run.ranks;
    if (freopen(argv[1], "w", stdout) == nullptr)
        err(1, "%s", argv[1]);

    put_preamble();
    start();
    for (uint64_t i = 0; i < iterations; i++)
        iterate((int)i);
    define_state(ALLREDUCE, "MPI_Allreduce", 0);
    define_state(RECV, "MPI_Recv", 0);
    define_state(SEND, "MPI_Send", 0);
    close_block(ENDLOG, 1e8);
    put_table();
    put_preamble();
    free(run.block);
    return finish_output();
}
