#include "analysis/run/run_table.h"

constexpr size_t MIN_BUILDER_MEMORY = 4 * MIB;

struct build_job {
    struct run_tables *tables;
    const struct run_table *table;
};

void run_tables_free(struct run_tables *tables)
{
    for (size_t slot = 0; slot < SLOT_COUNT; slot++)
        block_list_free(tables->analysis->storage.store, &tables->slots[slot].blocks);
}

static int build_table(void *context, struct error *err);

static int ensure_built(struct run_tables *tables, const struct run_table *table, struct error *err)
{
    return result_compute(&tables->slots[table->slot].result, &tables->analysis->filter->trace->report, build_table,
                          &(struct build_job){tables, table}, err);
}

/* All that the builder waits for is done before its reservation, as budget_reserve() requires. */
static int build_table(void *context, struct error *err)
{
    struct run_tables *tables = ((const struct build_job *)context)->tables;
    const struct run_table *table = ((const struct build_job *)context)->table;
    struct budget *budget = tables->analysis->storage.store->budget;
    /* table->memory is a worst case. At the class's limit the builder runs alone, and any excess is fixed overhead. */
    size_t memory = MAX(MIN(table->memory, budget_get_limit(budget, BUDGET_ANALYSIS)), MIN_BUILDER_MEMORY);
    int rc = analysis_run(tables->analysis, table->part, err);
    if (rc == 0 && table->dependency != nullptr)
        rc = ensure_built(tables, table->dependency, err);
    if (rc != 0 || (rc = budget_reserve(budget, BUDGET_ANALYSIS, memory, err)) != 0)
        return rc;
    struct table_writer writer = {tables->analysis->storage, .blocks = &tables->slots[table->slot].blocks};
    rc = table_writer_finish(&writer, table->build(tables, &writer, err), err);
    budget_release(budget, BUDGET_ANALYSIS, memory);
    return rc;
}

struct table_reader run_table_read(struct run_tables *tables, const struct run_table *table)
{
    struct table_reader reader = {tables->analysis->storage, &tables->slots[table->slot].blocks,
                                  .schema = table->schema};
    reader.rc = ensure_built(tables, table, &reader.error);
    return reader;
}
