#include "analysis/run/collective_waits.h"

#include "base/text.h"

/* A wait for several late members is cut into slices, one for each; with many waiters, each takes its turn instead. */
constexpr size_t MAX_SLICES = 8;

struct collective_row {
    uint32_t group, name;
    uint64_t index;
    int64_t bytes;
    uint64_t member_count;
    int64_t start;
    uint64_t shortest, longest;
    int64_t last_label;    /* ABSENT if there is one member */
    int64_t bus_bandwidth; /* in MB/s, or ABSENT */
    int64_t step;
};

const struct schema COLLECTIVE_SCHEMA = {
    .columns = {
        COLUMN(struct collective_row, group, COLUMN_NAME, "comm"),
        COLUMN(struct collective_row, index, COLUMN_SEQUENCE, "index"),
        COLUMN(struct collective_row, name, COLUMN_NAME, "name"),
        COLUMN(struct collective_row, bytes, COLUMN_OPTIONAL, "bytes"),
        COLUMN(struct collective_row, member_count, COLUMN_UNSIGNED, "ranks"),
        COLUMN(struct collective_row, start, COLUMN_INSTANT, "start_s"),
        COLUMN(struct collective_row, shortest, COLUMN_SECONDS, "shortest_s"),
        COLUMN(struct collective_row, longest, COLUMN_SECONDS, "longest_s"),
        COLUMN(struct collective_row, last_label, COLUMN_RANK, "last_rank"),
        COLUMN(struct collective_row, bus_bandwidth, COLUMN_THOUSANDTHS, "bus_gb_s"),
        COLUMN(struct collective_row, step, COLUMN_OPTIONAL, "step"),
    }};

/* What crosses each rank's link, as a share of the larger size. */
static double get_bus_factor(const char *operation, double rank_count)
{
    char name[96];
    text_squeeze(operation, name, sizeof name);
    if (strstr(name, "allreduce") != nullptr)
        return 2 * (rank_count - 1) / rank_count;
    bool is_partitioned =
        strstr(name, "gather") != nullptr || strstr(name, "scatter") != nullptr || strstr(name, "alltoall") != nullptr;
    return is_partitioned ? (rank_count - 1) / rank_count : 1;
}

static bool has_all_members(const struct analysis *analysis, const struct collective_operation *operation)
{
    return operation->group->size > 0 ? operation->calls.count == operation->group->size
                                      : analysis->filter->trace->options.ranks == nullptr;
}

/* `duration` holds no waiting only if all members are there. */
static int64_t get_bus_bandwidth(const struct analysis *analysis, const struct collective_operation *operation,
                                 uint64_t duration)
{
    int64_t bytes = MAX(operation->bytes, operation->received_bytes);
    /* Of the tracers of blocking calls, some multiply the bytes by the number of ranks, and some do not. */
    if (operation->group->kind == COLLECTIVE_BLOCKING || !has_all_members(analysis, operation) ||
        operation->calls.count < 2 || bytes == ABSENT || duration == 0)
        return ABSENT;
    double factor =
        get_bus_factor(symbols_get(analysis->storage.symbols, operation->name)->name, (double)operation->calls.count);
    return (int64_t)(uint64_t)MIN((double)bytes / (double)duration * factor * 1000 + 0.5, 1e19);
}

static void write_row(const struct collective_waits *waits, const struct collective_operation *operation,
                      const struct member_call *last)
{
    const struct clocks *clocks = waits->sweep->clocks;
    struct collective_row row = {operation->group->name, operation->name, operation->index, operation->bytes,
                                 operation->calls.count, INT64_MAX,       UINT64_MAX,       .step = operation->step};
    int64_t end = INT64_MIN;
    ARRAY_EACH(call, &operation->calls) {
        row.start = MIN(row.start, (int64_t)((uint64_t)call->start + (uint64_t)clocks->offsets[call->worker]));
        row.shortest = MIN(row.shortest, (uint64_t)call->end - (uint64_t)call->start);
        row.longest = MAX(row.longest, (uint64_t)call->end - (uint64_t)call->start);
        end = MAX(end, call->end);
    }
    row.last_label = operation->calls.count > 1 ? (int64_t)clocks->workers->all.items[last->worker].label : ABSENT;
    /* A root may return before its data has arrived. */
    row.bus_bandwidth = get_bus_bandwidth(
        clocks->workers->analysis, operation,
        operation->pattern == PATTERN_ALL_WAIT ? row.shortest : (uint64_t)end - (uint64_t)last->start);
    table_append(waits->writer, &COLLECTIVE_SCHEMA, &row);
}

static int add_wait(const struct collective_waits *waits, const struct member_call *call,
                    const struct member_call *target, enum wait_pattern pattern, struct error *err)
{
    return wait_sweep_add(waits->sweep, waits->sweep_input,
                          (struct wait){call->blocked_since, MIN(target->start, call->end), call->worker,
                                        target->worker, call->function, .pattern = pattern},
                          err);
}

