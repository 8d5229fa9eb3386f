/* Finds the processes, their communicators and all definitions. A log has no table of them. */
#include "format/clog2/clog2.h"
#include "io/task.h"

#include <stdlib.h>
#include <xxhash.h>

enum table_kind : int32_t {
    TABLE_FOREIGN = -1,
    TABLE_INTER,
    TABLE_ORDINARY,
    TABLE_LOCAL_GROUP,
    TABLE_REMOTE_GROUP
};
enum {
    MOST_DEFINITIONS = 1 << 18,
    RECORDS_PER_STEP = 1 << 14
};

struct census {
    struct clog2 *run;
    struct id_map ranks; /* from world rank to a position among the processes */
    struct id_map gids;  /* from a hash of a GID to its id in the table */
    /* Of the present log: */
    uint32_t source;
    struct clog2_walk walk;
    uint32_t last_inter;
    double shift;
};

void clog2_forget_census(struct clog2 *run)
{
    run->processes.count = run->definitions.count = run->aliases.count = 0;
    id_map_free(&run->members);
    id_map_free(&run->alias_ids);
    if (!run->table_is_stored)
        buffer_free(&run->table);
}

static const struct clog2_alias *alias_of(const struct clog2 *run, uint32_t source, uint32_t comm)
{
    uint32_t position = id_map_get(&run->alias_ids, id_pair(source, comm));
    return position != ID_MISSING ? &run->aliases.items[position] : nullptr;
}

void clog2_convert(const struct clog2 *run, uint32_t source, uint8_t *record, double *shift)
{
    uint32_t type = load_be32(record + AT_TYPE);
    if (type == CLOG2_TIME_SHIFT) {
        *shift = load_double(record + HEADER_SIZE);
        store_double(record + HEADER_SIZE, -*shift);
    }
    store_double(record, load_double(record) + *shift);
    const struct clog2_alias *alias = alias_of(run, source, load_be32(record + AT_COMM));
    if (alias != nullptr)
        store_be32(record + AT_COMM, type >= CLOG2_BARE && type <= CLOG2_MESSAGE ? alias->own_group : alias->id);
    if (alias != nullptr && type == CLOG2_MESSAGE)
        store_be32(record + AT_WORD(1), alias->peer_group);
    if (type == CLOG2_COMMUNICATOR && (alias = alias_of(run, source, load_be32(record + AT_WORD(1)))) != nullptr)
        store_be32(record + AT_WORD(1), alias->id);
}

static int reject(struct census *census, const uint8_t *record, const char *cause, struct error *err)
{
    return clog2_reject(&census->run->sources.items[census->source].log, &census->walk, record, cause, err);
}

static uint32_t table_count(const struct buffer *table)
{
    return (uint32_t)(table->length / TABLE_ROW_SIZE);
}

static bool put_row(struct buffer *table, uint32_t number, const uint8_t *gid, uint32_t id, enum table_kind kind)
{
    uint8_t row[TABLE_ROW_SIZE] = {0};
    buffer_append(table, row, table->length == 0 ? 4 : 0);
    store_be32(row + GID_SIZE + 4, (uint32_t)TABLE_FOREIGN);
    while (table_count(table) <= number && !table->failed) {
        store_be32(row + GID_SIZE, table_count(table));
        buffer_append(table, row, sizeof row);
    }
    if (table->failed)
        return false;
    uint8_t *place = table->data + 4 + (size_t)number * TABLE_ROW_SIZE;
    memcpy(place, gid, GID_SIZE);
    store_be32(place + GID_SIZE, id);
    store_be32(place + GID_SIZE + 4, (uint32_t)kind);
    store_be32(table->data, table_count(table));
    return true;
}

