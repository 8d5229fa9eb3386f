#include "tree/shard_plan.h"

#include "format/opening.h"

#include <stdlib.h>

/* The cost of a unit beyond its bytes, so that empty ones are spread too. */
static constexpr uint64_t UNIT_OVERHEAD = 256;

struct file_info {
    uint64_t size;       /* as stored; 0 if indexing does not read it */
    uint32_t rank_count; /* of the recorded ranks that have records in it */
    uint32_t unit;       /* from 1; 0 until it has one */
};

/* What cannot be divided between tasks, or a task's total. */
struct load {
    uint64_t size;
    uint32_t id;
};

struct planner {
    struct trace *trace;
    struct shard shard;
    const struct rank *ranks;
    size_t rank_count;
    struct file_info *files; /* by entry */
    uint32_t *rank_units;
    struct load *units;
    uint32_t unit_count;
    struct load *tasks; /* a min-heap */
    bool *owns_unit;    /* by id */
};

/* A file that cannot be examined counts as empty. Its task reports the failure. */
static int measure_file(void *context, size_t number, struct error *err)
{
    struct planner *planner = context;
    const struct trace *trace = planner->trace;
    struct entry *entry = &trace->catalog.entries.items[number];
    struct file_info *file = &planner->files[number];
    if (entry->file == nullptr || !trace_covers(trace, entry))
        return 0;
    /* Every task that surveys ranks reads the definitions, so those burden no single one. */
    bool is_read_by_all = planner->rank_count > 0 && trace->format->role_of != nullptr &&
                          trace->format->role_of(trace, entry) == FILE_SHARED;
    if (file->rank_count == 0 && (entry_decoded(entry) == nullptr || is_read_by_all))
        return 0;
    /* An error that other tasks may not see would give this one a different plan. */
    int rc = source_file_get_size(entry->file, &file->size, err);
    return rc == EINTR || rc == EIO || rc == ESTALE ? rc : 0;
}

static uint32_t add_unit(struct planner *planner, uint64_t size)
{
    uint32_t id = ++planner->unit_count;
    planner->units[id - 1] = (struct load){.size = size + UNIT_OVERHEAD, .id = id};
    return id;
}

/* A rank's part of a plain file that holds several. */
static uint64_t estimate_part_size(const struct planner *planner, const struct rank *rank)
{
    const struct trace *trace = planner->trace;
    const struct file_info *file = &planner->files[rank->entry];
    return trace->format->get_part_size != nullptr ? trace->format->get_part_size(trace, rank)
                                                   : file->size / file->rank_count;
}

static uint32_t assign_rank_to_unit(struct planner *planner, const struct rank *rank)
{
    struct file_info *first = &planner->files[rank->entry];
    if (first->rank_count > 1 && entry_decoded(catalog_entry(&planner->trace->catalog, rank->entry)) == nullptr)
        return add_unit(planner, estimate_part_size(planner, rank));
    uint32_t unit = first->unit != 0 ? first->unit : add_unit(planner, 0);
    for (uint32_t i = 0; i < rank_entry_count(rank); i++) {
        struct file_info *file = &planner->files[rank_entry(rank, i)];
        if (file->unit == 0) {
            file->unit = unit;
            planner->units[unit - 1].size += file->size;
        }
    }
    return unit;
}

static void form_units(struct planner *planner)
{
    const struct catalog *catalog = &planner->trace->catalog;
    for (size_t i = 0; i < planner->rank_count; i++)
        planner->rank_units[i] = assign_rank_to_unit(planner, &planner->ranks[i]);
    for (size_t number = 0; number < catalog->entries.count; number++) {
        struct file_info *file = &planner->files[number];
        const struct entry *entry = &catalog->entries.items[number];
        if (file->unit == 0 && entry->blob != nullptr && trace_covers(planner->trace, entry))
            file->unit = add_unit(planner, file->rank_count == 0 ? file->size : 0);
    }
}

static bool is_smaller(struct load first, struct load second)
{
    return first.size != second.size ? first.size < second.size : first.id < second.id;
}

