#include "view/parquet/compressor.h"

#ifdef WITH_ZSTD
#include <zstd.h>

const enum parquet_codec PARQUET_CODEC = PARQUET_ZSTD;
constexpr int COMPRESSION_LEVEL = 1;

uint64_t page_compressor_get_fingerprint(void)
{
    return ZSTD_versionNumber();
}

void page_compressor_run(struct page_compressor *compressor, const struct buffer *page)
{
    struct buffer *output = &compressor->output;
    size_t bound = ZSTD_compressBound(page->length);
    output->length = 0;
    if (compressor->context == nullptr)
        compressor->context = ZSTD_createCCtx();
    if ((output->failed |= page->failed || compressor->context == nullptr || buffer_room(output, bound) == nullptr))
        return;
    size_t length =
        ZSTD_compressCCtx(compressor->context, output->data, bound, page->data, page->length, COMPRESSION_LEVEL);
    output->failed = ZSTD_isError(length);
    output->length = output->failed ? 0 : length;
}

void page_compressor_free(struct page_compressor *compressor)
{
    ZSTD_freeCCtx(compressor->context);
    buffer_free(&compressor->output);
}
#else
#include "codec/inflater.h"

const enum parquet_codec PARQUET_CODEC = PARQUET_GZIP;

uint64_t page_compressor_get_fingerprint(void)
{
    return inflater_fingerprint();
}

void page_compressor_run(struct page_compressor *compressor, const struct buffer *page)
{
    compressor->output.length = 0;
    compressor->output.failed |= page->failed;
    inflater_compress_gzip(&compressor->output, page->data, page->length);
}

void page_compressor_free(struct page_compressor *compressor)
{
    buffer_free(&compressor->output);
}
#endif
