/* The verdict, the two runs with their diagnoses, the metrics, and then the lists in the lines that are left. */
#include "view/compare/comparison.h"
#include "view/summary/overview_figures.h"

#include <math.h>

constexpr size_t SCREEN_LINES = 40;
constexpr size_t MIN_LIST_LINES = 8;
constexpr size_t MAX_SOURCE_COLUMNS = 40;
constexpr size_t MAX_FINDING_COLUMNS = 225;
constexpr double MIN_RELATIVE_CHANGE = 0.001;
/* Between the ratios of the mean steps and of the median steps. */
constexpr double MIN_MEAN_DIVERGENCE = 1.15;
/* Above this speed-up, the ranks cannot each have kept their work. */
constexpr double MAX_WEAK_SCALING_SPEEDUP = 1.05;

static bool has_time_changed(const struct run_diff *diff)
{
    return fabs(diff->times[AFTER] - diff->times[BEFORE]) > MIN_RELATIVE_CHANGE * diff->times[BEFORE];
}

/* A few slow steps leave the median as it is, but are in the lists. */
static void append_mean_step(const struct run_diff *diff, struct buffer *sentence)
{
    double before = (double)diff->runs[BEFORE].mean_step_time, after = (double)diff->runs[AFTER].mean_step_time;
    double mean_term = after * diff->times[BEFORE], median_term = before * diff->times[AFTER];
    if (MAX(mean_term, median_term) > MIN_MEAN_DIVERGENCE * MIN(mean_term, median_term))
        buffer_printf(sentence, " The mean step, which counts outliers, went from %s to %s (%s).",
                      format_time(before).text, format_time(after).text, format_relative_change(before, after).text);
}

static void append_spread(const struct run_diff *diff, struct buffer *sentence)
{
    const struct digest_run *before = &diff->runs[BEFORE], *after = &diff->runs[AFTER];
    if (diff->spread == SPREAD_UNKNOWN) {
        buffer_append_string(sentence, " There are too few steps to tell a change from noise.");
        return;
    }
    if (has_time_changed(diff))
        buffer_append_string(sentence, diff->spread == SPREAD_CONTAINS_CHANGE
                                           ? " This lies within the spread between steps, so it may be noise."
                                           : " This exceeds the spread between steps.");
    buffer_printf(sentence, " The middle half of the steps took %s to %s before, and %s to %s after.",
                  format_duration(before->lower_quartile).text, format_duration(before->upper_quartile).text,
                  format_duration(after->lower_quartile).text, format_duration(after->upper_quartile).text);
}

static void append_step_mix(const struct run_diff *diff, struct buffer *sentence)
{
    const char *separator = " But the mix of steps differs (";
    ARRAY_EACH(row, &diff->rows) {
        if (row->kind != DIGEST_STEP)
            continue;
        buffer_printf(sentence, "%s%s %s -> %s", separator, row->name, format_mean_count(row->sides[BEFORE].value).text,
                      format_mean_count(row->sides[AFTER].value).text);
        separator = ", ";
    }
    buffer_append_string(sentence, "), so compare each kind's median below.");
}

static void append_time_change(const struct run_diff *diff, struct buffer *sentence)
{
    const char *subject = diff->is_per_step ? "median step" : "run";
    double before = diff->times[BEFORE], after = diff->times[AFTER];
    if (!has_time_changed(diff))
        buffer_printf(sentence, "The %s takes %s, as before.", subject, format_time(after).text);
    else
        buffer_printf(sentence, "The %s is %s: %s instead of %s (%s).", subject, after > before ? "slower" : "faster",
                      format_time(after).text, format_time(before).text, format_relative_change(before, after).text);
    if (diff->has_step_mix_changed)
        append_step_mix(diff, sentence);
    else if (diff->is_per_step)
        append_spread(diff, sentence);
    else if (diff->runs[BEFORE].step_count + diff->runs[AFTER].step_count > 0)
        buffer_printf(sentence, " Only %s has steps, so whole runs are compared.",
                      diff->runs[BEFORE].step_count > 0 ? "BEFORE" : "AFTER");
    else
        buffer_append_string(sentence, " With no steps, the noise is not known (see --step-pattern).");
}

static void append_scaling(const struct run_diff *diff, struct buffer *sentence)
{
    enum side large = diff->runs[AFTER].world_size > diff->runs[BEFORE].world_size ? AFTER : BEFORE;
    enum side small = large == AFTER ? BEFORE : AFTER;
    double speedup = diff->times[small] / diff->times[large];
    buffer_printf(sentence, "Speed-up from %s to %s: %s. Scaling efficiency: %s if the total work is the same",
                  format_count(diff->runs[small].world_size, nullptr).text,
                  format_count(diff->runs[large].world_size, "rank").text, format_ratio(speedup, 1).text,
                  format_percent(diff->efficiency, 1).text);
    if (speedup <= MAX_WEAK_SCALING_SPEEDUP)
        buffer_printf(sentence, ", or %s if each rank's is", format_percent(speedup, 1).text);
    buffer_append_string(sentence, ".");
}

static void append_verdict(const struct run_diff *diff, struct buffer *sentence, struct buffer *out)
{
    if (!diff->has_common_work)
        buffer_append_string(sentence, "The runs have no function in common, so they may be different programs.");
    append_wrapped(out, "", sentence);
    append_time_change(diff, sentence);
    if (diff->is_per_step && !diff->has_step_mix_changed)
        append_mean_step(diff, sentence);
    append_wrapped(out, "", sentence);
    if (diff->efficiency > 0)
        append_scaling(diff, sentence);
    append_wrapped(out, "", sentence);
}