static int compare_largest_first(const void *a, const void *b)
{
    const struct load *first = a, *second = b;
    return first->size != second->size ? compare_unsigned(second->size, first->size)
                                       : compare_unsigned(first->id, second->id);
}

static void sift_down(struct load *heap, size_t count)
{
    struct load moved = heap[0];
    size_t parent = 0;
    for (size_t child = 1; child < count; parent = child, child = 2 * child + 1) {
        child += child + 1 < count && is_smaller(heap[child + 1], heap[child]);
        if (!is_smaller(heap[child], moved))
            break;
        heap[parent] = heap[child];
    }
    heap[parent] = moved;
}

/* Longest processing time first: each unit goes to the task with the least so far. */
static void assign_units_to_tasks(struct planner *planner)
{
    struct shard shard = planner->shard;
    uint32_t task_count = MIN(shard.count, planner->unit_count);
    for (uint32_t task = 0; task < task_count; task++)
        planner->tasks[task].id = task;
    array_sort_items(planner->units, planner->unit_count, sizeof *planner->units, compare_largest_first);
    for (uint32_t i = 0; i < planner->unit_count; i++) {
        planner->owns_unit[planner->units[i].id] = planner->tasks[0].id == shard.number;
        planner->tasks[0].size += planner->units[i].size;
        sift_down(planner->tasks, task_count);
    }
}

static int fill_plan(struct planner *planner, struct shard_plan *plan, struct error *err)
{
    size_t entry_count = planner->trace->catalog.entries.count;
    for (size_t i = 0; i < planner->rank_count; i++)
        for (uint32_t position = 0; position < rank_entry_count(&planner->ranks[i]); position++)
            planner->files[rank_entry(&planner->ranks[i], position)].rank_count++;
    int rc = workers_for_each(planner->trace->workers, entry_count, 0, measure_file, planner, err);
    if (rc != 0)
        return rc;
    form_units(planner);
    assign_units_to_tasks(planner);
    for (size_t number = 0; number < entry_count; number++)
        plan->owns_entry[number] = planner->owns_unit[planner->files[number].unit];
    for (size_t i = 0; i < planner->rank_count; i++)
        plan->owns_rank[i] = planner->owns_unit[planner->rank_units[i]];
    return 0;
}

int shard_plan_build(struct shard_plan *plan, struct trace *trace, struct shard shard, bool has_ranks,
                     struct error *err)
{
    const struct ranks *ranks = trace_recorded_ranks(trace);
    size_t rank_count = has_ranks ? ranks->all.count : 0;
    size_t entry_count = trace->catalog.entries.count + trace->catalog.additions.count;
    size_t max_units = rank_count + entry_count;
    struct planner planner = {.trace = trace,
                              .shard = shard,
                              .ranks = ranks->all.items,
                              .rank_count = rank_count,
                              .files = calloc(entry_count, sizeof *planner.files),
                              .rank_units = calloc(rank_count + 1, sizeof *planner.rank_units),
                              .units = calloc(max_units, sizeof *planner.units),
                              .tasks = calloc(MIN(shard.count, max_units), sizeof *planner.tasks),
                              .owns_unit = calloc(max_units + 1, sizeof *planner.owns_unit)};
    *plan = (struct shard_plan){.owns_entry = calloc(entry_count, sizeof *plan->owns_entry),
                                .owns_rank = calloc(rank_count + 1, sizeof *plan->owns_rank),
                                .rank_count = rank_count};
    bool is_allocated = planner.files != nullptr && planner.rank_units != nullptr && planner.units != nullptr &&
                        planner.tasks != nullptr && planner.owns_unit != nullptr && plan->owns_entry != nullptr &&
                        plan->owns_rank != nullptr;
    int rc = is_allocated ? fill_plan(&planner, plan, err) : error_no_memory(err);
    free(planner.files);
    free(planner.rank_units);
    free(planner.units);
    free(planner.tasks);
    free(planner.owns_unit);
    if (rc != 0)
        shard_plan_free(plan);
    return rc;
}

void shard_plan_free(struct shard_plan *plan)
{
    free(plan->owns_entry);
    free(plan->owns_rank);
    *plan = (struct shard_plan){};
}
