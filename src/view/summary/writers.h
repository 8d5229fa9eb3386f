/* What renders each file of summary/, once, front to back. */
#pragma once

#include "analysis/run/run_table.h"

struct text_writer {
    struct buffer text; /* append to this */
    struct block_store *store;
    struct block_list *blocks;
};

/* Appends a newline, and stores the text so far if it is long enough. */
[[nodiscard]] int text_writer_end_line(struct text_writer *writer, struct error *err);

/* A header, and a line for each row, with the columns that have names. */
[[nodiscard]] int tsv_write_table(struct run_tables *tables, const struct run_table *table, struct text_writer *writer,
                                  struct error *err);

/* The analysis has run for the part that the file needs. */
typedef int summary_writer(struct run_tables *tables, struct text_writer *writer, struct error *err);
summary_writer contents_write, folded_write, html_report_write, overview_write, preview_picture_write,
    ranks_picture_write, tsv_write_ranks, tsv_write_run;

/* Extends `stamp` with what else report.html depends on: the assets, and the names and options in its commands. */
uint64_t html_report_extend_stamp(const struct trace *trace, uint64_t stamp);
