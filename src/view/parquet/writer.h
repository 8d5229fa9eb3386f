/* Writes a flat table as a Parquet file, in bounded memory. The bytes depend only on the rows and the compressor. One
 * thread at a time. */
#pragma once

#include "view/parquet/column.h"
#include "view/parquet/raw_blocks.h"

struct parquet_writer;

/* The file goes to `blocks`, for raw_blocks_read(); if that is nullptr, only its size is computed. Returns nullptr
 * when out of memory. */
struct parquet_writer *parquet_writer_new(const struct parquet_column *columns, size_t column_count,
                                          struct block_store *store, struct block_list *blocks);
void parquet_writer_free(struct parquet_writer *writer);

/* Differs between builds whose files may differ. */
uint64_t parquet_writer_get_fingerprint(void);

/* Gives the cell of a PARQUET_TEXT column for the next row, which must then be added. `text` is valid UTF-8. */
int64_t parquet_writer_add_text(struct parquet_writer *writer, size_t column, const void *text, size_t length);

/* Takes a cell for each column. */
[[nodiscard]] int parquet_writer_add_row(struct parquet_writer *writer, const int64_t *cells, struct error *err);

[[nodiscard]] int parquet_writer_finish(struct parquet_writer *writer, uint64_t *file_size, struct error *err);

static inline int64_t parquet_make_double_cell(double value)
{
    int64_t cell;
    memcpy(&cell, &value, sizeof cell);
    return cell != PARQUET_NULL ? cell : 0; /* -0.0 has those bits */
}

/* An empty string is null. */
static inline int64_t parquet_make_symbol_cell(const char *text)
{
    return text[0] != '\0' ? (intptr_t)text : PARQUET_NULL;
}
