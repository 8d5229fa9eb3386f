/* The whole census, as a note in the index. */
#include "format/clog2/clog2.h"
#include "table/result_cache.h"

static const uint64_t INDEX_SHARE = 500;

static bool find_key(struct clog2 *run, struct index_key *key)
{
    struct stamp stamp;
    struct error ignored;
    if (run->trace->index == nullptr || run->trace->options.salvage || trace_stamp(run->trace, &stamp, &ignored) != 0)
        return false;
    *key =
        (struct index_key){index_name(INDEX_DERIVED, "census", 0), stamp.hash, .allowance = stamp.size / INDEX_SHARE};
    return true;
}

static void pack_map(struct buffer *out, const struct id_map *map)
{
    buffer_pack_number(out, map->count);
    for (size_t i = 0; map->count > 0 && i <= map->mask; i++) {
        if (map->slots[i].used) {
            buffer_pack_number(out, map->slots[i].id);
            buffer_pack_number(out, map->slots[i].value);
        }
    }
}

/* Each value must be below `limit`. */
static void unpack_map(struct unpacker *from, struct id_map *map, size_t limit)
{
    for (uint64_t left = unpack_number(from); left > 0 && !from->failed; left--) {
        uint64_t id = unpack_number(from), value = unpack_number(from);
        from->failed |= value >= limit || !id_map_put(map, id, (uint32_t)value);
    }
}

void clog2_save_census(struct clog2 *run)
{
    struct index_key key;
    struct buffer note = {0};
    if (!find_key(run, &key))
        return;
    buffer_pack_number(&note, run->processes.count);
    ARRAY_EACH(process, &run->processes) {
        buffer_pack_number(&note, process->rank);
        buffer_pack_number(&note, process->source);
    }
    ARRAY_EACH(source, &run->sources) {
        const struct clog2_log *log = &source->log;
        const uint64_t words[] = {source->writer,  log->little_endian, log->merged,
                                  log->block_size, log->world_size,    log->table_at};
        for (size_t i = 0; i < COUNT_OF(words); i++)
            buffer_pack_number(&note, words[i]);
    }
    buffer_pack_number(&note, run->definitions.count);
    ARRAY_EACH(definition, &run->definitions)
        buffer_append(&note, definition, sizeof *definition);
    buffer_pack_number(&note, run->aliases.count);
    ARRAY_EACH(alias, &run->aliases)
        buffer_append(&note, alias, sizeof *alias);
    pack_map(&note, &run->members);
    pack_map(&note, &run->alias_ids);
    buffer_append(&note, run->table.data, run->table_is_stored ? 0 : run->table.length);
    result_cache_add_bytes(run->trace->results, &key, &note);
    buffer_free(&note);
}

static bool unpack_processes(struct clog2 *run, struct unpacker *from)
{
    for (uint64_t left = unpack_number(from); left > 0 && !from->failed; left--) {
        struct clog2_process *process = array_push(&run->processes);
        if (process == nullptr)
            return false;
        process->rank = (uint32_t)unpack_number(from);
        process->source = (uint32_t)unpack_number(from);
        from->failed |= process->source >= run->sources.count;
    }
    for (size_t i = 0; i < run->sources.count && !from->failed; i++) {
        struct clog2_source *source = &run->sources.items[i];
        source->writer = (uint32_t)unpack_number(from);
        source->log.little_endian = unpack_number(from) != 0;
        source->log.merged = unpack_number(from) != 0;
        source->log.block_size = (uint32_t)unpack_number(from);
        source->log.world_size = (uint32_t)unpack_number(from);
        source->log.table_at = unpack_number(from);
    }
    return true;
}

static bool unpack_definitions(struct clog2 *run, struct unpacker *from)
{
    for (uint64_t left = unpack_number(from); left > 0 && !from->failed; left--) {
        struct clog2_definition *definition = array_push(&run->definitions);
        if (definition == nullptr)
            return false;
        unpack_bytes(from, definition, sizeof *definition);
    }
    for (uint64_t left = unpack_number(from); left > 0 && !from->failed; left--) {
        struct clog2_alias *alias = array_push(&run->aliases);
        if (alias == nullptr)
            return false;
        unpack_bytes(from, alias, sizeof *alias);
    }
    return true;
}

bool clog2_recall_census(struct clog2 *run)
{
    struct index_key key;
    struct buffer note = {0};
    if (!find_key(run, &key) || !result_cache_find_bytes(run->trace->results, &key, &note))
        return false;
    clog2_forget_census(run);
    struct unpacker from = {.next = note.data, .left = note.length};
    bool whole = unpack_processes(run, &from) && unpack_definitions(run, &from);
    unpack_map(&from, &run->members, run->processes.count);
    unpack_map(&from, &run->alias_ids, run->aliases.count);
    if (!run->table_is_stored)
        buffer_append(&run->table, from.next, from.left);
    buffer_free(&note);
    return whole && !from.failed && !run->table.failed;
}
