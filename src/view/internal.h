/* Shared by the views. Times here are nanoseconds from the earliest record of the run. */
#pragma once

#include "view/merged.h"
#include "view/parquet_files.h"
#include "view/summary/files.h"
#include "view/views.h"

enum {
    VIEW_INDEX_SHARE = 1200,   /* the checkpoints of a view may take this much less than the source does */
    VIEW_CHECKPOINT_SIZE = 200 /* for each rank, roughly */
};

struct views {
    struct trace *trace;
    struct trace_filter filter;
    struct analysis analysis;
    struct summary_files *summary;
    struct merged merged;
    struct parquet_files parquet;
    struct result clocks_aligned;
};

/* views.c: what text/ and merged/ need before they open an iterator: time 0, and any clock offsets. */
[[nodiscard]] int views_prepare(struct views *views, struct error *err);

/* views.c: for a note about the whole run. ENOTSUP if nothing is saved, as when the views are narrowed. */
[[nodiscard]] int views_key(struct views *views, const char *name, struct index_key *key, struct error *err);
