#include "analysis/compare/digest_parts.h"
#include "analysis/diagnosis/evidence.h"
#include "analysis/diagnosis/step_latencies.h"

/* Of the later steps' elapsed time. Above it, the first step is too short to stand for one. */
constexpr double MAX_SHARE_BETWEEN_RANGES = 0.1;

struct step_sum {
    uint64_t count, coverage, elapsed;
};

struct step_census {
    struct step_sum all, first; /* the latter of the steps that have `first_number` */
    int64_t first_number;
    uint64_t rank_count, last_label;
    uint64_t time_between_ranges;
    uint64_t kind_counts[STEP_KIND_COUNT];
};

/* A window cuts the functions' times, but a step that it touches is listed whole. */
static uint64_t get_coverage(const struct trace_filter *filter, const struct step_row *step)
{
    int64_t end = (int64_t)step->end, start = (int64_t)((uint64_t)end - (uint64_t)step->elapsed);
    double overlap = (double)trace_filter_get_overlap(filter, start, end);
    return round_duration(step->elapsed > 0 ? WHOLE_STEP * overlap / (double)step->elapsed : WHOLE_STEP);
}

static void add_to_sum(struct step_sum *sum, const struct trace_filter *filter, const struct step_row *step)
{
    sum->count++;
    sum->coverage += get_coverage(filter, step);
    sum->elapsed += (uint64_t)step->elapsed;
}

static void count_step(struct step_census *census, const struct analysis *analysis, const struct step_row *step)
{
    if (step->number < census->first_number) {
        census->first_number = step->number;
        census->first = (struct step_sum){};
    }
    if (step->number == census->first_number)
        add_to_sum(&census->first, analysis->filter, step);
    census->rank_count += census->all.count == 0 || step->label != census->last_label;
    census->last_label = step->label;
    add_to_sum(&census->all, analysis->filter, step);
    census->time_between_ranges += (uint64_t)step->elapsed - MIN((uint64_t)step->elapsed, step->end - step->start);
    census->kind_counts[find_step_kind(symbols_get(analysis->storage.symbols, step->name))]++;
}

static void summarize_steps(const struct step_census *census, const struct trace *trace, struct digest_run *run,
                            struct first_step *first_step)
{
    const struct step_sum *all = &census->all, *first = &census->first;
    struct step_sum later = {all->count - first->count, all->coverage - first->coverage, all->elapsed - first->elapsed};
    bool has_later_steps = (double)later.coverage >= WHOLE_STEP / 2 * (double)MAX(first->count, 1U);
    bool is_excluded = has_later_steps && trace->step_pattern != nullptr &&
                       (double)census->time_between_ranges > MAX_SHARE_BETWEEN_RANGES * (double)later.elapsed;
    const struct step_sum *included = is_excluded ? &later : all;
    run->ranks_with_steps = census->rank_count;
    run->step_count = all->count;
    run->step_coverage = included->coverage;
    run->mean_step_time = included->elapsed / MAX(included->count, 1U);
    *first_step = (struct first_step){has_later_steps ? census->first_number : ABSENT, is_excluded,
                                      has_later_steps ? (double)included->coverage / (double)later.coverage : 1};
}

static int sort_steps(struct run_tables *tables, struct external_sorter *sorter, struct step_census *census,
                      struct error *err)
{
    struct table_reader reader = run_table_read(tables, &STEP_TABLE);
    int rc = 0;
    for (const struct step_row *step; rc == 0 && (step = table_read(&reader)) != nullptr;) {
        if (step->number == ABSENT || step->elapsed == ABSENT || analysis_is_helper_file(tables->analysis, step->file))
            continue;
        count_step(census, tables->analysis, step);
        rc = external_sorter_add(sorter, &step->elapsed, err);
    }
    return table_reader_close(&reader, rc != 0 ? rc : external_sorter_finish(sorter, err), err);
}

/* Each quartile is a step's own time, rounded away from the median. */
static int find_quartiles(struct external_sorter *sorter, struct digest_run *run, struct error *err)
{
    uint64_t lower_index = (run->step_count - 1) / 4;
    int rc = 0;
    for (uint64_t index = 0; rc == 0 && index + lower_index < run->step_count; index++) {
        run->upper_quartile = *(const uint64_t *)external_sorter_peek(sorter);
        run->lower_quartile = index == lower_index ? run->upper_quartile : run->lower_quartile;
        rc = external_sorter_pop(sorter, err);
    }
    return rc;
}

int digest_write_steps(struct run_tables *tables, struct digest_run *run, struct first_step *first_step,
                       struct table_writer *writer, struct error *err)
{
    struct external_sorter sorter = EXTERNAL_SORTER(writer->storage.store, uint64_t, 1);
    struct step_census census = {.first_number = INT64_MAX};
    int rc = sort_steps(tables, &sorter, &census, err);
    summarize_steps(&census, tables->analysis->filter->trace, run, first_step);
    if (rc == 0)
        rc = find_quartiles(&sorter, run, err);
    for (enum step_kind kind = STEP_PREFILL; kind < STEP_KIND_COUNT; kind++)
        if (census.kind_counts[kind] > 0)
            table_append(writer, &DIGEST_ROW_SCHEMA,
                         &(struct digest_row){DIGEST_STEP, .name = get_step_kind_name(kind), .detail = "",
                                              .whole.total = census.kind_counts[kind]});
    external_sorter_free(&sorter);
    return rc;
}
