/* Derives a scenario from a seed. Each choice has a name, by which an option overrides it and the output reports it. */
#pragma once

#include "graph.h"

constexpr uint32_t MAX_RANKS = 512;

enum pattern {
    HALO_1D,
    HALO_2D,
    PIPELINE,
    TREE,
    ROOTED,
    GPU_DATA,
    GPU_TENSOR,
    GPU_PIPELINE
};
static const char *const pattern_names[] = {"halo-1d",  "halo-2d",    "pipeline",     "tree", "rooted",
                                            "gpu-data", "gpu-tensor", "gpu-pipeline", nullptr};

enum fault {
    NO_FAULT,
    FIXED,
    SEVERAL,
    MOVING,
    ONE_OFF
};
static const char *const fault_names[] = {"none", "fixed", "several", "moving", "one-off", nullptr};

enum cause {
    SLOWER_FUNCTION,
    EXTRA_FUNCTION,
    DATA_LOADER,
    GARBAGE_COLLECTION,
    SLEEP
};
static const char *const cause_names[] = {"slower", "extra", "loader", "gc", "sleep", nullptr};

enum missing {
    NONE_MISSING,
    INNOCENT_MISSING,
    FAULTY_MISSING
};
static const char *const missing_names[] = {"none", "innocent", "faulty", nullptr};

enum clocks {
    ONE_CLOCK,
    CLOCK_PER_HOST,
    CLOCK_PER_RANK
};
static const char *const clock_names[] = {"one", "host", "rank", nullptr};

enum lost_edges {
    NO_EDGE,
    LAST_EDGE,
    BOTH_EDGES
};
static const char *const edge_names[] = {"none", "last", "both", nullptr};

static const char *const boolean_names[] = {"no", "yes", nullptr};

struct rank_setup {
    int64_t clock_offset; /* recorded time minus true time */
    bool is_faulty;
    bool is_missing;
};

static struct {
    uint64_t seed;
    enum pattern pattern;
    uint32_t rank_count;
    uint32_t ranks_per_host;
    uint32_t group_size; /* of a grid row, a pipeline or a tensor-parallel group; divides rank_count */
    uint32_t iteration_count;
    int64_t work_time; /* computation in one iteration */
    uint32_t noise_permille;
    bool has_allreduce; /* over all ranks, closing each iteration */
    enum clocks clocks;
    enum lost_edges lost_edges;

    bool is_eztrace;
    bool has_subcommunicators;
    bool has_final_barrier;
    bool uses_sendrecv;
    bool is_rendezvous;
    uint32_t root;

    bool has_sequence_numbers;
    bool has_custom_allreduce;
    bool synchronizes_each_step;
    uint32_t microbatch_count;

    enum fault fault;
    enum cause cause;
    enum missing missing;
    uint32_t function_index;
    uint32_t delay_percent; /* of an iteration, or for ONE_OFF of the run */
    uint32_t fault_iteration;
    uint32_t rank_order[MAX_RANKS]; /* a random permutation whose first faulty_count entries have the fault */
    uint32_t faulty_count;
    struct rank_setup ranks[MAX_RANKS];
} scenario;

struct choice {
    const char *name;
    const char *value_name; /* null for a number */
    uint32_t value;
};

static struct {
    char **options; /* --NAME VALUE pairs, null-terminated */
    uint64_t random;
    VECTOR(struct choice) choices;
} chooser;

static inline uint32_t draw_between(uint32_t minimum, uint32_t maximum)
{
    return minimum + (uint32_t)random_below(&chooser.random, (uint64_t)(maximum - minimum) + 1);
}

#define DRAW_FROM(...)                                                                                                 \
    ((const uint32_t[]){__VA_ARGS__}[draw_between(0, sizeof(uint32_t[]){__VA_ARGS__} / sizeof(uint32_t) - 1)])

static inline const char *find_option(const char *name)
{
    for (char **option = chooser.options; *option != nullptr; option += 2)
        if (strcmp(*option + 2, name) == 0)
            return option[1];
    return nullptr;
}

static inline uint32_t choose_number(const char *name, uint32_t drawn, uint32_t minimum, uint32_t maximum)
{
    const char *text = find_option(name);
    uint32_t value = text != nullptr ? number_argument(text, minimum) : drawn;
    if (value > maximum)
        errx(2, "--%s %u exceeds the limit of %u", name, value, maximum);
    (void)APPEND(chooser.choices, (struct choice){name, nullptr, value});
    return value;
}

static inline uint32_t choose_name(const char *name, uint32_t drawn, const char *const *value_names)
{
    const char *text = find_option(name);
    uint32_t value = text != nullptr ? 0 : drawn;
    while (text != nullptr && strcmp(value_names[value], text) != 0)
        if (value_names[++value] == nullptr)
            errx(2, "'%s' is not a value of --%s", text, name);
    (void)APPEND(chooser.choices, (struct choice){name, value_names[value], value});
    return value;
}

