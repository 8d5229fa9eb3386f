/*
 * Simulates a training loop on one GPU with a known cause of idle time, writes its trace as PyTorch's profiler does,
 * and prints the ground truth: `function` and `idle_s`, each with a tab and its value.
 *
 *   simulate_idle SEED FILE CAUSE
 *
 * CAUSE is `none`, or a cause of gpu_idle.tsv. The seed chooses the durations, the offset of the device's clock, how
 * the cause is recorded, whether another thread runs the backward pass, and whether each step ends with aten::item.
 */
#include "simulator/graph.h"

constexpr uint32_t STEP_COUNT = 6;
constexpr uint32_t KERNELS_PER_PASS = 8;
constexpr int64_t MAX_KERNEL_TIME = 900 * MICROSECOND;

enum track : uint8_t {
    MAIN_THREAD,
    BACKWARD_THREAD,
    GLOO_THREAD,
    STREAM
};

struct slice {
    const char *category, *name;
    enum track track;
    event_id start, end;
    uint32_t correlation;
};

static struct {
    const char *cause, *function;
    uint64_t seed, draw_count;
    VECTOR(struct slice) slices;
    event_id host, device; /* the latest event of each */
    enum track thread;     /* that runs the program now */
    uint32_t correlation;
} run;

static int64_t draw_between(int64_t minimum, int64_t maximum)
{
    return minimum + (int64_t)(hash_pair(run.seed, run.draw_count++) % (uint64_t)(maximum - minimum + 1));
}

/* The same for each `index` throughout a run. */
static bool choose_variant(uint32_t index)
{
    return (hash_pair(~run.seed, index) & 1U) != 0;
}

static bool is_injected(const char *cause)
{
    return strcmp(run.cause, cause) == 0;
}

static uint32_t begin_call(const char *category, const char *name)
{
    run.host = add_event_after(run.host, MICROSECOND);
    return APPEND(run.slices, (struct slice){category, name, run.thread, .start = run.host});
}

static uint32_t end_call(uint32_t call, int64_t remaining_time)
{
    run.slices.items[call].end = run.host = add_event_after(run.host, remaining_time);
    return call;
}

static void launch_work(const char *api, const char *category, const char *name, int64_t duration)
{
    bool has_device_gaps = is_injected("queued") || is_injected("unknown");
    uint32_t launch = end_call(begin_call("cuda_runtime", api), draw_between(4, 9) * MICROSECOND);
    event_id start = add_event_after(run.device, has_device_gaps ? duration / 2 : MICROSECOND);
    add_edge(run.host, start, 3 * MICROSECOND);
    run.device = add_event_after(start, duration);
    APPEND(run.slices, (struct slice){category, name, STREAM, start, run.device, ++run.correlation});
    run.slices.items[launch].correlation = is_injected("unknown") ? 0 : run.correlation;
}

static void add_item_call(void)
{
    uint32_t item = begin_call("cpu_op", "aten::item"), inner = begin_call("cpu_op", "aten::_local_scalar_dense");
    launch_work("cudaMemcpyAsync", "gpu_memcpy", "Memcpy DtoH (Device -> Pinned)", 2 * MICROSECOND);
    uint32_t wait = end_call(begin_call("cuda_runtime", "cudaStreamSynchronize"), 2 * MICROSECOND);
    add_edge(run.device, run.slices.items[wait].end, 6 * MICROSECOND);
    end_call(inner, MICROSECOND);
    end_call(item, MICROSECOND);
}

static void add_pass(enum track thread)
{
    run.thread = thread;
    for (uint32_t i = 0; i < KERNELS_PER_PASS; i++) {
        uint32_t call = begin_call("cpu_op", "aten::mm");
        launch_work("cudaLaunchKernel", "kernel", "gemm", draw_between(MAX_KERNEL_TIME / 3, MAX_KERNEL_TIME));
        end_call(call, draw_between(5, 20) * MICROSECOND);
        if (is_injected("synchronization")) {
            add_item_call();
            run.host = add_event_after(run.host, draw_between(100, 300) * MICROSECOND);
        }
    }
    run.thread = MAIN_THREAD;
}

