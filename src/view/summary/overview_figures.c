#include "view/summary/overview_figures.h"

#include "analysis/diagnosis/findings.h"
#include "analysis/diagnosis/metrics.h"
#include "analysis/run/gpu_tables.h"
#include "analysis/run/per_rank_tables.h"
#include "analysis/run/workers.h"
#include "base/human_format.h"
#include "event/host_call_class.h"

#include <stdlib.h>

constexpr size_t MAX_LIST_ROWS = 5;
constexpr size_t MAX_PATH_ROWS = 3;
constexpr size_t SCREEN_COLUMNS = 80;
constexpr size_t NAME_COLUMNS = 48;
constexpr size_t MIN_LABEL_COLUMNS = 10;
constexpr size_t MAX_LABEL_COLUMNS = 24;
constexpr size_t HEADER_LINES = 2; /* an empty line, and the titles of the columns */
constexpr double WHOLE_SHARE = 1e9;

/* Each is ABSENT if the trace cannot give it. */
struct metrics {
    int64_t step, wait_share, exposed_communication, io;
    int64_t gpu_compute, gpu_communication, gpu_copy, gpu_idle;
    int64_t load_balance, communication_efficiency, parallel_efficiency;
    struct {
        int64_t median, percentile;
    } latencies[STEP_KIND_COUNT];
};

/* The lists' sources, beside the activity totals. */
struct list_totals {
    struct path_totals paths;
    struct operator_totals operators;
};

enum top_list : uint8_t {
    LIST_OPERATORS,
    LIST_KERNELS,
    LIST_PATHS,
    LIST_FUNCTIONS,
    LIST_COUNT
};

size_t count_lines(const struct buffer *text)
{
    size_t count = 0;
    for (size_t i = 0; i < text->length; i++)
        count += text->data[i] == '\n';
    return count;
}

static int load_metrics(struct run_tables *tables, struct metrics *metrics, struct error *err)
{
    const struct {
        const char *name;
        int64_t *value;
    } fields[] = {{"step_s", &metrics->step},
                  {"wait_share", &metrics->wait_share},
                  {"io_s", &metrics->io},
                  {"exposed_comm_s", &metrics->exposed_communication},
                  {"gpu_compute_share", &metrics->gpu_compute},
                  {"gpu_exposed_comm_share", &metrics->gpu_communication},
                  {"gpu_copy_share", &metrics->gpu_copy},
                  {"gpu_idle_share", &metrics->gpu_idle},
                  {"load_balance", &metrics->load_balance},
                  {"communication_efficiency", &metrics->communication_efficiency},
                  {"parallel_efficiency", &metrics->parallel_efficiency},
                  {METRIC_NAMES[METRIC_PREFILL_STEP], &metrics->latencies[STEP_PREFILL].median},
                  {METRIC_NAMES[METRIC_PREFILL_STEP_P99], &metrics->latencies[STEP_PREFILL].percentile},
                  {METRIC_NAMES[METRIC_DECODE_STEP], &metrics->latencies[STEP_DECODE].median},
                  {METRIC_NAMES[METRIC_DECODE_STEP_P99], &metrics->latencies[STEP_DECODE].percentile},
                  {METRIC_NAMES[METRIC_MIXED_STEP], &metrics->latencies[STEP_MIXED].median},
                  {METRIC_NAMES[METRIC_MIXED_STEP_P99], &metrics->latencies[STEP_MIXED].percentile}};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        *fields[i].value = ABSENT;
    struct table_reader reader = run_table_read(tables, &METRIC_TABLE);
    TABLE_EACH(struct metric_row, row, &reader)
        for (size_t i = 0; i < COUNT_OF(fields); i++)
            if (strcmp(row->name, fields[i].name) == 0)
                *fields[i].value = row->value;
    return table_reader_close(&reader, 0, err);
}

static struct short_text format_share(int64_t billionths)
{
    return format_percent((double)MAX(billionths, 0), WHOLE_SHARE);
}

static void append_latencies(struct buffer *lines, const struct metrics *metrics)
{
    for (enum step_kind kind = STEP_PREFILL; kind < STEP_KIND_COUNT; kind++)
        if (metrics->latencies[kind].median != ABSENT)
            buffer_printf(lines, "A %s step: median %s, 99th percentile %s.\n", get_step_kind_name(kind),
                          format_duration((uint64_t)metrics->latencies[kind].median).text,
                          format_duration((uint64_t)metrics->latencies[kind].percentile).text);
}

