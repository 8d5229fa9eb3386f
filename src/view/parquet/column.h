/* One column of one row group: its pages, its statistics and its part of the footer. Every column may hold nulls. */
#pragma once

#include "view/parquet/compressor.h"
#include "view/parquet/dictionary.h"
#include "view/parquet/encodings.h"

/* What a cell of the column holds, unless it is PARQUET_NULL. */
enum parquet_type : uint8_t {
    PARQUET_INTEGER,
    PARQUET_DOUBLE, /* its bits */
    PARQUET_SYMBOL, /* the address of a string that repeats, and that outlives the row group */
    PARQUET_TEXT    /* anything: the string is in `texts` */
};

struct parquet_column {
    const char *name;
    enum parquet_type type;
};

/* Zeroed, but for `column`, at first. */
struct column_chunk {
    const struct parquet_column *column;
    struct buffer texts; /* of the next page, as valid UTF-8 in the PLAIN encoding */
    struct dictionary dictionary;
    struct buffer dictionary_page, data_pages; /* as in the file */
    uint64_t uncompressed_size, row_count, null_count;
    int64_t minimum, maximum; /* cells */
    bool has_bounds, has_nan;
};

/* What the columns of a file share. A zeroed one is ready for use. */
struct page_encoder {
    struct buffer page;
    struct page_compressor compressor;
};

/* Overwrites `cells`. This and the next give false when out of memory. */
[[nodiscard]] bool column_chunk_add_page(struct column_chunk *chunk, struct page_encoder *encoder, int64_t *cells,
                                         size_t count);

/* Fills chunk->dictionary_page, and appends the ColumnChunk struct for pages that start at `offset` in the file. */
[[nodiscard]] bool column_chunk_finish(struct column_chunk *chunk, struct page_encoder *encoder, uint64_t offset,
                                       struct buffer *metadata);

/* Leaves it ready for the next row group. */
void column_chunk_free(struct column_chunk *chunk);

/* Appends its SchemaElement struct. */
void parquet_column_describe(const struct parquet_column *column, struct buffer *metadata);
