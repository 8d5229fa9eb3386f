/* Compresses Parquet's pages: with zstd, or with gzip in a build that lacks it. One thread at a time. */
#pragma once

#include "base/buffer.h"

/* As Parquet numbers them. */
enum parquet_codec : uint8_t {
    PARQUET_GZIP = 2,
    PARQUET_ZSTD = 6
};

/* A zeroed one is ready for use. */
struct page_compressor {
    struct ZSTD_CCtx_s *context;
    struct buffer output;
};

extern const enum parquet_codec PARQUET_CODEC;

/* Differs between builds whose output may differ. */
uint64_t page_compressor_get_fingerprint(void);

/* Replaces compressor->output, which has failed if memory ran out. */
void page_compressor_run(struct page_compressor *compressor, const struct buffer *page);
void page_compressor_free(struct page_compressor *compressor);
