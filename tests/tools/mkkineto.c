/*
 * Writes a seeded training run as PyTorch's profiler would: FOLDER/rankN.pt.trace.json. Each step copies its input to
 * the GPU and runs some layers; a layer launches eight kernels and an all-reduce, which ends at once on all ranks.
 * The events depend only on RANKS, STEPS and the first three options. No two slices of a rank start or end together.
 *
 *   mkkineto [OPTION]... FOLDER RANKS STEPS
 *     --seed N
 *     --layers N     in a step, of about 18 KB each (default: 4)
 *     --slow RANK    its kernels take longer, so it comes last to every all-reduce
 *     --order natural|reverse|shuffled
 *     --one-line
 *     --late-header  distributedInfo and baseTimeNanoseconds follow the events
 *     --files N      divides each rank's steps among N files, rankN.CYCLE.pt.trace.json
 *     --unnumbered   names the files by letters, so that only distributedInfo gives the rank
 */
#include "json_steps.h"

/* Times are in nanoseconds. */
#define MICROSECONDS "%" PRIu64 ".%03" PRIu64
#define SPLIT(time) (time) / 1000, (time) % 1000
#define FIRST_TIME 4458676388000000ULL

enum {
    US = 1000,
    LAYER_TIME = 1000 * US,
    STEP_MARGIN = 300 * US, /* before the layers, and after them */
    OPERATORS = 8,
    COMPUTE_STREAM = 7,
    COMM_STREAM = 20,
    /* Times are multiples of GRAIN, plus a remainder that differs from track to track. */
    GRAIN = 4,
    COMPUTE_REMAINDER = 1,
    COMM_REMAINDER = 2
};

/* Kineto writes all operators, and then all that the GPU's runtime reported. */
enum part {
    HOST = 1,
    RUNTIME = 2
};

static const struct operation {
    const char *outer;
    const char *inner;
    const char *kernel;
} operations[] = {
    {"aten::linear", "aten::addmm", "ampere_bf16_s16816gemm_bf16_128x128_ldg8_f2f_stages_32x5_tn"},
    {"aten::matmul", "aten::bmm",
     "void cutlass::Kernel2<cutlass_80_tensorop_bf16_s16816gemm_relu_bf16_64x64_32x6_nn_align8>("
     "cutlass_80_tensorop_bf16_s16816gemm_relu_bf16_64x64_32x6_nn_align8::Params)"},
    {"aten::relu", "aten::clamp_min",
     "void at::native::vectorized_elementwise_kernel<4, at::native::(anonymous namespace)::launch_clamp_scalar("
     "at::TensorIteratorBase&, c10::Scalar, c10::Scalar, at::native::detail::ClampLimits)::{lambda()#1}::operator()() "
     "const::{lambda(float)#1}, at::detail::Array<char*, 2> >(int, at::native::(anonymous namespace)::"
     "launch_clamp_scalar(at::TensorIteratorBase&, c10::Scalar, c10::Scalar, at::native::detail::ClampLimits)::"
     "{lambda()#1}::operator()() const::{lambda(float)#1}, at::detail::Array<char*, 2>)"},
    {"aten::layer_norm", "aten::native_layer_norm",
     "void at::native::(anonymous namespace)::vectorized_layer_norm_kernel<c10::BFloat16, float>(int, float, "
     "c10::BFloat16 const*, c10::BFloat16 const*, c10::BFloat16 const*, float*, float*, c10::BFloat16*)"},
    {"aten::softmax", "aten::_softmax",
     "void (anonymous namespace)::softmax_warp_forward<float, float, float, 10, false, false>(float*, float const*, "
     "int, int, int, bool const*, int, bool)"},
};

static struct {
    uint32_t ranks;
    uint32_t steps;
    uint32_t seed;
    uint32_t layers;
    uint32_t slow;
    uint32_t files;
    enum order order;
    bool one_line;
    bool late_header;
    bool unnumbered;
    char group[256]; /* its ranks, as text */
} run = {.seed = 1, .layers = 4, .slow = UINT32_MAX, .files = 1};

