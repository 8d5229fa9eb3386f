/* The report's first two sections: findings.tsv and metrics.tsv. */
#include "base/human_format.h"
#include "base/text.h"
#include "view/report/extract_command.h"
#include "view/report/sections.h"
#include "view/summary/svg.h"

constexpr size_t MAX_TEXT_LENGTH = 1500;
constexpr size_t MAX_DAMAGED_FILES_SHOWN = 5;
constexpr double WHOLE_SHARE = 1e9;

/* A metric that is not listed is shown by its name. */
static const struct metric_label {
    const char *name, *title, *description;
} METRIC_LABELS[] = {
    {"duration_s", "Duration", "recorded time"},
    {"step_s", "Step", "median over all ranks"},
    {"prefill_step_s", "Prefill step", "median"},
    {"prefill_step_p99_s", "Prefill step", "99th percentile"},
    {"decode_step_s", "Decode step", "median"},
    {"decode_step_p99_s", "Decode step", "99th percentile"},
    {"mixed_step_s", "Mixed step", "median"},
    {"mixed_step_p99_s", "Mixed step", "99th percentile"},
    {"exposed_comm_s", "Exposed comm.", "in the median step"},
    {"wait_share", "Waiting", "of the ranks' time"},
    {"io_s", "I/O", "of the mean rank"},
    {"gpu_compute_share", "GPU compute", "of GPU time"},
    {"gpu_exposed_comm_share", "GPU communication", "that no compute hides"},
    {"gpu_copy_share", "GPU copies", "that no compute hides"},
    {"gpu_idle_share", "GPU idle", "of GPU time"},
    {"load_balance", "Load balance", "mean / max compute"},
    {"communication_efficiency", "Comm. efficiency", "max compute / duration"},
    {"parallel_efficiency", "Parallel efficiency", "balance &times; comm."},
};

/* text_escape_xml() would double the command's backslashes. */
static void append_html_command(struct buffer *out, const char *command)
{
    while (*command != '\0') {
        size_t length = strcspn(command, "\\");
        text_escape_xml(out, command, length);
        command += length;
        buffer_append(out, command, *command != '\0');
        command += *command != '\0';
    }
}

static int append_command(struct buffer *out, struct run_tables *tables, const struct finding_row *finding,
                          struct error *err)
{
    struct buffer command = {};
    int rc = extract_command_append(&command, tables, finding, err);
    buffer_append_string(out, "<p class=\"note\">To see it in Perfetto, run this in the directory that holds <code>");
    append_truncated_xml(out, get_source_name(tables->analysis->filter->trace), MAX_TEXT_LENGTH);
    buffer_append_string(out, "</code>, and open the file that it writes.</p>\n<div class=\"command\"><pre>");
    append_html_command(out, buffer_string(&command));
    buffer_append_string(out, "</pre></div>\n");
    out->failed |= command.failed;
    buffer_free(&command);
    return rc;
}

static int append_damaged_files(struct buffer *out, const struct analysis *analysis, struct error *err)
{
    size_t count = analysis->span.damaged_file_count;
    for (size_t file = 0, shown_count = 0; shown_count < MIN(count, MAX_DAMAGED_FILES_SHOWN); file++) {
        int rc = analysis_check_file(analysis, file, err);
        if (rc == 0)
            continue;
        if (rc != ERROR_DAMAGE)
            return rc;
        buffer_append_string(out, "<p class=\"note\">");
        append_truncated_xml(out, err->text, MAX_TEXT_LENGTH);
        buffer_append_string(out, "</p>\n");
        shown_count++;
    }
    if (count > MAX_DAMAGED_FILES_SHOWN)
        buffer_append_string(out, "<p class=\"note\"><code>tracemount --verify</code> lists the others.</p>\n");
    return 0;
}

static int append_finding(struct buffer *out, struct run_tables *tables, const struct finding_row *finding,
                          struct error *err)
{
    bool is_diagnosis = strcmp(finding->level, "diagnosis") == 0;
    buffer_printf(out, "<article class=\"finding %s\" data-kind=\"%s\">\n<h3>%s", finding->level, finding->kind,
                  is_diagnosis ? "" : "Warning: ");
    for (const char *character = finding->kind; *character != '\0'; character++)
        buffer_append(out, *character == '_' ? " " : character, 1);
    buffer_append_string(out, "</h3>\n<p>");
    append_truncated_xml(out, finding->text, MAX_TEXT_LENGTH);
    buffer_append_string(out, "</p>\n");
    int rc = is_diagnosis                           ? append_command(out, tables, finding, err)
             : strcmp(finding->kind, "damage") == 0 ? append_damaged_files(out, tables->analysis, err)
                                                    : 0;
    buffer_append_string(out, "</article>\n");
    return rc;
}

int findings_html_write(struct run_tables *tables, struct text_writer *writer, struct error *err)
{
    struct table_reader reader = run_table_read(tables, &FINDING_TABLE);
    int rc = 0;
    buffer_append_string(&writer->text, "<section id=\"findings\">\n<h2>Findings</h2>\n");
    for (const struct finding_row *finding; rc == 0 && (finding = table_read(&reader)) != nullptr;)
        rc = append_finding(&writer->text, tables, finding, err);
    buffer_append_string(&writer->text, "</section>\n");
    return table_reader_close(&reader, rc, err);
}

static struct metric_label get_metric_label(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(METRIC_LABELS); i++)
        if (strcmp(METRIC_LABELS[i].name, name) == 0)
            return METRIC_LABELS[i];
    return (struct metric_label){name, name, ""};
}

int metrics_html_write(struct run_tables *tables, struct text_writer *writer, struct error *err)
{
    struct buffer *out = &writer->text;
    struct table_reader reader = run_table_read(tables, &METRIC_TABLE);
    size_t count = 0;
    TABLE_EACH(struct metric_row, metric, &reader) {
        struct metric_label label = get_metric_label(metric->name);
        uint64_t value = (uint64_t)MAX(metric->value, 0);
        if (count++ == 0)
            buffer_append_string(out, "<section id=\"metrics\">\n<h2>Metrics</h2>\n<dl>\n");
        buffer_printf(out, "<div data-metric=\"%s\"><dt>%s</dt><dd>%s</dd><dd class=\"note\">%s</dd></div>\n",
                      metric->name, label.title,
                      text_ends_with(metric->name, "_s") ? format_duration(value).text
                                                         : format_percent((double)value, WHOLE_SHARE).text,
                      label.description);
    }
    buffer_append_string(out, count > 0 ? "</dl>\n</section>\n" : "");
    return table_reader_close(&reader, 0, err);
}
