#include "analysis/rank/device_totals.h"

#include <stdlib.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

/* Past this, totals move to their table. It does not follow --memory, so that no result does. */
constexpr size_t MAX_TOTALS = 4096;

/* A launch call that keeps an idle device waiting for longer than this is itself the delay. */
constexpr uint64_t MAX_LAUNCH_LATENCY = 20'000;

struct operator_work {
    uint64_t call_id;
    int64_t inputs;
    uint64_t time, unclipped_time;
    uint32_t name; /* 0 if it has no operator */
    bool is_graph_launch, is_in_window, is_in_steps, is_in_first_step;
};

struct operator_total {
    int64_t inputs;
    struct operator_row row;
};

void device_totals_init(struct device_totals *totals, const struct event_iterator *iterator,
                        struct table_writer *writer)
{
    *totals = (struct device_totals){iterator, writer, .steps_start = UINT64_MAX, .first_step_end = UINT64_MAX,
                                     .operator_work = EXTERNAL_SORTER(writer->storage.store, struct operator_work, 1)};
}

void device_totals_free(struct device_totals *totals)
{
    external_sorter_free(&totals->operator_work);
    free(totals->operators.items);
    free(totals->gaps.items);
    id_map_free(&totals->operator_indexes);
    id_map_free(&totals->gap_indexes);
}

/* The longest part of a gap decides: that before the launch call, within it, or after it. */
static struct launch_delay classify_gap(const struct launched_work *work, const struct launch *launch)
{
    if (launch == nullptr)
        return (struct launch_delay){.cause = IDLE_UNKNOWN};
    uint64_t gap_end = work->key.start, gap_start = gap_end - work->gap, launch_start = launch->key.start;
    uint64_t launch_end = launch_start + MIN(launch->duration, gap_end - MIN(gap_end, launch_start));
    uint64_t time_before = launch_start - MIN(launch_start, gap_start),
             time_within = launch_end - MIN(launch_end, MAX(launch_start, gap_start));
    uint64_t time_after = gap_end - MIN(gap_end, MAX(launch_end, gap_start));
    bool precedes_launch = launch_start > gap_end || (launch_start == gap_end && work->may_precede_launch);
    struct launch_delay delay = precedes_launch || work->gpu_index > 0 ? work->delay : launch->delay;
    if (time_within > MAX(MAX(time_before, time_after), MAX_LAUNCH_LATENCY))
        delay = (struct launch_delay){launch->name, IDLE_HOST};
    else if (time_before == 0 || time_after > MAX(time_before, MAX_START_LATENCY))
        delay = (struct launch_delay){.cause = IDLE_QUEUED};
    if (delay.name == 0)
        delay.name = launch->operator.name != 0 ? launch->operator.name : launch->name;
    return delay;
}

/* Work with no launch is taken to belong to the steps, unless its correlation shows that it precedes the capture. */
static bool is_launched_in_steps(const struct device_totals *totals, const struct launched_work *work,
                                 const struct launch *launch)
{
    if (launch == nullptr)
        return work->key.correlation >= totals->first_correlation;
    return launch->key.start >= totals->steps_start && launch->key.start < totals->steps_end;
}

static void flush_gaps(struct device_totals *totals)
{
    ARRAY_EACH(row, &totals->gaps)
        table_append(totals->writer, &GPU_IDLE_SCHEMA, row);
    totals->gaps.count = 0;
    id_map_free(&totals->gap_indexes);
}

int device_totals_add_gap(struct device_totals *totals, const struct launched_work *work, const struct launch *launch,
                          uint64_t idle_time, struct error *err)
{
    struct launch_delay delay = classify_gap(work, launch);
    int64_t step = launch != nullptr ? launch->step_number : ABSENT;
    uint64_t key[] = {(uint64_t)step, id_pair(delay.cause, delay.name)}, hash = XXH3_64bits(key, sizeof key);
    uint32_t index = id_map_get(&totals->gap_indexes, hash);
    if (index == ID_MISSING) {
        if (totals->gaps.count == MAX_TOTALS)
            flush_gaps(totals);
        index = (uint32_t)totals->gaps.count;
        if (array_push(&totals->gaps) == nullptr || !id_map_put(&totals->gap_indexes, hash, index))
            return error_no_memory(err);
        totals->gaps.items[index] =
            (struct gpu_idle_row){.worker = totals->worker, .step = step, .cause = delay.cause, .name = delay.name};
    }
    totals->gaps.items[index].gap_count++;
    totals->gaps.items[index].time += idle_time;
    totals->gaps.items[index].step_time += is_launched_in_steps(totals, work, launch) ? idle_time : 0;
    return 0;
}

