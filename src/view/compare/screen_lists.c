/* The functions, kernels, operators and idle causes whose time changed most. Work comes before waiting. */
#include "view/compare/comparison.h"
#include "view/summary/overview_figures.h"

#include <math.h>

constexpr size_t MAX_LIST_ROWS = 5;
constexpr size_t NAME_COLUMNS = 48;
constexpr int TIME_COLUMNS = 32;
/* A row's impact must exceed this share of the change in the step or the run, and of the largest impact of any work; */
constexpr double MIN_SHARE_OF_CHANGE = 0.05;
/* and this share of the step or the run. */
constexpr double MIN_SHARE_OF_TIME = 0.005;
constexpr double MIN_CALL_RATIO = 1.2;
/* Of the slowest rank's change to the mean rank's. It is 2 if one of two ranks changed. */
constexpr double MIN_RANK_RATIO = 1.8;
constexpr double ONLY_PART_SHARE = 0.995;
constexpr double FIRST_ROW_WEIGHT = 10;

enum list_id : uint8_t {
    LIST_OPERATORS,
    LIST_KERNELS,
    LIST_FUNCTIONS,
    LIST_GPU_IDLE,
    LIST_WAITING,
    LIST_COUNT
};

static const char *const LIST_TITLES[LIST_COUNT] = {
    [LIST_OPERATORS] = "operators, by their GPU time", [LIST_KERNELS] = "kernels and copies",
    [LIST_FUNCTIONS] = "functions, by exclusive time", [LIST_GPU_IDLE] = "causes of GPU idle time",
    [LIST_WAITING] = "communication and waiting",
};

struct change_list {
    const struct diff_row *rows[MAX_LIST_ROWS];
    size_t row_count, shown_count;
    struct buffer text;
};

/* LIST_COUNT for a row that is in none. A communicating operator would repeat the time of its kernels. */
static enum list_id get_list_id(const struct diff_row *row)
{
    switch (row->kind) {
    case DIGEST_FUNCTION:
        return row->is_waiting ? LIST_WAITING : LIST_FUNCTIONS;
    case DIGEST_KERNEL:
        return row->is_waiting ? LIST_WAITING : LIST_KERNELS;
    case DIGEST_OPERATOR:
        return row->is_waiting ? LIST_COUNT : LIST_OPERATORS;
    case DIGEST_GPU_IDLE:
        return LIST_GPU_IDLE;
    default:
        return LIST_COUNT;
    }
}

static void append_times(double before, double after, struct buffer *out)
{
    buffer_printf(out, "%9s %9s %10s  ", before > 0 ? format_time(before).text : "-",
                  after > 0 ? format_time(after).text : "-", format_time_change(after - before).text);
}

static void append_name(const struct diff_row *row, struct buffer *out)
{
    double before = row->sides[BEFORE].calls, after = row->sides[AFTER].calls;
    char calls[2 * sizeof(struct short_text) + 16] = "";
    if (MIN(before, after) > 0 && MAX(before, after) >= MIN_CALL_RATIO * MIN(before, after))
        snprintf(calls, sizeof calls, " (%s -> %s calls)", format_mean_count(before).text,
                 format_mean_count(after).text);
    size_t prefix_length = strncmp(row->name, "void ", strlen("void ")) == 0 ? strlen("void ") : 0;
    bool has_space = strlen(calls) <= NAME_COLUMNS * 2 / 3;
    append_truncated(out, row->name + prefix_length, NAME_COLUMNS - (has_space ? strlen(calls) : 0));
    buffer_printf(out, "%s\n", has_space ? calls : "");
}

static void append_detail(const char *label, const char *name, struct buffer *out)
{
    buffer_append_string(out, label);
    append_truncated(out, name, NAME_COLUMNS - strlen(label));
    buffer_append_string(out, "\n");
}

static void append_row(const struct run_diff *diff, const struct diff_row *row, bool shows_part, struct buffer *out)
{
    const struct diff_value *before = &row->sides[BEFORE], *after = &row->sides[AFTER];
    append_times(before->value, after->value, out);
    append_name(row, out);
    double max_change = diff_row_get_max_change(row);
    const char *rank = (max_change > 0 ? after : before)->max_rank;
    if (rank != nullptr && fabs(max_change) >= MIN_RANK_RATIO * fabs(diff_row_get_change(row))) {
        append_times(before->max, after->max, out);
        append_detail(max_change > 0 ? "  on the slowest rank, now rank " : "  on the slowest rank, formerly rank ",
                      rank, out);
    }
    const struct diff_row *part = shows_part ? run_diff_find_main_part(diff, row) : nullptr;
    if (part == nullptr)
        return;
    bool is_only_part =
        part->sides[BEFORE].value + part->sides[AFTER].value >= ONLY_PART_SHARE * (before->value + after->value);
    if (is_only_part)
        buffer_printf(out, "%*s", TIME_COLUMNS, "");
    else
        append_times(part->sides[BEFORE].value, part->sides[AFTER].value, out);
    append_detail(part->kind != DIGEST_CALLER ? "  due to "
                  : is_only_part              ? "  called from "
                                              : "  when called from ",
                  part->detail, out);
}

