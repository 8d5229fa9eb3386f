/* The diagnosis `gpu_idle`: where the GPUs' idle time is large, its main cause. */
#pragma once

#include "analysis/diagnosis/diagnosis.h"
#include "analysis/run/gpu_tables.h"

struct idle_diagnosis {
    struct idle_totals totals;
    uint64_t gpu_span; /* of all files */
    size_t file_count; /* with device work */
};

[[nodiscard]] int diagnose_idle_time(const struct evidence *evidence, struct idle_diagnosis *idle, struct error *err);

/* Whether it says more than the diagnosis of the ranks, and so comes first. */
bool idle_diagnosis_is_main(const struct idle_diagnosis *idle, const struct diagnosis *ranks);

/* Appends a finding_row to the table of `schema`, unless the idle time is small. */
[[nodiscard]] int idle_diagnosis_write(const struct idle_diagnosis *idle, struct table_writer *writer,
                                       const struct schema *schema, struct error *err);
