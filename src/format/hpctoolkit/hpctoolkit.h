/* HPCToolkit's measurements and databases, shared by the files of this folder. */
#pragma once

#include "format/hpctoolkit/contexts.h"
#include "format/hpctoolkit/hpctrace.h"
#include "format/trace.h"

#define MEGATRACE_NAME "experiment.mt"
#define MEGATRACE_MARKER "\xff\xff\xff\xff\xde\xad\xf0\x0d"

enum {
    MEGATRACE_HEADER_SIZE = 8,
    MEGATRACE_ROW_SIZE = 16,
    MEGATRACE_MARKER_SIZE = 8
};

/* One thread's trace within a container. */
struct trace_line {
    struct slice bytes;
    uint32_t rank, thread, gpu_stream;
    enum rank_kind kind;
};

struct hpctoolkit {
    struct trace *trace;
    const struct entry *container; /* nullptr for loose files */
    bool is_trace_db;
    ARRAY(struct trace_line) lines;
    struct merger *merger;
    struct contexts contexts; /* once the views need them */
};

/* samples.c */
extern const struct event_source hpctoolkit_events;

/* Gives `rc`, unless it is damage under --salvage, which it reports instead. */
[[nodiscard]] int hpctoolkit_salvage(const struct hpctoolkit *database, int rc, const struct error *err);

/* tracedb.c: checks the container, and fills the lines. */
[[nodiscard]] int tracedb_read(struct hpctoolkit *database, struct error *err);

/* profiles.c: gives ranks and threads to lines that have only a profile index. Changes none if it fails. */
[[nodiscard]] int profiles_name_lines(struct hpctoolkit *database, struct error *err);

/* merger.c: shows the loose traces as a megatrace too. */
[[nodiscard]] int merger_provide(struct hpctoolkit *database, struct error *err);
void merger_free(struct merger *merger);

/* megatrace.c: checks the container, and fills the lines; with `salvage`, the whole ones of an unfinished file. */
[[nodiscard]] int megatrace_read(struct hpctoolkit *database, bool salvage, struct error *err);

/* Whether a file of any name starts as a megatrace does. */
bool megatrace_recognises(const uint8_t start[MEGATRACE_HEADER_SIZE + MEGATRACE_ROW_SIZE]);

/* loose.c */
bool loose_is_trace(const struct entry *entry);
bool loose_parse_name(const char *name, uint32_t *rank, uint32_t *thread);
[[nodiscard]] int loose_find_ranks(struct trace *trace, struct ranks *ranks, struct error *err);
