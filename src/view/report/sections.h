/* The parts of the report. Each limits its own size; html_report.c has the sum. */
#pragma once

#include "analysis/diagnosis/thread_sample.h"
#include "view/summary/writers.h"

/* These write HTML. */
summary_writer findings_html_write, metrics_html_write;

/* These write one JSON value. assets/types.js has the types. */
summary_writer flame_graph_json_write, heat_maps_json_write, tables_json_write;
[[nodiscard]] int timeline_json_write(struct run_tables *tables, const struct thread_sample *sample,
                                      struct text_writer *writer, struct error *err);