/* The first per-process log keeps its numbers, as in a merge, and the others' communicators are told by their GIDs. */
static bool name_communicator(struct census *census, const uint8_t *record, uint32_t *id)
{
    struct clog2 *run = census->run;
    const uint8_t *gid = record + AT_WORD(4);
    uint32_t kind = load_be32(record + AT_WORD(0)), own = load_be32(record + AT_WORD(1));
    uint64_t hash = XXH3_64bits(gid, 12 + strnlen((const char *)gid + 12, GID_SIZE - 12));
    bool is_group = kind == COMM_LOCAL_GROUP || kind == COMM_REMOTE_GROUP;
    uint32_t known = id_map_get(&census->gids, hash);
    *id = run->merged || (census->source == 0 && known == ID_MISSING) ? own
          : known != ID_MISSING                                       ? known
                                                                      : table_count(&run->table);
    bool stored = true;
    if (!run->merged && census->source == 0 && is_group && census->last_inter != ID_MISSING)
        stored = put_row(&run->table, run->aliases.items[census->last_inter].id + kind - COMM_LOCAL_GROUP + 1, gid, *id,
                         kind == COMM_LOCAL_GROUP ? TABLE_LOCAL_GROUP : TABLE_REMOTE_GROUP);
    else if (known == ID_MISSING)
        stored = put_row(&run->table, *id, gid, *id,
                         run->merged || census->source > 0 ? TABLE_FOREIGN
                         : kind == COMM_INTER              ? TABLE_INTER
                                                           : TABLE_ORDINARY);
    return stored && id_map_put(&census->gids, hash, *id);
}

static bool add_alias(struct census *census, const uint8_t *record, uint32_t id)
{
    struct clog2 *run = census->run;
    uint32_t kind = load_be32(record + AT_WORD(0)), position = (uint32_t)run->aliases.count;
    struct clog2_alias *alias = array_push(&run->aliases);
    if (alias == nullptr)
        return false;
    *alias = (struct clog2_alias){id, id, id};
    if (kind == COMM_INTER)
        census->last_inter = position;
    else if (kind == COMM_LOCAL_GROUP && census->last_inter != ID_MISSING)
        run->aliases.items[census->last_inter].own_group = id;
    else if (kind == COMM_REMOTE_GROUP && census->last_inter != ID_MISSING)
        run->aliases.items[census->last_inter].peer_group = id;
    return id_map_put(&run->alias_ids, id_pair(census->source, load_be32(record + AT_WORD(1))), position);
}

/* Notes that `member`, a communicator and a rank in it, is this world rank. */
static int add_member(struct census *census, const uint8_t *record, uint64_t member, uint32_t rank, struct error *err)
{
    struct clog2 *run = census->run;
    struct clog2_source *source = &run->sources.items[census->source];
    if (rank >= source->log.world_size)
        return reject(census, record, "a record of a rank outside the world", err);
    uint32_t position = run->merged ? id_map_get(&census->ranks, rank) : source->writer;
    if (position == ID_MISSING) {
        source->writer = position = (uint32_t)run->processes.count;
        struct clog2_process *process = array_push(&run->processes);
        if (process == nullptr || !id_map_put(&census->ranks, rank, position))
            return error_no_memory(err);
        process->rank = rank;
        process->source = census->source;
    }
    return id_map_put(&run->members, member, position) ? 0 : error_no_memory(err);
}

static int note_communicator(struct census *census, const uint8_t *record, struct error *err)
{
    struct clog2 *run = census->run;
    uint32_t id = load_be32(record + AT_WORD(1)), rank_in_it = load_be32(record + AT_WORD(2));
    if (load_be32(record + AT_WORD(0)) == COMM_WORLD && id != 0)
        return error_set(err, ENOTSUP, "%s: logs joined by clog2_join, which hold several MPI jobs, are not supported",
                         census->walk.log->name);
    if (id > INT32_MAX)
        return 0;
    if (MAX(id, table_count(&run->table)) >= CLOG2_TABLE_LIMIT / TABLE_ROW_SIZE)
        return reject(census, record, "a communicator's number is past the limit", err);
    if ((!run->table_is_stored && !name_communicator(census, record, &id)) ||
        (!run->merged && !add_alias(census, record, id)))
        return error_no_memory(err);
    return rank_in_it > INT32_MAX
               ? 0
               : add_member(census, record, id_pair(id, rank_in_it), load_be32(record + AT_WORD(3)), err);
}

