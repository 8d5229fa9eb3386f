/*
 * Writes the I/O of a seeded training run as DFTracer would: FOLDER/trace-N-of-RANKS.pfw, one event a line. Each step,
 * of about 3.7 KB, reads one of 64 data files and adds to a log. The events are the same in every order; the natural
 * one has children before their parents. No two calls of a rank start or end together.
 *
 *   mkdftracer [--seed N] [--order natural|reverse|shuffled] FOLDER RANKS STEPS
 */
#include "json_steps.h"

/* Times are in microseconds. */
#define FIRST_TIME 1744611912000000ULL
#define HOST_HASH "9509357668201227806"

enum {
    STEP_TIME = 10000,
    DATA_FILES = 64,
    LOG_FILE = DATA_FILES,
    READS = 10,
    IDS_PER_STEP = 100 /* also enough for the definitions */
};

static struct {
    uint32_t ranks;
    uint32_t steps;
    uint32_t seed;
    enum order order;
} run = {.seed = 1};

static struct {
    uint32_t rank;
    uint32_t pid;
    uint64_t random;
    uint64_t id;
    uint64_t time;
    struct batch batch;
} now;

static uint64_t hash_of(uint64_t file)
{
    return (file + 1) * 0x9e3779b97f4a7c15ULL;
}

static void add_definition(const char *kind, const char *name, const char *value)
{
    batch_add(&now.batch, 0,
              "{\"id\":%" PRIu64 ",\"name\":\"%s\",\"cat\":\"dftracer\",\"pid\":%u,\"tid\":%u,\"ph\":\"M\","
              "\"args\":{\"hhash\":" HOST_HASH ",\"name\":\"%s\",\"value\":%s}}\n",
              ++now.id, kind, now.pid, now.pid, name, value);
}

static void add_definitions(void)
{
    char name[64];
    char value[32];
    now.id = 0;
    add_definition("HH", "node17", HOST_HASH);
    (void)snprintf(name, sizeof name, "%u", now.pid);
    add_definition("thread_name", name, "\"thread_name\"");
    (void)snprintf(value, sizeof value, "\"%u\"", now.rank);
    add_definition("PR", "rank", value);
    for (unsigned file = 0; file <= LOG_FILE; file++) {
        if (file == LOG_FILE)
            (void)snprintf(name, sizeof name, "/scratch/run/log-%u.txt", now.rank);
        else
            (void)snprintf(name, sizeof name, "/scratch/data/train/img_%03u_of_%u.npz", file, DATA_FILES);
        (void)snprintf(value, sizeof value, "%" PRIu64, hash_of(file));
        add_definition("FH", name, value);
    }
}

static uint64_t pass_time(uint64_t most)
{
    return now.time += 1 + random_below(&now.random, most);
}

/* Ends a call that began at `start`. */
static void add_call(const char *category, const char *name, uint64_t start, int level, const char *args)
{
    uint64_t end = pass_time(400);
    batch_add(&now.batch, start,
              "{\"id\":%" PRIu64 ",\"name\":\"%s\",\"cat\":\"%s\",\"pid\":%u,\"tid\":%u,\"ts\":%" PRIu64
              ",\"dur\":%" PRIu64 ",\"ph\":\"X\",\"args\":{\"hhash\":" HOST_HASH ",%s\"level\":%d}}\n",
              ++now.id, name, category, now.pid, now.pid, start, end - start, args, level);
}

static void add_io(const char *category, const char *name, uint64_t file, uint64_t result, const char *request)
{
    char args[128];
    (void)snprintf(args, sizeof args, "\"ret\":%" PRIu64 ",%s,\"fhash\":%" PRIu64 ",", result, request, hash_of(file));
    add_call(category, name, pass_time(20), 3, args);
}

static void add_step(uint32_t step)
{
    now.random = seed_of(run.seed, now.rank, step);
    now.id = (step + 1ULL) * IDS_PER_STEP;
    now.time = FIRST_TIME + (uint64_t)step * STEP_TIME;
    uint64_t step_start = pass_time(20);
    uint64_t file = random_below(&now.random, DATA_FILES);

    uint64_t start = pass_time(20);
    add_io("POSIX", "open64", file, 5, "\"flags\":524288");
    add_io("POSIX", "lseek64", file, 0, "\"whence\":0,\"offset\":0,\"fd\":5");
    for (int i = 1; i <= READS; i++)
        add_io("POSIX", "read", file, i < READS ? 262144 : random_below(&now.random, 262144),
               "\"count\":262144,\"fd\":5");
    add_io("POSIX", "close", file, 0, "\"fd\":5");
    add_call("reader", "NPZReader.read_index", start, 2, "");

    start = pass_time(20);
    add_io("STDIO", "fwrite", LOG_FILE, 16, "\"size\":8,\"count\":16");
    add_call("ai_framework", "TorchFramework.compute", start, 2, "");
    add_call("dlio_benchmark", "DLIOBenchmark._train", step_start, 1, "");
}

static const char *parse_arguments(int argc, char **argv)
{
    static const struct option options[] = {{"seed", required_argument, nullptr, 's'},
                                            {"order", required_argument, nullptr, 'o'},
                                            {nullptr, 0, nullptr, 0}};
    for (int option; (option = getopt_long(argc, argv, "", options, nullptr)) != -1;) {
        if (option == 's')
            run.seed = number_argument(optarg, 0);
        else if (option == 'o')
            run.order = order_argument(optarg);
        else
            exit(2);
    }
    if (argc - optind != 3)
        errx(2, "usage: mkdftracer [--seed N] [--order natural|reverse|shuffled] FOLDER RANKS STEPS");
    run.ranks = number_argument(argv[optind + 1], 1);
    run.steps = number_argument(argv[optind + 2], 1);
    return argv[optind];
}

int main(int argc, char **argv)
{
    const char *folder = parse_arguments(argc, argv);
    for (now.rank = 0; now.rank < run.ranks; now.rank++) {
        char name[64];
        (void)snprintf(name, sizeof name, "trace-%u-of-%u.pfw", now.rank, run.ranks);
        start_file(folder, name);
        now.pid = 1028000 + now.rank;
        put_string("[\n");
        add_definitions();
        batch_write(&now.batch, NATURAL, put_bytes);
        for (uint32_t turn = 0; turn < run.steps; turn++) {
            add_step(step_in_turn(run.order, turn, run.steps));
            batch_write(&now.batch, run.order, put_bytes);
        }
        put_string("]\n");
    }
    batch_free(&now.batch);
    return finish_output();
}
