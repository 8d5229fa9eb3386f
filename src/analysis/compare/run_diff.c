#include "analysis/compare/run_diff.h"

#include "analysis/compare/kernel_variants.h"

#include <math.h>
#include <xxhash.h>

constexpr double MIN_STEPS_FOR_SPREAD = 3;
constexpr double MIN_SHARE_IN_STEPS = 0.98;
constexpr double MIN_PART_SHARE = 0.4;
constexpr double MAX_STEP_SHARE_CHANGE = 0.1;

/* A row as each digest has it. Which amount applies is known only once both are read. */
struct diff_inputs {
    struct diff_input {
        bool is_present;
        uint64_t calls;
        struct digest_amount amounts[2]; /* whole, and in steps */
    } sides[SIDE_COUNT];
};

/* nullptr when out of memory. */
static const char *copy_text(struct run_diff *diff, const char *text)
{
    return text == nullptr || text[0] == '\0' ? "" : arena_copy(&diff->text, text, strlen(text));
}

/* nullptr when out of memory. */
static struct diff_row *find_or_add_row(struct run_diff *diff, const struct digest_row *input)
{
    const char *name = input->name != nullptr ? input->name : "",
               *detail = input->detail != nullptr ? input->detail : "";
    uint64_t hash = XXH3_64bits_withSeed(detail, strlen(detail), XXH3_64bits_withSeed(name, strlen(name), input->kind));
    uint32_t index = id_map_get(&diff->row_indexes, hash);
    if (index != ID_MISSING)
        return &diff->rows.items[index];
    index = (uint32_t)diff->rows.count;
    struct diff_row row = {input->kind, .name = copy_text(diff, name), .detail = copy_text(diff, detail)};
    if (row.name == nullptr || row.detail == nullptr || !id_map_put(&diff->row_indexes, hash, index) ||
        array_push(&diff->inputs) == nullptr || array_push(&diff->rows) == nullptr)
        return nullptr;
    diff->rows.items[index] = row;
    return &diff->rows.items[index];
}

/* False when out of memory. */
static bool add_row(struct run_diff *diff, enum side side, const struct digest_row *input)
{
    struct diff_row *row = find_or_add_row(diff, input);
    if (row == nullptr || input->kind >= DIGEST_KIND_COUNT)
        return false;
    row->is_waiting = input->is_waiting;
    struct diff_input *stored = &diff->inputs.items[row - diff->rows.items].sides[side];
    *stored = (struct diff_input){true, input->calls, {input->whole, input->in_steps}};
    for (size_t i = 0; i < COUNT_OF(stored->amounts); i++) {
        struct digest_amount *amount = &stored->amounts[i];
        if (amount->max_rank != nullptr && (amount->max_rank = copy_text(diff, amount->max_rank)) == nullptr)
            return false;
    }
    return true;
}

int run_diff_add(struct run_diff *diff, enum side side, struct table_storage storage, const struct block_list *digest,
                 struct error *err)
{
    struct table_reader reader = {storage, digest, .schema = &DIGEST_RUN_SCHEMA};
    TABLE_EACH(struct digest_run, run, &reader)
        diff->runs[side] = *run;
    int rc = table_reader_close(&reader, 0, err);
    reader = (struct table_reader){storage, digest, .schema = &DIGEST_ROW_SCHEMA};
    for (const struct digest_row *row; rc == 0 && (row = table_read(&reader)) != nullptr;)
        rc = add_row(diff, side, row) ? 0 : error_no_memory(err);
    return table_reader_close(&reader, rc, err);
}