static void select_rows(const struct run_diff *diff, struct change_list lists[LIST_COUNT])
{
    double min_impact = MAX(MIN_SHARE_OF_CHANGE * fabs(diff->times[AFTER] - diff->times[BEFORE]),
                            MIN_SHARE_OF_TIME * MIN(diff->times[BEFORE], diff->times[AFTER]));
    ARRAY_EACH(row, &diff->rows) {
        enum list_id id = get_list_id(row);
        if (id != LIST_COUNT && !row->is_waiting)
            min_impact = MAX(min_impact, MIN_SHARE_OF_CHANGE * diff_row_get_impact(row));
        if (id != LIST_COUNT && lists[id].row_count < MAX_LIST_ROWS && diff_row_get_impact(row) > min_impact)
            lists[id].rows[lists[id].row_count++] = row;
    }
}

/* Rows compete for lines by their impact. nullptr if no row is left. */
static struct change_list *find_next_list(struct change_list lists[LIST_COUNT])
{
    struct change_list *best = nullptr;
    double best_priority = 0;
    for (struct change_list *list = lists; list < lists + LIST_COUNT; list++) {
        if (list->shown_count == list->row_count)
            continue;
        double priority =
            diff_row_get_impact(list->rows[list->shown_count]) * (list->shown_count == 0 ? FIRST_ROW_WEIGHT : 1);
        if (priority > best_priority) {
            best = list;
            best_priority = priority;
        }
    }
    return best;
}

static void render_lists(const struct run_diff *diff, struct change_list lists[LIST_COUNT], size_t max_lines)
{
    for (struct change_list *list; (list = find_next_list(lists)) != nullptr;) {
        size_t length = list->text.length, line_count = count_lines(&list->text);
        if (list->shown_count == 0)
            buffer_printf(&list->text, "%*s%s:\n", TIME_COLUMNS, "", LIST_TITLES[list - lists]);
        const struct diff_row *row = list->rows[list->shown_count];
        append_row(diff, row, 2 * diff_row_get_impact(row) > diff_row_get_impact(list->rows[0]), &list->text);
        size_t added_count = count_lines(&list->text) - line_count;
        if (added_count <= max_lines) {
            max_lines -= added_count;
            list->shown_count++;
        } else {
            list->text.length = length;
            list->row_count = list->shown_count;
        }
    }
}

static double get_largest_impact(const struct change_list *list)
{
    return list->row_count > 0 ? diff_row_get_impact(list->rows[0]) : 0;
}

void comparison_append_lists(const struct run_diff *diff, size_t max_lines, struct buffer *out)
{
    static const enum list_id GPU_FIRST[] = {LIST_OPERATORS, LIST_KERNELS, LIST_FUNCTIONS, LIST_GPU_IDLE, LIST_WAITING};
    static const enum list_id HOST_FIRST[] = {LIST_FUNCTIONS, LIST_OPERATORS, LIST_KERNELS, LIST_GPU_IDLE,
                                              LIST_WAITING};
    struct change_list lists[LIST_COUNT] = {};
    select_rows(diff, lists);
    if (find_next_list(lists) == nullptr) {
        buffer_append_string(out, "\nNo function's time changed notably. --tsv has all rows.\n");
        return;
    }
    buffer_printf(out, "\n%9s %9s %10s  largest changes per rank%s (all threads)\n", "before", "after", "change",
                  diff->is_per_step ? " and step" : "");
    render_lists(diff, lists, max_lines - MIN(max_lines, 2U));
    /* A host function that waits for slower kernels gains as much time as they do, so kernels count double. */
    double gpu_impact = MAX(get_largest_impact(&lists[LIST_OPERATORS]), get_largest_impact(&lists[LIST_KERNELS]));
    const enum list_id *order = 2 * gpu_impact >= get_largest_impact(&lists[LIST_FUNCTIONS]) ? GPU_FIRST : HOST_FIRST;
    for (size_t i = 0; i < LIST_COUNT; i++) {
        struct buffer *text = &lists[order[i]].text;
        buffer_append(out, text->data, text->length);
        out->failed |= text->failed;
        buffer_free(text);
    }
}
