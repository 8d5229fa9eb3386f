/* summary/ranks.svg: threads and GPUs down, time across, and at the right each one's totals. */
#include "base/human_format.h"
#include "view/summary/row_layers.h"
#include "view/summary/svg.h"
#include "view/summary/trace_name.h"
#include "view/summary/writers.h"

#include <stdlib.h>

static const struct {
    const char *name, *colour;
} LAYER_STYLES[LAYER_COUNT] = {{"compute", SVG_BLUE},
                               {"communication", SVG_ORANGE},
                               {"waiting", SVG_PURPLE},
                               {"I/O", SVG_GREEN},
                               {"idle", "#E4E4E4"}};

enum {
    MAX_FINE_ROWS = 48, /* with more, two bins make a column, which keeps the file small */
    FINE = 2            /* heights within a row are in halves of a pixel */
};
enum {
    TOP = 72,
    WIDTH = 880,
    TOTALS_GAP = 24,
    TOTALS_WIDTH = 160,
    MARGIN = 116,
    HEADING = 26,
    LABEL_HEIGHT = 13,
    LETTER_WIDTH = 8
};

struct picture {
    struct buffer *out;
    struct thread_sample threads;
    const struct analysis *analysis;
    struct row_layers layers; /* of the row that is being drawn */
    struct buffer label;
    struct plot plot;
    int row_height;
    unsigned bins_per_column;
    bool has_step_boundaries;
};

/* Valid until the next call. */
static const char *get_label(struct picture *picture, const struct sampled_thread *thread)
{
    picture->label.length = 0;
    append_row_label(&picture->label, picture->analysis->filter, &picture->threads, thread);
    return buffer_string(&picture->label);
}

/* The share of each column that this layer and those below it take, as a height. */
static void draw_layer(const struct picture *picture, int layer)
{
    const struct time_bins *time_bins = &picture->plot.span->bins;
    int x = picture->plot.left, drawn_to = x, level = 0, full = (picture->row_height - 1) * FINE;
    buffer_printf(picture->out, "<path fill=\"%s\" d=\"M%d 0", LAYER_STYLES[layer].colour, x);
    for (unsigned bin = 0; bin < time_bins->count; bin += picture->bins_per_column) {
        unsigned end = MIN(bin + picture->bins_per_column, time_bins->count);
        double time = 0;
        for (int below = 0; below <= layer; below++)
            for (unsigned part = bin; part < end; part++)
                time += (double)picture->layers.bins[below][part];
        int height =
            (int)(MIN(time / (double)(time_bins_get_edge(time_bins, end) - time_bins_get_edge(time_bins, bin)), 1) *
                      full +
                  0.5);
        if (height != level) {
            buffer_printf(picture->out, "h%dV%d", x - drawn_to, height);
            drawn_to = x;
            level = height;
        }
        x = svg_get_x(&picture->plot, time_bins_get_edge(time_bins, end), 1);
    }
    buffer_printf(picture->out, "h%dV0z\"/>", x - drawn_to);
}

static int get_totals_x(const struct picture *picture, uint64_t time)
{
    struct plot totals = {picture->plot.span, picture->plot.left + WIDTH + TOTALS_GAP, .width = TOTALS_WIDTH};
    return svg_get_x(&totals, MIN(time, totals.span->bins.length), 1);
}

/* Work comes first, so that the bars show at a glance who has most of it. */
static void draw_totals(const struct picture *picture, int top)
{
    static const enum layer order[] = {LAYER_COMPUTE, LAYER_IO, LAYER_COMMUNICATION, LAYER_WAITING, LAYER_IDLE};
    const uint64_t *totals = picture->layers.totals;
    uint64_t before = 0;
    for (size_t i = 0; i < COUNT_OF(order); before += totals[order[i++]]) {
        int x = get_totals_x(picture, before);
        svg_write_box(picture->out, x, top, get_totals_x(picture, before + totals[order[i]]) - x,
                      picture->row_height - 1, LAYER_STYLES[order[i]].colour);
    }
}

