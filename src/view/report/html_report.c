/* The page stays below 5 MB whatever the trace. The limits of its parts, in MB: findings 0.5, timeline 1.2, heat maps
 * 0.7, tables 1.7, flame graph 0.6 and assets 0.1. */
#include "view/report/html_report.h"

#include "base/human_format.h"
#include "base/text.h"
#include "view/report/extract_command.h"
#include "view/report/sections.h"
#include "view/summary/trace_name.h"

#include <stdlib.h>

static const unsigned char STYLE[] = {
#embed "assets/page.css" suffix(, )
#embed "assets/charts.css" suffix(, )
#embed "assets/tables.css"
};

/* The scripts share one scope, and main.js runs last. */
static const unsigned char SCRIPT[] = {
#embed "assets/format.js" suffix(, )
#embed "assets/dom.js" suffix(, )
#embed "assets/grid.js" suffix(, )
#embed "assets/timeline.js" suffix(, )
#embed "assets/heat_map.js" suffix(, )
#embed "assets/table.js" suffix(, )
#embed "assets/flame_graph.js" suffix(, )
#embed "assets/main.js"
};

/* The policy forbids every request, and every DOM call that parses a string as HTML. */
static const char HEAD[] =
    HTML_REPORT_PREFIX "<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                       "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                       "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; img-src data:; "
                       "script-src 'unsafe-inline'; style-src 'unsafe-inline'; require-trusted-types-for 'script'\">\n"
                       "<link rel=\"icon\" href=\"data:,\">\n";

uint64_t html_report_extend_stamp(const struct trace *trace, uint64_t stamp)
{
    struct trace_name name = get_trace_name(trace);
    const char *const inputs[] = {REPORT_ASSETS_HASH, name.text, get_source_name(trace), trace->choice,
                                  trace->options.rank_pattern};
    for (size_t i = 0; i < COUNT_OF(inputs); i++)
        stamp = index_name(INDEX_DERIVED, inputs[i] != nullptr ? inputs[i] : "", stamp);
    return stamp;
}

static void append_selection(struct buffer *out, const struct trace_filter *filter)
{
    const char *ranks = filter->trace->options.ranks;
    if (ranks == nullptr && !trace_filter_has_window(filter))
        return;
    buffer_append_string(out, "<p class=\"note\">This report covers only");
    if (ranks != nullptr) {
        buffer_append_string(out, " ranks ");
        append_truncated(out, ranks, 200);
    }
    if (trace_filter_has_window(filter))
        buffer_append_string(out, ranks != nullptr ? " and the time" : " the time");
    if (filter->from != INT64_MIN)
        buffer_printf(out, " from %s s", format_seconds(filter->from).text);
    if (filter->to != INT64_MAX)
        buffer_printf(out, " up to %s s", format_seconds(filter->to).text);
    buffer_append_string(out, ".</p>\n");
}

static void append_header(struct buffer *out, const struct analysis *analysis, size_t rank_count)
{
    const struct trace *trace = analysis->filter->trace;
    struct trace_name name = get_trace_name(trace);
    buffer_printf(out, "%s<title>", HEAD);
    text_escape_xml(out, name.text, strlen(name.text));
    buffer_append_string(out, " - tracemount report</title>\n<style>\n");
    buffer_append(out, STYLE, sizeof STYLE);
    buffer_append_string(out, "</style>\n</head>\n<body>\n<header>\n<h1>");
    text_escape_xml(out, name.text, strlen(name.text));
    buffer_printf(out, "</h1>\n<p class=\"note\">%s trace &middot; %s &middot; %s &middot; %s</p>\n",
                  trace->format->title, format_count(rank_count, "rank").text,
                  format_duration(analysis->span.bins.length).text,
                  format_count(analysis->span.event_count, "record").text);
    append_selection(out, analysis->filter);
    buffer_append_string(out, "</header>\n<main>\n");
}

static int write_data(struct run_tables *tables, const struct thread_sample *sample, struct text_writer *writer,
                      struct error *err)
{
    static const struct {
        const char *key;
        summary_writer *write;
    } MEMBERS[] = {
        {"heatMaps", heat_maps_json_write}, {"tables", tables_json_write}, {"flameGraph", flame_graph_json_write}};
    buffer_printf(&writer->text, "<script type=\"application/json\" id=\"data\">\n{\"rankCount\":%zu,\"timeline\":",
                  sample->workers.all.count);
    int rc = timeline_json_write(tables, sample, writer, err);
    for (size_t i = 0; rc == 0 && i < COUNT_OF(MEMBERS); i++) {
        buffer_printf(&writer->text, ",\n\"%s\":", MEMBERS[i].key);
        rc = MEMBERS[i].write(tables, writer, err);
    }
    buffer_append_string(&writer->text, "}\n</script>\n");
    return rc;
}

static int write_page(struct run_tables *tables, const struct thread_sample *sample, struct text_writer *writer,
                      struct error *err)
{
    struct buffer *out = &writer->text;
    append_header(out, tables->analysis, sample->workers.all.count);
    int rc = findings_html_write(tables, writer, err);
    if (rc != 0 || (rc = metrics_html_write(tables, writer, err)) != 0)
        return rc;
    buffer_append_string(out, "<noscript><p>The charts and tables need JavaScript.</p></noscript>\n</main>\n"
                              "<footer class=\"note\">Made by tracemount " TRACEMOUNT_VERSION
                              ". The files in a mount's summary/ directory have every row.</footer>\n");
    rc = write_data(tables, sample, writer, err);
    buffer_append_string(out, "<script type=\"module\">\n");
    buffer_append(out, SCRIPT, sizeof SCRIPT);
    buffer_append_string(out, "</script>\n</body>\n</html>\n");
    return rc;
}

int html_report_write(struct run_tables *tables, struct text_writer *writer, struct error *err)
{
    struct thread_sample *sample = calloc(1, sizeof *sample);
    if (sample == nullptr)
        return error_no_memory(err);
    int rc = thread_sample_compute(tables, sample, err);
    if (rc == 0)
        rc = write_page(tables, sample, writer, err);
    thread_sample_free(sample);
    free(sample);
    return rc;
}
