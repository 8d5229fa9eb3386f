#include "analysis/compare/digest_parts.h"
#include "analysis/compare/digest_totals.h"
#include "analysis/diagnosis/evidence.h"
#include "analysis/run/gpu_tables.h"

/* By name alone, so that an operator whose shapes changed is still compared with itself. */
static int add_operators(struct digest_totals *totals, const struct first_step *first_step, struct error *err)
{
    struct operator_totals operators = {};
    int rc = operator_totals_compute(totals->analysis, &operators, err);
    for (size_t i = 0; rc == 0 && i < operators.operators.count; i++) {
        const struct operator_row *row = &operators.operators.items[i];
        const struct symbol *symbol = symbols_get(totals->analysis->storage.symbols, row->name);
        bool communicates = classify_activity(symbol, ACTIVITY_COMPUTE) == ACTIVITY_COMMUNICATION;
        uint64_t step_time = row->step_time - (first_step->is_excluded ? row->first_step_time : 0);
        struct digest_sample sample = {row->calls, row->time, step_time, communicates ? row->time : 0};
        rc = digest_totals_add(totals, (struct digest_key){DIGEST_OPERATOR, .name = row->name}, (uint64_t)ABSENT,
                               &sample, err);
    }
    free(operators.operators.items);
    return rc;
}

/* Gaps with no launch have no step, so those of the first are among them. */
static uint64_t get_idle_step_time(const struct gpu_idle_row *row, const struct first_step *first_step)
{
    if (row->cause == IDLE_UNKNOWN || first_step->number == ABSENT)
        return row->step_time;
    return row->step != first_step->number ? round_duration((double)row->step_time * first_step->idle_scale) : 0;
}

static int add_idle_row(struct digest_totals *totals, const struct gpu_idle_row *row,
                        const struct first_step *first_step, struct error *err)
{
    const struct symbol *cause = symbols_intern(totals->analysis->storage.symbols, row->cause_name, "");
    if (cause == nullptr)
        return error_no_memory(err);
    struct digest_sample sample = {
        .time = row->time, .step_time = get_idle_step_time(row, first_step), .waiting_time = row->time};
    int rc =
        digest_totals_add(totals, (struct digest_key){DIGEST_GPU_IDLE, .name = cause->id}, row->file, &sample, err);
    if (rc != 0 || row->name == 0)
        return rc;
    return digest_totals_add(totals, (struct digest_key){DIGEST_GPU_IDLE_FUNCTION, cause->id, row->name}, row->file,
                             &sample, err);
}

static int add_idle_causes(struct run_tables *tables, const struct first_step *first_step, struct digest_totals *totals,
                           struct error *err)
{
    struct table_reader reader = run_table_read(tables, &GPU_IDLE_TABLE);
    int rc = 0;
    for (const struct gpu_idle_row *row; rc == 0 && (row = table_read(&reader)) != nullptr;)
        rc = add_idle_row(totals, row, first_step, err);
    return table_reader_close(&reader, rc, err);
}

int digest_write_gpu_tables(struct run_tables *tables, const struct first_step *first_step, struct table_writer *writer,
                            struct error *err)
{
    struct digest_totals totals = {.analysis = tables->analysis};
    int rc = add_operators(&totals, first_step, err);
    if (rc == 0)
        rc = add_idle_causes(tables, first_step, &totals, err);
    for (enum digest_kind kind = DIGEST_OPERATOR; rc == 0 && kind <= DIGEST_GPU_IDLE_FUNCTION; kind++)
        rc = digest_totals_write(&totals, kind, writer, err);
    digest_totals_free(&totals);
    return rc;
}
