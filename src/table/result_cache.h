/* The one route into the index for everything but the streams' checkpoints. Lookups see the index as it was when it was
 * opened, and additions are written by its next save. Thread-safe; call with no lock held. Each function takes nullptr
 * for no cache. */
#pragma once

#include "index/index.h"
#include "io/task.h"
#include "table/block_store.h"

struct result_cache;

struct result_cache_options {
    struct index *index;
    struct block_store *store;
    struct report *report;
    /* Gives the stamp of all the trace's files, for results whose log has `reads_all_files`. */
    int (*get_source_stamp)(void *context, uint64_t *stamp, struct error *err);
    void *context;
};

/* nullptr when out of memory. Free it after the index's last save. */
struct result_cache *result_cache_new(const struct result_cache_options *options);
void result_cache_free(struct result_cache *cache);

/* Work that is done once, as by once_run(), and whose warnings and inputs count for every result that uses it. A zeroed
 * one is not done. */
struct result {
    struct once once;
    const struct report_log *log;
};

[[nodiscard]] int result_compute(struct result *result, struct report *report,
                                 int (*compute)(void *context, struct error *err), void *context, struct error *err);

/* Within result_compute(): the result depends on files that its key does not cover. */
void result_depend_on_all_files(struct report *report);

/* When results outgrow their allowance, the last of these leave the index first. */
enum retention : uint8_t {
    RETAIN_ALWAYS,
    RETAIN_IF_SPACE,
    RETAIN_IF_SPARE_SPACE,
    RETENTION_COUNT
};

/* Fills an empty list and reports the saved warnings again, or clears *found. */
[[nodiscard]] int result_cache_load(struct result_cache *cache, const struct index_key *key, enum retention retention,
                                    struct block_list *blocks, bool *found, struct error *err);

/* Within result_compute(): adds the blocks, with the warnings and inputs so far. The list must stay as it is, where it
 * is, until the cache is freed. */
void result_cache_add(struct result_cache *cache, const struct index_key *key, enum retention retention,
                      const struct block_list *blocks);

bool result_cache_contains(struct result_cache *cache, const struct index_key *key);

/* Limits the size of all block lists that were loaded or added. */
void result_cache_set_allowance(struct result_cache *cache, uint64_t allowance);

/* The rest is for small facts about files, which raise no warnings. */
bool result_cache_find_number(struct result_cache *cache, const struct index_key *key, uint64_t *number);
void result_cache_add_number(struct result_cache *cache, const struct index_key *key, uint64_t number);

constexpr size_t MAX_FACT_SIZE = 16 * MIB;

/* The first fills an empty buffer. The second adds the bytes if, compressed, they fit in key->allowance and 8 KiB. */
bool result_cache_find_bytes(struct result_cache *cache, const struct index_key *key, struct buffer *bytes);
void result_cache_add_bytes(struct result_cache *cache, const struct index_key *key, const struct buffer *bytes);
