/* Writes the files that Nsight Systems would for a data-parallel job: DIRECTORY/report_PID.nsys-rep and .sqlite.
 *
 * Each step has a range "ProfilerStep#N", a read, a copy, a fill, LAYERS operators with a launch and a kernel each, an
 * NCCL all-reduce of 1 MiB and a wait for it. Every file has its own time 0, and process ids fall as ranks rise. */
#include "nsys/export_writer.h"
#include "nsys/report_writer.h"

#include <getopt.h>

static const char USAGE[] = "usage: mknsys [OPTION...] DIRECTORY RANKS STEPS\n"
                            "  --reports, --exports   write only these\n"
                            "  --layers N             operators in a step (4)\n"
                            "  --processes N          ranks in a file (1). Several have a launcher too\n"
                            "  --slow-rank N          its kernels take twice as long\n"
                            "  --start SECONDS        the job starts so much later\n"
                            "  --first-pid N          the lowest process id (5000)\n"
                            "  --mpi                  trace MPI, with an MPI_Allreduce in each step\n"
                            "  --no-variables         the environment has no rank\n"
                            "  --blobs                the export has payloads\n"
                            "  --graph                launch a CUDA graph, which a report has under an unknown field\n"
                            "  --batch-records N      records in a batch of the report (7000)\n"
                            "  --record-padding N     each of its records has an unknown field of so many bytes\n"
                            "  --output-lines N       it has so many further strings, and all of them as one more\n"
                            "  --unknown-clock, --unknown-layout, --wrong-count, --wrong-string, --compression NAME\n"
                            "                         change the report";

constexpr int64_t MICROSECOND = 1000;
constexpr int64_t KERNEL_TIME = 100 * MICROSECOND;
constexpr int64_t JOB_START = INT64_C(1'780'000'000'000'000'000);

static struct {
    uint32_t rank_count, step_count, layer_count, processes_per_file, slow_rank, start_seconds, first_pid;
    uint32_t batch_record_count, record_padding, output_line_count;
    int only_reports, only_exports, has_mpi, lacks_variables, has_blobs, has_graph, has_unknown_clock, has_wrong_count;
    int has_unknown_layout, has_wrong_string;
    const char *compression;
} job = {.layer_count = 4,
         .processes_per_file = 1,
         .slow_rank = UINT32_MAX,
         .first_pid = 5000,
         .batch_record_count = 7000,
         .compression = "lz4"};

struct process {
    struct export_writer *export;
    struct report_writer *report;
    uint32_t id, rank, correlation;
    int64_t shift; /* from the job's time to the session's */
    uint64_t random_state;
};

static void emit(const struct process *process, struct event event)
{
    event.process = process->id;
    event.device = event.kind == EVENT_WAIT ? 0 : process->rank % 4;
    event.stream = 7;
    event.start += process->shift;
    event.end += event.end != 0 ? process->shift : 0;
    if (!job.only_reports)
        write_export_event(process->export, &event);
    if (job.has_wrong_string && event.kind == EVENT_KERNEL)
        event.name = (enum string_id)200;
    if (!job.only_exports)
        write_report_event(process->report, &event);
}

static void emit_text(const struct process *process, uint32_t type, int64_t start, int64_t end, uint32_t domain,
                      const char *text)
{
    emit(process, (struct event){EVENT_NVTX, start, end, .type = type, .domain = domain, .text = text});
}

/* The call takes 2 microseconds. */
static void emit_launch(struct process *process, enum string_id name, int64_t time, struct event work)
{
    work.correlation = ++process->correlation;
    emit(process,
         (struct event){EVENT_CUDA_CALL, time, time + 2 * MICROSECOND, .correlation = work.correlation, .name = name});
    emit(process, work);
}

static void emit_mpi_call(const struct process *process, enum string_id name, int64_t start, int64_t end)
{
    bool is_collective = name == STRING_MPI_ALLREDUCE;
    if (job.has_mpi)
        emit(process, (struct event){is_collective ? EVENT_MPI_COLLECTIVE : EVENT_MPI_OTHER, start, end,
                                     .type = NVTX_RANGE, .domain = MPI_DOMAIN,
                                     .schema = is_collective ? MPI_COLLECTIVE_SCHEMA : 0, .name = name, .bytes = 8});
}

static int64_t get_compute_time(void)
{
    return job.layer_count * KERNEL_TIME * (job.slow_rank < job.rank_count ? 2 : 1);
}

