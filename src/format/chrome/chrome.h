/* Chrome's trace events, as PyTorch, DFTracer and many others write them. */
#pragma once

#include "format/chrome/scanner.h"
#include "format/generic/imported_source.h"

/* import.c */
[[nodiscard]] int chrome_parse_rank(struct trace *trace, const struct rank *rank, struct importer *importer,
                                    struct error *err);

/* How many files are looked into before mounting, to learn whether they are traces. */
enum {
    PROBES_PER_SHAPE = 4,
    MOST_PROBES = 256
};

/* What a file's name says. Files whose names differ only in their digits have one shape, and are of one kind. */
bool chrome_may_be_trace(const struct trace *trace, const struct entry *entry);
bool chrome_is_named_as_trace(const struct entry *entry);
uint64_t chrome_shape_of(const struct entry *entry);

/* runs.c */
[[nodiscard]] int chrome_find_runs(struct trace *trace, struct error *err);
