/* What the pictures share. Coordinates are whole numbers, so no locale can spoil them. */
#pragma once

#include "analysis/analysis.h"

/* Okabe and Ito's colours, which readers with any common colour blindness can tell apart. */
#define SVG_BLUE "#0072B2"
#define SVG_ORANGE "#E69F00"
#define SVG_GREEN "#009E73"
#define SVG_YELLOW "#F0E442"
#define SVG_PURPLE "#CC79A7"
#define SVG_SKY "#56B4E9"
#define SVG_RED "#D55E00"

enum {
    SVG_MAX_TEXT_LENGTH = 52
};

/* The part of a picture in which time runs from left to right. */
struct plot {
    const struct run_span *span;
    int left, width, bottom;
};

void svg_begin(struct buffer *out, int width, int height, int title_left, const char *title);
void svg_end(struct buffer *out);

/* Appends at most `max_length` bytes of `text`, escaped for XML or HTML, and an ellipsis if it has more. */
void append_truncated_xml(struct buffer *out, const char *text, size_t max_length);

/* Text from a trace is safe here, and is cut if it is long. `attributes` are our own, and may be "". */
void svg_write_text(struct buffer *out, int x, int y, const char *attributes, const char *text);
#define SVG_CENTRED "text-anchor=\"middle\""
#define SVG_FLUSH_RIGHT "text-anchor=\"end\""

void svg_write_box(struct buffer *out, int x, int y, int width, int height, const char *colour);

/* Where a time since the span's start lies, in units of which `scale` make a pixel. */
int svg_get_x(const struct plot *plot, uint64_t since_start, int scale);
void svg_write_time_axis(struct buffer *out, const struct plot *plot);

/* 1, 2 or 5 times a power of ten, so that `span` has at most `max_count` of them. */
uint64_t svg_get_tick_step(uint64_t span, uint64_t max_count);
