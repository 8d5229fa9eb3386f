/* MPE's CLOG2: one merged log, or the per-process logs that a dead run leaves. Shared by the files of this folder. */
#pragma once

#include "format/clog2/log.h"
#include "format/trace.h"
#include "table/demux.h"

enum comm_kind : uint32_t {
    COMM_WORLD = 0,
    COMM_INTER = 1000,
    COMM_LOCAL_GROUP = 101,
    COMM_REMOTE_GROUP = 102
};

struct clog2_source {
    struct clog2_log log;
    uint32_t entry;
    uint32_t writer; /* of a per-process log: its position among the processes, or ID_MISSING */
};

struct clog2_process {
    struct stream cut;
    uint32_t rank, source;
    _Atomic uint64_t table_at; /* in its cut; 0 until counted */
};

struct clog2_definition {
    uint8_t record[LARGEST_RECORD];
    uint32_t writer; /* a position among the processes, or ID_MISSING */
    uint32_t order;
};

/* What a per-process log's communicator is called in the common table. */
struct clog2_alias {
    uint32_t id, own_group, peer_group;
};

struct clog2 {
    struct trace *trace;
    struct recipe recipe;
    ARRAY(struct clog2_source) sources; /* none if the directory holds several runs */
    bool merged;
    struct buffer table;
    bool table_is_stored; /* or else it is made from the records */
    /* From the census: */
    atomic_bool has_damage; /* in a per-process log */
    ARRAY(struct clog2_process) processes;
    ARRAY(struct clog2_definition) definitions; /* in the order of a merged log */
    struct id_map members;                      /* from communicator and rank in it to a position among the processes */
    struct id_map alias_ids;                    /* from source and communicator to a position among the aliases */
    ARRAY(struct clog2_alias) aliases;
    struct demux *demux;
    struct clog2_names *names; /* once the views need them */
};

/* census.c: one pass over each log, as far as `limit`. It starts afresh each time. */
[[nodiscard]] int clog2_take_census(struct clog2 *run, uint64_t limit, struct error *err);
void clog2_forget_census(struct clog2 *run);

/* saved_census.c: the index keeps a whole census, with what the preambles say. */
void clog2_save_census(struct clog2 *run);
bool clog2_recall_census(struct clog2 *run);

/* Rewrites a per-process log's record as a merged log has it. *shift, at first 0, carries the clock correction. */
void clog2_convert(const struct clog2 *run, uint32_t source, uint8_t *record, double *shift);

/* The position among the processes of the one that wrote a record, or ID_MISSING. */
static inline uint32_t clog2_writer(const struct clog2 *run, const uint8_t *record)
{
    return id_map_get(&run->members, load_be64(record + AT_COMM));
}

/* supply.c: a process's own records, some at a time. A record of this type, which no log holds, says how many of all
 * definitions come before the next record. */
enum {
    CLOG2_DEFINITIONS_DUE = CLOG2_END_BLOCK
};

struct supply_place {
    uint64_t batch, offset;
    double shift;
    uint64_t definitions;
    bool ended;
};

struct supply {
    struct clog2 *run;
    uint32_t process;
    struct supply_place at;
    struct demux_reader reader;
};

[[nodiscard]] int clog2_prepare_supply(struct clog2 *run, struct error *err);
[[nodiscard]] int clog2_supply(struct supply *supply, struct buffer *records, struct error *err);

/* cut.c */
[[nodiscard]] int clog2_open_cut(struct recipe *recipe, uint32_t process, const struct checkpoint *from,
                                 struct producer **producer, struct error *err);

/* events.c */
extern const struct event_source clog2_events;
void clog2_free_names(struct clog2_names *names);

/* state_names.c: stops, and is false, once `visit` is. */
bool clog2_each_known_state(bool (*visit)(void *context, int32_t state, const char *name), void *context);

/* payload.c */
enum {
    PAYLOAD_SIZE = 32
};
void clog2_append_payload(struct buffer *out, const char *format, const uint8_t *payload);
