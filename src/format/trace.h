/* An open trace: its files, its format, its ranks, and the machinery that reads them. Thread-safe once open. */
#pragma once

#include "format/format.h"
#include "io/handles.h"
#include "source/archive/archive.h"
#include "source/catalog.h"
#include "table/result_cache.h"

#include <tracemount/tracemount.h>

/* Ends the first message about damage, if the option can help. */
#define SALVAGE_HINT " (try --salvage)"

/* Of --step: step numbers, with both ends. */
struct step_range {
    bool is_set;
    uint32_t first, last;
};

/* What the caller knows beyond the library's options. */
struct trace_purpose {
    const char *mount_point;           /* a real path, which the trace must never reach into; may be nullptr */
    const char *choice;                /* the PATH of --trace, which outlives the trace; may be nullptr */
    const char *communication_pattern; /* of --comm-pattern, likewise */
    const char *step_pattern;          /* of --step-pattern, likewise */
    struct step_range steps;
    struct shard shard;
    struct listing_watcher watcher;
    bool indexing;      /* every file is to be decoded, and its saved checkpoints checked */
    bool verifying;     /* the files are to be judged as they are: with no index, salvage or narrowing */
    bool aligns_clocks; /* text/ and merged/ show corrected times */
};

/* Stands for the files and options that something was made from. */
struct stamp {
    uint64_t hash;
    uint64_t size; /* as stored */
};

/* Private to stamps.c. */
struct stamps {
    struct once whole_made, shared_made;
    struct stamp whole, shared;
    uint32_t *ranks_in_file; /* by entry */
};

struct trace {
    struct tracemount_options options; /* with the defaults filled in */
    char *real_path;
    bool is_directory; /* the source */
    const char *choice, *communication_pattern, *step_pattern;
    struct step_range steps;
    bool aligns_clocks, is_verifying;
    struct entry *only_file; /* if the source is one file, or --trace names one */
    int64_t modified;
    struct report report;
    struct handles handles;
    struct workers *workers;
    struct shard shard;
    struct index *index; /* may be nullptr */
    struct spill *spill;
    struct stream_pool *pool;
    struct block_store blocks;
    struct result_cache *results;  /* nullptr if there is no index */
    struct packed_source *archive; /* if the source is one */
    uint64_t input_listed;         /* of the pool's input_passed, what listing it took */
    struct catalog catalog;
    const struct format *format;
    void *state; /* the format's */
    struct result ranks_found;
    struct ranks ranks; /* the files of ranks/ */
    struct result ranks_joined;
    struct ranks joined;
    bool shares_ranks; /* `joined` was equal to `ranks`, which replaces it */
    struct stamps stamps;
    struct symbols symbols;
    struct places *places;        /* where in the source there are traces; see places.h */
    bool holds_several_runs;      /* so that it has no ranks and no views */
    bool is_unsalvageable;        /* set by open(): what the views need is lost */
    const char *deferred_warning; /* set by a format that declines; given unless the source is then refused */
    atomic_bool warned_of_cache;
};

[[nodiscard]] int trace_open(const char *source, const struct tracemount_options *options,
                             const struct trace_purpose *purpose, struct trace **opened, struct error *err);

/* Ends all work. False if a thread is stuck in a call to the filesystem: then nothing may be freed. */
bool trace_stop(struct trace *trace);

/* After a successful stop. The first is for a caller that owns streams and blocks: it frees them between the two. */
void trace_close_streams(struct trace *trace);
void trace_free(struct trace *trace);

/* Saves the index. A failure is also a warning, the first time. One thread at a time. */
[[nodiscard]] int trace_save(struct trace *trace, struct error *err);

static inline bool trace_may_lack_files(const struct trace *trace)
{
    return trace->archive != nullptr && packed_source_is_damaged(trace->archive);
}

/* The files on disk that the source is made of, for posix_file.h. A position below the count may have none. */
size_t trace_disk_file_count(const struct trace *trace);
struct source_file *trace_disk_file(const struct trace *trace, size_t position, const char **path);

/* Fills trace->ranks, which is fixed from then on. */
[[nodiscard]] int trace_find_ranks(struct trace *trace, struct error *err);

/* The same, and then fills trace_recorded_ranks(): the ranks as the views have them. */
[[nodiscard]] int trace_find_recorded_ranks(struct trace *trace, struct error *err);

static inline const struct ranks *trace_recorded_ranks(const struct trace *trace)
{
    return trace->format->join_ranks != nullptr && !trace->shares_ranks ? &trace->joined : &trace->ranks;
}

/* Covers all that any view depends on: the files that the format uses, and the options that change what is read from
 * them. Narrowing to some ranks or times is not covered. The size is that of those files. */
[[nodiscard]] int trace_stamp(struct trace *trace, struct stamp *stamp, struct error *err);

/* Covers what a recorded rank has in its records: its own files, the shared ones and the same options. It touches no
 * file that only other ranks use. The size is that of its own file, split evenly among the ranks in it. */
[[nodiscard]] int trace_rank_stamp(struct trace *trace, const struct rank *rank, struct stamp *stamp,
                                   struct error *err);

/* Within a result that has read a rank's own files, or the shared ones: reports their damage, whichever reader found it
 * first. Each file is measured. */
[[nodiscard]] int trace_report_rank_damage(struct trace *trace, const struct rank *rank, struct error *err);
[[nodiscard]] int trace_report_shared_damage(struct trace *trace, struct error *err);
