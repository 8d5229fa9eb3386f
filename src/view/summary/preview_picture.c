/* summary/preview.svg: the preview as stacked areas. */
#include "analysis/run/preview.h"
#include "base/human_format.h"
#include "view/summary/svg.h"
#include "view/summary/writers.h"

#include <stdlib.h>

/* Grey is for the rest. */
static const char *const colours[] = {SVG_BLUE,   SVG_ORANGE, SVG_GREEN, SVG_YELLOW,
                                      SVG_PURPLE, SVG_SKY,    SVG_RED,   "#BBBBBB"};

enum {
    BANDS = COUNT_OF(colours),
    OTHER = BANDS - 1
};
enum {
    LEFT = 72,
    TOP = 48,
    WIDTH = 1024,
    HEIGHT = 320,
    BOTTOM = TOP + HEIGHT
};
enum {
    LEGEND_TOP = BOTTOM + 64,
    LEGEND_ROW = 24,
    LEGEND_COLUMNS = 2,
    FINE = 10 /* areas are in tenths of a pixel */
};

struct picture {
    struct plot plot;
    uint64_t bins[BANDS][MAX_BINS];
    const struct symbol *symbols[BANDS];
    double time[BANDS], total;
    double threads[BANDS][MAX_BINS]; /* on average, in this band and those below it */
    double peak;
};

static void stack_bands(struct picture *picture)
{
    const struct time_bins *time_bins = &picture->plot.span->bins;
    for (size_t band = 0; band < BANDS && picture->symbols[band] != nullptr; band++) {
        for (unsigned bin = 0; bin < time_bins->count; bin++) {
            double time = (double)picture->bins[band][bin];
            picture->time[band] += time;
            picture->total += time;
            for (size_t above = band; above < BANDS; above++)
                picture->threads[above][bin] +=
                    time / (double)(time_bins_get_edge(time_bins, bin + 1) - time_bins_get_edge(time_bins, bin));
            picture->peak = MAX(picture->peak, picture->threads[OTHER][bin]);
        }
    }
}

static int get_height(const struct picture *picture, double threads, int scale)
{
    return BOTTOM * scale - (int)(threads / picture->peak * (double)HEIGHT * scale + 0.5);
}

/* From the top band down, each over the last, so that no seams show. */
static void draw_areas(struct buffer *out, const struct picture *picture)
{
    const struct time_bins *time_bins = &picture->plot.span->bins;
    buffer_printf(out, "<g transform=\"scale(0.1)\">\n");
    for (int band = OTHER; band >= 0; band--) {
        if (picture->symbols[band] == nullptr)
            continue;
        buffer_printf(out, "<path fill=\"%s\" d=\"M%d %d", colours[band], LEFT * FINE, BOTTOM * FINE);
        for (unsigned bin = 0; bin < time_bins->count; bin++)
            buffer_printf(out, "V%dH%d", get_height(picture, picture->threads[band][bin], FINE),
                          svg_get_x(&picture->plot, time_bins_get_edge(time_bins, bin + 1), FINE));
        buffer_printf(out, "V%dz\"/>\n", BOTTOM * FINE);
    }
    buffer_printf(out, "</g>\n");
}

static void draw_axes(struct buffer *out, const struct picture *picture)
{
    svg_write_time_axis(out, &picture->plot);
    buffer_printf(out, "<path stroke=\"#555\" d=\"M%d %dV%d\"/>\n", LEFT, TOP, BOTTOM);
    uint64_t peak = (uint64_t)(picture->peak + 0.001);
    for (uint64_t threads = 0; threads <= peak; threads += svg_get_tick_step(peak, 8)) {
        int y = get_height(picture, (double)threads, 1);
        buffer_printf(out, "<path stroke=\"#555\" d=\"M%d %dh-5\"/>", LEFT, y);
        svg_write_text(out, LEFT - 9, y + 5, SVG_FLUSH_RIGHT, format_count(threads, nullptr).text);
    }
    buffer_printf(
        out, "<text transform=\"translate(20 %d) rotate(-90)\" text-anchor=\"middle\">threads, on average</text>\n",
        TOP + HEIGHT / 2);
}

static void draw_legend(struct buffer *out, const struct picture *picture)
{
    enum {
        ROWS = BANDS / LEGEND_COLUMNS
    };
    for (int band = 0; band < BANDS && picture->symbols[band] != nullptr; band++) {
        int x = LEFT + band / ROWS * WIDTH / LEGEND_COLUMNS, y = LEGEND_TOP + band % ROWS * LEGEND_ROW;
        svg_write_box(out, x, y, 16, 16, colours[band]);
        svg_write_text(out, x + 70, y + 13, SVG_FLUSH_RIGHT, format_percent(picture->time[band], picture->total).text);
        svg_write_text(out, x + 80, y + 13, "", band < OTHER ? picture->symbols[band]->name : "other");
    }
}

static void draw(struct buffer *out, const struct picture *picture)
{
    svg_begin(out, LEFT + WIDTH + 40, LEGEND_TOP + BANDS / LEGEND_COLUMNS * LEGEND_ROW + 8, LEFT,
              picture->total > 0 ? "Where the time went: exclusive time by function"
                                 : "No time was spent in any function");
    draw_areas(out, picture);
    draw_axes(out, picture);
    draw_legend(out, picture);
    svg_end(out);
}

int preview_picture_write(struct run_tables *tables, struct text_writer *writer, struct error *err)
{
    struct picture *picture = calloc(1, sizeof *picture);
    if (picture == nullptr)
        return error_no_memory(err);
    picture->plot = (struct plot){&tables->analysis->span, LEFT, WIDTH, BOTTOM};
    picture->peak = 1;
    struct table_reader reader = run_table_read(tables, &PREVIEW_TABLE);
    size_t function_count = 0;
    uint32_t previous_index = UINT32_MAX;
    TABLE_EACH(struct preview_row, row, &reader) {
        if (row->is_annotation)
            continue;
        function_count += row->function_index != previous_index;
        previous_index = row->function_index;
        size_t band = MIN(function_count - 1, (size_t)OTHER);
        picture->symbols[band] = symbols_get(reader.storage.symbols, row->name);
        picture->bins[band][row->bin] += row->time;
    }
    int rc = table_reader_close(&reader, 0, err);
    if (rc == 0) {
        stack_bands(picture);
        draw(&writer->text, picture);
    }
    free(picture);
    return rc;
}
