/* Converts the scanned events of one file to the importer's rows. One thread at a time. */
#pragma once

#include "event/importer.h"
#include "format/chrome/scanner.h"

/* A row whose track and file have yet to be looked up. */
struct converted_row {
    struct event_row row;
    uint64_t track_key, file_key; /* the second is 0 unless the event names a file by its hash */
    uint32_t start, end;          /* of its event in the text, for parallel_scan.c */
    uint32_t values_offset, values_length, attributes_offset, attributes_length;
};

/* The fields after the first three start zeroed. */
struct converter {
    struct importer *importer;
    uint64_t id_seed; /* differs from file to file */
    /* It collects rows, and never changes the importer. It must not be given metadata or an event with no time. */
    bool is_speculative;
    ARRAY(struct converted_row) rows;
    struct buffer values, attributes; /* the arguments of those rows, or else their operators' dims and types */

    ARRAY(struct name_class) names;
    struct id_map name_indexes;
    struct buffer text;
    struct id_map file_names; /* from DFTracer's hashes to symbol ids */
    uint64_t untimed_count;   /* events that lack a time or a phase */
};

/* A speculative one fails with ENOBUFS once it has this many rows. */
constexpr size_t MAX_CONVERTED_ROWS = 8192;

[[nodiscard]] int converter_add(struct converter *self, const struct scanned *event, struct error *err);

/* Adds a row that `source` collected. EAGAIN, with no effect, if its event must go through converter_add() instead. */
[[nodiscard]] int converter_commit(struct converter *converter, const struct converter *source,
                                   struct converted_row *converted, struct error *err);
void converter_free(struct converter *converter);