static struct {
    uint32_t rank;
    uint32_t pid;
    uint32_t device;
    unsigned parts; /* those being written */
    uint64_t random;
    uint64_t id; /* of the latest launch */
    struct batch batch;
} now;

struct span {
    uint64_t start;
    uint64_t end;
};

static uint64_t microseconds_between(uint64_t least, uint64_t most)
{
    return least * US + GRAIN * random_below(&now.random, (most - least) * US / GRAIN);
}

static struct span inside(struct span outer)
{
    uint64_t start = outer.start + microseconds_between(1, 3);
    return (struct span){start, outer.end - microseconds_between(1, 3)};
}

static void add_slice(enum part part, const char *category, const char *name, uint32_t stream, struct span span,
                      const char *args)
{
    if ((now.parts & part) != 0)
        batch_add(&now.batch, span.start,
                  "\n  {\n    \"ph\": \"X\", \"cat\": \"%s\", \"name\": \"%s\", \"pid\": %u, \"tid\": %u,\n"
                  "    \"ts\": " MICROSECONDS ", \"dur\": " MICROSECONDS ",\n"
                  "    \"args\": {\n      \"External id\": %" PRIu64 ", %s\n    }\n  },",
                  category, name, stream != 0 ? now.device : now.pid, stream != 0 ? stream : now.pid, SPLIT(span.start),
                  SPLIT(span.end - span.start), now.id, args);
}

static void add_arrow_end(uint32_t stream, uint64_t time)
{
    batch_add(&now.batch, time,
              "\n  {\n    \"ph\": \"%s\", \"id\": %" PRIu64 ", \"pid\": %u, \"tid\": %u, \"ts\": " MICROSECONDS ",\n"
              "    \"cat\": \"ac2g\", \"name\": \"ac2g\"%s\n  },",
              stream != 0 ? "f" : "s", now.id, stream != 0 ? now.device : now.pid, stream != 0 ? stream : now.pid,
              SPLIT(time), stream != 0 ? ", \"bp\": \"e\"" : "");
}

struct work {
    const char *call;
    const char *category;
    const char *name;
    uint32_t stream;
    struct span span;
    const char *args;
};

static void add_launch(struct span call, struct work work)
{
    if ((now.parts & RUNTIME) == 0)
        return;
    char args[2048];
    (void)snprintf(args, sizeof args,
                   "\"device\": %u, \"context\": 1,\n      \"stream\": %u, \"correlation\": %" PRIu64 ",\n      %s",
                   now.device, work.stream, now.id, work.args);
    add_slice(RUNTIME, work.category, work.name, work.stream, work.span, args);
    add_arrow_end(work.stream, work.span.start);
    (void)snprintf(args, sizeof args, "\"cbid\": 211, \"correlation\": %" PRIu64, now.id);
    add_slice(RUNTIME, "cuda_runtime", work.call, 0, call, args);
    add_arrow_end(0, call.start);
}

/* Adds two nested operators, and returns the span of a call within them. */
static struct span add_operators(const char *outer, const char *inner, struct span span)
{
    uint64_t rows = 64 * (1 + random_below(&now.random, 64));
    char args[512];
    now.id++;
    (void)snprintf(args, sizeof args,
                   "\"Record function id\": 0, \"Concrete Inputs\": [\"\", \"\", \"1\"], \"Input type\": "
                   "[\"c10::BFloat16\", \"c10::BFloat16\", \"Scalar\"], \"Input Strides\": [[1024, 1], [1, 1024], []], "
                   "\"Input Dims\": [[%" PRIu64 ", 1024], [1024, 4096], []], \"Ev Idx\": %" PRIu64,
                   rows, now.id);
    add_slice(HOST, "cpu_op", outer, 0, span, args);
    span = inside(span);
    add_slice(HOST, "cpu_op", inner, 0, span, args);
    return inside(span);
}