/* The delay is over twice as long as all work that the host can have launched ahead. */
static void add_host_delay(const char *cause, const char *category, const char *name, enum track thread)
{
    if (!is_injected(cause))
        return;
    run.function = name;
    run.thread = thread;
    uint32_t call = begin_call(category, name);
    int64_t delay = draw_between(5, 8) * KERNELS_PER_PASS * MAX_KERNEL_TIME;
    if (is_injected("host"))
        end_call(begin_call("python_function", "<built-in function sleep>"), delay);
    end_call(call, is_injected("host") ? MICROSECOND : delay);
    run.thread = MAIN_THREAD;
}

static void add_step(const char *name)
{
    uint32_t step = begin_call("user_annotation", name);
    bool is_python = choose_variant(0);
    const char *category = is_python ? "python_function" : "user_annotation";
    add_host_delay("data_loading", category,
                   is_python ? "torch/utils/data/dataloader.py(701): __next__"
                             : "enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__",
                   MAIN_THREAD);
    add_host_delay("host", category, is_python ? "train.py(88): augment" : "augment", MAIN_THREAD);
    add_pass(MAIN_THREAD);
    add_host_delay("garbage_collection", "python_function", is_python ? "<built-in function collect>" : "Python GC",
                   MAIN_THREAD);
    add_pass(choose_variant(1) ? BACKWARD_THREAD : MAIN_THREAD);
    add_host_delay("communication", "user_annotation", is_python ? "MPI_Allreduce" : "gloo:all_reduce",
                   is_python ? MAIN_THREAD : GLOO_THREAD);
    if (choose_variant(2))
        add_item_call();
    end_call(step, MICROSECOND);
}

/* Returns the device's idle time. */
static int64_t write_trace(const char *path)
{
    FILE *file = fopen(path, "w");
    if (file == nullptr)
        err(1, "%s", path);
    int64_t device_offset = draw_between(-5, 5) * MICROSECOND, idle_time = 0, work_end = -1;
    fputs("{\"traceEvents\": [", file);
    for (uint32_t i = 0; i < run.slices.count; i++) {
        const struct slice *slice = &run.slices.items[i];
        int64_t start = get_time(slice->start), duration = get_time(slice->end) - start;
        if (slice->track == STREAM) {
            idle_time += work_end >= 0 ? start - work_end : 0;
            work_end = start + duration;
        }
        start += 5000 * MILLISECOND + (slice->track == STREAM ? device_offset : 0);
        fprintf(file,
                "%s\n{\"ph\": \"X\", \"cat\": \"%s\", \"name\": \"%s\", \"pid\": %d, \"tid\": %d, \"ts\": %" PRId64
                "e-3, \"dur\": %" PRId64 "e-3, \"args\": {",
                i > 0 ? "," : "", slice->category, slice->name, slice->track != STREAM, slice->track, start, duration);
        if (slice->correlation != 0)
            fprintf(file, "\"correlation\": %u", slice->correlation);
        fputs("}}", file);
    }
    fputs("\n]}\n", file);
    if (ferror(file) || fclose(file) != 0)
        err(1, "%s", path);
    return idle_time;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        errx(2, "usage: simulate_idle SEED FILE CAUSE");
    run.seed = number_argument(argv[1], 0);
    run.cause = argv[3];
    run.function = is_injected("synchronization") ? "aten::item" : is_injected("queued") ? "aten::mm" : "";
    reset_graph();
    run.host = run.device = add_event();
    static char step_names[STEP_COUNT][32];
    for (uint32_t step = 0; step < STEP_COUNT; step++) {
        (void)snprintf(step_names[step], sizeof step_names[step], "ProfilerStep#%u", step);
        add_step(step_names[step]);
    }
    run_graph();
    int64_t idle_time = write_trace(argv[2]);
    printf("function\t%s\nidle_s\t%.9f\n", run.function, (double)idle_time / 1e9);
    return finish_output();
}
