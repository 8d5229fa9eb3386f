/* The table of formats: the only place outside its own folder where a format is named. */
#pragma once

#include "format/format.h"

extern const struct format format_otf2, format_otf, format_hpctoolkit, format_clog2, format_chrome, format_nsys,
    format_generic;

/* In the order in which they are tried, and then nullptr. The last takes anything. */
extern const struct format *const formats[];

/* What any format knows of a file of this shown name. Never nullptr. */
const struct framing *formats_framing_of(const char *name);
