#include "view/summary/svg.h"

#include "base/human_format.h"
#include "base/text.h"

void svg_begin(struct buffer *out, int width, int height, int title_left, const char *title)
{
    buffer_printf(out,
                  "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                  "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" viewBox=\"0 0 %d %d\" "
                  "font-family=\"sans-serif\" font-size=\"14\" fill=\"#222\">\n<rect width=\"100%%\" height=\"100%%\" "
                  "fill=\"#fff\"/>\n",
                  width, height, width, height);
    svg_write_text(out, title_left, 30, "font-size=\"17\" font-weight=\"bold\"", title);
}

void svg_end(struct buffer *out)
{
    buffer_append_string(out, "</svg>\n");
}

void append_truncated_xml(struct buffer *out, const char *text, size_t max_length)
{
    size_t length = strnlen(text, max_length);
    for (int back = 0; back < 3 && (text[length] & 0xc0) == 0x80; back++)
        length--;
    text_escape_xml(out, text, length);
    buffer_append_string(out, text[length] != '\0' ? "&#8230;" : "");
}

void svg_write_text(struct buffer *out, int x, int y, const char *attributes, const char *text)
{
    buffer_printf(out, "<text x=\"%d\" y=\"%d\"%s%s>", x, y, attributes[0] != '\0' ? " " : "", attributes);
    append_truncated_xml(out, text, SVG_MAX_TEXT_LENGTH);
    buffer_append_string(out, "</text>\n");
}

void svg_write_box(struct buffer *out, int x, int y, int width, int height, const char *colour)
{
    if (width > 0)
        buffer_printf(out, "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" fill=\"%s\"/>", x, y, width, height,
                      colour);
}

int svg_get_x(const struct plot *plot, uint64_t since_start, int scale)
{
    double share = (double)since_start / (double)MAX(plot->span->bins.length, 1);
    return (int)((plot->left + share * plot->width) * scale + 0.5);
}

uint64_t svg_get_tick_step(uint64_t span, uint64_t max_count)
{
    for (uint64_t power = 1;; power *= 10)
        for (uint64_t step = power; step <= 5 * power; step += step == power ? power : 3 * power)
            if (span / step <= max_count)
                return step;
}

void svg_write_time_axis(struct buffer *out, const struct plot *plot)
{
    uint64_t start = (uint64_t)plot->span->start, length = plot->span->bins.length,
             step = svg_get_tick_step(length, 10);
    uint64_t first = plot->span->start < 0 ? -start % step : (step - start % step) % step;
    buffer_printf(out, "<path stroke=\"#555\" d=\"M%d %dh%d\"/>\n", plot->left, plot->bottom, plot->width);
    for (uint64_t tick = 0; first <= length && tick <= (length - first) / step; tick++) {
        uint64_t since_start = first + tick * step;
        int x = svg_get_x(plot, since_start, 1);
        buffer_printf(out, "<path stroke=\"#555\" d=\"M%d %dv5\"/>", x, plot->bottom);
        svg_write_text(out, x, plot->bottom + 20, SVG_CENTRED, format_seconds((int64_t)(start + since_start)).text);
    }
    svg_write_text(out, plot->left + plot->width / 2, plot->bottom + 42, SVG_CENTRED, "seconds into the run");
}
