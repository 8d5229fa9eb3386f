/* One process's records: sorted out of a merged log, or converted from its own. */
#include "format/clog2/clog2.h"
#include "io/task.h"

enum {
    RECORDS_PER_STEP = 1 << 14
};
static const size_t OWN_LOG_PIECE = 64 * KIB;

static void append_definitions_due(struct buffer *records, uint64_t count)
{
    uint8_t note[HEADER_SIZE] = {0};
    store_be64(note, count);
    store_be32(note + AT_TYPE, CLOG2_DEFINITIONS_DUE);
    buffer_append(records, note, sizeof note);
}

/* The place's state is the number of definitions passed; a bin's note is the number that it has been told of. */
static int scan_merged(void *context, struct scan_position *place, struct demux_batch *bins, struct error *err)
{
    const struct clog2 *run = context;
    struct clog2_walk walk;
    clog2_walk_from(&walk, &run->sources.items[0].log, place->offset, 256 * KIB);
    const uint8_t *record;
    int rc = 0;
    for (size_t count = 1; !demux_batch_is_full(bins) && (rc = clog2_next(&walk, &record, err)) == 0; count++) {
        if ((place->ended = record == nullptr) || (count % RECORDS_PER_STEP == 0 && (rc = task_step(err)) != 0))
            break;
        uint32_t type = load_be32(record + AT_TYPE), writer = clog2_writer(run, record);
        if (clog2_is_definition(type)) {
            place->state[0]++;
            continue;
        }
        struct demux_bin *bin =
            writer != ID_MISSING ? demux_batch_get_bin(bins, writer, clog2_record_sizes[type]) : nullptr;
        if (bin != nullptr && bin->note != place->state[0])
            append_definitions_due(&bin->records, bin->note = place->state[0]);
        if (bin != nullptr)
            buffer_append(&bin->records, record, clog2_record_sizes[type]);
    }
    place->offset = input_offset(&walk.input);
    input_free(&walk.input);
    return rc;
}

int clog2_prepare_supply(struct clog2 *run, struct error *err)
{
    demux_free(run->demux);
    run->demux = demux_new(&(struct demux_options){.budget = stream_pool_budget(run->trace->pool),
                                                   .spill = run->trace->spill,
                                                   .outputs = (uint32_t)run->processes.count,
                                                   .start = {.offset = PREAMBLE_SIZE},
                                                   .scan = scan_merged,
                                                   .context = run});
    return run->demux != nullptr ? 0 : error_no_memory(err);
}

/* The others' definitions go in by time, as a merge would put them. */
static int supply_from_own_log(struct supply *supply, struct buffer *records, struct error *err)
{
    const struct clog2 *run = supply->run;
    struct supply_place *at = &supply->at;
    uint32_t source = run->processes.items[supply->process].source;
    struct clog2_walk walk;
    clog2_walk_from(&walk, &run->sources.items[source].log, MAX(at->offset, PREAMBLE_SIZE), OWN_LOG_PIECE);
    const uint8_t *stored;
    int rc = 0;
    while (records->length < OWN_LOG_PIECE && !records->failed && (rc = clog2_next(&walk, &stored, err)) == 0) {
        if ((at->ended = stored == nullptr))
            break;
        uint8_t record[LARGEST_RECORD];
        size_t size = clog2_record_sizes[load_be32(stored + AT_TYPE)];
        memcpy(record, stored, size);
        clog2_convert(run, source, record, &at->shift);
        uint64_t due = at->definitions;
        while (due < run->definitions.count && load_double(run->definitions.items[due].record) < load_double(record))
            due++;
        if (due > at->definitions)
            append_definitions_due(records, at->definitions = due);
        buffer_append(records, record, size);
    }
    at->offset = input_offset(&walk.input);
    input_free(&walk.input);
    return rc == ERROR_DAMAGE && records->length > 0 ? 0 : rc;
}

int clog2_supply(struct supply *supply, struct buffer *records, struct error *err)
{
    struct supply_place *at = &supply->at;
    int rc;
    if (supply->run->merged) {
        supply->reader.batch = at->batch;
        supply->reader.offset = at->offset;
        rc = demux_read(supply->run->demux, supply->process, &supply->reader, records, &at->ended, err);
        at->batch = supply->reader.batch;
        at->offset = supply->reader.offset;
    } else {
        rc = supply_from_own_log(supply, records, err);
    }
    if (at->ended)
        append_definitions_due(records, supply->run->definitions.count);
    return records->failed ? error_no_memory(err) : rc;
}
