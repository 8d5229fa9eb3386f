/* One process as a valid log of its own: its records and everyone's definitions, packed into blocks as MPE does. */
#include "format/clog2/clog2.h"
#include "io/task.h"

#include <stdlib.h>

static const double END_OF_TIME = 1e8;

static const uint64_t SHORT_LOG = MIB;

enum phase {
    PHASE_PREAMBLE,
    PHASE_RECORDS,
    PHASE_TABLE
};

struct progress {
    struct supply_place supplied_from; /* where the present records came from */
    uint64_t taken;                    /* bytes of them, or of the table */
    uint64_t position, padding;
    uint64_t definitions; /* that were passed */
    uint32_t used, phase; /* bytes of the block */
};

struct cut {
    struct producer producer;
    struct supply supply;
    struct buffer records;
    bool supplied;
    struct progress at;
    struct buffer *out; /* nullptr while only counting */
};

static struct cut *cut_of(const struct producer *producer)
{
    return CONTAINER_OF(producer, struct cut, producer);
}

static struct clog2_process *process_of(const struct cut *cut)
{
    return &cut->supply.run->processes.items[cut->supply.process];
}

static const struct clog2_log *log_of(const struct cut *cut)
{
    return &cut->supply.run->sources.items[process_of(cut)->source].log;
}

static void emit(struct cut *cut, const void *bytes, size_t length)
{
    if (cut->out != nullptr)
        buffer_append(cut->out, bytes, length);
    cut->at.position += length;
}

static void close_block(struct cut *cut, enum clog2_type type, double time)
{
    uint8_t record[HEADER_SIZE] = {0};
    store_double(record, time);
    store_be32(record + AT_TYPE, type);
    emit(cut, record, sizeof record);
    cut->at.padding = log_of(cut)->block_size - cut->at.used - sizeof record;
    cut->at.used = 0;
}

/* False if the block had to be closed instead. */
static bool place_record(struct cut *cut, const uint8_t *record, uint32_t block_size)
{
    uint32_t size = clog2_record_sizes[load_be32(record + AT_TYPE)];
    if (cut->at.used + size + HEADER_SIZE >= block_size) {
        close_block(cut, CLOG2_END_BLOCK, load_double(record));
        return false;
    }
    emit(cut, record, size);
    cut->at.used += size;
    return true;
}

static void place_records(struct cut *cut, uint64_t until)
{
    const struct clog2 *run = cut->supply.run;
    struct progress *at = &cut->at;
    uint32_t block_size = log_of(cut)->block_size;
    while (at->taken < cut->records.length && at->position < until && at->padding == 0) {
        const uint8_t *record = cut->records.data + at->taken;
        uint32_t type = load_be32(record + AT_TYPE);
        if (type == CLOG2_DEFINITIONS_DUE && at->definitions < MIN(load_be64(record), run->definitions.count)) {
            const struct clog2_definition *definition = &run->definitions.items[at->definitions];
            bool supplied_too = !run->merged && definition->writer == cut->supply.process;
            at->definitions += supplied_too || place_record(cut, definition->record, block_size);
        } else if (type == CLOG2_DEFINITIONS_DUE || place_record(cut, record, block_size)) {
            at->taken += clog2_record_sizes[type];
        }
    }
}

static void pad(struct cut *cut, uint64_t most)
{
    size_t length = MIN(cut->at.padding, most);
    uint8_t *room = cut->out != nullptr ? buffer_room(cut->out, length) : nullptr;
    if (room != nullptr) {
        memset(room, 0, length);
        cut->out->length += length;
    }
    cut->at.position += length;
    cut->at.padding -= length;
}

/* Stops at the table. */
static int make_blocks(struct cut *cut, uint64_t until, struct error *err)
{
    struct progress *at = &cut->at;
    int rc = 0;
    while (rc == 0 && at->position < until && (at->padding > 0 || at->phase == PHASE_RECORDS)) {
        if (at->padding > 0) {
            pad(cut, until - at->position);
        } else if (!cut->supplied) {
            cut->records.length = 0;
            cut->supply.at = at->supplied_from;
            rc = clog2_supply(&cut->supply, &cut->records, err);
            cut->supplied = rc == 0;
        } else if (at->taken < cut->records.length) {
            place_records(cut, until);
        } else {
            at->supplied_from = cut->supply.at;
            at->taken = 0;
            cut->supplied = false;
            if (at->supplied_from.ended) {
                close_block(cut, CLOG2_END_LOG, END_OF_TIME);
                at->phase = PHASE_TABLE;
            }
        }
    }
    return rc;
}