static void draw_step_boundaries(struct picture *picture, int top)
{
    if (picture->layers.step_end_count == 0)
        return;
    bool is_boundary[WIDTH + 1] = {};
    for (size_t i = 0; i < picture->layers.step_end_count; i++)
        is_boundary[svg_get_x(&picture->plot, picture->layers.step_ends[i], 1) - picture->plot.left] = true;
    picture->has_step_boundaries = true;
    buffer_append_string(picture->out, "<path class=\"steps\" stroke=\"#000\" d=\"");
    for (int x = 0; x <= WIDTH; x++)
        if (is_boundary[x])
            buffer_printf(picture->out, "M%d.5 %dv%d", picture->plot.left + x, top, picture->row_height);
    buffer_append_string(picture->out, "\"/>");
}

/* From the top layer down, each over the last, so that no seams show. */
static int draw_row(struct picture *picture, const struct sampled_thread *thread, int top, struct error *err)
{
    int rc = row_layers_load(&picture->layers, thread, err);
    if (rc != 0)
        return rc;
    svg_write_box(picture->out, picture->plot.left, top, WIDTH, picture->row_height - 1,
                  LAYER_STYLES[LAYER_IDLE].colour);
    buffer_printf(picture->out, "<g transform=\"matrix(1 0 0 -0.5 0 %d)\">", top + picture->row_height - 1);
    for (int layer = LAYER_IDLE - 1; layer >= 0; layer--)
        if (picture->layers.totals[layer] > 0)
            draw_layer(picture, layer);
    buffer_append_string(picture->out, "</g>");
    draw_totals(picture, top);
    draw_step_boundaries(picture, top);
    buffer_append_string(picture->out, "\n");
    return 0;
}

static void mark_suspect(const struct picture *picture, int top, int baseline)
{
    int left = picture->plot.left, right = get_totals_x(picture, UINT64_MAX);
    buffer_printf(picture->out, "<path fill=\"none\" stroke=\"#000\" stroke-width=\"2\" d=\"M%d %dH%dv%dH%dz\"/>",
                  left - 1, top - 1, right + 1, picture->row_height + 1, left - 1);
    buffer_printf(picture->out, "<path d=\"M%d %dl9 -5v10z\"/>", right + 4, baseline - 4);
    svg_write_text(picture->out, right + 17, baseline, "", "diagnosed");
}

static void draw_labels(struct picture *picture, const struct thread_section *section, int top)
{
    size_t every = (size_t)((LABEL_HEIGHT + picture->row_height - 1) / picture->row_height), first = 0;
    for (size_t i = 0; i < section->count; i++)
        first = section->sample[i].is_suspect ? i % every : first;
    for (size_t i = first; i < section->count; i += every) {
        bool is_suspect = section->sample[i].is_suspect;
        int row_top = top + (int)i * picture->row_height, baseline = row_top + picture->row_height / 2 + 4;
        buffer_printf(picture->out, "<g font-size=\"12\"%s>",
                      is_suspect ? " font-weight=\"bold\" fill=\"" SVG_RED "\"" : "");
        svg_write_text(picture->out, picture->plot.left - 8, baseline, SVG_FLUSH_RIGHT,
                       get_label(picture, &section->sample[i]));
        if (is_suspect)
            mark_suspect(picture, row_top, baseline);
        buffer_append_string(picture->out, "</g>");
    }
}

static int draw_section(struct picture *picture, bool is_gpu, int top, struct error *err)
{
    struct thread_section *section = &picture->threads.sections[is_gpu];
    buffer_printf(picture->out, "<text x=\"%d\" y=\"%d\" font-size=\"13\">%s", picture->plot.left, top - 7,
                  format_count(section->thread_count, is_gpu                                 ? "GPU"
                                                      : picture->threads.has_several_threads ? "thread"
                                                                                             : "rank")
                      .text);
    if (picture->threads.threads_per_sample > 1)
        buffer_printf(picture->out, "; each row shows the one of %zu that is diagnosed, or else works longest",
                      picture->threads.threads_per_sample);
    buffer_append_string(picture->out, "</text>\n");
    svg_write_text(picture->out, get_totals_x(picture, 0), top - 7, "font-size=\"13\"", "in total");
    int rc = 0;
    for (size_t i = 0; rc == 0 && i < section->count; i++)
        rc = draw_row(picture, &section->sample[i], top + (int)i * picture->row_height, err);
    draw_labels(picture, section, top);
    return rc;
}

