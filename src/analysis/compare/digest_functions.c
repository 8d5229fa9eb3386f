#include "analysis/compare/digest_parts.h"

#include "analysis/compare/digest_totals.h"
#include "analysis/diagnosis/evidence.h"
#include "analysis/function_names.h"

/* A run with more pairs of a function and a caller has no rows for them, since those would be incomplete. */
constexpr size_t MAX_CALLER_ROWS = 1 << 15;

/* Of one function row of the current file. */
struct function_times {
    uint64_t worker_index; /* the sort key; ID_MISSING if the row is left out */
    uint32_t function_index;
    struct digest_key key;
    uint64_t inside, edge, outside; /* in bins within the steps' span, across its start or end, and beyond it */
    uint64_t waiting;
};

struct function_pass {
    const struct workers_list *workers;
    struct rank_stats stats;
    struct digest_totals totals;
    ARRAY(struct function_times) times; /* for each function row */
    ARRAY(uint32_t) callers;            /* for each node of the current call tree: the caller that its children name */
    bool excludes_first_step;
    uint32_t no_function; /* the symbol that stands for the time between calls */
};

/* From the start of the file's first included step to the end of its last, from time 0. Empty if it has none. */
static int find_step_span(const struct function_pass *pass, int64_t *start, int64_t *end, struct error *err)
{
    const struct rank_stats *stats = &pass->stats;
    struct table_reader reader = analysis_read_table(stats->analysis, stats->file, PART_STATS, &STEP_SCHEMA);
    *start = INT64_MAX;
    *end = INT64_MIN;
    TABLE_EACH(struct step_row, step, &reader) {
        if (step->number == ABSENT)
            continue;
        *start = MIN(
            *start, (int64_t)((pass->excludes_first_step ? step->end : step->start) - stats->analysis->filter->origin));
        *end = MAX(*end, (int64_t)(step->end - stats->analysis->filter->origin));
    }
    return table_reader_close(&reader, 0, err);
}

static int classify_functions(struct function_pass *pass, struct error *err)
{
    const struct rank_stats *stats = &pass->stats;
    pass->times.count = 0;
    ARRAY_EACH(function, &stats->functions) {
        const struct thread_stats *thread = &stats->threads.items[function->thread_index];
        bool is_between_calls = function->name == 0 || function->is_annotation;
        bool is_left_out = is_between_calls && (thread->row.is_gpu || thread->is_helper);
        struct function_times *times = array_push(&pass->times);
        if (times == nullptr)
            return error_no_memory(err);
        *times = (struct function_times){
            is_left_out ? ID_MISSING : workers_list_find(pass->workers, stats->file, thread->row.worker),
            (uint32_t)(function - stats->functions.items),
            .key = {thread->row.is_gpu ? DIGEST_KERNEL : DIGEST_FUNCTION,
                    .name = is_between_calls ? pass->no_function : function->name}};
    }
    return 0;
}

static void add_interval(struct function_pass *pass, const struct interval_row *interval, int64_t steps_start,
                         int64_t steps_end)
{
    const struct rank_stats *stats = &pass->stats;
    const struct function_row *function = rank_stats_get_function(stats, interval);
    if (function == nullptr)
        return;
    struct function_times *times = &pass->times.items[function - stats->functions.items];
    if (times->worker_index == ID_MISSING)
        return;
    const struct thread_stats *thread = &stats->threads.items[function->thread_index];
    const struct worker *worker = &pass->workers->all.items[times->worker_index];
    enum activity activity = get_series_activity(interval->series);
    if (activity == ACTIVITY_IDLE && (thread->is_helper || thread->row.is_gpu))
        return;
    /* A host that is blocked on its worker threads is in no traced function. */
    bool is_blocked = times->key.name == pass->no_function && worker->is_queued && !worker->has_device;
    if (is_blocked || is_waiting_activity(symbols_get(stats->analysis->storage.symbols, times->key.name), activity))
        times->waiting += interval->length;

    uint64_t extent = interval_get_extent(interval);
    int64_t start = (int64_t)(interval_get_start(interval) - stats->analysis->filter->origin);
    int64_t end = (int64_t)((uint64_t)start + extent), from = MAX(start, steps_start), to = MIN(end, steps_end);
    uint64_t overlap = to > from ? MIN((uint64_t)to - (uint64_t)from, extent) : 0;
    if (overlap == 0 || extent == interval->length) {
        times->inside += overlap;
        times->outside += interval->length - overlap;
    } else {
        *(overlap == extent ? &times->inside : &times->edge) += interval->length;
    }
}

static int load_intervals(struct function_pass *pass, struct error *err)
{
    int64_t start, end;
    int rc = find_step_span(pass, &start, &end, err);
    struct table_reader reader = rank_stats_read_intervals(&pass->stats);
    TABLE_EACH(struct interval_row, interval, &reader)
        add_interval(pass, interval, start, end);
    return table_reader_close(&reader, rc, err);
}