static int64_t get_step_start(uint32_t step)
{
    return 1000 * MICROSECOND + step * (get_compute_time() + 100 * MICROSECOND);
}

static void emit_step(struct process *process, uint32_t step)
{
    int64_t start = get_step_start(step), host = start + 20 * MICROSECOND, device = host + 5 * MICROSECOND;
    int64_t end = device + get_compute_time() + 30 * MICROSECOND;
    char text[64];
    (void)snprintf(text, sizeof text, "ProfilerStep#%" PRIu32, step);
    emit_text(process, NVTX_RANGE, start, end + 40 * MICROSECOND, 0, text);
    emit_text(process, NVTX_MARK, start + 1, 0, 0, "batch loaded");
    emit(process, (struct event){EVENT_LIBC_CALL, start + 10, start + 1010, .type = 27, .name = STRING_READ});
    emit_launch(process, STRING_MEMCPY, start + 2000,
                (struct event){EVENT_COPY, start + 5000, start + 9000, .type = 1, .bytes = 4096});
    emit(process, (struct event){EVENT_CUDA_CALL, start + 2000, start + 4000, .type = 67, .name = STRING_MEMCPY});
    emit(process, (struct event){EVENT_FILL, start + 10'000, start + 11'000, .bytes = 512});
    if (job.has_graph)
        emit(process, (struct event){EVENT_GRAPH, start + 12'000, .end = start + 15'000});
    for (uint32_t layer = 0; layer < job.layer_count; layer++) {
        int64_t duration = process->rank == job.slow_rank ? 2 * KERNEL_TIME : KERNEL_TIME;
        int64_t jitter = (int64_t)random_below(&process->random_state, 500);
        (void)snprintf(text, sizeof text, "aten::mm, seq = %" PRIu32 ", op_id = %" PRIu32, layer, process->correlation);
        emit_text(process, NVTX_RANGE, host + jitter, host + 4 * MICROSECOND + jitter, 0, text);
        emit_launch(
            process, STRING_LAUNCH, host + MICROSECOND + jitter / 2,
            (struct event){EVENT_KERNEL, device + jitter, device + jitter + duration - 500, .name = STRING_GEMM});
        host += 5 * MICROSECOND;
        device += duration;
    }
    emit(process, (struct event){EVENT_NVTX, host, host + 4 * MICROSECOND, .type = NVTX_RANGE, .domain = NCCL_DOMAIN,
                                 .schema = NCCL_SIZE_SCHEMA, .name = STRING_NCCL_ALLREDUCE, .bytes = 1 << 20});
    emit_launch(process, STRING_LAUNCH, host + MICROSECOND,
                (struct event){EVENT_KERNEL, device, end, .name = STRING_NCCL_KERNEL});
    host += 5 * MICROSECOND;
    emit(process, (struct event){EVENT_CUDA_CALL, host, end + 2, .correlation = ++process->correlation,
                                 .name = STRING_SYNCHRONIZE});
    emit(process, (struct event){EVENT_WAIT, host + 1, end + 1, .correlation = process->correlation});
    emit_mpi_call(process, STRING_MPI_ALLREDUCE, end + 10 * MICROSECOND, end + 20 * MICROSECOND);
}

/* The domains are named last, since records come in no order. */
static void emit_process(struct process *process)
{
    int64_t end = get_step_start(job.step_count);
    char name[32];
    emit_mpi_call(process, STRING_MPI_INIT, 0, 400 * MICROSECOND);
    emit(process,
         (struct event){EVENT_NVTX, 500 * MICROSECOND, 900 * MICROSECOND, .type = NVTX_RANGE, .domain = NCCL_DOMAIN,
                        .schema = NCCL_INIT_SCHEMA, .name = STRING_NCCL_INIT, .bytes = job.rank_count});
    for (uint32_t step = 0; step < job.step_count; step++)
        emit_step(process, step);
    emit_mpi_call(process, STRING_MPI_FINALIZE, end, end + 10 * MICROSECOND);
    emit_text(process, NVTX_DOMAIN_NAME, 0, 0, NCCL_DOMAIN, "NCCL");
    (void)snprintf(name, sizeof name, "MPI Rank %" PRIu32, process->rank);
    if (job.has_mpi) {
        emit_text(process, NVTX_DOMAIN_NAME, 0, 0, MPI_DOMAIN, "MPI");
        emit_text(process, NVTX_THREAD_NAME, 0, 0, 0, name);
    }
}