int device_totals_add_work(struct device_totals *totals, const struct launched_work *work, const struct launch *launch,
                           struct error *err)
{
    if (work->work == WORK_NONE)
        return 0;
    const struct trace_filter *filter = totals->iterator->filter;
    int64_t start = sort_key_to_signed(work->key.start),
            end = sort_key_to_signed(work->key.start + MIN(work->duration, UINT64_MAX - work->key.start));
    /* Work with no launch counts as a call of its own, whose id follows all others. */
    struct operator_work row = {launch != nullptr ? launch->operator.id : INT64_MAX + totals->unlaunched_count++,
                                ABSENT,
                                trace_filter_get_overlap(filter, start, end),
                                work->duration,
                                .is_in_window = start <= filter->to && end >= filter->from,
                                .is_in_steps = is_launched_in_steps(totals, work, launch)};
    if (launch != nullptr) {
        row.is_in_first_step = row.is_in_steps && launch->key.start < totals->first_step_end;
        row.inputs = launch->operator.inputs;
        row.name = launch->operator.name;
        row.is_graph_launch =
            classify_host_call(symbols_get(totals->writer->storage.symbols, launch->name)) == HOST_CALL_GRAPH_LAUNCH;
    }
    return external_sorter_add(&totals->operator_work, &row, err);
}

/* Appends a JSON array in one spelling, whatever the trace's: with a space after each comma, and no other. */
static void append_normalized_array(struct buffer *out, struct json_text array)
{
    bool is_in_string = false;
    for (size_t i = 0; i < array.length; i++) {
        char byte = array.text[i];
        is_in_string ^= byte == '"' && (i == 0 || array.text[i - 1] != '\\');
        if (is_in_string || (unsigned char)byte > ' ')
            buffer_append(out, &byte, 1);
        if (!is_in_string && byte == ',')
            buffer_append(out, " ", 1);
    }
    buffer_append(out, "", 1);
}

/* In the order of their handles, inputs are read from front to back. */
static int flush_operators(struct device_totals *totals, struct error *err)
{
    const struct event_iterator *iterator = totals->iterator;
    struct buffer text = {};
    int rc = 0;
    array_sort(&totals->operators, array_compare_keys);
    ARRAY_EACH(total, &totals->operators) {
        struct operator_inputs inputs = {};
        if (total->inputs != ABSENT &&
            (rc = iterator->format->get_operator_inputs(iterator->reader, total->inputs, &inputs, err)) != 0)
            break;
        text.length = 0;
        append_normalized_array(&text, inputs.dims);
        size_t types_offset = text.length;
        append_normalized_array(&text, inputs.types);
        if (text.failed) {
            rc = error_no_memory(err);
            break;
        }
        total->row.input_dims = (const char *)text.data;
        total->row.input_types = (const char *)text.data + types_offset;
        table_append(totals->writer, &OPERATOR_SCHEMA, &total->row);
    }
    buffer_free(&text);
    totals->operators.count = 0;
    id_map_free(&totals->operator_indexes);
    return rc;
}

static int add_operator_call(struct device_totals *totals, struct operator_work call, struct error *err)
{
    uint64_t key[] = {(uint64_t)call.inputs, id_pair(call.name == 0 && call.is_graph_launch, call.name)};
    uint64_t hash = XXH3_64bits(key, sizeof key);
    uint32_t index = id_map_get(&totals->operator_indexes, hash);
    if (index == ID_MISSING) {
        int rc = totals->operators.count == MAX_TOTALS ? flush_operators(totals, err) : 0;
        if (rc != 0)
            return rc;
        struct symbols *symbols = totals->writer->storage.symbols;
        const struct symbol *name =
            call.name != 0 ? symbols_get(symbols, call.name)
                           : symbols_intern(symbols, call.is_graph_launch ? "<graph launch>" : UNATTRIBUTED_NAME, "");
        index = (uint32_t)totals->operators.count;
        if (name == nullptr || array_push(&totals->operators) == nullptr ||
            !id_map_put(&totals->operator_indexes, hash, index))
            return error_no_memory(err);
        totals->operators.items[index] = (struct operator_total){call.inputs, {.name = name->id}};
    }
    struct operator_row *row = &totals->operators.items[index].row;
    row->calls++;
    row->time += call.time;
    row->step_time += call.is_in_steps ? call.time : 0;
    row->first_step_time += call.is_in_first_step ? call.time : 0;
    row->unclipped_time += call.unclipped_time;
    return 0;
}

int device_totals_finish(struct device_totals *totals, struct error *err)
{
    struct external_sorter *sorter = &totals->operator_work;
    flush_gaps(totals);
    int rc = external_sorter_finish(sorter, err);
    for (const struct operator_work *next; rc == 0 && (next = external_sorter_peek(sorter)) != nullptr;) {
        struct operator_work call = *next;
        while ((rc = external_sorter_pop(sorter, err)) == 0 && (next = external_sorter_peek(sorter)) != nullptr &&
               next->call_id == call.call_id) {
            call.time += next->time;
            call.unclipped_time += next->unclipped_time;
            call.is_in_window |= next->is_in_window;
        }
        if (rc == 0 && call.is_in_window)
            rc = add_operator_call(totals, call, err);
    }
    external_sorter_free(sorter);
    return rc != 0 ? rc : flush_operators(totals, err);
}
