/* What the PATH of --trace stands for. */
#pragma once

#include "format/trace.h"

enum choice_kind {
    CHOICE_MISSING,
    CHOICE_FOLDER,
    CHOICE_RUN /* a file, or the name of a killed run */
};

/* Narrows the trace to what it would be with that path as the source. */
enum choice_kind choice_apply(struct trace *trace, const char *path);
