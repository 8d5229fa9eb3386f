#include "table/demux.h"

#include "io/task.h"
#include "table/chunk.h"

#include <stdlib.h>

enum {
    MAX_OPEN_BATCHES = 2
};
static const size_t CHUNK = 128 * KIB, LARGEST_BATCH = 32 * MIB;

struct batch {
    struct scan_position start, end;
    bool packing, spilled;
    uint64_t chunks_at, table_at; /* the table has the start of each output's chunks, and the end of the last */
};

struct demux {
    struct demux_options with;
    size_t batch_size;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    ARRAY(struct batch) batches;
    bool scanning;
    unsigned open_batch_count;
    char *damage; /* which ends the last batch */
};

struct full_chunk {
    uint64_t order; /* its bin, then its turn */
    struct buffer records;
};

struct demux_batch {
    struct demux_bin *bins;
    ARRAY(struct full_chunk) full;
    uint32_t first, count; /* the outputs that are wanted */
    size_t taken, limit, reserved_bytes;
    size_t fair_share; /* room for a bin to start with */
};

struct demux *demux_new(const struct demux_options *options)
{
    struct demux *demux = malloc(sizeof *demux);
    /* Each batch has a table, which must stay small beside it. */
    size_t batch_size = MAX(MIN(options->budget->size / 8, LARGEST_BATCH), (size_t)options->outputs * 32);
    if (demux != nullptr)
        *demux = (struct demux){.with = *options,
                                .batch_size = batch_size,
                                .lock = PTHREAD_MUTEX_INITIALIZER,
                                .changed = PTHREAD_COND_INITIALIZER};
    return demux;
}

void demux_free(struct demux *demux)
{
    if (demux == nullptr)
        return;
    free(demux->batches.items);
    free(demux->damage);
    free(demux);
}

bool demux_batch_is_full(const struct demux_batch *bins)
{
    return bins->taken >= bins->limit;
}

struct demux_bin *demux_batch_get_bin(struct demux_batch *bins, uint32_t output, size_t length)
{
    bins->taken += length;
    if (output - bins->first >= bins->count)
        return nullptr;
    struct demux_bin *bin = &bins->bins[output - bins->first];
    if (bin->records.capacity == 0)
        buffer_room(&bin->records, bins->fair_share);
    if (bin->records.length < CHUNK)
        return bin;
    struct full_chunk *full = array_push(&bins->full);
    if (full != nullptr) {
        *full = (struct full_chunk){id_pair(output - bins->first, (uint32_t)bins->full.count), bin->records};
        bin->records = (struct buffer){0};
        buffer_room(&bin->records, CHUNK + KIB);
    }
    bin->records.failed |= full == nullptr;
    return bin;
}

/* Follow it with pack_batch(), however it ends. */
static int scan_batch(struct demux *demux, struct scan_position *place, struct demux_batch *bins, struct error *err)
{
    size_t size = 2 * demux->batch_size / demux->with.outputs * bins->count;
    int rc = budget_reserve(demux->with.budget, BUDGET_IMPORT, size, err);
    if (rc != 0)
        return rc;
    bins->reserved_bytes = size;
    bins->limit = demux->batch_size;
    bins->fair_share = MIN(demux->batch_size / demux->with.outputs / 8 * 9, CHUNK + KIB);
    if ((bins->bins = calloc(bins->count, sizeof *bins->bins)) == nullptr)
        return error_no_memory(err);
    return demux->with.scan(demux->with.context, place, bins, err);
}

static void pack_records(struct buffer *records, struct buffer *chunks)
{
    if (records->length > 0)
        chunk_pack(chunks, records->data, records->length, CHUNK_FAST);
    chunks->failed |= records->failed;
    buffer_free(records);
}

/* Empties the sorter: appends each output's chunks to `chunks`, and where they start, and the last end, to `table`. */
static void pack_batch(struct demux *demux, struct demux_batch *bins, struct buffer *chunks, struct buffer *table)
{
    array_sort(&bins->full, array_compare_keys);
    for (size_t output = 0, next = 0; bins->bins != nullptr && output <= bins->count; output++) {
        uint64_t start = chunks->length;
        buffer_append(table, &start, sizeof start);
        for (; next < bins->full.count && bins->full.items[next].order >> 32 == output; next++)
            pack_records(&bins->full.items[next].records, chunks);
        if (output < bins->count)
            pack_records(&bins->bins[output].records, chunks);
    }
    free(bins->bins);
    free(bins->full.items);
    budget_release(demux->with.budget, BUDGET_IMPORT, bins->reserved_bytes);
}

/* Called with the lock, after a scan. */
static int add_batch(struct demux *demux, struct batch batch, int rc, struct error *err)
{
    if (rc != 0 && rc != ERROR_DAMAGE)
        return rc;
    char *damage = rc != 0 ? strdup(err->text) : nullptr;
    struct batch *place = rc == 0 || damage != nullptr ? array_push(&demux->batches) : nullptr;
    if (place == nullptr) {
        free(damage);
        return error_no_memory(err);
    }
    batch.end.ended |= damage != nullptr;
    *place = batch;
    demux->damage = damage;
    return 0;
}

