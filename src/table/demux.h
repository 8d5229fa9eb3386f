/* One pass over a merged log that feeds many outputs. The log is sorted a batch at a time into the spill, so reading
 * every output is linear in the log, however many there are. Without a spill each output filters the log for itself.
 * Thread-safe. */
#pragma once

#include "io/budget.h"
#include "table/spill.h"

/* Where a scan of the log stands. */
struct scan_position {
    uint64_t offset;
    uint64_t state[3]; /* the scanner's own */
    bool ended;
};

struct demux_batch;

struct demux_options {
    struct budget *budget;
    struct spill *spill;
    uint32_t outputs;
    struct scan_position start;
    /* Gives records to the sorter until it is full, the log ends or it meets damage, and moves `place` past them. From
     * one place it must always give the same. */
    int (*scan)(void *context, struct scan_position *place, struct demux_batch *bins, struct error *err);
    void *context;
};

struct demux *demux_new(const struct demux_options *options);
void demux_free(struct demux *demux);

/* What one output has of the present batch. */
struct demux_bin {
    struct buffer records;
    uint64_t note; /* the scanner's own; 0 at the start of a batch */
};

bool demux_batch_is_full(const struct demux_batch *bins);

/* Gives the bin to append a record of about `length` bytes to, or nullptr if that output is not wanted. */
struct demux_bin *demux_batch_get_bin(struct demux_batch *bins, uint32_t output, size_t length);

/* One output's place in its records. The first two fields, which start at 0, are all that a checkpoint needs. */
struct demux_reader {
    uint64_t batch, offset;
    struct buffer filtered; /* the batch's chunks, if they are not in the spill */
};

/* Appends some whole records. Sets *ended instead at the end; the log's damage comes after the last good record. */
[[nodiscard]] int demux_read(struct demux *demux, uint32_t output, struct demux_reader *reader, struct buffer *out,
                             bool *ended, struct error *err);
