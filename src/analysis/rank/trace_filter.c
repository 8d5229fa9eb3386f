#include "analysis/rank/trace_filter.h"

#include "base/text.h"

#include <stdlib.h>

static bool parse_number(const char **at, uint32_t *number)
{
    const char *digits = *at + strspn(*at, " ");
    size_t length = strspn(digits, "0123456789");
    *at = digits + length + strspn(digits + length, " ");
    return text_parse_u32(digits, length, 10, number);
}

bool rank_list_parse(const char *list, uint32_t rank, bool *has_rank)
{
    *has_rank = false;
    for (;; list++) {
        uint32_t first, last;
        if (!parse_number(&list, &first))
            return false;
        last = first;
        if (*list == '-') {
            list++;
            if (!parse_number(&list, &last) || last < first)
                return false;
        }
        *has_rank |= rank >= first && rank <= last;
        if (*list != ',')
            return *list == '\0';
    }
}

int trace_filter_init(struct trace_filter *filter, struct trace *trace, struct error *err)
{
    const struct tracemount_options *options = &trace->options;
    bool unused;
    if (options->ranks != nullptr && !rank_list_parse(options->ranks, 0, &unused))
        return error_set(err, EINVAL, "'%s' is no list of ranks such as 0-3,8", options->ranks);
    if (options->has_from && options->has_to && options->from > options->to)
        return error_set(err, EINVAL, "the window ends before it starts");
    *filter = (struct trace_filter){.trace = trace,
                                    .from = options->has_from ? options->from : INT64_MIN,
                                    .to = options->has_to ? options->to : INT64_MAX,
                                    .steps = trace->steps};
    return 0;
}

void trace_filter_free(struct trace_filter *filter)
{
    free(filter->selection.items);
    free(filter->clock_offsets);
}

static int select_ranks(void *context, struct error *err)
{
    struct trace_filter *filter = context;
    struct trace *trace = filter->trace;
    const char *list = trace->options.ranks;
    int rc = trace_find_recorded_ranks(trace, err);
    filter->selection.count = 0;
    for (uint32_t index = 0; rc == 0 && index < trace_recorded_ranks(trace)->all.count; index++) {
        const struct rank *rank = &trace_recorded_ranks(trace)->all.items[index];
        bool is_selected = list == nullptr;
        if (!is_selected && rank_is_numbered(rank))
            rank_list_parse(list, rank->rank, &is_selected);
        if (!is_selected)
            continue;
        uint64_t *selected = array_push(&filter->selection);
        if (selected == nullptr)
            return error_no_memory(err);
        *selected = index;
    }
    if (rc == 0 && list != nullptr && filter->selection.count == 0)
        report_warning(&trace->report, "the trace has none of the ranks %s", list);
    return rc;
}

int trace_filter_select(struct trace_filter *filter, struct error *err)
{
    return result_compute(&filter->selected, &filter->trace->report, select_ranks, filter, err);
}

static int load_names(void *context, struct error *err)
{
    struct trace *trace = context;
    const struct event_source *events = trace->format->events;
    return events->load_names != nullptr ? events->load_names(trace, err) : 0;
}

int trace_filter_load_names(struct trace_filter *filter, struct error *err)
{
    filter = filter->parent != nullptr ? filter->parent : filter;
    return result_compute(&filter->names_loaded, &filter->trace->report, load_names, filter->trace, err);
}

size_t trace_filter_count_files(const struct trace_filter *filter)
{
    return filter->selection.count;
}

const struct rank *trace_filter_get_file(const struct trace_filter *filter, size_t index)
{
    return &trace_recorded_ranks(filter->trace)->all.items[filter->selection.items[index]];
}

uint64_t trace_filter_get_origin(const struct trace_filter *filter, const struct rank *rank)
{
    const int64_t *offsets = filter->clock_offsets;
    size_t file = offsets != nullptr ? trace_filter_find_file(filter, rank) : SIZE_MAX;
    return filter->origin + (file != SIZE_MAX ? (uint64_t)offsets[file] : 0);
}

bool trace_filter_continues_rank(const struct trace_filter *filter, size_t index)
{
    if (index == 0 || index >= filter->selection.count)
        return false;
    const struct rank *rank = trace_filter_get_file(filter, index), *before = trace_filter_get_file(filter, index - 1);
    return rank_is_numbered(rank) && rank_is_numbered(before) && rank->rank == before->rank;
}

size_t trace_filter_find_file(const struct trace_filter *filter, const struct rank *rank)
{
    size_t before =
        array_count_up_to(&filter->selection, (uint64_t)(rank - trace_recorded_ranks(filter->trace)->all.items));
    return before > 0 && trace_filter_get_file(filter, before - 1) == rank ? before - 1 : SIZE_MAX;
}
