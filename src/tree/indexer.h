/* Surveying every rank, and finding every file's size, ahead of need: at once for --index, or whenever a mount is idle.
 */
#pragma once

#include "tree/shard_plan.h"
#include "view/views.h"

struct indexer {
    struct trace *trace;
    struct views *views;
    struct once plan_built;
    struct shard_plan plan;
    struct job job;
    size_t next_file; /* in the background */
    atomic_bool started, disturbed;
    _Atomic int64_t last_request;
    _Atomic uint64_t bytes_to_index, failures;
    _Atomic size_t parquet_file_count, parquet_done_count; /* of the files that indexer_run() goes through */
};

void indexer_init(struct indexer *indexer, struct views *views);
void indexer_free(struct indexer *indexer);

/* Both use all threads; the second finds only the sizes of files/ and ranks/. Damage is reported, and is no
 * failure. */
[[nodiscard]] int indexer_run(struct indexer *indexer, struct error *err);
[[nodiscard]] int indexer_measure(struct indexer *indexer, struct error *err);

/* One file that cannot be read must not keep the others from being done: reports `rc`, and gives 0 unless it is an
 * interruption. indexer_run() fails in the end if it was no damage. */
[[nodiscard]] int indexer_carry_on(struct indexer *indexer, int rc, const struct error *err);

/* Call at intervals, from one thread. Once readers have paused it goes on, on one worker, and in the end saves the
 * index. */
void indexer_use_idle_time(struct indexer *indexer);

/* A reader is at work: the background stands back. */
void indexer_stand_back(struct indexer *indexer);

/* Of all files; a plain one needs no indexing. */
void indexer_count_files(struct indexer *indexer, uint64_t *done, uint64_t *total);

/* Of the compressed files that the saved index lacked, once they are weighed. */
[[nodiscard]] int indexer_weigh(struct indexer *indexer, struct error *err);
void indexer_count_bytes(struct indexer *indexer, uint64_t *done, uint64_t *total);