/* On one line. */
static void append_idle_cause(struct buffer *lines, const struct symbols *symbols, const struct idle_totals *idle)
{
    const struct idle_cause_total *cause = &idle->causes[0];
    size_t line_start = lines->length;
    buffer_printf(lines, "Main idle cause: %s (%s)", get_idle_cause_name(cause->cause),
                  format_percent((double)cause->time, (double)idle->time).text);
    if (cause->name != 0) {
        buffer_append_string(lines, ", above all at ");
        append_truncated(lines, symbols_get(symbols, cause->name)->name,
                         SCREEN_COLUMNS - 1 - (lines->length - line_start));
    }
    buffer_append_string(lines, ".\n");
}

static void append_metrics(struct buffer *out, const struct metrics *metrics, const struct symbols *symbols,
                           const struct idle_totals *idle)
{
    struct buffer sentences = {0}, lines = {0};
    append_latencies(&lines, metrics);
    /* The median of all steps says little beside those of each kind. */
    if (metrics->step != ABSENT && (lines.length == 0 || metrics->exposed_communication > 0)) {
        buffer_printf(&sentences, "Median step: %s", format_duration((uint64_t)metrics->step).text);
        if (metrics->exposed_communication > 0)
            buffer_printf(&sentences, ", with %s of exposed communication",
                          format_duration((uint64_t)metrics->exposed_communication).text);
        buffer_append_string(&sentences, ". ");
    }
    if (metrics->wait_share != ABSENT)
        buffer_printf(&sentences, "Waiting: %s%s. ", format_share(metrics->wait_share).text,
                      metrics->step != ABSENT ? "" : " of the ranks' time");
    if (metrics->io != ABSENT)
        buffer_printf(&sentences, "I/O: %s for the mean rank. ", format_duration((uint64_t)metrics->io).text);
    sentences.length -= sentences.length > 0; /* the last space */
    append_wrapped(&lines, "", &sentences);
    if (metrics->gpu_compute != ABSENT)
        buffer_printf(&lines, "GPU time: %s compute, %s exposed communication, %s copies, %s idle.\n",
                      format_share(metrics->gpu_compute).text, format_share(metrics->gpu_communication).text,
                      format_share(metrics->gpu_copy).text, format_share(metrics->gpu_idle).text);
    if (idle->time > 0)
        append_idle_cause(&lines, symbols, idle);
    if (metrics->parallel_efficiency != ABSENT)
        buffer_printf(&lines, "Parallel efficiency: %s (load balance %s, communication %s).\n",
                      format_share(metrics->parallel_efficiency).text, format_share(metrics->load_balance).text,
                      format_share(metrics->communication_efficiency).text);
    if (lines.length > 0)
        buffer_printf(out, "\n%s", buffer_string(&lines));
    out->failed |= lines.failed;
    buffer_free(&sentences);
    buffer_free(&lines);
}

static void append_activity_row(struct buffer *out, const struct activity_times *times, const char *noun,
                                const char *remark)
{
    double total = 0;
    for (int activity = 0; activity < ACTIVITY_COUNT; activity++)
        total += times->time[activity];
    if (times->thread_count > 0)
        buffer_printf(out, "%9s %14s %7s %7s  %s%s\n", format_percent(times->time[ACTIVITY_COMPUTE], total).text,
                      format_percent(times->time[ACTIVITY_COMMUNICATION], total).text,
                      format_percent(times->time[ACTIVITY_IO], total).text,
                      format_percent(times->time[ACTIVITY_IDLE], total).text,
                      format_count(times->thread_count, noun).text, remark);
}

static void append_activities(struct buffer *out, const struct activity_totals *totals)
{
    bool has_one_thread_per_rank =
        totals->thread_count == totals->rank_count && totals->cpu.thread_count == totals->rank_count;
    buffer_printf(out, "\n%9s %14s %7s %7s  of the time of\n", "compute", "communication", "I/O", "idle");
    append_activity_row(out, &totals->cpu, has_one_thread_per_rank ? "rank" : "thread",
                        totals->cpu.thread_count < totals->thread_count ? "; others hardly run" : "");
    append_activity_row(out, &totals->gpu, "GPU stream", ", each rank's busiest");
}