static void draw_legend(const struct picture *picture)
{
    int x = picture->plot.left;
    for (int layer = 0; layer < LAYER_COUNT; layer++) {
        svg_write_box(picture->out, x, TOP - 28, 16, 16, LAYER_STYLES[layer].colour);
        svg_write_text(picture->out, x + 22, TOP - 15, "", LAYER_STYLES[layer].name);
        x += 52 + 8 * (int)strlen(LAYER_STYLES[layer].name);
    }
    if (picture->has_step_boundaries) {
        svg_write_box(picture->out, x, TOP - 28, 1, 16, "#000");
        svg_write_text(picture->out, x + 8, TOP - 15, "", "end of a step");
        x += 128;
    }
    if (picture->threads.helper_count > 0)
        buffer_printf(picture->out, "<text x=\"%d\" y=\"%d\" fill=\"#666\">not shown: %s</text>\n", x, TOP - 15,
                      format_count(picture->threads.helper_count, "nearly idle thread").text);
}

static void lay_out(struct picture *picture)
{
    size_t rows = 0, sections = 0, longest_label = 0;
    for (const struct thread_section *section = picture->threads.sections; section < picture->threads.sections + 2;
         section++) {
        rows += section->count;
        sections += section->count > 0;
        for (size_t i = 0; i < section->count; i++)
            longest_label = MAX(longest_label, strlen(get_label(picture, &section->sample[i])));
    }
    bool labels_all_rows = picture->threads.has_distinct_roles || picture->threads.suspect_count > 1;
    picture->row_height = (int)clamp(560 / MAX(rows, 1), labels_all_rows ? LABEL_HEIGHT : 7, 28);
    picture->bins_per_column = rows > MAX_FINE_ROWS ? 2 : 1;
    picture->plot =
        (struct plot){&picture->analysis->span, 24 + LETTER_WIDTH * (int)MIN(longest_label, SVG_MAX_TEXT_LENGTH), WIDTH,
                      TOP + (int)sections * HEADING + (int)rows * picture->row_height + 2};
}

static int draw(struct picture *picture, struct error *err)
{
    lay_out(picture);
    svg_begin(picture->out, get_totals_x(picture, 0) + TOTALS_WIDTH + MARGIN, picture->plot.bottom + 56,
              picture->plot.left, get_trace_name(picture->analysis->filter->trace).text);
    int rc = 0, top = TOP;
    for (int is_gpu = 0; rc == 0 && is_gpu < 2; is_gpu++) {
        if (picture->threads.sections[is_gpu].count == 0)
            continue;
        rc = draw_section(picture, is_gpu, top + HEADING, err);
        top += HEADING + (int)picture->threads.sections[is_gpu].count * picture->row_height;
    }
    draw_legend(picture);
    svg_write_time_axis(picture->out, &picture->plot);
    svg_end(picture->out);
    return rc;
}

int ranks_picture_write(struct run_tables *tables, struct text_writer *writer, struct error *err)
{
    struct picture *picture = calloc(1, sizeof *picture);
    if (picture == nullptr)
        return error_no_memory(err);
    picture->out = &writer->text;
    picture->analysis = tables->analysis;
    int rc = thread_sample_compute(tables, &picture->threads, err);
    if (rc == 0 && (rc = row_layers_init(&picture->layers, tables, &picture->threads, err)) == 0)
        rc = draw(picture, err);
    writer->text.failed |= picture->label.failed;
    row_layers_free(&picture->layers);
    thread_sample_free(&picture->threads);
    buffer_free(&picture->label);
    free(picture);
    return rc;
}