static void add_input_copy(uint64_t start)
{
    struct span call = add_operators("aten::to", "aten::copy_", (struct span){start, start + 40ULL * US});
    struct span copy = {call.end + COMPUTE_REMAINDER, call.end + COMPUTE_REMAINDER + microseconds_between(150, 200)};
    add_launch(call, (struct work){"cudaMemcpyAsync", "gpu_memcpy", "Memcpy HtoD (Pinned -> Device)", COMPUTE_STREAM,
                                   copy, "\"bytes\": 4194304, \"memory bandwidth (GB/s)\": 23.967451428571428"});
}

static void add_all_reduce(struct span operator, struct span kernel, uint32_t elements)
{
    char args[1024];
    (void)snprintf(args, sizeof args,
                   "\"Collective name\": \"allreduce\", \"In msg nelems\": %u, \"Out msg nelems\": %u, "
                   "\"Group size\": %u, \"dtype\": \"Float\", \"In split size\": \"[]\", \"Out split size\": \"[]\", "
                   "\"Process Group Name\": \"0\", \"Process Group Description\": \"default_pg\", "
                   "\"Process Group Ranks\": \"%s\"",
                   elements, elements, run.ranks, run.group);
    now.id++;
    add_slice(HOST, "cpu_op", "record_param_comms", 0, operator, args);
    struct span annotation = inside(operator);
    add_slice(HOST, "user_annotation", "nccl:all_reduce", 0, annotation, "\"Record function id\": 0");
    add_launch(inside(annotation),
               (struct work){"cudaLaunchKernelExC", "kernel",
                             "ncclDevKernel_AllReduce_Sum_f32_RING_LL(ncclDevKernelArgsStorage<4096ul>)", COMM_STREAM,
                             kernel, args});
}

/* `shared` is a random state that all ranks have in common. The all-reduce runs on under the next layer's kernels. */
static void add_layer(uint64_t start, uint64_t *shared)
{
    uint64_t host = start;
    uint64_t device = start;
    for (int i = 0; i < OPERATORS; i++) {
        const struct operation *operation = &operations[random_below(shared, sizeof operations / sizeof *operations)];
        struct span span = {host, host + microseconds_between(20, 30)};
        struct span call = add_operators(operation->outer, operation->inner, span);
        host = span.end + microseconds_between(1, 5);
        uint64_t begin = (device > call.end ? device : call.end) + microseconds_between(1, 3);
        device = begin + (now.rank == run.slow ? microseconds_between(90, 110) : microseconds_between(40, 60));
        add_launch(call, (struct work){"cudaLaunchKernel",
                                       "kernel",
                                       operation->kernel,
                                       COMPUTE_STREAM,
                                       {begin + COMPUTE_REMAINDER, device + COMPUTE_REMAINDER},
                                       "\"queued\": 0, \"registers per thread\": 22,\n      \"shared memory\": 0,\n"
                                       "      \"blocks per SM\": 58.074074,\n      \"warps per SM\": 232.296295,\n"
                                       "      \"grid\": [6272, 1, 1],\n      \"block\": [128, 1, 1],\n"
                                       "      \"est. achieved occupancy %\": 100"});
    }
    uint64_t end = start + LAYER_TIME + US * (100 + random_below(shared, 100));
    add_all_reduce((struct span){host, host + 20ULL * US}, (struct span){device + COMM_REMAINDER, end + COMM_REMAINDER},
                   262144U << random_below(shared, 4));
}

static uint64_t start_of_step(uint32_t step)
{
    return FIRST_TIME + step * ((uint64_t)run.layers * LAYER_TIME + 2ULL * STEP_MARGIN);
}

