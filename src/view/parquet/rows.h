/* A file of parquet/: the events of text/, with one row for a call. */
#pragma once

#include "analysis/rank/trace_filter.h"

/* After views_prepare(). Fills `blocks` for raw_blocks_read(), or leaves it empty if it fails. If `blocks` is nullptr,
 * only `file_size` is computed. */
[[nodiscard]] int parquet_encode_rank(struct trace_filter *filter, const struct rank *rank, struct block_list *blocks,
                                      uint64_t *file_size, struct error *err);
