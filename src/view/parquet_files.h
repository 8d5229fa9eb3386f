/* parquet/: a file for each selected rank. Readers start at a file's end, so it is encoded whole when it is first
 * needed, and then kept. The index has only its size. Thread-safe. */
#pragma once

#include "io/blob.h"
#include "io/task.h"

/* Zeroed, but for `views`, at first. */
struct parquet_files {
    struct views *views;
    struct once listed;
    struct parquet_file *all;
    _Atomic uint64_t encoded_count;
};

void parquet_files_free(struct parquet_files *files);

/* Selects the ranks, which the functions below need, and encodes nothing. */
[[nodiscard]] int parquet_files_list(struct parquet_files *files, struct error *err);
struct blob *parquet_files_get(struct parquet_files *files, size_t position);

/* Adds the file's size to the index, if that lacks it, and keeps no bytes. No other thread may be using the file. */
[[nodiscard]] int parquet_files_index_size(struct parquet_files *files, size_t position, struct error *err);

/* Frees the file's bytes; a later read encodes them again. No other thread may be using the file. */
void parquet_files_discard(struct parquet_files *files, size_t position);