static void add_step(uint32_t step)
{
    uint64_t shared = seed_of(run.seed, UINT32_MAX, step);
    uint64_t start = start_of_step(step);
    now.random = seed_of(run.seed, now.rank, step);
    now.id = 1 + step * (2 + (uint64_t)run.layers * (OPERATORS + 1));
    char name[32];
    (void)snprintf(name, sizeof name, "ProfilerStep#%u", step);
    add_slice(HOST, "user_annotation", name, 0, inside((struct span){start, start_of_step(step + 1)}),
              "\"Record function id\": 0");
    add_input_copy(start + microseconds_between(10, 20));
    for (uint64_t layer = 0; layer < run.layers; layer++)
        add_layer(start + STEP_MARGIN + layer * LAYER_TIME, &shared);
}

/* Text is made in Kineto's layout, and here loses its line breaks and indents if need be. */
static void put_laid_out(const void *data, size_t size)
{
    const char *text = data;
    const char *end = text + size;
    for (const char *line_end; run.one_line && (line_end = memchr(text, '\n', (size_t)(end - text))) != nullptr;) {
        put_bytes(text, (size_t)(line_end - text));
        for (text = line_end + 1; text < end && *text == ' ';)
            text++;
    }
    put_bytes(text, (size_t)(end - text));
}

static void add_header(void)
{
    batch_add(&now.batch, 0,
              "\n  \"distributedInfo\": {\"backend\": \"nccl\", \"rank\": %u, \"world_size\": %u, \"pg_count\": 1},"
              "\n  \"baseTimeNanoseconds\": 1711964646000000000,",
              now.rank, run.ranks);
}

static void add_name(const char *kind, uint32_t pid, uint32_t tid, const char *member, const char *name)
{
    batch_add(&now.batch, 0,
              "\n  {\n    \"name\": \"%s\", \"ph\": \"M\", \"ts\": 0, \"pid\": %u, \"tid\": %u,\n"
              "    \"args\": {\n      \"%s\": \"%s\"\n    }\n  },",
              kind, pid, tid, member, name);
}

static void add_ending(struct span capture)
{
    char device[16];
    (void)snprintf(device, sizeof device, "GPU %u", now.device);
    add_name("process_name", now.pid, 0, "name", "python3");
    add_name("process_labels", now.pid, 0, "labels", "CPU");
    add_name("process_name", now.device, 0, "name", "python3");
    add_name("process_labels", now.device, 0, "labels", device);
    add_name("thread_name", now.pid, now.pid, "name", "thread (python3)");
    add_name("thread_name", now.device, COMPUTE_STREAM, "name", "stream 7 ");
    add_name("thread_name", now.device, COMM_STREAM, "name", "stream 20 ");
    batch_add(&now.batch, 0,
              "\n  {\n    \"ph\": \"X\", \"cat\": \"Trace\", \"ts\": " MICROSECONDS ", \"dur\": " MICROSECONDS ",\n"
              "    \"pid\": \"Spans\", \"tid\": \"PyTorch Profiler\",\n    \"name\": \"PyTorch Profiler (0)\",\n"
              "    \"args\": {\n      \"Op count\": 0\n    }\n  }\n  ],",
              SPLIT(capture.start), SPLIT(capture.end - capture.start));
    if (run.late_header)
        add_header();
    batch_add(&now.batch, 0, "\n  \"displayTimeUnit\": \"ms\"\n}");
}

static void put_steps(uint32_t first, uint32_t count, unsigned parts)
{
    now.parts = parts;
    for (uint32_t turn = 0; turn < count; turn++) {
        add_step(first + step_in_turn(run.order, turn, count));
        batch_write(&now.batch, run.order, put_laid_out);
    }
}