/* A long label loses its end, which is marked. */
static void append_label(struct buffer *out, const struct trace_filter *filter, uint64_t label, size_t columns)
{
    struct buffer text = {0};
    if (label != (uint64_t)ABSENT)
        append_rank_label(&text, filter, label);
    buffer_printf(out, "%*s", (int)(columns - MIN(columns, text.length)), "");
    append_truncated(out, buffer_string(&text), columns);
    out->failed |= text.failed;
    buffer_free(&text);
}

static size_t get_label_columns(const struct trace_filter *filter, const struct function_totals *totals,
                                size_t row_count)
{
    struct buffer text = {0};
    size_t columns = MIN_LABEL_COLUMNS;
    for (size_t i = 0; i < MIN(totals->functions.count, row_count); i++, text.length = 0) {
        if (totals->functions.items[i].max_label != (uint64_t)ABSENT)
            append_rank_label(&text, filter, totals->functions.items[i].max_label);
        columns = MAX(columns, text.length);
    }
    buffer_free(&text);
    return MIN(columns, MAX_LABEL_COLUMNS);
}

/* The time between calls is a row of the list, so that the shares of all rows add up to 100%. */
static void append_functions(struct buffer *out, const struct analysis *analysis, const struct function_totals *totals,
                             double time_between_calls, size_t row_count, const char *title)
{
    double total = time_between_calls;
    ARRAY_EACH(function, &totals->functions)
        total += (double)function->total;
    size_t columns = get_label_columns(analysis->filter, totals, row_count);
    if (row_count > 0)
        buffer_printf(out, "\n%9s %9s %*s  %s\n", "share", "max/mean", (int)columns, "on rank", title);
    for (size_t row = 0, index = 0; row < row_count; row++) {
        if (index == totals->functions.count || time_between_calls > (double)totals->functions.items[index].total) {
            buffer_printf(out, "%9s %9s %*s  (in no function)\n", format_percent(time_between_calls, total).text, "",
                          (int)columns, "");
            time_between_calls = 0;
            continue;
        }
        const struct function_total *function = &totals->functions.items[index++];
        buffer_printf(out, "%9s %9s ", format_percent((double)function->total, total).text,
                      format_ratio((double)function->max, (double)function->total / (double)totals->rank_count).text);
        append_label(out, analysis->filter, function->max_label, columns);
        buffer_append_string(out, "  ");
        append_truncated(out, symbols_get(analysis->storage.symbols, function->name)->name,
                         NAME_COLUMNS + MIN_LABEL_COLUMNS - columns);
        buffer_append_string(out, "\n");
    }
}

/* The end of a path tells it from the others. */
static void append_path(struct buffer *out, const char *path)
{
    size_t length = strlen(path);
    bool is_cut = length > NAME_COLUMNS;
    for (path += is_cut ? length - (NAME_COLUMNS - 3) : 0; is_cut && (*path & 0xc0) == 0x80;)
        path++;
    buffer_append_string(out, is_cut ? "..." : "");
    append_truncated(out, path, NAME_COLUMNS - (is_cut ? 3 : 0));
}

static void append_paths(struct buffer *out, const struct symbols *symbols, const struct path_totals *totals,
                         size_t row_count)
{
    if (row_count > 0)
        buffer_printf(out, "\n%9s %9s %10s  top files, of %s; all threads added up\n", "of I/O", "time", "calls",
                      format_count(totals->paths.count, nullptr).text);
    for (size_t i = 0; i < row_count; i++) {
        const struct file_io_row *row = &totals->paths.items[i];
        buffer_printf(out, "%9s %9s %10s  ", format_percent((double)row->time, totals->time).text,
                      format_duration(row->time).text, format_count(row->calls, nullptr).text);
        append_path(out, symbols_get(symbols, row->path)->name);
        buffer_append_string(out, "\n");
    }
}

