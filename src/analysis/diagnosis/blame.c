#include "analysis/diagnosis/blame.h"

#include "analysis/function_names.h"

#include <stdlib.h>

constexpr size_t MAX_PEERS = 7;

/* The calls whose names differ only in addresses and step numbers. */
struct function_group {
    uint32_t name; /* of the one that the slow worker spends most time in */
    bool is_device_work;
    uint64_t name_time;
    uint64_t times[1 + MAX_PEERS]; /* in the current window: the slow worker's, then its peers' */
    uint64_t excess;               /* of the earlier windows */
};

struct blame_search {
    const struct evidence *evidence;
    bool *is_suspect; /* by worker */
    struct rank_stats stats;
    ARRAY(struct function_group) groups;
    struct id_map group_indexes; /* from hash_function_name() */
};

/* Within its bin, an interval's position is not known, so there it counts in proportion. */
static uint64_t get_overlap(const struct interval_row *interval, uint64_t origin, const struct episode *window)
{
    uint64_t extent = interval_get_extent(interval);
    int64_t start = (int64_t)(interval_get_start(interval) - origin), end = (int64_t)((uint64_t)start + extent);
    start = MAX(start, window->since);
    end = MIN(end, window->end);
    return end > start
               ? round_duration((double)interval->length * (double)((uint64_t)end - (uint64_t)start) / (double)extent)
               : 0;
}

static bool can_be_cause(const struct symbol *symbol, const struct function_row *function, enum activity activity)
{
    return symbol != nullptr && !function->is_annotation && !is_waiting_activity(symbol, activity);
}

/* False when out of memory. */
static bool add_time(struct blame_search *search, const struct function_row *function, size_t column, uint64_t time)
{
    const struct symbols *symbols = search->stats.analysis->storage.symbols;
    const struct symbol *symbol = symbols_get(symbols, function->name);
    uint64_t key = hash_function_name(symbol);
    uint32_t index = id_map_get(&search->group_indexes, key);
    if (index == ID_MISSING && column > 0)
        return true;
    if (index == ID_MISSING) {
        index = (uint32_t)search->groups.count;
        if (array_push(&search->groups) == nullptr || !id_map_put(&search->group_indexes, key, index))
            return false;
    }
    struct function_group *group = &search->groups.items[index];
    group->times[column] += time;
    if (column == 0 && time > group->name_time) {
        group->name = function->name;
        group->name_time = time;
        group->is_device_work = function->is_device_work;
    }
    return true;
}

static bool is_own_function(const struct rank_stats *stats, const struct function_row *function,
                            const struct worker *worker)
{
    return function->thread_index < stats->threads.count && !stats->threads.items[function->thread_index].is_helper &&
           stats->threads.items[function->thread_index].row.worker == worker->label >> 32;
}

/* `window` is nullptr for the whole run. */
static int add_worker(struct blame_search *search, uint32_t index, size_t column, const struct episode *window,
                      struct error *err)
{
    const struct worker *worker = &search->evidence->workers.all.items[index];
    struct rank_stats *stats = &search->stats;
    int rc = rank_stats_load(stats, worker->main_file, err);
    if (rc != 0)
        return rc;
    uint64_t *times = calloc(stats->functions.count + 1, sizeof *times);
    if (times == nullptr)
        return error_no_memory(err);
    uint64_t origin = stats->analysis->filter->origin + (uint64_t)search->evidence->clock_offsets[index];
    struct table_reader reader = rank_stats_read_intervals(stats);
    TABLE_EACH(struct interval_row, interval, &reader) {
        const struct function_row *function = rank_stats_get_function(stats, interval);
        if (function != nullptr && can_be_cause(symbols_get(reader.storage.symbols, function->name), function,
                                                get_series_activity(interval->series)))
            times[function - stats->functions.items] +=
                window != nullptr ? get_overlap(interval, origin, window) : interval->length;
    }
    for (size_t i = 0; rc == 0 && i < stats->functions.count; i++)
        if (times[i] > 0 && is_own_function(stats, &stats->functions.items[i], worker) &&
            !add_time(search, &stats->functions.items[i], column, times[i]))
            rc = error_no_memory(err);
    free(times);
    return table_reader_close(&reader, rc, err);
}

static int compare_with_peers(struct blame_search *search, const struct diagnosis *diagnosis, uint32_t worker,
                              const struct episode *window, struct error *err)
{
    size_t count = search->evidence->workers.all.count, peer_count = 0;
    int rc = add_worker(search, worker, 0, window, err);
    for (size_t peer = 0; rc == 0 && peer < count && peer_count < MAX_PEERS; peer++) {
        if (peer == worker || (diagnosis->suspects.count < count && search->is_suspect[peer]))
            continue;
        rc = add_worker(search, (uint32_t)peer, ++peer_count, window, err);
        peer = MAX(peer + 1, peer_count * count / MAX_PEERS) - 1;
    }
    ARRAY_EACH(group, &search->groups) {
        array_sort_items(group->times + 1, peer_count, sizeof(uint64_t), array_compare_keys);
        /* Where delays travel from rank to rank, some peers are idle while a mere victim does its usual work. */
        uint64_t usual = diagnosis->kind == DIAGNOSIS_MOVING_STRAGGLER
                             ? group->times[peer_count]
                             : (group->times[(peer_count + 1) / 2] + group->times[1 + peer_count / 2]) / 2;
        group->excess += group->times[0] - MIN(group->times[0], usual);
        memset(group->times, 0, sizeof group->times);
    }
    return rc;
}

