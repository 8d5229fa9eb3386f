#include "analysis/compare/kernel_variants.h"

/* The length of the name before its template arguments; 0 unless it is such a kernel, and only one run has it. */
static size_t get_template_length(const struct diff_row *row)
{
    size_t length = strcspn(row->name, "<");
    bool is_unpaired = row->sides[BEFORE].is_present != row->sides[AFTER].is_present;
    return row->kind == DIGEST_KERNEL && is_unpaired && row->name[length] == '<' ? length : 0;
}

static bool has_same_template(const struct diff_row *first, const struct diff_row *second)
{
    size_t length = get_template_length(first);
    return length > 0 && length == get_template_length(second) && first->is_waiting == second->is_waiting &&
           memcmp(first->name, second->name, length) == 0;
}

static int compare_by_template(const void *a, const void *b)
{
    const struct diff_row *first = a, *second = b;
    int order = compare_unsigned(get_template_length(second), get_template_length(first));
    order = order != 0 ? order : compare_unsigned(first->is_waiting, second->is_waiting);
    return order != 0 ? order : strcmp(first->name, second->name);
}

/* False when out of memory. */
static bool merge_rows(struct run_diff *diff, struct diff_row *rows, size_t count)
{
    struct diff_row merged = {DIGEST_KERNEL, rows->is_waiting, .detail = ""};
    for (const struct diff_row *row = rows; row < rows + count; row++) {
        enum side side = row->sides[AFTER].is_present ? AFTER : BEFORE;
        const struct diff_value *value = &row->sides[side], *sum = &merged.sides[side];
        /* The maxima of several instances may be on different ranks, so their sum is not known. */
        merged.sides[side] = count == SIDE_COUNT ? *value
                                                 : (struct diff_value){true, sum->value + value->value,
                                                                       .calls = sum->calls + value->calls};
    }
    if (!merged.sides[BEFORE].is_present || !merged.sides[AFTER].is_present)
        return true;
    if ((merged.name = arena_printf(&diff->text, "%.*s<...>", (int)get_template_length(rows), rows->name)) == nullptr)
        return false;
    for (struct diff_row *row = rows; row < rows + count; row++)
        row->sides[BEFORE].is_present = row->sides[AFTER].is_present = false;
    *rows = merged;
    return true;
}

bool merge_kernel_variants(struct run_diff *diff)
{
    array_sort(&diff->rows, compare_by_template);
    struct diff_row *rows = diff->rows.items;
    for (size_t first = 0, end; first < diff->rows.count && get_template_length(&rows[first]) > 0; first = end) {
        for (end = first + 1; end < diff->rows.count && has_same_template(&rows[first], &rows[end]);)
            end++;
        if (!merge_rows(diff, &rows[first], end - first))
            return false;
    }
    return true;
}