/* Members that arrive within a tenth of the longest wait of the last share the charge. */
static int add_waits_for_last(const struct collective_waits *waits, const struct collective_operation *operation,
                              const struct member_call *only_waiter, enum wait_pattern pattern, struct error *err)
{
    const struct member_call *calls = operation->calls.items, *last = &calls[operation->calls.count - 1];
    uint64_t margin = ((uint64_t)last->start - (uint64_t)(only_waiter != nullptr ? only_waiter : calls)->start) / 10;
    size_t first_late = operation->calls.count - 1;
    while (first_late > 0 && (uint64_t)last->start - (uint64_t)calls[first_late - 1].start <= margin)
        first_late--;
    size_t late_count = operation->calls.count - first_late, turn = operation->index;
    size_t slice_count = only_waiter != nullptr || first_late <= MAX_SLICES ? MIN(late_count, MAX_SLICES) : 1;
    int rc = 0;
    for (const struct member_call *call = calls; rc == 0 && call < last; call++) {
        if (only_waiter != nullptr && call != only_waiter)
            continue;
        if (call >= calls + first_late || call->blocked_since >= last->start) {
            rc = add_wait(waits, call, last, pattern, err);
            continue;
        }
        uint64_t length = (uint64_t)MIN(last->start, call->end) - (uint64_t)call->blocked_since;
        for (size_t slice = 0; rc == 0 && slice < slice_count; slice++) {
            bool is_continued = slice + 1 < slice_count;
            uint64_t start = (uint64_t)call->blocked_since + length / slice_count * slice,
                     end = is_continued ? start + length / slice_count : (uint64_t)call->blocked_since + length;
            rc = wait_sweep_add(waits->sweep, waits->sweep_input,
                                (struct wait){(int64_t)start, (int64_t)end, call->worker,
                                              calls[first_late + turn++ % late_count].worker, call->function, pattern,
                                              slice > 0, is_continued},
                                err);
        }
    }
    return rc;
}

/* With no root named, a member waited for the last one that arrived while it was still in the call. */
static int add_waits_without_root(const struct collective_waits *waits, const struct collective_operation *operation,
                                  enum wait_pattern pattern, struct error *err)
{
    int rc = 0;
    for (size_t index = 0; rc == 0 && index < operation->calls.count; index++) {
        const struct member_call *calls = operation->calls.items;
        size_t low = index, high = operation->calls.count;
        while (high - low > 1)
            *(calls[(low + high) / 2].start <= calls[index].end ? &low : &high) = (low + high) / 2;
        rc = add_wait(waits, &calls[index], &calls[low], pattern, err);
    }
    return rc;
}

/* The root's arrival ends the waits in a broadcast, and some member's ends the root's wait in a reduce. */
static int add_coincidences(struct coincidences *coincidences, const struct collective_operation *operation,
                            const struct member_call *root, struct error *err)
{
    struct sampled_wait wait;
    bool is_from_root = operation->pattern == PATTERN_FROM_ROOT;
    if (operation->bytes >= LARGE_MESSAGE_SIZE ||
        (!is_from_root && !coincidences_sample_wait(coincidences, root->worker, root->start, root->end, &wait)))
        return 0;
    int rc = 0;
    for (const struct member_call *call = operation->calls.items;
         rc == 0 && call < operation->calls.items + operation->calls.count; call++) {
        const struct member_call *cause = is_from_root ? root : call;
        if (call != root &&
            (!is_from_root || coincidences_sample_wait(coincidences, call->worker, call->start, call->end, &wait)))
            rc = coincidences_add(coincidences, &wait, (struct peer_action){cause->start, cause->worker}, err);
    }
    return rc;
}

static int add_waits(const struct collective_waits *waits, const struct collective_operation *operation,
                     struct error *err)
{
    if (operation->pattern == PATTERN_ALL_WAIT)
        return add_waits_for_last(waits, operation, nullptr, WAIT_LATE_ARRIVAL, err);
    enum wait_pattern pattern = operation->pattern == PATTERN_FROM_ROOT ? WAIT_LATE_ROOT : WAIT_EARLY_ROOT;
    if (!operation->has_known_root)
        return add_waits_without_root(waits, operation, pattern, err);
    const struct member_call *root = nullptr;
    ARRAY_EACH(call, &operation->calls)
        root = call->worker == operation->root ? call : root;
    if (root == nullptr)
        return 0;
    int rc = add_coincidences(waits->coincidences, operation, root, err);
    if (rc == 0 && pattern == WAIT_EARLY_ROOT)
        return add_waits_for_last(waits, operation, root, pattern, err);
    for (const struct member_call *call = operation->calls.items; rc == 0 && call < root; call++)
        rc = add_wait(waits, call, root, pattern, err);
    return rc;
}

int collective_waits_add(void *context, const struct collective_operation *operation, struct error *err)
{
    const struct collective_waits *waits = context;
    const struct analysis *analysis = waits->sweep->clocks->workers->analysis;
    const struct member_call *calls = operation->calls.items, *last = &calls[operation->calls.count - 1];
    int64_t end = INT64_MIN;
    ARRAY_EACH(call, &operation->calls)
        end = MAX(end, call->end);
    if (calls->start > analysis->filter->to || end < analysis->filter->from)
        return 0;
    while (last > calls && last[-1].start == last->start)
        last--;
    write_row(waits, operation, last);
    if (operation->calls.count < 2)
        return 0;
    ARRAY_EACH(call, &operation->calls) {
        struct collective_counts *counts = &waits->counts[call->worker];
        counts->operation_count++;
        counts->last_count += call >= last;
        counts->matched_time += has_all_members(analysis, operation)
                                    ? trace_filter_get_overlap(analysis->filter, call->blocked_since, call->end)
                                    : 0;
    }
    return add_waits(waits, operation, err);
}