static uint64_t get_time(const struct function_times *times)
{
    return times->inside + times->edge + times->outside;
}

/* Positions within a bin are not known, so a function's time there counts if most of its other time does. */
static uint64_t get_step_time(const struct function_times *times)
{
    return times->inside + (times->inside >= times->outside ? times->edge : 0);
}

/* As in aten::_local_scalar_dense, an underscore marks a name that the programmer did not write. */
static bool is_internal_name(const char *name)
{
    const char *scope = strstr(name, "::");
    return (scope != nullptr ? scope[2] : name[0]) == '_';
}

static int add_call_node(struct function_pass *pass, const struct call_node_row *node, struct error *err)
{
    const struct function_times *times = &pass->times.items[node->function_index];
    uint32_t caller = node->parent_distance > 0 ? pass->callers.items[pass->callers.count - node->parent_distance] : 0;
    bool is_call = times->key.kind == DIGEST_FUNCTION && times->key.name != pass->no_function;
    uint32_t *slot = array_push(&pass->callers);
    if (slot == nullptr)
        return error_no_memory(err);
    const char *name = symbols_get(pass->stats.analysis->storage.symbols, times->key.name)->name;
    *slot = is_call && !is_internal_name(name) ? times->key.name : caller;
    if (!is_call || caller == 0 || caller == times->key.name || node->time == 0 || get_time(times) == 0)
        return 0;
    double step_share = (double)get_step_time(times) / (double)get_time(times);
    struct digest_sample sample = {.time = node->time, .step_time = round_duration((double)node->time * step_share)};
    return digest_totals_add(&pass->totals, (struct digest_key){DIGEST_CALLER, times->key.name, caller},
                             (uint64_t)ABSENT, &sample, err);
}

static bool has_all_callers(const struct function_pass *pass)
{
    return pass->totals.row_counts[DIGEST_CALLER] <= MAX_CALLER_ROWS;
}

static int add_callers(struct function_pass *pass, struct error *err)
{
    const struct rank_stats *stats = &pass->stats;
    struct table_reader reader = analysis_read_table(stats->analysis, stats->file, PART_DETAIL, &CALL_NODE_SCHEMA);
    int rc = 0;
    for (const struct call_node_row *node;
         rc == 0 && has_all_callers(pass) && (node = table_read(&reader)) != nullptr;) {
        pass->callers.count = node->starts_tree ? 0 : pass->callers.count;
        if (node->parent_distance > pass->callers.count || node->function_index >= pass->times.count)
            break;
        rc = add_call_node(pass, node, err);
    }
    return table_reader_close(&reader, rc, err);
}

static int compare_by_worker(const void *a, const void *b)
{
    const struct function_times *first = a, *second = b;
    int order = compare_unsigned(first->worker_index, second->worker_index);
    return order != 0 ? order : compare_unsigned(first->function_index, second->function_index);
}

static int add_file(struct function_pass *pass, struct error *err)
{
    int rc = classify_functions(pass, err);
    if (rc != 0 || (rc = load_intervals(pass, err)) != 0 || (rc = add_callers(pass, err)) != 0)
        return rc;
    array_sort(&pass->times, compare_by_worker);
    ARRAY_EACH(times, &pass->times) {
        if (rc != 0 || get_time(times) == 0)
            continue;
        uint64_t calls = pass->stats.functions.items[times->function_index].calls;
        struct digest_sample sample = {times->key.name != pass->no_function ? calls : 0, get_time(times),
                                       get_step_time(times), times->waiting};
        rc = digest_totals_add(&pass->totals, times->key, pass->workers->all.items[times->worker_index].label, &sample,
                               err);
    }
    return rc;
}

int digest_write_functions(const struct workers_list *workers, const struct first_step *first_step,
                           struct table_writer *writer, struct error *err)
{
    const struct analysis *analysis = workers->analysis;
    const struct symbol *no_function = symbols_intern(analysis->storage.symbols, NO_FUNCTION_NAME, "");
    if (no_function == nullptr)
        return error_no_memory(err);
    struct function_pass pass = {workers,
                                 {analysis, .loads_functions = true},
                                 {.analysis = analysis},
                                 .excludes_first_step = first_step->is_excluded,
                                 .no_function = no_function->id};
    int rc = 0;
    RANK_STATS_EACH(&pass.stats, rc, err)
        rc = add_file(&pass, err);
    if (rc == 0)
        rc = digest_totals_write(&pass.totals, DIGEST_FUNCTION, writer, err);
    if (rc == 0)
        rc = digest_totals_write(&pass.totals, DIGEST_KERNEL, writer, err);
    if (rc == 0 && has_all_callers(&pass))
        rc = digest_totals_write(&pass.totals, DIGEST_CALLER, writer, err);
    rank_stats_free(&pass.stats);
    digest_totals_free(&pass.totals);
    free(pass.times.items);
    free(pass.callers.items);
    return rc;
}