static int note_definition(struct census *census, const uint8_t *record, size_t size, struct error *err)
{
    struct clog2 *run = census->run;
    if (run->definitions.count >= MOST_DEFINITIONS)
        return error_set(err, EFBIG, "%s: more than the limit of %d definitions", census->walk.log->name,
                         MOST_DEFINITIONS);
    struct clog2_definition *definition = array_push(&run->definitions);
    if (definition == nullptr)
        return error_no_memory(err);
    memcpy(definition->record, record, size);
    definition->writer = clog2_writer(run, record);
    definition->order = (uint32_t)run->definitions.count;
    return 0;
}

static int note_record(struct census *census, const uint8_t *stored, struct error *err)
{
    struct clog2 *run = census->run;
    uint32_t type = load_be32(stored + AT_TYPE);
    uint8_t converted[LARGEST_RECORD];
    const uint8_t *record = stored;
    if (!run->merged) {
        record = memcpy(converted, stored, clog2_record_sizes[type]);
        clog2_convert(run, census->source, converted, &census->shift);
    }
    /* A definition makes no rank: in a cut, most are borrowed. */
    if (clog2_is_definition(type))
        return note_definition(census, record, clog2_record_sizes[type], err);
    int rc = type == CLOG2_COMMUNICATOR ? note_communicator(census, stored, err) : 0;
    if (rc != 0 || clog2_writer(run, record) != ID_MISSING)
        return rc;
    if (load_be32(record + AT_COMM) == 0)
        return add_member(census, record, load_be64(record + AT_COMM), load_be32(record + AT_RANK), err);
    /* A joined log's later worlds start with a clock shift, and are refused by name at their next record. */
    if (type == CLOG2_TIME_SHIFT)
        return 0;
    return reject(census, record, "a record from a communicator that its writer never joined", err);
}

static int census_log(struct census *census, uint64_t limit, struct error *err)
{
    struct clog2_source *source = &census->run->sources.items[census->source];
    source->writer = census->last_inter = ID_MISSING;
    census->shift = 0;
    if (source->log.block_size == 0)
        return 0;
    clog2_walk_from(&census->walk, &source->log, PREAMBLE_SIZE, 256 * KIB);
    const uint8_t *record;
    int rc;
    for (size_t count = 1; (rc = clog2_next(&census->walk, &record, err)) == 0 && record != nullptr; count++)
        if ((rc = note_record(census, record, err)) != 0 || input_offset(&census->walk.input) > limit ||
            (count % RECORDS_PER_STEP == 0 && (rc = task_step(err)) != 0))
            break;
    input_free(&census->walk.input);
    /* One process's damage is its own: its cut meets it again. */
    if (rc != ERROR_DAMAGE || census->run->merged)
        return rc;
    report_damage(&census->run->trace->report, err->text);
    census->run->has_damage = true;
    return 0;
}

static int compare_times(const void *a, const void *b)
{
    const struct clog2_definition *first = a, *second = b;
    double difference = load_double(first->record) - load_double(second->record);
    return difference < 0 ? -1 : difference > 0 ? 1 : compare_unsigned(first->order, second->order);
}

int clog2_take_census(struct clog2 *run, uint64_t limit, struct error *err)
{
    struct census census = {.run = run};
    int rc = 0;
    clog2_forget_census(run);
    for (; rc == 0 && census.source < run->sources.count; census.source++)
        rc = census_log(&census, limit, err);
    if (!run->merged)
        array_sort(&run->definitions, compare_times);
    buffer_append(&run->table, "\0\0\0", run->table.length == 0 ? 4 : 0);
    id_map_free(&census.ranks);
    id_map_free(&census.gids);
    return rc == 0 && run->table.failed ? error_no_memory(err) : rc;
}
