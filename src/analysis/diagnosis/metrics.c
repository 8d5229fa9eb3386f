#include "analysis/diagnosis/metrics.h"

#include "analysis/diagnosis/findings.h"
#include "analysis/diagnosis/step_latencies.h"

const struct schema METRIC_SCHEMA = {.id = 1,
                                     .columns = {
                                         COLUMN(struct metric_row, name, COLUMN_TEXT, "metric"),
                                         COLUMN(struct metric_row, value, COLUMN_SECONDS, "value"),
                                     }};

const char *const METRIC_NAMES[METRIC_COUNT] = {
    [METRIC_DURATION] = "duration_s",
    [METRIC_STEP] = "step_s",
    [METRIC_WAIT_SHARE] = "wait_share",
    [METRIC_IO] = "io_s",
    [METRIC_EXPOSED_COMM] = "exposed_comm_s",
    [METRIC_GPU_COMPUTE_SHARE] = "gpu_compute_share",
    [METRIC_GPU_EXPOSED_COMM_SHARE] = "gpu_exposed_comm_share",
    [METRIC_GPU_COPY_SHARE] = "gpu_copy_share",
    [METRIC_GPU_IDLE_SHARE] = "gpu_idle_share",
    [METRIC_LOAD_BALANCE] = "load_balance",
    [METRIC_COMMUNICATION_EFFICIENCY] = "communication_efficiency",
    [METRIC_PARALLEL_EFFICIENCY] = "parallel_efficiency",
    [METRIC_PREFILL_STEP] = "prefill_step_s",
    [METRIC_PREFILL_STEP_P99] = "prefill_step_p99_s",
    [METRIC_DECODE_STEP] = "decode_step_s",
    [METRIC_DECODE_STEP_P99] = "decode_step_p99_s",
    [METRIC_MIXED_STEP] = "mixed_step_s",
    [METRIC_MIXED_STEP_P99] = "mixed_step_p99_s",
};

struct median {
    struct external_sorter values;
    uint64_t count;
};

struct step_metrics {
    struct median elapsed, exposed_communication;
    double gpu_span, gpu_compute, gpu_communication, gpu_copy, gpu_idle;
};

static void write_metric(struct table_writer *writer, enum metric metric, uint64_t value)
{
    table_append(writer, &METRIC_SCHEMA, &(struct metric_row){METRIC_NAMES[metric], (int64_t)value});
}

static void write_share(struct table_writer *writer, enum metric metric, double part, double whole)
{
    if (whole > 0)
        write_metric(writer, metric, (uint64_t)(MIN(MAX(part / whole, 0.0), 1.0) * (double)SECOND + 0.5));
}

static int add_to_median(struct median *median, int64_t value, struct error *err)
{
    median->count += value != ABSENT;
    return value != ABSENT ? external_sorter_add(&median->values, &value, err) : 0;
}

static int write_median(struct table_writer *writer, enum metric metric, struct median *median, struct error *err)
{
    uint64_t lower = 0, upper = 0;
    int rc = external_sorter_finish(&median->values, err);
    for (uint64_t i = 0; rc == 0 && median->count > 0 && i <= median->count / 2; i++) {
        memcpy(&upper, external_sorter_peek(&median->values), sizeof upper);
        lower = i <= (median->count - 1) / 2 ? upper : lower;
        rc = external_sorter_pop(&median->values, err);
    }
    if (median->count > 0)
        write_metric(writer, metric, lower + (upper - lower) / 2);
    return rc;
}

static int load_steps(const struct evidence *evidence, struct step_metrics *steps, struct error *err)
{
    struct table_reader reader = run_table_read(evidence->tables, &STEP_TABLE);
    int rc = 0;
    for (const struct step_row *step; rc == 0 && (step = table_read(&reader)) != nullptr;) {
        if (analysis_is_helper_file(evidence->tables->analysis, step->file))
            continue;
        if (step->number != ABSENT) {
            if ((rc = add_to_median(&steps->elapsed, step->elapsed, err)) == 0)
                rc = add_to_median(&steps->exposed_communication, step->exposed_communication, err);
        } else if (step->gpu.span != ABSENT) {
            steps->gpu_span += (double)step->gpu.span;
            steps->gpu_compute += (double)step->gpu.compute;
            steps->gpu_communication += (double)step->gpu.exposed_communication;
            steps->gpu_copy += (double)step->gpu.exposed_memory;
            steps->gpu_idle += (double)step->gpu.idle;
        }
    }
    return table_reader_close(&reader, rc, err);
}

static void write_worker_times(const struct evidence *evidence, struct table_writer *writer)
{
    double duration = 0, wait = 0, io = 0;
    for (size_t index = 0; index < evidence->workers.all.count; index++) {
        duration += (double)evidence->workers.all.items[index].duration;
        io += (double)evidence->workers.all.items[index].io / (double)evidence->workers.all.count;
        wait += (double)evidence->waits.items[index].wait;
    }
    if (evidence->matching.matched_count > 0)
        write_share(writer, METRIC_WAIT_SHARE, wait, duration);
    if (io > 0)
        write_metric(writer, METRIC_IO, round_duration(io));
}

/* Without communication in the trace, compute cannot be told from waiting. */
static void write_efficiencies(const struct evidence *evidence, struct table_writer *writer)
{
    double mean = 0, largest = 0;
    bool has_communication = false;
    ARRAY_EACH(worker, &evidence->workers.all) {
        mean += (double)worker->compute / (double)evidence->workers.all.count;
        largest = MAX(largest, (double)worker->compute);
        has_communication |= worker->all_communication > 0;
    }
    if (evidence->workers.all.count < 2 || !has_communication || largest == 0)
        return;
    write_share(writer, METRIC_LOAD_BALANCE, mean, largest);
    write_share(writer, METRIC_COMMUNICATION_EFFICIENCY, largest, (double)evidence->duration);
    write_share(writer, METRIC_PARALLEL_EFFICIENCY, mean, MAX((double)evidence->duration, largest));
}

int write_metrics(const struct evidence *evidence, struct table_writer *writer, struct error *err)
{
    struct step_metrics steps = {.elapsed.values = EXTERNAL_SORTER(writer->storage.store, uint64_t, 1),
                                 .exposed_communication.values = EXTERNAL_SORTER(writer->storage.store, uint64_t, 1)};
    write_metric(writer, METRIC_DURATION, evidence->tables->analysis->span.recorded_duration);
    int rc = load_steps(evidence, &steps, err);
    if (rc == 0)
        rc = write_median(writer, METRIC_STEP, &steps.elapsed, err);
    write_worker_times(evidence, writer);
    if (rc == 0)
        rc = write_median(writer, METRIC_EXPOSED_COMM, &steps.exposed_communication, err);
    write_share(writer, METRIC_GPU_COMPUTE_SHARE, steps.gpu_compute, steps.gpu_span);
    write_share(writer, METRIC_GPU_EXPOSED_COMM_SHARE, steps.gpu_communication, steps.gpu_span);
    write_share(writer, METRIC_GPU_COPY_SHARE, steps.gpu_copy, steps.gpu_span);
    write_share(writer, METRIC_GPU_IDLE_SHARE, steps.gpu_idle, steps.gpu_span);
    write_efficiencies(evidence, writer);
    external_sorter_free(&steps.elapsed.values);
    external_sorter_free(&steps.exposed_communication.values);
    return rc != 0 ? rc : write_step_latencies(evidence, writer, err);
}