static inline bool choose_boolean(const char *name, uint32_t percent)
{
    return choose_name(name, draw_between(0, 99) < percent, boolean_names) != 0;
}

static inline bool is_gpu_run(void)
{
    return scenario.pattern >= GPU_DATA;
}

/* Most runs are small, so that hundreds take minutes. */
static inline uint32_t draw_rank_count(void)
{
    uint32_t percentile = draw_between(0, 99);
    if (percentile < 4)
        return DRAW_FROM(128, 256, 512);
    return percentile < 20 ? DRAW_FROM(24, 32, 48, 64) : DRAW_FROM(4, 4, 6, 8, 8, 12, 16);
}

static inline void choose_group_size(uint32_t limit)
{
    while (scenario.rank_count % limit != 0)
        limit--;
    scenario.group_size = choose_number("group-size", limit, 1, scenario.rank_count);
    if (scenario.rank_count % scenario.group_size != 0)
        errx(2, "--group-size %u does not divide --ranks %u", scenario.group_size, scenario.rank_count);
}

static inline void choose_mpi_program(void)
{
    uint32_t side = 2;
    while ((side + 1) * (side + 1) <= scenario.rank_count)
        side++;
    choose_group_size(scenario.pattern != PIPELINE ? side : scenario.rank_count > 64 ? 4 : DRAW_FROM(4, 8, 16));
    uint32_t fill_count = scenario.pattern == PIPELINE ? 4 * scenario.group_size : 0;
    scenario.iteration_count = choose_number("iterations", fill_count + draw_between(12, 30), 6, 10000);
    scenario.ranks_per_host = choose_number("ranks-per-host", DRAW_FROM(2, 4, 8), 1, MAX_RANKS);
    scenario.has_allreduce = choose_boolean("allreduce", scenario.pattern <= HALO_2D    ? 50
                                                         : scenario.pattern == PIPELINE ? 0
                                                                                        : 25);
    scenario.is_eztrace = choose_boolean("eztrace", 35);
    scenario.has_subcommunicators = choose_boolean("subcommunicators", 30);
    scenario.has_final_barrier = choose_boolean("final-barrier", 40);
    scenario.uses_sendrecv = choose_boolean("sendrecv", scenario.pattern <= HALO_2D ? 30 : 0);
    scenario.is_rendezvous =
        choose_boolean("rendezvous", scenario.pattern == PIPELINE || scenario.pattern == TREE ? 50 : 0);
    scenario.root = choose_number("root", DRAW_FROM(0, 0, 1), 0, 1);
}

static inline void choose_gpu_program(void)
{
    uint32_t limit = 1;
    if (scenario.pattern == GPU_TENSOR)
        limit = (uint32_t)min_time(DRAW_FROM(2, 4, 8), scenario.rank_count / 2);
    else if (scenario.pattern == GPU_PIPELINE)
        limit = scenario.rank_count > 32 ? 2 : DRAW_FROM(2, 4, 4);
    choose_group_size(limit);
    scenario.iteration_count =
        choose_number("iterations", draw_between(6, scenario.rank_count > 32 ? 8 : 14), 6, 10000);
    /* A tensor-parallel group does not span hosts. */
    uint32_t host_size = scenario.pattern == GPU_TENSOR ? scenario.group_size * DRAW_FROM(1, 2) : DRAW_FROM(2, 4, 8);
    scenario.ranks_per_host = choose_number("ranks-per-host", host_size, 1, MAX_RANKS);
    scenario.has_allreduce = choose_boolean("allreduce", 40);
    scenario.has_sequence_numbers = choose_boolean("seq", 50);
    scenario.has_custom_allreduce = choose_boolean("custom-allreduce", scenario.pattern == GPU_TENSOR ? 40 : 0);
    scenario.synchronizes_each_step = choose_boolean("synchronize", 50);
    scenario.microbatch_count = choose_number(
        "microbatches", scenario.pattern == GPU_PIPELINE ? scenario.group_size * draw_between(2, 4) : 1, 1, 64);
}

static inline void choose_clocks(void)
{
    uint32_t skewed = scenario.is_eztrace ? CLOCK_PER_RANK : CLOCK_PER_HOST;
    scenario.clocks = choose_name("clocks", DRAW_FROM(ONE_CLOCK, skewed, skewed), clock_names);
    uint32_t limit = choose_number("max-offset-us", DRAW_FROM(200, 3000, 20000), 0, 1000000);
    int64_t offset = 0;
    for (uint32_t rank = 0; rank < scenario.rank_count; rank++) {
        if (scenario.clocks == CLOCK_PER_RANK ||
            (scenario.clocks == CLOCK_PER_HOST && rank % scenario.ranks_per_host == 0))
            offset = ((int64_t)draw_between(0, 2 * limit) - limit) * MICROSECOND;
        scenario.ranks[rank].clock_offset = offset;
    }
}

