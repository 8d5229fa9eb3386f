/* summary/overview.txt: the diagnosis, its warnings and the main figures, on one screen. The index keeps it, so it
 * names no path. */
#include "analysis/diagnosis/findings.h"
#include "analysis/step_window.h"
#include "base/human_format.h"
#include "view/summary/overview_figures.h"
#include "view/summary/writers.h"

constexpr size_t SCREEN_LINES = 24;
constexpr size_t FOOTER_LINES = 2;
constexpr size_t MAX_DAMAGE_SHOWN = 2;
constexpr size_t MAX_WARNINGS_SHOWN = 4;
constexpr size_t MAX_DIAGNOSIS_COLUMNS = 640;
constexpr size_t MAX_WARNING_COLUMNS = 220;
/* No warning but the first begins after this many lines. */
constexpr size_t MAX_LINES_BEFORE_WARNING = 11;

struct overview {
    const struct analysis *analysis;
    struct buffer *out;
    struct buffer sentence; /* that has yet to be broken into lines */
    struct activity_totals totals;
    bool has_idle_diagnosis;
};

static void append_heading(struct overview *overview)
{
    const struct activity_totals *stats = &overview->totals;
    const struct trace *trace = overview->analysis->filter->trace;
    const struct run_span *span = &overview->analysis->span;
    struct buffer *line = &overview->sentence;
    buffer_printf(line, "%s trace: %s", trace->format->title, format_count(stats->rank_count, "rank").text);
    if (stats->thread_count != stats->rank_count)
        buffer_printf(line, ", %s", format_count(stats->thread_count, "thread").text);
    if (stats->stream_count > 0)
        buffer_printf(line, ", %s", format_count(stats->stream_count, "GPU stream").text);
    if (stats->helper_file_count > 0)
        buffer_printf(line, ", %s", format_count(stats->helper_file_count, "helper file").text);
    if (span->recorded_duration < span->bins.length / 2)
        buffer_printf(line, ", %s recorded within ", format_duration(span->recorded_duration).text);
    else
        buffer_append_string(line, ", ");
    buffer_printf(line, "%s, %s", format_duration(span->bins.length).text,
                  format_count(span->event_count, "record").text);
    append_wrapped(overview->out, "", line);

    const struct tracemount_options *options = &trace->options;
    if (options->ranks != nullptr || trace_filter_has_window(overview->analysis->filter))
        buffer_append_string(line, "Narrowed by");
    if (options->ranks != nullptr) {
        buffer_append_string(line, " --ranks ");
        append_truncated(line, options->ranks, 40);
    }
    if (options->has_from)
        buffer_printf(line, " --from %s", format_seconds(options->from).text);
    if (options->has_to)
        buffer_printf(line, " --to %s", format_seconds(options->to).text);
    if (trace->steps.is_set)
        buffer_printf(line, " %s", step_range_format(trace->steps).text);
    append_wrapped(overview->out, "", line);
}

static int append_findings(struct overview *overview, struct run_tables *tables, struct error *err)
{
    struct table_reader reader = run_table_read(tables, &FINDING_TABLE);
    size_t warning_count = 0, omitted_count = 0;
    buffer_append_string(overview->out, "\n");
    TABLE_EACH(struct finding_row, row, &reader) {
        bool is_warning = strcmp(row->level, "warning") == 0;
        overview->has_idle_diagnosis |= strcmp(row->kind, "gpu_idle") == 0;
        /* append_damage() names those files. */
        if (strcmp(row->kind, "damage") == 0 && overview->analysis->span.damaged_file_count > 0)
            continue;
        if (is_warning && warning_count++ > 0 &&
            (warning_count > MAX_WARNINGS_SHOWN || count_lines(overview->out) > MAX_LINES_BEFORE_WARNING)) {
            omitted_count++;
            continue;
        }
        buffer_append_string(&overview->sentence, is_warning ? "Warning: " : "");
        append_truncated(&overview->sentence, row->text, is_warning ? MAX_WARNING_COLUMNS : MAX_DIAGNOSIS_COLUMNS);
        append_wrapped(overview->out, "", &overview->sentence);
    }
    if (omitted_count > 0)
        buffer_printf(overview->out, "findings.tsv has %s.\n", format_count(omitted_count, "more warning").text);
    return table_reader_close(&reader, 0, err);
}

static int append_damage(struct overview *overview, struct error *err)
{
    size_t count = overview->analysis->span.damaged_file_count;
    bool salvages = overview->analysis->filter->trace->options.salvage;
    if (salvages)
        buffer_append_string(overview->out, "With --salvage, any damaged file counts up to its last whole record.\n");
    if (count == 0)
        return 0;
    buffer_printf(overview->out, "DAMAGE in %s of ranks/: these figures lack all that follows it.\n",
                  format_count(count, "file").text);
    for (size_t file = 0, shown_count = 0; shown_count < MIN(count, MAX_DAMAGE_SHOWN); file++) {
        int rc = analysis_check_file(overview->analysis, file, err);
        if (rc == 0)
            continue;
        if (rc != ERROR_DAMAGE)
            return rc;
        append_truncated(&overview->sentence, err->text, 200);
        append_wrapped(overview->out, "  ", &overview->sentence);
        shown_count++;
    }
    buffer_printf(overview->out, "--verify lists all damage.%s\n",
                  overview->analysis->filter->trace->report.cure == nullptr
                      ? ""
                      : " For the other views of what is left, try --salvage.");
    return 0;
}

static int append_body(struct overview *overview, struct run_tables *tables, struct error *err)
{
    int rc = append_findings(overview, tables, err);
    if (rc != 0 || (rc = append_damage(overview, err)) != 0 || overview->analysis->span.bins.length == 0)
        return rc;
    size_t line_count = MIN(count_lines(overview->out) + FOOTER_LINES, SCREEN_LINES);
    return overview_append_figures(tables, &overview->totals, overview->has_idle_diagnosis, SCREEN_LINES - line_count,
                                   overview->out, err);
}

int overview_write(struct run_tables *tables, struct text_writer *writer, struct error *err)
{
    struct overview overview = {tables->analysis, .out = &writer->text};
    int rc = activity_totals_compute(tables->analysis, &overview.totals, err);
    if (rc == 0) {
        append_heading(&overview);
        rc = append_body(&overview, tables, err);
        buffer_append_string(overview.out,
                             "\nNext: tracemount --report FILE SOURCE (HTML), or tracemount SOURCE mnt (tables).\n");
    }
    activity_totals_free(&overview.totals);
    buffer_free(&overview.sentence);
    return rc;
}