static void write_session(const char *directory, uint32_t first_rank)
{
    uint32_t count = job.processes_per_file;
    int64_t shift = ((int64_t)(first_rank % 5) - 1) * 111'000'000;
    struct session session = {JOB_START + job.start_seconds * INT64_C(1'000'000'000) - shift,
                              .first_process = job.first_pid + job.rank_count - first_rank - count,
                              .process_count = count,
                              .first_rank = first_rank,
                              .world_size = job.rank_count,
                              .has_rank_variable = !job.lacks_variables,
                              .has_mpi = job.has_mpi,
                              .has_blobs = job.has_blobs,
                              .has_unknown_clock = job.has_unknown_clock,
                              .has_wrong_count = job.has_wrong_count,
                              .has_unknown_layout = job.has_unknown_layout,
                              .batch_record_count = job.batch_record_count,
                              .record_padding = job.record_padding,
                              .output_line_count = job.output_line_count,
                              .compression = job.compression};
    char export_path[4096], report_path[4096];
    (void)snprintf(session.host, sizeof session.host, "node%" PRIu32, first_rank / 4);
    (void)snprintf(export_path, sizeof export_path, "%s/report_%" PRIu32 ".sqlite", directory, session.first_process);
    (void)snprintf(report_path, sizeof report_path, "%s/report_%" PRIu32 ".nsys-rep", directory, session.first_process);
    struct export_writer export = {};
    struct report_writer report = {&session, .path = report_path};
    if (!job.only_reports)
        open_export(&export, export_path, &session);
    if (count > 1)
        emit(&(struct process){&export, &report, job.first_pid - 1, .shift = shift},
             (struct event){EVENT_LIBC_CALL, 10, 20, .type = 27, .name = STRING_READ});
    for (uint32_t index = 0; index < count; index++)
        emit_process(&(struct process){&export, &report, session.first_process + index, first_rank + index,
                                       .shift = shift, .random_state = first_rank + index});
    if (!job.only_reports)
        close_export(&export);
    if (!job.only_exports)
        close_report(&report);
}

static void parse_options(int argc, char **argv)
{
    static uint32_t *const NUMBERS[] = {&job.layer_count,    &job.processes_per_file, &job.slow_rank,
                                        &job.start_seconds,  &job.first_pid,          &job.batch_record_count,
                                        &job.record_padding, &job.output_line_count};
    static const struct option OPTIONS[] = {{"layers", required_argument, nullptr, 'n'},
                                            {"processes", required_argument, nullptr, 'n'},
                                            {"slow-rank", required_argument, nullptr, 'n'},
                                            {"start", required_argument, nullptr, 'n'},
                                            {"first-pid", required_argument, nullptr, 'n'},
                                            {"batch-records", required_argument, nullptr, 'n'},
                                            {"record-padding", required_argument, nullptr, 'n'},
                                            {"output-lines", required_argument, nullptr, 'n'},
                                            {"compression", required_argument, nullptr, 'c'},
                                            {"reports", no_argument, &job.only_reports, 1},
                                            {"exports", no_argument, &job.only_exports, 1},
                                            {"mpi", no_argument, &job.has_mpi, 1},
                                            {"no-variables", no_argument, &job.lacks_variables, 1},
                                            {"blobs", no_argument, &job.has_blobs, 1},
                                            {"graph", no_argument, &job.has_graph, 1},
                                            {"unknown-clock", no_argument, &job.has_unknown_clock, 1},
                                            {"wrong-count", no_argument, &job.has_wrong_count, 1},
                                            {"unknown-layout", no_argument, &job.has_unknown_layout, 1},
                                            {"wrong-string", no_argument, &job.has_wrong_string, 1},
                                            {}};
    for (int option, index = 0; (option = getopt_long(argc, argv, "", OPTIONS, &index)) != -1;) {
        if (option == 'n')
            *NUMBERS[index] = number_argument(optarg, 0);
        else if (option == 'c')
            job.compression = optarg;
        else if (option != 0)
            errx(2, "%s", USAGE);
    }
    if (argc - optind != 3 || job.processes_per_file == 0 || job.batch_record_count == 0)
        errx(2, "%s", USAGE);
}

int main(int argc, char **argv)
{
    parse_options(argc, argv);
    job.rank_count = number_argument(argv[optind + 1], 1);
    job.step_count = number_argument(argv[optind + 2], 1);
    for (uint32_t rank = 0; rank + job.processes_per_file <= job.rank_count; rank += job.processes_per_file)
        write_session(argv[optind], rank);
    return 0;
}
