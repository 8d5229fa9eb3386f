/* The ranks over time: the rows of ranks.svg, as percentages of each column. */
#include "view/report/extract_command.h"
#include "view/report/json_values.h"
#include "view/report/sections.h"
#include "view/summary/row_layers.h"

#include <stdlib.h>

constexpr size_t MAX_FINE_ROWS = 48; /* with more, two bins make a column */
constexpr double STEP_END_SCALE = 10000;

struct timeline {
    struct buffer *out;
    const struct analysis *analysis;
    const struct thread_sample *sample;
    struct row_layers layers; /* of the current row */
    unsigned bins_per_column;
};

static uint64_t get_column_edge(const struct timeline *timeline, unsigned column)
{
    const struct time_bins *bins = &timeline->analysis->span.bins;
    return time_bins_get_edge(bins, MIN(column * timeline->bins_per_column, bins->count));
}

static unsigned get_column_count(const struct timeline *timeline)
{
    return howmany(timeline->analysis->span.bins.count, timeline->bins_per_column);
}

static void append_layer(const struct timeline *timeline, enum layer layer)
{
    buffer_append_string(timeline->out, "[");
    for (unsigned column = 0; timeline->layers.totals[layer] > 0 && column < get_column_count(timeline); column++) {
        unsigned first_bin = column * timeline->bins_per_column;
        uint64_t time = 0, width = get_column_edge(timeline, column + 1) - get_column_edge(timeline, column);
        for (unsigned bin = first_bin;
             bin < MIN(first_bin + timeline->bins_per_column, timeline->analysis->span.bins.count); bin++)
            time += timeline->layers.bins[layer][bin];
        json_append_separator(timeline->out, column);
        json_append_integer(timeline->out, (int64_t)(100 * (double)time / (double)MAX(width, 1) + 0.5));
    }
    buffer_append_string(timeline->out, "]");
}

static void append_row(struct timeline *timeline, const struct sampled_thread *thread)
{
    struct buffer *out = timeline->out, label = {};
    const struct row_layers *layers = &timeline->layers;
    append_row_label(&label, timeline->analysis->filter, timeline->sample, thread);
    buffer_append_string(out, "{\"label\":");
    json_move_escaped_text(out, &label);
    buffer_printf(out, ",\"isDiagnosed\":%s,\"totals\":[", thread->is_suspect ? "true" : "false");
    for (size_t layer = 0; layer < LAYER_COUNT; layer++) {
        json_append_separator(out, layer);
        json_append_integer(out, (int64_t)layers->totals[layer]);
    }
    buffer_append_string(out, "],\"stepEnds\":[");
    for (size_t i = 0; i < layers->step_end_count; i++) {
        json_append_separator(out, i);
        json_append_integer(out, (int64_t)(STEP_END_SCALE * (double)layers->step_ends[i] /
                                           (double)timeline->analysis->span.bins.length));
    }
    buffer_append_string(out, "],\"layers\":[");
    for (enum layer layer = 0; layer < LAYER_IDLE; layer++) {
        json_append_separator(out, layer);
        append_layer(timeline, layer);
    }
    buffer_append_string(out, "]}");
}

static int write_section(struct timeline *timeline, const struct thread_section *section, struct text_writer *writer,
                         struct error *err)
{
    int rc = 0;
    buffer_printf(timeline->out, "{\"totalCount\":%zu,\"rows\":[", section->thread_count);
    for (size_t i = 0; rc == 0 && i < section->count; i++) {
        if ((rc = row_layers_load(&timeline->layers, &section->sample[i], err)) != 0)
            break;
        json_append_separator(timeline->out, i);
        append_row(timeline, &section->sample[i]);
        rc = text_writer_end_line(writer, err);
    }
    buffer_append_string(timeline->out, "]}");
    return rc;
}

static int append_diagnosed_intervals(struct buffer *out, struct run_tables *tables, struct error *err)
{
    struct table_reader reader = run_table_read(tables, &FINDING_TABLE);
    size_t count = 0;
    buffer_append_string(out, "\"diagnosedIntervals\":[");
    int rc = 0;
    for (const struct finding_row *finding; rc == 0 && (finding = table_read(&reader)) != nullptr;) {
        struct finding_selection selection;
        if (finding->start != ABSENT && finding->end != ABSENT && strcmp(finding->level, "diagnosis") == 0 &&
            (rc = select_finding(tables, finding, &selection, err)) == 0)
            buffer_printf(out, "%s[%" PRId64 ",%" PRId64 "]", count++ > 0 ? "," : "", selection.from, selection.to);
    }
    buffer_append_string(out, "]");
    return table_reader_close(&reader, rc, err);
}

static int write_timeline(struct timeline *timeline, struct run_tables *tables, struct text_writer *writer,
                          struct error *err)
{
    const struct thread_sample *sample = timeline->sample;
    struct buffer *out = timeline->out;
    buffer_printf(out, "{\"start\":%" PRId64 ",\"threadsPerRow\":%zu,\"hiddenThreadCount\":%zu,\"edges\":[",
                  timeline->analysis->span.start, sample->threads_per_sample, sample->helper_count);
    for (unsigned column = 0; column <= get_column_count(timeline); column++) {
        json_append_separator(out, column);
        json_append_integer(out, (int64_t)get_column_edge(timeline, column));
    }
    buffer_printf(out, "],\"hostNoun\":\"%s\",", sample->has_several_threads ? "thread" : "rank");
    int rc = append_diagnosed_intervals(out, tables, err);
    for (size_t is_gpu = 0; rc == 0 && is_gpu < COUNT_OF(sample->sections); is_gpu++) {
        buffer_append_string(out, is_gpu ? ",\"gpus\":" : ",\"hosts\":");
        rc = write_section(timeline, &sample->sections[is_gpu], writer, err);
    }
    buffer_append_string(out, "}");
    return rc;
}

int timeline_json_write(struct run_tables *tables, const struct thread_sample *sample, struct text_writer *writer,
                        struct error *err)
{
    size_t row_count = sample->sections[0].count + sample->sections[1].count;
    if (row_count == 0 || tables->analysis->span.bins.length == 0) {
        buffer_append_string(&writer->text, "null");
        return 0;
    }
    struct timeline *timeline = calloc(1, sizeof *timeline);
    if (timeline == nullptr)
        return error_no_memory(err);
    timeline->out = &writer->text;
    timeline->analysis = tables->analysis;
    timeline->sample = sample;
    timeline->bins_per_column = row_count > MAX_FINE_ROWS ? 2 : 1;
    int rc = row_layers_init(&timeline->layers, tables, sample, err);
    if (rc == 0)
        rc = write_timeline(timeline, tables, writer, err);
    row_layers_free(&timeline->layers);
    free(timeline);
    return rc;
}
