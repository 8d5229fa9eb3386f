/* For formats whose events come in any order. A parser adds a rank's tracks and rows; the importer pairs and sorts the
 * rows, and stores them in blocks for imported_reader.h. One thread at a time. */
#pragma once

#include "event/event_reader.h"
#include "event/event_row.h"
#include "event/tracks.h"
#include "table/external_sorter.h"
#include "table/result_cache.h"

/* Blocks of arguments or else of operators' inputs, in source order; then blocks of rows, by time, longest first, and
 * then in source order. The last block goes on with the track table, padding, the duration cuts, the message of any
 * damage, and the trailer. */
struct imported_rank {
    struct result result;
    struct block_list blocks;
};

constexpr size_t ROWS_PER_BLOCK = 256;

struct import_trailer {
    uint64_t row_count, first_row_block;
    uint64_t damage_length;
    int64_t start_time, end_time;
    struct job_description job;
    uint64_t cut_count;
    uint64_t worker_stride; /* if each file is a worker: how far their ranks are apart; else 0 */
};

struct time_span {
    int64_t start, end;
};

struct importer {
    struct import_store *store;
    int64_t rank;         /* ABSENT if its files have none */
    bool wants_arguments; /* and rows of ROW_VIEWER_ONLY */
    const char *file_name;
    uint32_t file_index;
    struct tracks tracks;
    struct job_description job;

    /* The rest is private. */
    struct block_list *blocks;
    struct buffer block, damage;
    uint64_t position;
    struct id_map input_offsets; /* from a hash of recent operator inputs, counted from `input_base` */
    uint64_t input_base;
    int64_t first_base, earliest_time;
    struct time_span device_span;         /* of the starts of the current file's device work */
    ARRAY(struct time_span) device_spans; /* of earlier files */
    const char *concurrent_file_name;     /* of one whose span overlaps an earlier one, or nullptr */
    bool has_shared_track;                /* with slices from several files */
    uint64_t worker_stride;
    struct external_sorter sorted, unpaired, pending;
};

/* The imported ranks of a trace. Fill in the first four fields. Thread-safe. */
struct import_store {
    struct block_store *blocks;
    struct symbols *symbols;
    struct report *report;
    int (*parse)(struct trace *trace, const struct rank *rank, struct importer *importer, struct error *err);
    /* Optional: the bytes that `parse` needs beyond its input buffer. */
    size_t (*get_parser_memory)(const struct trace *trace, const struct rank *rank);
    struct imported_rank *ranks;
    struct imported_rank *ranks_with_arguments; /* allocated when the first such import is to be kept */
    struct once arguments_allocated;
    size_t rank_count;
    atomic_uint running_count; /* of imports */
};

[[nodiscard]] int import_store_set_rank_count(struct import_store *store, size_t rank_count, struct error *err);
void import_store_free(struct import_store *store);

/* Imports the reader's rank, whose index is `rank_index`, unless that has been done. *blocks may be set to
 * `own_blocks`, an empty list that the caller must then free. */
[[nodiscard]] int import_store_get(struct import_store *store, const struct event_reader *reader, size_t rank_index,
                                   bool with_arguments, struct block_list *own_blocks, const struct block_list **blocks,
                                   struct error *err);

/* Sets row->order. `arguments` is read only if the importer wants them. */
[[nodiscard]] int importer_add(struct importer *importer, struct event_row *row,
                               const struct event_arguments *arguments, struct error *err);

/* Call before importer_add() for an operator's ROW_SLICE, unless the importer wants arguments. Sets row->second. */
[[nodiscard]] int importer_add_operator_inputs(struct importer *importer, struct event_row *row,
                                               const struct operator_inputs *inputs, struct error *err);

/* Readers give the rows that were added, and then fail with the first such damage. */
void importer_add_damage(struct importer *importer, const struct error *damage);

/* Set `file_name` before a file's first row, and call this after its last. Adds `base` to the file's times. */
[[nodiscard]] int importer_end_file(struct importer *importer, int64_t base, struct error *err);