/* A host function that waits for a slow kernel is as late as the kernel, so kernels count double. */
static const struct function_group *find_largest_excess(const struct blame_search *search)
{
    const struct function_group *best = nullptr;
    ARRAY_EACH(group, &search->groups)
        if (group->excess > 0 && (best == nullptr || (double)group->excess * (1 + group->is_device_work) >
                                                         (double)best->excess * (1 + best->is_device_work)))
            best = group;
    return best;
}

/* Python's profiler writes a frame as "path.py(12): name". */
static bool is_user_frame(const struct symbol *symbol, const struct function_row *function)
{
    if (symbol == nullptr || function->is_annotation)
        return false;
    if (strcmp(symbol->category, "python_function") != 0)
        return strcmp(symbol->category, "cpu_op") != 0 && strcmp(symbol->category, "cuda_runtime") != 0;
    const char *name = symbol->name;
    return strstr(name, ".py(") != nullptr && strncmp(name, "torch/", strlen("torch/")) != 0 &&
           strstr(name, "-packages/") == nullptr && strstr(name, "/lib/python") == nullptr;
}

/* Of the call path in which the worker spends most time in the function. */
static int find_caller(struct blame_search *search, uint32_t worker, struct blame *blame, struct error *err)
{
    struct rank_stats *stats = &search->stats;
    int rc = rank_stats_load(stats, search->evidence->workers.all.items[worker].main_file, err);
    if (rc != 0)
        return rc;
    struct table_reader reader = analysis_read_table(stats->analysis, stats->file, PART_DETAIL, &CALL_NODE_SCHEMA);
    ARRAY(uint32_t) user_frames = {}; /* for each node of the current tree: the nearest, itself included */
    uint64_t max_time = 0;
    TABLE_EACH(struct call_node_row, node, &reader) {
        user_frames.count = node->starts_tree ? 0 : user_frames.count;
        if (node->parent_distance > user_frames.count || node->function_index >= stats->functions.count)
            break;
        const struct function_row *function = &stats->functions.items[node->function_index];
        uint32_t caller = node->parent_distance > 0 ? user_frames.items[user_frames.count - node->parent_distance] : 0;
        if (node->parent_distance > 0 && function->name == blame->name && node->time > max_time) {
            max_time = node->time;
            blame->caller = caller != blame->name ? caller : 0;
        }
        if (array_push(&user_frames) == nullptr) {
            rc = error_no_memory(err);
            break;
        }
        bool is_user =
            node->parent_distance > 0 && is_user_frame(symbols_get(reader.storage.symbols, function->name), function);
        user_frames.items[user_frames.count - 1] = is_user ? function->name : caller;
    }
    free(user_frames.items);
    return table_reader_close(&reader, rc, err);
}

int find_blame(const struct evidence *evidence, const struct diagnosis *diagnosis, struct blame *blame,
               struct error *err)
{
    if (diagnosis->suspects.count == 0 && diagnosis->episode_count == 0)
        return 0;
    struct blame_search search = {evidence, calloc(evidence->workers.all.count, sizeof(bool)),
                                  .stats = {evidence->tables->analysis, .loads_functions = true}};
    if (search.is_suspect == nullptr)
        return error_no_memory(err);
    ARRAY_EACH(suspect, &diagnosis->suspects)
        search.is_suspect[*suspect] = true;
    uint32_t worker = diagnosis->episode_count > 0 ? diagnosis->episodes[0].worker : diagnosis->suspects.items[0];
    uint64_t loss = diagnosis->episode_count > 0 ? 0 : diagnosis->loss;
    int rc = diagnosis->episode_count > 0 ? 0 : compare_with_peers(&search, diagnosis, worker, nullptr, err);
    for (size_t i = 0; rc == 0 && i < diagnosis->episode_count; i++) {
        const struct episode_row *row = &diagnosis->episodes[i];
        loss += row->episode.length;
        rc = compare_with_peers(&search, diagnosis, row->worker, &row->episode, err);
    }
    const struct function_group *group = find_largest_excess(&search);
    if (rc == 0 && group != nullptr &&
        group->excess >= loss / (diagnosis->kind == DIAGNOSIS_MOVING_STRAGGLER ? 10 : 4)) {
        *blame = (struct blame){group->name, .excess = group->excess};
        rc = find_caller(&search, worker, blame, err);
    }
    rank_stats_free(&search.stats);
    free(search.is_suspect);
    free(search.groups.items);
    id_map_free(&search.group_indexes);
    return rc;
}
