#include "analysis/compare/digest_totals.h"

#include "analysis/function_names.h"
#include "analysis/run/workers.h"

#include <xxhash.h>

struct time_total {
    uint64_t total, max, max_label;
    uint64_t rank_time; /* of the current rank */
};

struct digest_total {
    struct digest_key key;
    uint64_t label; /* of the current rank */
    uint64_t calls, waiting_time;
    struct time_total whole, in_steps;
};

static void append_name(struct buffer *out, const struct digest_totals *totals, uint32_t id)
{
    if (id != 0)
        append_function_name(out, symbols_get(totals->analysis->storage.symbols, id));
}

/* False when out of memory. */
static bool get_name_hash(struct digest_totals *totals, uint32_t id, uint64_t *hash)
{
    while (totals->name_hashes.count <= id)
        if (array_push(&totals->name_hashes) == nullptr)
            return false;
    uint64_t *cached = &totals->name_hashes.items[id];
    if (*cached == 0 && id != 0)
        *cached = hash_function_name(symbols_get(totals->analysis->storage.symbols, id));
    *hash = *cached;
    return true;
}

/* nullptr when out of memory. */
static struct digest_total *find_or_add_row(struct digest_totals *totals, struct digest_key key)
{
    uint64_t hashes[2];
    if (!get_name_hash(totals, key.name, &hashes[0]) || !get_name_hash(totals, key.detail, &hashes[1]))
        return nullptr;
    uint64_t hash = XXH3_64bits_withSeed(hashes, sizeof hashes, key.kind);
    uint32_t index = id_map_get(&totals->row_indexes, hash);
    if (index == ID_MISSING) {
        index = (uint32_t)totals->rows.count;
        if (array_push(&totals->rows) == nullptr || !id_map_put(&totals->row_indexes, hash, index))
            return nullptr;
        totals->rows.items[index].key = key;
        totals->row_counts[key.kind]++;
    }
    return &totals->rows.items[index];
}

static void add_time(struct time_total *sum, uint64_t label, uint64_t time)
{
    sum->total += time;
    sum->rank_time += time;
    if (sum->rank_time > sum->max) {
        sum->max = sum->rank_time;
        sum->max_label = label;
    }
}

int digest_totals_add(struct digest_totals *totals, struct digest_key key, uint64_t label,
                      const struct digest_sample *sample, struct error *err)
{
    struct digest_total *row = find_or_add_row(totals, key);
    if (row == nullptr)
        return error_no_memory(err);
    if (row->label != label)
        row->whole.rank_time = row->in_steps.rank_time = 0;
    row->label = label;
    row->calls += sample->calls;
    row->waiting_time += sample->waiting_time;
    add_time(&row->whole, label, sample->time);
    add_time(&row->in_steps, label, sample->step_time);
    return 0;
}

/* The result points into `label_text`. */
static struct digest_amount make_amount(const struct digest_totals *totals, const struct time_total *sum,
                                        struct buffer *label_text)
{
    if (sum->max == 0 || sum->max_label == (uint64_t)ABSENT)
        return (struct digest_amount){.total = sum->total};
    append_rank_label(label_text, totals->analysis->filter, sum->max_label);
    return (struct digest_amount){sum->total, sum->max, buffer_string(label_text)};
}

int digest_totals_write(const struct digest_totals *totals, enum digest_kind kind, struct table_writer *writer,
                        struct error *err)
{
    struct buffer name = {}, detail = {}, label = {}, step_label = {};
    ARRAY_EACH(row, &totals->rows) {
        if (row->key.kind != kind)
            continue;
        name.length = detail.length = label.length = step_label.length = 0;
        append_name(&name, totals, row->key.name);
        append_name(&detail, totals, row->key.detail);
        table_append(writer, &DIGEST_ROW_SCHEMA,
                     &(struct digest_row){kind, row->waiting_time > row->whole.total / 2, buffer_string(&name),
                                          buffer_string(&detail), row->calls, make_amount(totals, &row->whole, &label),
                                          make_amount(totals, &row->in_steps, &step_label)});
    }
    bool has_failed = name.failed || detail.failed || label.failed || step_label.failed;
    buffer_free(&name);
    buffer_free(&detail);
    buffer_free(&label);
    buffer_free(&step_label);
    return has_failed ? error_no_memory(err) : 0;
}

void digest_totals_free(struct digest_totals *totals)
{
    free(totals->rows.items);
    free(totals->name_hashes.items);
    id_map_free(&totals->row_indexes);
}
