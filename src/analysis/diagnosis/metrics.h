/* The figures of metrics.tsv. */
#pragma once

#include "analysis/diagnosis/evidence.h"

enum metric : uint8_t {
    METRIC_DURATION,
    METRIC_STEP,
    METRIC_WAIT_SHARE,
    METRIC_IO,
    METRIC_EXPOSED_COMM,
    METRIC_GPU_COMPUTE_SHARE,
    METRIC_GPU_EXPOSED_COMM_SHARE,
    METRIC_GPU_COPY_SHARE,
    METRIC_GPU_IDLE_SHARE,
    METRIC_LOAD_BALANCE,
    METRIC_COMMUNICATION_EFFICIENCY,
    METRIC_PARALLEL_EFFICIENCY,
    METRIC_PREFILL_STEP,
    METRIC_PREFILL_STEP_P99,
    METRIC_DECODE_STEP,
    METRIC_DECODE_STEP_P99,
    METRIC_MIXED_STEP,
    METRIC_MIXED_STEP_P99,
    METRIC_COUNT
};

/* The name of a duration ends in "_s". Any other metric is a share. */
extern const char *const METRIC_NAMES[METRIC_COUNT];

extern const struct schema METRIC_SCHEMA;

[[nodiscard]] int write_metrics(const struct evidence *evidence, struct table_writer *writer, struct error *err);