static struct diff_value normalize_value(const struct run_diff *diff, const struct diff_row *row, enum side side)
{
    const struct diff_input *input = &diff->inputs.items[row - diff->rows.items].sides[side];
    const struct digest_run *run = &diff->runs[side];
    double rank_count = (double)MAX(run->rank_count, 1U);
    if (!diff_row_is_time(row))
        return (struct diff_value){input->is_present, .value = (double)input->amounts[0].total /
                                                               (row->kind == DIGEST_STEP ? rank_count : 1)};
    const struct digest_amount *amount = &input->amounts[diff->is_per_step];
    double step_count = diff->is_per_step ? (double)MAX(run->step_coverage, 1U) / WHOLE_STEP / rank_count : 1;
    double divisor = step_count * rank_count;
    /* Calls are counted over the whole trace. */
    bool has_calls = amount->total > 0 && (double)amount->total >= MIN_SHARE_IN_STEPS * (double)input->amounts[0].total;
    return (struct diff_value){amount->total > 0, (double)amount->total / divisor,
                               has_calls ? (double)input->calls / divisor : 0, (double)amount->max / step_count,
                               amount->max_rank};
}

static void normalize_rows(struct run_diff *diff)
{
    ARRAY_EACH(row, &diff->rows)
        for (enum side side = BEFORE; side < SIDE_COUNT; side++)
            row->sides[side] = normalize_value(diff, row, side);
}

static void remove_absent_rows(struct run_diff *diff)
{
    size_t count = 0;
    ARRAY_EACH(row, &diff->rows)
        if (row->sides[BEFORE].is_present || row->sides[AFTER].is_present)
            diff->rows.items[count++] = *row;
    diff->rows.count = count;
}

double diff_row_get_impact(const struct diff_row *row)
{
    return MAX(fabs(diff_row_get_change(row)), fabs(diff_row_get_max_change(row)));
}

static enum metric get_metric(const struct diff_row *row)
{
    enum metric metric = 0;
    while (metric < METRIC_COUNT && strcmp(METRIC_NAMES[metric], row->name) != 0)
        metric++;
    return metric;
}

static unsigned get_section(const struct diff_row *row)
{
    return !diff_row_is_time(row) ? row->kind : DIGEST_KIND_COUNT + (diff_row_is_part(row) ? 2U : row->is_waiting);
}

static int compare_rows(const void *a, const void *b)
{
    const struct diff_row *first = a, *second = b;
    int order = compare_unsigned(get_section(first), get_section(second));
    if (order == 0 && first->kind == DIGEST_METRIC)
        order = compare_unsigned(get_metric(first), get_metric(second));
    if (order == 0 && diff_row_is_time(first))
        order = (diff_row_get_impact(first) < diff_row_get_impact(second)) -
                (diff_row_get_impact(first) > diff_row_get_impact(second));
    order = order != 0 ? order : compare_unsigned(first->kind, second->kind);
    order = order != 0 ? order : strcmp(first->name, second->name);
    return order != 0 ? order : strcmp(first->detail, second->detail);
}

static enum spread_verdict judge_spread(const struct digest_run runs[SIDE_COUNT])
{
    if (MIN(digest_run_count_steps_per_rank(&runs[BEFORE]), digest_run_count_steps_per_rank(&runs[AFTER])) <
        MIN_STEPS_FOR_SPREAD)
        return SPREAD_UNKNOWN;
    return runs[BEFORE].lower_quartile <= runs[AFTER].upper_quartile &&
                   runs[AFTER].lower_quartile <= runs[BEFORE].upper_quartile
               ? SPREAD_CONTAINS_CHANGE
               : SPREAD_IS_EXCEEDED;
}

static bool has_step_mix_changed(const struct run_diff *diff)
{
    ARRAY_EACH(row, &diff->rows)
        if (diff->is_per_step && row->kind == DIGEST_STEP &&
            fabs(row->sides[AFTER].value / digest_run_count_steps_per_rank(&diff->runs[AFTER]) -
                 row->sides[BEFORE].value / digest_run_count_steps_per_rank(&diff->runs[BEFORE])) >
                MAX_STEP_SHARE_CHANGE)
            return true;
    return false;
}

