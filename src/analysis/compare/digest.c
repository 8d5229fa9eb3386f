#include "analysis/compare/digest.h"

#include "analysis/compare/digest_parts.h"
#include "analysis/diagnosis/evidence.h"
#include "analysis/diagnosis/findings.h"

/* Bounds the search for missing ranks if a trace states an absurd world size. */
constexpr uint64_t MAX_WORLD_SIZE = 1 << 24;

#define RUN_COLUMN(member, type) COLUMN(struct digest_run, member, type, nullptr)
#define ROW_COLUMN(member, type) COLUMN(struct digest_row, member, type, nullptr)

const struct schema DIGEST_RUN_SCHEMA = {.columns = {
                                             RUN_COLUMN(rank_count, COLUMN_UNSIGNED),
                                             RUN_COLUMN(world_size, COLUMN_UNSIGNED),
                                             RUN_COLUMN(ranks_with_steps, COLUMN_UNSIGNED),
                                             RUN_COLUMN(step_count, COLUMN_UNSIGNED),
                                             RUN_COLUMN(step_coverage, COLUMN_UNSIGNED),
                                             RUN_COLUMN(lower_quartile, COLUMN_UNSIGNED),
                                             RUN_COLUMN(upper_quartile, COLUMN_UNSIGNED),
                                             RUN_COLUMN(mean_step_time, COLUMN_UNSIGNED),
                                             RUN_COLUMN(duration, COLUMN_UNSIGNED),
                                             RUN_COLUMN(is_partial, COLUMN_BOOL),
                                             RUN_COLUMN(lacks_ranks, COLUMN_BOOL),
                                             RUN_COLUMN(is_damaged, COLUMN_BOOL),
                                         }};

const struct schema DIGEST_ROW_SCHEMA = {.id = 1,
                                         .columns = {
                                             ROW_COLUMN(kind, COLUMN_UNSIGNED),
                                             ROW_COLUMN(is_waiting, COLUMN_BOOL),
                                             ROW_COLUMN(name, COLUMN_TEXT),
                                             ROW_COLUMN(detail, COLUMN_TEXT),
                                             ROW_COLUMN(calls, COLUMN_UNSIGNED),
                                             ROW_COLUMN(whole.total, COLUMN_UNSIGNED),
                                             ROW_COLUMN(whole.max, COLUMN_UNSIGNED),
                                             ROW_COLUMN(whole.max_rank, COLUMN_TEXT),
                                             ROW_COLUMN(in_steps.total, COLUMN_UNSIGNED),
                                             ROW_COLUMN(in_steps.max, COLUMN_UNSIGNED),
                                             ROW_COLUMN(in_steps.max_rank, COLUMN_TEXT),
                                         }};

static int write_metric_rows(struct run_tables *tables, struct table_writer *writer, struct error *err)
{
    struct table_reader reader = run_table_read(tables, &METRIC_TABLE);
    TABLE_EACH(struct metric_row, metric, &reader)
        table_append(writer, &DIGEST_ROW_SCHEMA,
                     &(struct digest_row){DIGEST_METRIC, .name = metric->name, .detail = "",
                                          .whole.total = (uint64_t)metric->value});
    return table_reader_close(&reader, 0, err);
}

static int write_finding_rows(struct run_tables *tables, struct digest_run *run, struct table_writer *writer,
                              struct error *err)
{
    struct table_reader reader = run_table_read(tables, &FINDING_TABLE);
    uint64_t position = 0;
    TABLE_EACH(struct finding_row, finding, &reader) {
        run->is_damaged |= strcmp(finding->kind, "damage") == 0;
        table_append(writer, &DIGEST_ROW_SCHEMA,
                     &(struct digest_row){strcmp(finding->level, "warning") == 0 ? DIGEST_WARNING : DIGEST_DIAGNOSIS,
                                          .name = finding->kind, .detail = finding->text, .whole.total = ++position});
    }
    return table_reader_close(&reader, 0, err);
}

static bool lacks_selected_ranks(const struct evidence *evidence)
{
    const char *selection = evidence->tables->analysis->filter->trace->options.ranks;
    if (selection == nullptr)
        return evidence->is_partial;
    bool is_selected = false;
    for (uint32_t rank = 0; !is_selected && rank < MIN(evidence->world_size, MAX_WORLD_SIZE); rank++)
        if (worker_index_get(&evidence->workers.by_rank, rank) == ID_MISSING)
            rank_list_parse(selection, rank, &is_selected);
    return is_selected;
}

int digest_write(struct run_tables *tables, struct table_writer *writer, struct error *err)
{
    struct evidence evidence = {.tables = tables};
    int rc = evidence_load(&evidence, err);
    struct digest_run run = {.rank_count = evidence.workers.all.count,
                             .world_size = MAX(evidence.world_size, evidence.workers.all.count),
                             .duration = tables->analysis->span.recorded_duration,
                             .is_partial = evidence.is_partial,
                             .lacks_ranks = lacks_selected_ranks(&evidence)};
    struct first_step first_step = {};
    if (rc == 0)
        rc = write_metric_rows(tables, writer, err);
    if (rc == 0)
        rc = write_finding_rows(tables, &run, writer, err);
    if (rc == 0)
        rc = digest_write_steps(tables, &run, &first_step, writer, err);
    if (rc == 0)
        rc = digest_write_functions(&evidence.workers, &first_step, writer, err);
    if (rc == 0)
        rc = digest_write_gpu_tables(tables, &first_step, writer, err);
    table_append(writer, &DIGEST_RUN_SCHEMA, &run);
    evidence_free(&evidence);
    return rc;
}