static bool spill_batch(struct spill *spill, const struct buffer *chunks, const struct buffer *table,
                        struct batch *batch)
{
    if (!spill_write(spill, chunks, SPILL_LONG_LIVED, &batch->chunks_at))
        return false;
    if (spill_write(spill, table, SPILL_LONG_LIVED, &batch->table_at))
        return true;
    spill_release(spill, batch->chunks_at, chunks->length);
    return false;
}

/* Sorts the next batch for all outputs. Another thread can scan on while this one packs. Drops the lock meanwhile. */
static int sort_next_batch(struct demux *demux, struct error *err)
{
    size_t number = demux->batches.count;
    struct batch batch = {.start = number > 0 ? demux->batches.items[number - 1].end : demux->with.start,
                          .packing = true};
    struct demux_batch bins = {.count = demux->with.outputs};
    batch.end = batch.start;
    demux->scanning = true;
    demux->open_batch_count++;
    pthread_mutex_unlock(&demux->lock);
    int rc = scan_batch(demux, &batch.end, &bins, err);
    pthread_mutex_lock(&demux->lock);
    rc = add_batch(demux, batch, rc, err);
    demux->scanning = false;
    pthread_cond_broadcast(&demux->changed);
    pthread_mutex_unlock(&demux->lock);

    struct buffer chunks = {0}, table = {0};
    pack_batch(demux, &bins, &chunks, &table);
    batch.spilled = rc == 0 && spill_batch(demux->with.spill, &chunks, &table, &batch);
    buffer_free(&chunks);
    buffer_free(&table);
    pthread_mutex_lock(&demux->lock);
    if (rc == 0) {
        batch.end = demux->batches.items[number].end;
        batch.packing = false;
        demux->batches.items[number] = batch;
    }
    demux->open_batch_count--;
    pthread_cond_broadcast(&demux->changed);
    return rc;
}

static int find_batch(struct demux *demux, uint64_t number, struct batch *batch, bool *ended, struct error *err)
{
    int rc = 0;
    pthread_mutex_lock(&demux->lock);
    while (rc == 0 && !*ended && (number >= demux->batches.count || demux->batches.items[number].packing)) {
        bool all_scanned = demux->batches.count > 0 && demux->batches.items[demux->batches.count - 1].end.ended;
        if (all_scanned && number >= demux->batches.count && demux->damage != nullptr)
            rc = error_set(err, ERROR_DAMAGE, "%s", demux->damage);
        else if (all_scanned && number >= demux->batches.count)
            *ended = true;
        else if (all_scanned || demux->scanning || demux->open_batch_count == MAX_OPEN_BATCHES)
            rc = task_wait(&demux->changed, &demux->lock, err);
        else
            rc = sort_next_batch(demux, err);
    }
    if (number < demux->batches.count)
        *batch = demux->batches.items[number];
    pthread_mutex_unlock(&demux->lock);
    task_resume();
    return rc;
}

/* Each appends the reader's next chunk in the batch, if there is one, and sets *more if another follows. */
static bool read_spilled(struct demux *demux, const struct batch *batch, uint32_t output, struct demux_reader *reader,
                         struct buffer *out, bool *more)
{
    uint64_t range[2];
    if (!spill_read(demux->with.spill, batch->table_at + (uint64_t)output * sizeof range[0], range, sizeof range))
        return false;
    uint64_t start = batch->chunks_at + range[0], at = start + reader->offset, end = batch->chunks_at + range[1];
    if (at < end && !spill_read_chunk(demux->with.spill, &at, out))
        return false;
    reader->offset = at - start;
    *more = at < end;
    return true;
}

static int read_filtered(struct demux *demux, const struct batch *batch, uint32_t output, struct demux_reader *reader,
                         struct buffer *out, bool *more, struct error *err)
{
    struct buffer *chunks = &reader->filtered;
    if (chunks->length == 0) {
        struct scan_position place = batch->start;
        struct demux_batch bins = {.first = output, .count = 1};
        struct buffer table = {0};
        int rc = scan_batch(demux, &place, &bins, err);
        pack_batch(demux, &bins, chunks, &table);
        buffer_free(&table);
        if (rc != 0 && !(rc == ERROR_DAMAGE && batch->end.ended))
            return rc;
    }
    if (chunks->failed)
        return error_no_memory(err);
    if (reader->offset < chunks->length) {
        struct unpacker rest = {.next = chunks->data + reader->offset, .left = chunks->length - reader->offset};
        if (!chunk_unpack(&rest, out))
            return error_no_memory(err);
        reader->offset = chunks->length - rest.left;
    }
    *more = reader->offset < chunks->length;
    return 0;
}

int demux_read(struct demux *demux, uint32_t output, struct demux_reader *reader, struct buffer *out, bool *ended,
               struct error *err)
{
    struct batch batch = {0};
    bool more = true;
    *ended = false;
    int rc = find_batch(demux, reader->batch, &batch, ended, err);
    if (rc != 0 || *ended)
        return rc;
    if (!batch.spilled || !read_spilled(demux, &batch, output, reader, out, &more))
        rc = read_filtered(demux, &batch, output, reader, out, &more, err);
    if (rc == 0 && !more) {
        buffer_free(&reader->filtered);
        *reader = (struct demux_reader){.batch = reader->batch + 1};
    }
    return rc;
}
