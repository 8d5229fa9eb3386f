/* The name in the title of ranks.svg: that of the trace's own directory or archive, or of its only file. */
#pragma once

#include "format/trace.h"

struct trace_name {
    char text[256];
};

struct trace_name get_trace_name(const struct trace *trace);
