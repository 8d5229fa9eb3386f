#include "base/text.h"
#include "view/compare/comparison.h"

static const char *const KIND_NAMES[DIGEST_KIND_COUNT] = {
    [DIGEST_METRIC] = "metric",     [DIGEST_DIAGNOSIS] = "diagnosis", [DIGEST_WARNING] = "warning",
    [DIGEST_FUNCTION] = "function", [DIGEST_CALLER] = "caller",       [DIGEST_KERNEL] = "kernel",
    [DIGEST_OPERATOR] = "operator", [DIGEST_GPU_IDLE] = "gpu_idle",   [DIGEST_GPU_IDLE_FUNCTION] = "gpu_idle_function",
    [DIGEST_STEP] = "step_count",
};

struct tsv_writer {
    FILE *out;
    struct buffer line;
};

/* With at most nine decimals, and no exponent. */
static void append_number(struct buffer *line, bool is_known, double number)
{
    buffer_append_string(line, "\t");
    if (!is_known)
        return;
    buffer_printf(line, "%.9f", number > -5e-10 && number < 0 ? 0 : number);
    while (!line->failed && line->data[line->length - 1] == '0')
        line->length--;
    line->length -= !line->failed && line->data[line->length - 1] == '.';
}

static bool is_finding(const struct diff_row *row)
{
    return row->kind == DIGEST_DIAGNOSIS || row->kind == DIGEST_WARNING;
}

/* Values are divided by `unit`. A metric that a run lacks is unknown there, and any other value is 0. */
static void write_row(struct tsv_writer *writer, const char *kind, const struct diff_row *row, double unit)
{
    struct buffer *line = &writer->line;
    const struct diff_value *before = &row->sides[BEFORE], *after = &row->sides[AFTER];
    bool is_optional = row->kind == DIGEST_METRIC;
    bool has_change = is_optional ? before->is_present && after->is_present : !is_finding(row);
    buffer_printf(line, "%s\t", kind);
    text_escape_field(line, row->name);
    buffer_append_string(line, "\t");
    text_escape_field(line, row->detail);
    append_number(line, !is_optional || before->is_present, before->value / unit);
    append_number(line, !is_optional || after->is_present, after->value / unit);
    append_number(line, has_change, diff_row_get_change(row) / unit);
    append_number(line, has_change && before->value > 0,
                  before->value > 0 ? diff_row_get_change(row) / before->value : 0);
    buffer_printf(line, "\t%s",
                  !diff_row_is_time(row) || diff_row_is_part(row) ? ""
                  : row->is_waiting                               ? "waiting"
                                                                  : "work");
    for (enum side side = BEFORE; side < SIDE_COUNT; side++)
        append_number(line,
                      row->sides[side].calls > 0 || (!row->sides[side].is_present && before->calls + after->calls > 0),
                      row->sides[side].calls);
    for (enum side side = BEFORE; side < SIDE_COUNT; side++)
        append_number(line, before->max + after->max > 0, row->sides[side].max / unit);
    buffer_printf(line, "\t%s\t%s\n", before->max_rank != nullptr ? before->max_rank : "",
                  after->max_rank != nullptr ? after->max_rank : "");
    fputs(buffer_string(line), writer->out);
    line->length = 0;
}

/* A value of 0 is one that the run lacks. */
static void write_run_row(struct tsv_writer *writer, const char *name, double before, double after, double unit)
{
    struct diff_row row = {DIGEST_METRIC, .name = name, .detail = "",
                           .sides = {{before > 0, .value = before}, {after > 0, .value = after}}};
    if (before > 0 || after > 0)
        write_row(writer, "run", &row, unit);
}

static void write_verdict_row(struct tsv_writer *writer, const char *name, double value)
{
    struct diff_row row = {DIGEST_METRIC, .name = name, .detail = "", .sides[AFTER] = {true, .value = value}};
    write_row(writer, "verdict", &row, 1);
}

static void write_run_rows(struct tsv_writer *writer, const struct run_diff *diff)
{
    const struct digest_run *before = &diff->runs[BEFORE], *after = &diff->runs[AFTER];
    write_run_row(writer, "ranks", (double)before->rank_count, (double)after->rank_count, 1);
    write_run_row(writer, "world_size", (double)before->world_size, (double)after->world_size, 1);
    write_run_row(writer, "steps", digest_run_count_steps_per_rank(before), digest_run_count_steps_per_rank(after), 1);
    write_run_row(writer, "step_q1_s", (double)before->lower_quartile, (double)after->lower_quartile, SECOND);
    write_run_row(writer, "step_q3_s", (double)before->upper_quartile, (double)after->upper_quartile, SECOND);
    write_verdict_row(writer, "per_step", diff->is_per_step);
    if (diff->times[AFTER] > 0)
        write_verdict_row(writer, "speedup", diff->times[BEFORE] / diff->times[AFTER]);
    if (diff->efficiency > 0)
        write_verdict_row(writer, "scaling_efficiency", diff->efficiency);
    if (diff->spread != SPREAD_UNKNOWN)
        write_verdict_row(writer, "within_spread", diff->spread == SPREAD_CONTAINS_CHANGE);
}

bool comparison_write_tsv(const struct run_diff *diff, FILE *out)
{
    struct tsv_writer writer = {.out = out};
    fputs("kind\tname\tdetail\tbefore\tafter\tchange\trelative_change\tclass\tbefore_calls\tafter_calls\t"
          "before_max_s\tafter_max_s\tbefore_max_rank\tafter_max_rank\n",
          out);
    write_run_rows(&writer, diff);
    ARRAY_EACH(row, &diff->rows)
        write_row(&writer, KIND_NAMES[row->kind], row, is_finding(row) || row->kind == DIGEST_STEP ? 1 : SECOND);
    bool is_written = !writer.line.failed;
    buffer_free(&writer.line);
    return is_written;
}
