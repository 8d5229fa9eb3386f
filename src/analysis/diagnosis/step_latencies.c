#include "analysis/diagnosis/step_latencies.h"

#include "analysis/diagnosis/findings.h"
#include "analysis/diagnosis/metrics.h"

struct latency_metrics {
    enum metric median, percentile;
};

static const struct latency_metrics LATENCY_METRICS[STEP_KIND_COUNT] = {
    [STEP_PREFILL] = {METRIC_PREFILL_STEP, METRIC_PREFILL_STEP_P99},
    [STEP_DECODE] = {METRIC_DECODE_STEP, METRIC_DECODE_STEP_P99},
    [STEP_MIXED] = {METRIC_MIXED_STEP, METRIC_MIXED_STEP_P99},
};

struct latency {
    uint64_t kind, elapsed;
};

enum step_kind find_step_kind(const struct symbol *name)
{
    for (enum step_kind kind = STEP_PREFILL; name != nullptr && kind < STEP_KIND_COUNT; kind++)
        if (strcmp(name->name, get_step_kind_name(kind)) == 0)
            return kind;
    return STEP_UNNAMED;
}

/* Takes the sorter's next `count` rows. The percentile is by nearest rank. */
static int write_quantiles(struct external_sorter *sorter, uint64_t count, struct latency_metrics metrics,
                           struct table_writer *writer, struct error *err)
{
    uint64_t lower = 0, upper = 0, percentile = 0;
    int rc = 0;
    for (uint64_t index = 0; rc == 0 && index < count; index++) {
        uint64_t elapsed = ((const struct latency *)external_sorter_peek(sorter))->elapsed;
        lower = index == (count - 1) / 2 ? elapsed : lower;
        upper = index == count / 2 ? elapsed : upper;
        percentile = index == count - count / 100 - 1 ? elapsed : percentile;
        rc = external_sorter_pop(sorter, err);
    }
    table_append(writer, &METRIC_SCHEMA,
                 &(struct metric_row){METRIC_NAMES[metrics.median], (int64_t)(lower + (upper - lower) / 2)});
    table_append(writer, &METRIC_SCHEMA, &(struct metric_row){METRIC_NAMES[metrics.percentile], (int64_t)percentile});
    return rc;
}

int write_step_latencies(const struct evidence *evidence, struct table_writer *writer, struct error *err)
{
    struct external_sorter sorter = EXTERNAL_SORTER(writer->storage.store, struct latency, 2);
    struct table_reader reader = run_table_read(evidence->tables, &STEP_TABLE);
    uint64_t counts[STEP_KIND_COUNT] = {};
    int rc = 0;
    for (const struct step_row *step; rc == 0 && (step = table_read(&reader)) != nullptr;) {
        enum step_kind kind = find_step_kind(symbols_get(writer->storage.symbols, step->name));
        if (kind == STEP_UNNAMED || analysis_is_helper_file(evidence->tables->analysis, step->file))
            continue;
        counts[kind]++;
        rc = external_sorter_add(&sorter, &(struct latency){kind, (uint64_t)step->elapsed}, err);
    }
    if ((rc = table_reader_close(&reader, rc, err)) == 0)
        rc = external_sorter_finish(&sorter, err);
    for (enum step_kind kind = STEP_PREFILL; rc == 0 && kind < STEP_KIND_COUNT; kind++)
        if (counts[kind] > 0)
            rc = write_quantiles(&sorter, counts[kind], LATENCY_METRICS[kind], writer, err);
    external_sorter_free(&sorter);
    return rc;
}
