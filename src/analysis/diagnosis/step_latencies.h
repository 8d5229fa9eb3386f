/* The metrics of an inference server's steps: the median and the 99th percentile of elapsed_s, for each kind. */
#pragma once

#include "analysis/diagnosis/evidence.h"
#include "event/host_call_class.h"

/* Of a step_row's name, which may be nullptr. */
enum step_kind find_step_kind(const struct symbol *name);

[[nodiscard]] int write_step_latencies(const struct evidence *evidence, struct table_writer *writer, struct error *err);