/* The preamble says where the table is, so the blocks are counted first. A short log's are kept, and made only once. */
static int write_preamble(struct cut *cut, struct buffer *out, struct error *err)
{
    struct clog2_process *process = process_of(cut);
    struct progress start = {.position = PREAMBLE_SIZE, .phase = PHASE_RECORDS};
    struct buffer blocks = {0};
    bool kept = false;
    int rc = 0;
    cut->at = start;
    for (cut->out = &blocks; process->table_at == 0 && rc == 0 && (rc = task_step(err)) == 0; cut->out = nullptr) {
        rc = make_blocks(cut, cut->at.position + SHORT_LOG, err);
        if (rc == 0 && cut->at.phase == PHASE_TABLE) {
            process->table_at = cut->at.position + cut->at.padding;
            kept = cut->out != nullptr && !blocks.failed;
        }
        if (!kept)
            buffer_free(&blocks);
    }
    cut->out = nullptr;
    cut->supplied = false;
    buffer_free(&cut->supply.reader.filtered);
    if (rc == 0 || rc == ERROR_DAMAGE)
        rc = clog2_write_preamble(log_of(cut), process->table_at, out, err);
    if (rc == 0 && kept)
        buffer_append(out, blocks.data, blocks.length);
    else
        cut->at = start;
    buffer_free(&blocks);
    return rc;
}

static int cut_produce(struct producer *producer, struct buffer *out, size_t want, struct error *err)
{
    struct cut *cut = cut_of(producer);
    struct progress *at = &cut->at;
    uint64_t until = at->position + want;
    int rc = at->phase == PHASE_PREAMBLE ? write_preamble(cut, out, err) : 0;
    buffer_room(out, until - MIN(until, at->position) + LARGEST_RECORD);
    cut->out = out;
    if (rc == 0)
        rc = make_blocks(cut, until, err);
    if (rc == 0 && at->phase == PHASE_TABLE && at->padding == 0) {
        const struct buffer *table = &cut->supply.run->table;
        size_t length = MIN(table->length - at->taken, until - MIN(until, at->position));
        emit(cut, table->data + at->taken, length);
        at->taken += length;
        producer->ended = at->taken == table->length;
    }
    cut->out = nullptr;
    return rc;
}

static void cut_save(struct producer *producer, struct checkpoint *checkpoint)
{
    buffer_append(&checkpoint->state, &cut_of(producer)->at, sizeof(struct progress));
}

static size_t cut_footprint(const struct producer *producer)
{
    const struct cut *cut = cut_of(producer);
    return sizeof *cut + cut->records.capacity + cut->supply.reader.filtered.capacity;
}

static void cut_close(struct producer *producer)
{
    struct cut *cut = cut_of(producer);
    buffer_free(&cut->records);
    buffer_free(&cut->supply.reader.filtered);
    free(cut);
}

int clog2_open_cut(struct recipe *recipe, uint32_t process, const struct checkpoint *from, struct producer **producer,
                   struct error *err)
{
    static const struct producer_type type = {
        .produce = cut_produce, .close = cut_close, .footprint = cut_footprint, .save = cut_save};
    struct cut *cut = malloc(sizeof *cut);
    if (cut == nullptr)
        return error_no_memory(err);
    *cut = (struct cut){.producer = {.type = &type, .checkpoint_size = sizeof cut->at},
                        .supply = {.run = CONTAINER_OF(recipe, struct clog2, recipe), .process = process}};
    struct unpacker saved = checkpoint_unpacker(from);
    unpack_bytes(&saved, &cut->at, sizeof cut->at);
    *producer = &cut->producer;
    return 0;
}