static bool has_common_work(const struct run_diff *diff)
{
    bool has_work[SIDE_COUNT] = {};
    ARRAY_EACH(row, &diff->rows) {
        if ((row->kind != DIGEST_FUNCTION && row->kind != DIGEST_KERNEL) || strcmp(row->name, NO_FUNCTION_NAME) == 0)
            continue;
        if (row->sides[BEFORE].is_present && row->sides[AFTER].is_present)
            return true;
        has_work[row->sides[AFTER].is_present ? AFTER : BEFORE] = true;
    }
    return !has_work[BEFORE] || !has_work[AFTER];
}

/* With ranks missing, the size of a job may not be known. */
static double compute_efficiency(const struct run_diff *diff)
{
    const struct digest_run *runs = diff->runs;
    if (runs[BEFORE].world_size == runs[AFTER].world_size || runs[BEFORE].lacks_ranks || runs[AFTER].lacks_ranks ||
        runs[BEFORE].is_damaged || runs[AFTER].is_damaged || !diff->has_common_work ||
        MIN(diff->times[BEFORE], diff->times[AFTER]) == 0)
        return 0;
    double cost_ratio =
        diff->times[BEFORE] * (double)runs[BEFORE].world_size / (diff->times[AFTER] * (double)runs[AFTER].world_size);
    return runs[AFTER].world_size > runs[BEFORE].world_size ? cost_ratio : 1 / cost_ratio;
}

int run_diff_finish(struct run_diff *diff, struct error *err)
{
    diff->is_per_step = diff->runs[BEFORE].step_count > 0 && diff->runs[AFTER].step_count > 0;
    normalize_rows(diff);
    if (!merge_kernel_variants(diff))
        return error_no_memory(err);
    remove_absent_rows(diff);
    array_sort(&diff->rows, compare_rows);
    const struct diff_row *time = run_diff_find_metric(diff, diff->is_per_step ? METRIC_STEP : METRIC_DURATION);
    for (enum side side = BEFORE; time != nullptr && side < SIDE_COUNT; side++)
        diff->times[side] = time->sides[side].value;
    diff->has_step_mix_changed = has_step_mix_changed(diff);
    diff->spread = judge_spread(diff->runs);
    diff->has_common_work = has_common_work(diff);
    diff->efficiency = compute_efficiency(diff);
    return 0;
}

void run_diff_free(struct run_diff *diff)
{
    free(diff->rows.items);
    free(diff->inputs.items);
    id_map_free(&diff->row_indexes);
    arena_free(&diff->text);
}

const struct diff_row *run_diff_find_metric(const struct run_diff *diff, enum metric metric)
{
    ARRAY_EACH(row, &diff->rows)
        if (row->kind == DIGEST_METRIC && get_metric(row) == metric)
            return row;
    return nullptr;
}

const struct diff_row *run_diff_find_main_part(const struct run_diff *diff, const struct diff_row *whole)
{
    if (whole->kind != DIGEST_FUNCTION && whole->kind != DIGEST_GPU_IDLE)
        return nullptr;
    bool has_parts[SIDE_COUNT] = {};
    const struct diff_row *part = nullptr;
    double change = diff_row_get_change(whole);
    ARRAY_EACH(row, &diff->rows) {
        if (row->kind != (whole->kind == DIGEST_FUNCTION ? DIGEST_CALLER : DIGEST_GPU_IDLE_FUNCTION))
            continue;
        has_parts[BEFORE] |= row->sides[BEFORE].is_present;
        has_parts[AFTER] |= row->sides[AFTER].is_present;
        if (part == nullptr && diff_row_get_change(row) * change > MIN_PART_SHARE * change * change &&
            strcmp(row->name, whole->name) == 0)
            part = row;
    }
    bool is_comparable =
        has_parts[BEFORE] == has_parts[AFTER] || !whole->sides[BEFORE].is_present || !whole->sides[AFTER].is_present;
    return is_comparable ? part : nullptr;
}
