/* What a trace format provides. A new one is a folder beside the others and a line in the table in formats.c. */
#pragma once

#include "format/event_source.h"
#include "format/ranks.h"

struct entry;
struct framing;
struct trace;

/* From open(): the source is not of this format. */
constexpr int FORMAT_DECLINED = ENOMSG;

/* What a file of the source is to the records of a trace. */
enum file_role {
    FILE_UNUSED,
    FILE_OF_RANKS, /* only the ranks that have it as their entry depend on it */
    FILE_SHARED,   /* any rank may depend on it, as on definitions */
};

struct format {
    const char *name;  /* for scripts */
    const char *title; /* for people; only where there are records */
    bool takes_rank_pattern;
    bool assigns_ranks; /* join_ranks() finds ranks that the names in ranks/ do not give, even several for one file */
    /* Whether one file that is given as the source brings others, and which. Both may be nullptr. */
    bool (*has_companions)(const char *file);
    bool (*is_companion)(const char *file, const char *name);
    bool (*is_companion_folder)(const char *file, const char *name); /* it comes whole; may be nullptr too */
    /* Optional, for run_name.h: whether a file holds events of the run of that name. */
    bool (*holds_events_of)(const char *run, const char *name);
    /* Optional: how the records end in a file of this shown name, or nullptr. Asked of any source, whatever its format.
     */
    const struct framing *(*framing_of)(const char *name);
    /* Each format has one of these two, which call places_add(), need no open(), and read as little as they can. The
     * first adds the runs that lie in one folder. The second, for a format that takes files from any depth, comes after
     * all of those, and adds the runs in the folders that they left. */
    int (*find_runs)(struct trace *trace, uint32_t folder, struct error *err);
    int (*find_spread_runs)(struct trace *trace, struct error *err);
    /* After open(), of each file at any depth, from any thread, and without reading. If nullptr, all are of ranks. */
    enum file_role (*role_of)(const struct trace *trace, const struct entry *entry);
    /* Checks what can be checked quickly, and may set trace->state. Any failure but FORMAT_DECLINED refuses the source.
     */
    int (*open)(struct trace *trace, struct error *err);
    /* Optional, after open(): the checks that read more than headers and tables, since the index keeps what open()
     * reads. */
    int (*check)(struct trace *trace, struct error *err);
    /* When ranks/ is first used, and again if that failed. */
    int (*find_ranks)(struct trace *trace, struct ranks *ranks, struct error *err);
    /* Optional, where the files of ranks/ are not one to one with the ranks that have records: lists those. Their
     * names all have one extension. */
    int (*join_ranks)(struct trace *trace, struct ranks *joined, struct error *err);
    /* Optional, where find_ranks() looks into every file: does so for one, for the index, so that shards can share
     * that. */
    int (*study_file)(struct trace *trace, uint32_t number, struct error *err);
    /* Optional, where several ranks share a file whose table gives their sizes: the bytes of one. */
    uint64_t (*get_part_size)(const struct trace *trace, const struct rank *rank);
    void (*close)(void *state);        /* after open(), however that ended, if the state was set */
    const struct event_source *events; /* nullptr if they are not understood, and there are no views */
};