static void put_trace(uint32_t first, uint32_t end)
{
    batch_add(&now.batch, 0, "\n{\n  \"schemaVersion\": 1,");
    if (!run.late_header)
        add_header();
    batch_add(&now.batch, 0, "\n  \"traceEvents\": [");
    batch_write(&now.batch, NATURAL, put_laid_out);
    if (run.order == NATURAL) {
        put_steps(first, end - first, HOST);
        put_steps(first, end - first, RUNTIME);
    } else {
        put_steps(first, end - first, HOST | RUNTIME);
    }
    add_ending((struct span){start_of_step(first), start_of_step(end)});
    batch_write(&now.batch, NATURAL, put_laid_out);
}

static void start_trace_file(const char *folder, uint32_t cycle)
{
    char name[64];
    int length = snprintf(name, sizeof name, run.unnumbered ? "host-%u" : "rank%u", now.rank);
    if (run.files > 1)
        length += snprintf(name + length, sizeof name - (size_t)length, ".%u", cycle);
    for (char *c = name; run.unnumbered && *c != '\0'; c++)
        if (*c >= '0' && *c <= '9')
            *c = (char)('z' - (*c - '0'));
    (void)snprintf(name + length, sizeof name - (size_t)length, ".pt.trace.json");
    start_file(folder, name);
}

/* Like PyTorch, shortens a long list. */
static void describe_group(void)
{
    size_t used = 0;
    for (uint32_t rank = 0; rank < run.ranks - 1 && rank < 29; rank++)
        used += (size_t)snprintf(run.group + used, sizeof run.group - used, "%s%u, ", rank == 0 ? "[" : "", rank);
    (void)snprintf(run.group + used, sizeof run.group - used, "%s%s%u]", used == 0 ? "[" : "",
                   run.ranks > 30 ? "..., " : "", run.ranks - 1);
}

static const char *parse_arguments(int argc, char **argv)
{
    static const struct option options[] = {{"seed", required_argument, nullptr, 's'},
                                            {"layers", required_argument, nullptr, 'l'},
                                            {"slow", required_argument, nullptr, 'w'},
                                            {"order", required_argument, nullptr, 'o'},
                                            {"files", required_argument, nullptr, 'f'},
                                            {"one-line", no_argument, nullptr, '1'},
                                            {"late-header", no_argument, nullptr, 'h'},
                                            {"unnumbered", no_argument, nullptr, 'u'},
                                            {nullptr, 0, nullptr, 0}};
    for (int option; (option = getopt_long(argc, argv, "", options, nullptr)) != -1;) {
        switch (option) {
        case 's':
            run.seed = number_argument(optarg, 0);
            break;
        case 'l':
            run.layers = number_argument(optarg, 1);
            break;
        case 'w':
            run.slow = number_argument(optarg, 0);
            break;
        case 'o':
            run.order = order_argument(optarg);
            break;
        case 'f':
            run.files = number_argument(optarg, 1);
            break;
        case '1':
            run.one_line = true;
            break;
        case 'h':
            run.late_header = true;
            break;
        case 'u':
            run.unnumbered = true;
            break;
        default:
            exit(2);
        }
    }
    if (argc - optind != 3)
        errx(2, "usage: mkkineto [--seed N] [--layers N] [--slow RANK] [--order natural|reverse|shuffled] [--one-line] "
                "[--late-header] [--files N] [--unnumbered] FOLDER RANKS STEPS");
    run.ranks = number_argument(argv[optind + 1], 1);
    run.steps = number_argument(argv[optind + 2], run.files);
    return argv[optind];
}

int main(int argc, char **argv)
{
    const char *folder = parse_arguments(argc, argv);
    describe_group();
    for (now.rank = 0; now.rank < run.ranks; now.rank++) {
        now.pid = 2910000 + now.rank;
        now.device = now.rank % 8;
        for (uint64_t cycle = 0; cycle < run.files; cycle++) {
            start_trace_file(folder, (uint32_t)cycle);
            put_trace((uint32_t)(cycle * run.steps / run.files), (uint32_t)((cycle + 1) * run.steps / run.files));
        }
    }
    batch_free(&now.batch);
    return finish_output();
}