static inline void choose_faulty_ranks(void)
{
    uint32_t rank_count = scenario.rank_count;
    uint32_t *order = scenario.rank_order;
    uint32_t first = choose_number("fault-rank", draw_between(0, rank_count - 1), 0, rank_count - 1);
    order[0] = first;
    for (uint32_t i = 1; i < rank_count; i++) {
        uint32_t other = draw_between(1, i);
        order[i] = order[other];
        order[other] = (first + i) % rank_count;
    }
    const uint32_t counts[] = {[FIXED] = 1,
                               [SEVERAL] = rank_count < 8 ? 2 : draw_between(2, 3),
                               [MOVING] = (uint32_t)min_time(rank_count, scenario.iteration_count),
                               [ONE_OFF] = 1};
    scenario.faulty_count = counts[scenario.fault];
    for (uint32_t i = 0; i < scenario.faulty_count; i++)
        scenario.ranks[order[i]].is_faulty = true;
}

/* A moving fault may visit every rank, so there the missing ones can be faulty for an iteration. */
static inline void choose_missing_ranks(void)
{
    bool is_faulty = scenario.missing == FAULTY_MISSING && scenario.fault != MOVING && scenario.fault != NO_FAULT;
    uint32_t count = is_faulty ? scenario.faulty_count : draw_between(1, 1 + scenario.rank_count / 16);
    for (uint32_t i = 0; scenario.missing != NONE_MISSING && i < count; i++)
        scenario.ranks[scenario.rank_order[is_faulty ? i : scenario.rank_count - 1 - i]].is_missing = true;
}

/* The main choices do not depend on `attempt`, so redrawing a fault does not bias them. */
static inline void choose_scenario(uint32_t seed, uint32_t attempt)
{
    memset(&scenario, 0, sizeof scenario);
    chooser.choices.count = 0;
    chooser.random = hash_pair(seed, 0);
    scenario.pattern = choose_name("pattern", draw_between(HALO_1D, GPU_PIPELINE), pattern_names);
    scenario.rank_count = choose_number("ranks", draw_rank_count(), 4, MAX_RANKS);
    scenario.fault = choose_name(
        "fault", DRAW_FROM(NO_FAULT, NO_FAULT, FIXED, FIXED, FIXED, SEVERAL, MOVING, MOVING, ONE_OFF, ONE_OFF),
        fault_names);
    scenario.cause = choose_name("cause",
                                 DRAW_FROM(SLOWER_FUNCTION, SLOWER_FUNCTION, SLOWER_FUNCTION, EXTRA_FUNCTION,
                                           DATA_LOADER, GARBAGE_COLLECTION, SLEEP),
                                 cause_names);
    scenario.missing = choose_name(
        "missing",
        draw_between(0, 99) < 18 ? DRAW_FROM(INNOCENT_MISSING, INNOCENT_MISSING, FAULTY_MISSING) : NONE_MISSING,
        missing_names);
    scenario.lost_edges =
        choose_name("lost-edges", draw_between(0, 99) < 25 ? DRAW_FROM(LAST_EDGE, BOTH_EDGES) : NO_EDGE, edge_names);

    chooser.random = scenario.seed = hash_pair(seed, attempt + 1);
    if (is_gpu_run())
        choose_gpu_program();
    else
        choose_mpi_program();
    scenario.work_time = choose_number("work-ms", DRAW_FROM(20, 50, 100, 400), 10, 10000) * MILLISECOND;
    scenario.noise_permille = choose_number("noise-permille", DRAW_FROM(5, 20, 20, 50, 150), 0, 500);
    scenario.function_index = choose_number("function-index", draw_between(0, 2), 0, 2);
    scenario.delay_percent = choose_number("delay-percent", draw_between(12, DRAW_FROM(40, 100, 200)), 1, 1000);
    uint32_t last_iteration = scenario.iteration_count - 3;
    scenario.fault_iteration = choose_number("fault-iteration", draw_between(2, last_iteration), 2, last_iteration);
    choose_clocks();
    choose_faulty_ranks();
    choose_missing_ranks();
}

static inline void reject_unknown_options(void)
{
    for (char **option = chooser.options; *option != nullptr; option += 2) {
        bool is_known = false;
        for (uint32_t i = 0; i < chooser.choices.count; i++)
            is_known |= strcmp(*option + 2, chooser.choices.items[i].name) == 0;
        if (!is_known)
            errx(2, "%s is not an option of --pattern %s", *option, pattern_names[scenario.pattern]);
    }
}

static inline void print_choices(void)
{
    for (uint32_t i = 0; i < chooser.choices.count; i++) {
        const struct choice *choice = &chooser.choices.items[i];
        if (choice->value_name != nullptr)
            printf("--%s\t%s\n", choice->name, choice->value_name);
        else
            printf("--%s\t%u\n", choice->name, choice->value);
    }
}
