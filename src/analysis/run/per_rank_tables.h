/* Run tables that are the files' own tables, one rank after another. */
#pragma once

#include "analysis/run/run_table.h"

/* Each thread's time by activity; and by function, largest exclusive time first. */
extern const struct run_table BALANCE_TABLE, PROFILE_TABLE;

/* Rows are message_row and file_io_row. A rank's threads are added up. */
extern const struct run_table MESSAGE_TABLE, FILE_IO_TABLE;

/* The traced I/O calls of all ranks. */
struct path_totals {
    ARRAY(struct file_io_row) paths; /* longest first; free its items */
    double time;                     /* also of calls with no path */
};

/* Fills zeroed totals. */
[[nodiscard]] int path_totals_compute(struct run_tables *tables, struct path_totals *totals, struct error *err);
