/* Settles which of a source's files are the trace, and has their format open them. */
#pragma once

#include "format/trace.h"

/* Once the catalog is filled. However it ends, trace_close_format() frees what it leaves. */
[[nodiscard]] int trace_open_format(struct trace *trace, struct error *err);
void trace_close_format(struct trace *trace);

/* After opening failed with ERROR_DAMAGE: whether it succeeds under --salvage. Logs nothing, and reuses what was
 * decoded. The trace can only be saved and freed afterwards. */
[[nodiscard]] bool trace_retry_with_salvage(struct trace *trace);

/* The file or folder that stands for the trace. */
static inline const struct entry *trace_top(const struct trace *trace)
{
    return trace->only_file != nullptr ? trace->only_file : catalog_entry(&trace->catalog, trace->catalog.home);
}

/* Whether --index and --verify take in a file: all do, unless --trace chose some. */
static inline bool trace_covers(const struct trace *trace, const struct entry *entry)
{
    return trace->choice == nullptr || !entry->is_outside;
}