/* The end of a path tells it from the other. */
static void append_source(const char *name, struct buffer *out)
{
    size_t length = strlen(name);
    if (length > MAX_SOURCE_COLUMNS) {
        for (name += length - (MAX_SOURCE_COLUMNS - 3); (*name & 0xc0) == 0x80;)
            name++;
        buffer_append_string(out, "...");
    }
    append_truncated(out, name, MAX_SOURCE_COLUMNS);
}

/* nullptr past the run's last finding of that kind. */
static const struct diff_row *find_next_finding(const struct run_diff *diff, enum side side, enum digest_kind kind,
                                                const struct diff_row *previous)
{
    const struct diff_row *next = nullptr;
    ARRAY_EACH(row, &diff->rows)
        if (row->kind == kind && row->sides[side].value > (previous != nullptr ? previous->sides[side].value : 0) &&
            (next == nullptr || row->sides[side].value < next->sides[side].value))
            next = row;
    return next;
}

/* The heading counts the missing ranks, and standard error has most other warnings. */
static void append_findings(const struct run_diff *diff, enum side side, struct buffer *sentence, struct buffer *out)
{
    const struct diff_row *first = find_next_finding(diff, side, DIGEST_DIAGNOSIS, nullptr);
    bool has_several = find_next_finding(diff, side, DIGEST_DIAGNOSIS, first) != nullptr;
    for (const struct diff_row *row = first; row != nullptr; row = find_next_finding(diff, side, row->kind, row)) {
        if (!has_several || strcmp(row->name, "undetermined") != 0)
            append_truncated(sentence, row->detail, MAX_FINDING_COLUMNS);
        append_wrapped(out, "  ", sentence);
    }
    ARRAY_EACH(row, &diff->rows) {
        if (row->kind != DIGEST_WARNING || !row->sides[side].is_present || strcmp(row->name, "damage") != 0)
            continue;
        buffer_append_string(sentence, "Warning: ");
        append_truncated(sentence, row->detail, MAX_FINDING_COLUMNS);
        append_wrapped(out, "  ", sentence);
    }
}

static void append_heading(const struct digest_run *run, const char *title, const char *name, struct buffer *sentence,
                           struct buffer *out)
{
    buffer_append_string(sentence, title);
    append_source(name, sentence);
    buffer_append_string(sentence, " (");
    if (run->is_partial && run->world_size > run->rank_count)
        buffer_printf(sentence, "only %s of %s", format_count(run->rank_count, nullptr).text,
                      format_count(run->world_size, "rank").text);
    else
        buffer_printf(sentence, "%s%s", format_count(run->rank_count, "rank").text,
                      run->is_partial ? ", others missing" : "");
    if (run->step_count > 0)
        buffer_printf(sentence, ", %s step%s", format_mean_count(digest_run_count_steps_per_rank(run)).text,
                      run->step_count == run->rank_count ? "" : "s");
    buffer_append_string(sentence, ")");
    append_wrapped(out, "", sentence);
}

static bool covers_different_step_counts(const struct run_diff *diff, const struct diff_row *row)
{
    return diff->is_per_step &&
           digest_run_count_steps_per_rank(&diff->runs[BEFORE]) !=
               digest_run_count_steps_per_rank(&diff->runs[AFTER]) &&
           (row == run_diff_find_metric(diff, METRIC_DURATION) || row == run_diff_find_metric(diff, METRIC_IO));
}

/* Whether a metric would be shown as 0 in both runs. */
static bool is_negligible(const struct diff_row *row)
{
    double largest = MAX(row->sides[BEFORE].value, row->sides[AFTER].value);
    return strcmp(format_metric(row->name, largest).text, format_metric(row->name, 0).text) == 0;
}

static void append_metric(const struct run_diff *diff, const struct diff_row *row, struct buffer *out)
{
    const struct diff_value *before = &row->sides[BEFORE], *after = &row->sides[AFTER];
    bool is_in_both = before->is_present && after->is_present;
    buffer_printf(out, "%9s %9s %10s %8s  %s%s\n",
                  before->is_present ? format_metric(row->name, before->value).text : "-",
                  after->is_present ? format_metric(row->name, after->value).text : "-",
                  is_in_both ? format_metric_change(row->name, diff_row_get_change(row)).text : "",
                  is_in_both ? format_relative_change(before->value, after->value).text : "", row->name,
                  covers_different_step_counts(diff, row) ? " (the step counts differ)" : "");
}

void comparison_append_screen(const struct run_diff *diff, const char *const names[SIDE_COUNT], struct buffer *out)
{
    struct buffer sentence = {};
    append_verdict(diff, &sentence, out);
    buffer_append_string(out, "\n");
    for (enum side side = BEFORE; side < SIDE_COUNT; side++) {
        append_heading(&diff->runs[side], side == BEFORE ? "Before: " : "After: ", names[side], &sentence, out);
        append_findings(diff, side, &sentence, out);
    }
    buffer_free(&sentence);
    buffer_printf(out, "\n%9s %9s %10s %8s  metric\n", "before", "after", "change", "");
    ARRAY_EACH(row, &diff->rows)
        if (row->kind == DIGEST_METRIC && !is_negligible(row))
            append_metric(diff, row, out);
    comparison_append_lists(diff, SCREEN_LINES - MIN(SCREEN_LINES - MIN_LIST_LINES, count_lines(out)), out);
}
