/* Adds up the rows of a digest, one rank after another. */
#pragma once

#include "analysis/compare/digest.h"

/* Symbol ids. Those whose names differ only in addresses and step numbers share a row. */
struct digest_key {
    enum digest_kind kind;
    uint32_t name, detail; /* each may be 0 */
};

struct digest_sample {
    uint64_t calls;
    uint64_t time, step_time; /* see struct digest_row */
    uint64_t waiting_time;    /* a part of `time` */
};

/* Zeroed but for `analysis`, it is empty. */
struct digest_totals {
    const struct analysis *analysis;
    ARRAY(struct digest_total) rows;
    struct id_map row_indexes;   /* from a key's hash */
    ARRAY(uint64_t) name_hashes; /* by symbol id; 0 until it is needed */
    size_t row_counts[DIGEST_KIND_COUNT];
};

/* `label` is from make_rank_label(), or ABSENT. One rank's samples of a key must be added consecutively. */
[[nodiscard]] int digest_totals_add(struct digest_totals *totals, struct digest_key key, uint64_t label,
                                    const struct digest_sample *sample, struct error *err);

/* Appends the rows of one kind. */
[[nodiscard]] int digest_totals_write(const struct digest_totals *totals, enum digest_kind kind,
                                      struct table_writer *writer, struct error *err);
void digest_totals_free(struct digest_totals *totals);