static void append_operators(struct buffer *out, const struct symbols *symbols, const struct operator_totals *totals,
                             size_t row_count)
{
    if (row_count > 0)
        buffer_printf(out, "\n%9s %9s %10s  top operators, by GPU time\n", "share", "time", "calls");
    for (size_t i = 0; i < row_count; i++) {
        const struct operator_row *row = &totals->operators.items[i];
        buffer_printf(out, "%9s %9s %10s  ", format_percent((double)row->time, (double)totals->time).text,
                      format_duration(row->time).text, format_count(row->calls, nullptr).text);
        append_truncated(out, symbols_get(symbols, row->name)->name, NAME_COLUMNS);
        buffer_append_string(out, "\n");
    }
}

/* 0 if no work has an operator. */
static size_t count_operator_rows(const struct symbols *symbols, const struct operator_totals *totals)
{
    size_t count = totals->time > 0 ? totals->operators.count : 0;
    return count == 1 && strcmp(symbols_get(symbols, totals->operators.items->name)->name, UNATTRIBUTED_NAME) == 0
               ? 0
               : count;
}

/* Gives each list one more row in turn. A list's first row also pays for its header. */
static void allocate_rows(const size_t available[LIST_COUNT], size_t line_count, size_t row_counts[LIST_COUNT])
{
    for (size_t row = 0; row < MAX_LIST_ROWS; row++) {
        for (size_t list = 0; list < LIST_COUNT; list++) {
            size_t cost = row_counts[list] == 0 ? HEADER_LINES + 1 : 1;
            if (row_counts[list] < available[list] && cost <= line_count) {
                row_counts[list]++;
                line_count -= cost;
            }
        }
    }
}

static void append_lists(struct buffer *out, const struct analysis *analysis, const struct activity_totals *totals,
                         const struct list_totals *lists, size_t line_count)
{
    const struct path_totals *paths = &lists->paths;
    size_t kernel_count = totals->kernels.functions.count, function_count = totals->functions.functions.count;
    size_t row_counts[LIST_COUNT] = {};
    const size_t available[LIST_COUNT] = {
        [LIST_OPERATORS] = count_operator_rows(analysis->storage.symbols, &lists->operators),
        [LIST_KERNELS] = kernel_count,
        [LIST_PATHS] = kernel_count == 0 && paths->time > 0 ? MIN(paths->paths.count, MAX_PATH_ROWS) : 0,
        [LIST_FUNCTIONS] = function_count + (function_count > 0 && totals->time_between_calls > 0)};
    allocate_rows(available, line_count, row_counts);
    append_operators(out, analysis->storage.symbols, &lists->operators, row_counts[LIST_OPERATORS]);
    append_functions(out, analysis, &totals->kernels, 0, row_counts[LIST_KERNELS], "top kernels and copies");
    append_paths(out, analysis->storage.symbols, paths, row_counts[LIST_PATHS]);
    append_functions(out, analysis, &totals->functions, totals->time_between_calls, row_counts[LIST_FUNCTIONS],
                     kernel_count > 0 ? "top host functions, exclusive time" : "top functions, by exclusive time");
}

int overview_append_figures(struct run_tables *tables, const struct activity_totals *totals, bool has_idle_diagnosis,
                            size_t max_lines, struct buffer *out, struct error *err)
{
    struct metrics metrics;
    struct list_totals lists = {};
    struct idle_totals idle;
    int rc = load_metrics(tables, &metrics, err);
    if (rc == 0 && (rc = path_totals_compute(tables, &lists.paths, err)) == 0 &&
        (rc = operator_totals_compute(tables->analysis, &lists.operators, err)) == 0 &&
        (rc = idle_totals_compute(tables->analysis, &idle, err)) == 0) {
        size_t line_limit = count_lines(out) + max_lines;
        size_t activity_rows = (size_t)(totals->cpu.thread_count > 0) + (totals->gpu.thread_count > 0);
        /* A large idle time has a diagnosis, which names the cause. */
        idle.time = has_idle_diagnosis ? 0 : idle.time;
        append_metrics(out, &metrics, tables->analysis->storage.symbols, &idle);
        if (totals->kernels.functions.count == 0 && activity_rows > 0 &&
            count_lines(out) + HEADER_LINES + activity_rows <= line_limit)
            append_activities(out, totals);
        append_lists(out, tables->analysis, totals, &lists, line_limit - MIN(line_limit, count_lines(out)));
    }
    free(lists.paths.paths.items);
    free(lists.operators.operators.items);
    return rc;
}
