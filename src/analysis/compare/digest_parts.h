/* The parts of digest_write() that have files of their own. Each appends rows of DIGEST_ROW_SCHEMA. */
#pragma once

#include "analysis/compare/digest.h"
#include "analysis/run/workers.h"

/* A run's first step lacks the time since a previous one, which would make its figures for one step depend on how many
 * steps it has. */
struct first_step {
    int64_t number;    /* ABSENT unless later steps exist */
    bool is_excluded;  /* from all of `in_steps`: --step-pattern matches only a part of each iteration */
    double idle_scale; /* makes up for its idle time, which is always excluded, since the gap before it is no step's */
};

/* Functions, kernels and callers. */
[[nodiscard]] int digest_write_functions(const struct workers_list *workers, const struct first_step *first_step,
                                         struct table_writer *writer, struct error *err);

/* Operators and idle causes. */
[[nodiscard]] int digest_write_gpu_tables(struct run_tables *tables, const struct first_step *first_step,
                                          struct table_writer *writer, struct error *err);

/* The count of each kind of step. It also fills `first_step`, and the fields of `run` that are about steps. */
[[nodiscard]] int digest_write_steps(struct run_tables *tables, struct digest_run *run, struct first_step *first_step,
                                     struct table_writer *writer, struct error *err);
